package pretrained

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/weights"
)

func arraysIn(name ...string) array.Map { return must(weights.ReadFile(filepath.Join(name...))).Arrays }

// outputOn runs a network on the inputs that were recorded for a tiny model.
func outputOn(t *testing.T, n *arch.Network, base string) [][]float32 {
	g, inputs := graph.NewWithMode(graph.Evaluation), arraysIn(tiny(base), "recorded.safetensors")
	constant := func(name string, dtype array.DType) *graph.Node {
		if inputs["in."+name] == nil {
			return nil
		}
		return g.Const(inputs["in."+name].As(dtype))
	}
	forward := n.Logits
	if n.Task == arch.Features {
		forward = n.Hidden
	}
	out := forward(arch.Input{
		IDs: constant("input_ids", array.Int64), TypeIDs: constant("token_type_ids", array.Int64),
		Mask: constant("attention_mask", array.Bool), Pixels: constant("pixel_values", array.Float32),
	})
	return [][]float32{array.Data[float32](must(must(reprise.Compile([]*graph.Node{out}, reprise.Options{})).Run(t.Context(), nil))[0])}
}

func TestAdaptersGiveTheOutputsOfPeft(t *testing.T) {
	for _, entry := range must(os.ReadDir(tiny("adapters"))) {
		t.Run(entry.Name(), func(t *testing.T) {
			dir := tiny("adapters", entry.Name())
			base, _, _ := strings.Cut(entry.Name(), "_")
			m, want := load(t, dir), [][]float32{array.Data[float32](arraysIn(dir, "recorded.safetensors")["out"])}
			agree(t, "the output", outputOn(t, m.Network, base), want)
			saved := t.TempDir()
			check(m.Save(t.Context(), saved))
			agree(t, "the output after saving", outputOn(t, load(t, saved).Network, base), want)
			features := Options{Network: arch.Options{Task: arch.Features}}
			agree(t, "the features", outputOn(t, must(Load(t.Context(), dir, features)).Network, base),
				outputOn(t, must(Load(t.Context(), saved, features)).Network, base))
		})
	}
}

func copyOfAdapter(t *testing.T, name string) string {
	dir := t.TempDir()
	check(os.CopyFS(dir, os.DirFS(tiny("adapters", name))))
	return dir
}

func TestAnAdapterHasItsOwnTokenizerOrThatOfItsBase(t *testing.T) {
	dir := copyOfAdapter(t, "bert_head")
	m := load(t, dir)
	if want := load(t, tiny("bert")).Tokenizer.Size(); m.Tokenizer.Size() != want || len(m.Network.Labels) != 5 {
		t.Errorf("there are %d tokens and the labels %v, want %d and five", m.Tokenizer.Size(), m.Network.Labels, want)
	}
	check(os.WriteFile(filepath.Join(dir, "vocab.txt"), []byte("[UNK]\n[PAD]\n[CLS]\n[SEP]\nprism\n"), 0o666))
	if ids := must(load(t, dir).encode("prism", 0)).IDs; !slices.Equal(ids, []int{2, 4, 3}) {
		t.Errorf("the ids are %v, want those of the adapter's vocabulary", ids)
	}
}

func TestWhatAnAdapterCannotHaveIsNamed(t *testing.T) {
	for members, want := range map[string]string{
		`"peft_type": "IA3"`:                                       "peft_type",
		`"task_type": "SEQ_2_SEQ_LM"`:                              "task_type",
		`"init_lora_weights": "pissa"`:                             "init_lora_weights",
		`"layer_replication": [[0, 1]]`:                            "layer_replication",
		`"lora_bias": true`:                                        "lora_bias",
		`"next_years_variant": {"on": 1}`:                          "next_years_variant",
		`"alpha_pattern": {"(?<=a)b": 1}`:                          "alpha_pattern",
		`"use_dora": true`:                                         "lora_magnitude_vector",
		`"base_model_name_or_path": null`:                          "base_model_name_or_path",
		`"base_model_name_or_path": "./not/there"`:                 "base_model_name_or_path",
		`"base_model_name_or_path": "testdata/adapters/gpt2_dora"`: "an adapter too",
		`"base_model_name_or_path": "testdata/gpt2"`:               "has no place",
		`"base_model_name_or_path": "testdata/qwen2"`:              "does not fit",
	} {
		_, err := Load(t.Context(), edit(copyOfAdapter(t, "llama_patterns"), adapterConfig, members), Options{})
		wantError(t, err, want)
	}
	dir := copyOfAdapter(t, "llama_patterns")
	check(os.Rename(filepath.Join(dir, "adapter_model.safetensors"), filepath.Join(dir, "adapter_model.bin")))
	_, err := Load(t.Context(), dir, Options{})
	wantError(t, err, "pickle")
}
