package arch

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func TestSettingsAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ model, members, want string }{
		{"bert", `"model_type": "t5"`, `model_type is "t5"`},
		{"bert", `"position_embedding_type": "relative_key"`, "position_embedding_type"},
		{"bert", `"is_decoder": true`, "is_decoder"},
		{"bert", `"hidden_act": "mish"`, "hidden_act"},
		{"bert", `"pruned_heads": {"0": [1]}`, "pruned_heads"},
		{"bert", `"auto_map": {"AutoModel": "own.Model"}`, "auto_map"},
		{"bert", `"num_attention_heads": 3`, "num_attention_heads"},
		{"bert", `"hidden_size": "wide"`, "hidden_size"},
		{"bert", `"layer_norm_eps": 0`, "layer_norm_eps"},
		{"bert", `"problem_type": "ranking"`, "problem_type"},
		{"bert", `"id2label": {"0": "a", "2": "c", "3": "d"}`, "id2label"},
		{"bert", `"intermediate_size": 13`, `intermediate.dense.weight" is [12 8], but config.json makes it [13 8]`},
		{"bert", `"num_hidden_layers": 1000000000`, `"bert.encoder.layer.2.attention.self.query.weight" is missing`},
		{"roberta", `"pad_token_id": null`, "pad_token_id"},
		{"gpt2", `"add_cross_attention": true`, "add_cross_attention"},
		{"llama", `"quantization_config": {"bits": 4}`, "quantization_config"},
		{"llama", `"rope_scaling": {"type": "yarn", "factor": 2}`, `rope_scaling.type is "yarn"`},
		{"llama", `"rope_parameters": {"rope_type": "linear"}`, "rope_parameters.factor is not set"},
		{"llama", `"partial_rotary_factor": 0.5`, "partial_rotary_factor"},
		{"llama", `"tie_word_embeddings": false, "vocab_size": 0`, "vocab_size"},
		{"qwen2", `"use_sliding_window": true`, "use_sliding_window"},
		{"qwen2", `"tie_word_embeddings": false`, `"lm_head.weight" is missing`},
		{"resnet", `"layer_type": "wide"`, "layer_type"},
		{"resnet", `"depths": [1]`, "depths"},
	} {
		if _, err := Load(t.Context(), tiny(c.model).with(t, c.members), Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got the error %v, want one with %s", c.model, c.members, err, c.want)
		}
	}
}

func TestOtherSpellingsGiveTheSameModel(t *testing.T) {
	rename := func(pairs ...string) func(folder) {
		return func(f folder) {
			renamed := array.Map{}
			for name, a := range f.arrays("model.safetensors") {
				renamed[strings.NewReplacer(pairs...).Replace(name)] = a
			}
			f.write("model.safetensors", renamed)
		}
	}
	for name, c := range map[string]struct {
		model, head, members string
		change               func(folder)
	}{
		"gamma and beta":         {"bert", "mask", "", rename("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")},
		"no prefix":              {"gpt2", "next", "", rename("transformer.", "")},
		"tied, under the head":   {"gpt2", "next", "", rename("transformer.wte", "lm_head")},
		"tied, but stored apart": {"llama", "next", `"tie_word_embeddings": true`, func(folder) {}},
		"shards":                 {"llama", "next", "", shard},
		"transformers 4": {"qwen2", "next", `"rope_parameters": null, "rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 2}, "pruned_heads": {}`,
			func(folder) {}},
		"a byte-order mark": {"vit", "image", "", func(f folder) {
			check(os.WriteFile(f.path("config.json"), append([]byte("\ufeff"), must(os.ReadFile(f.path("config.json")))...), 0o666))
		}},
	} {
		f := tiny(c.model).with(t, c.members)
		c.change(f)
		n, err := Load(t.Context(), f, Options{Task: recordedTasks[c.head]})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		agree(t, name, outputOf(t, n, c.model), f.arrays("recorded.safetensors")["out."+c.head])
	}
}

func shard(f folder) {
	arrays, shards, files := f.arrays("model.safetensors"), []array.Map{{}, {}}, map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(arrays)) {
		shards[i%2][name], files[name] = arrays[name], fmt.Sprintf("part-%d.safetensors", i%2)
	}
	f.write("part-0.safetensors", shards[0])
	f.write("part-1.safetensors", shards[1])
	check(os.WriteFile(f.path("model.safetensors.index.json"), must(json.Marshal(map[string]map[string]string{"weight_map": files})), 0o666))
	check(os.Remove(f.path("model.safetensors")))
}

func TestAPickleIsNotRead(t *testing.T) {
	f := tiny("bert").with(t, "")
	check(os.Rename(f.path("model.safetensors"), f.path("pytorch_model.bin")))
	if _, err := Load(t.Context(), f, Options{}); err == nil || !strings.Contains(err.Error(), "pickle") {
		t.Errorf("got the error %v", err)
	}
}

// wide returns an architecture of two large matrices, of which one is stored flipped, and its files.
func wide(t *testing.T, dtype array.DType) (folder, Options, array.Map) {
	const rows, cols = 1500, 700 // several pieces, and a part of one
	f, arrays := tiny("gpt2").with(t, ""), array.Map{"a.weight": array.Zeros(dtype, rows, cols), "b.weight": array.Zeros(dtype, rows, cols), "b.bias": array.Zeros(dtype, cols)}
	for i := range rows * cols {
		arrays["a.weight"].SetFloat(i, math.Sin(float64(i)))
		arrays["b.weight"].SetFloat(i, math.Cos(float64(i))*float64(1+i%cols)/cols)
	}
	f.write("model.safetensors", arrays)
	return f, Options{Task: Features, Architecture: func(s Source) Design {
		s.Linear("a", cols, rows, false)
		s.FlippedLinear("b", rows, cols)
		return Design{Class: "Wide"}
	}}, arrays
}

func TestEachStorageHoldsTheWeights(t *testing.T) {
	for _, c := range []struct {
		saved, held array.DType
		storage     Storage
		tolerance   float64
	}{
		{array.Float32, array.Float32, AsSaved, 0}, {array.Float16, array.Float32, Float32, 0},
		{array.BFloat16, array.BFloat16, AsSaved, 0}, {array.Float32, array.Int8, Int8, 0.501 / 127},
	} {
		f, options, arrays := wide(t, c.saved)
		options.Storage = c.storage
		n := must(Load(t.Context(), f, options))
		exported := must(n.export(t.Context()))
		for _, layer := range []string{"a", "b"} {
			if held := n.Layers[layer].(*linear).Weight.Type().DType; held != c.held {
				t.Errorf("%+v: %s is held as %v", c, layer, held)
			}
			got, want := exported[layer+".weight"], arrays[layer+".weight"]
			for i := range want.Size() {
				if math.Abs(got.Float(i)-want.Float(i)) > c.tolerance {
					t.Fatalf("%+v: element %d of %s is %v, want %v", c, i, layer, got.Float(i), want.Float(i))
				}
			}
		}
	}
}

func TestWeightsAreReadStraightIntoPlace(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Each thread has its scratch.
	f, options, _ := wide(t, array.Float32)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(Load(t.Context(), f, options))
	runtime.ReadMemStats(&after)
	if allocated, size := after.TotalAlloc-before.TotalAlloc, must(os.Stat(f.path("model.safetensors"))).Size(); float64(allocated) > 1.2*float64(size) {
		t.Errorf("loading a file of %d bytes allocates %d", size, allocated)
	}
}

func TestHeadsAndLabels(t *testing.T) {
	saved := must(Load(t.Context(), tiny("bert"), Options{}))
	reordered := must(Load(t.Context(), tiny("bert"), Options{Labels: []string{"blue", "green", "red"}}))
	if !slices.Equal(reordered.Labels, saved.Labels) {
		t.Errorf("the saved classes in another order are %q", reordered.Labels)
	}
	two := Options{Labels: []string{"no", "yes"}}
	if _, err := Load(t.Context(), tiny("bert"), two); err == nil || !strings.Contains(err.Error(), "classifier.weight") {
		t.Errorf("a head that does not fit gives the error %v", err)
	}
	two.NewHead = true
	if got := outputOf(t, must(Load(t.Context(), tiny("bert"), two)), "bert").Shape(); !got.Equal(array.Shape{2, 2}) {
		t.Errorf("a new head gives %v", got)
	}
	twins := must(Load(t.Context(), tiny("vit").with(t, `"id2label": {"0": "crane", "1": "ibis", "2": "crane"}`), Options{}))
	if want := []string{"crane", "ibis", "crane_2"}; !slices.Equal(twins.Labels, want) {
		t.Errorf("the labels are %q, want %q", twins.Labels, want)
	}
	if _, err := Load(t.Context(), tiny("bert"), Options{Task: PredictNext}); err == nil || !strings.Contains(err.Error(), "no head for causal") {
		t.Errorf("got the error %v", err)
	}
}

func TestSavedNetworksLoadAgainWithTheirAdapters(t *testing.T) {
	for _, model := range tinyModels {
		n, out := must(Load(t.Context(), tiny(model), Options{})), folder(t.TempDir())
		plain := outputOf(t, n, model)
		if !strings.HasPrefix(model, "resnet") {
			check(n.Adapt(LoRA{Rank: 2, Alpha: 3}))
			agree(t, model+" with new adapters", outputOf(t, n, model), plain)
		}
		for _, v := range must(nn.Variables(n)).Trainable() {
			check(nn.Initialize(nn.NewRand(1), nn.Normal(0, 0.3), v))
		}
		changed := outputOf(t, n, model)
		if changed.Equal(plain) {
			t.Errorf("%s: the trainable variables change nothing", model)
		}
		check(n.Save(t.Context(), string(out)))
		agree(t, model+" once saved", outputOf(t, must(Load(t.Context(), out, Options{})), model), changed)
		original := tiny(model).arrays("model.safetensors")
		for name := range out.arrays("model.safetensors") {
			if original[name] == nil {
				t.Errorf("%s is saved with %q, which transformers does not write", model, name)
			}
		}
	}
}

func TestBadInputsAreFaults(t *testing.T) {
	text, image := must(Load(t.Context(), tiny("gpt2"), Options{})), must(Load(t.Context(), tiny("vit"), Options{}))
	for want, build := range map[string]func(g *graph.Graph){
		"at most 40 tokens": func(g *graph.Graph) { text.Logits(Input{IDs: nodes.Zeros(g, array.Int64, 1, 41)}) },
		"want IDs":          func(g *graph.Graph) { text.Logits(Input{Pixels: nodes.Zeros(g, array.Float32, 1, 3, 12, 8)}) },
		"needs Positions":   func(g *graph.Graph) { text.Logits(Input{IDs: nodes.Zeros(g, array.Int64, 1, 4), Cache: NewCache(8)}) },
		"image_size":        func(g *graph.Graph) { image.Logits(Input{Pixels: nodes.Zeros(g, array.Float32, 1, 3, 8, 12)}) },
	} {
		g := graph.NewWithMode(graph.Evaluation)
		if build(g); g.Err() == nil || !strings.Contains(g.Err().Error(), want) {
			t.Errorf("got the fault %v, want one with %q", g.Err(), want)
		}
	}
}
