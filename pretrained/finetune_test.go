package pretrained

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/train"
)

func table(inputs, labels []string, copies int) data.Source {
	return data.FromArrays(array.Map{"x": array.Vector(slices.Repeat(inputs, copies)...), "y": array.Vector(slices.Repeat(labels, copies)...)})
}

var (
	tunedTexts  = []string{"good", "bad", "so good a thing", "the bad of it all is that it is so bad"}
	tunedLabels = []string{"10", "9", "10", "9"}
)

func tuning(epochs int) FinetuneOptions {
	return FinetuneOptions{Text: "x", Label: "y", LR: 0.02, Train: train.Config{Epochs: epochs, Output: io.Discard}}
}

func finetune(t *testing.T, model string, source data.Source, options FinetuneOptions) (*Model, train.Result) {
	t.Helper()
	m, result, err := Finetune(t.Context(), tiny(model), source, options)
	if err != nil {
		t.Fatalf("%s: %v", model, err)
	}
	return m, result
}

func TestAClassifierLearnsAndIsSaved(t *testing.T) {
	for model, rank := range map[string]int{"bert": 0, "roberta": 4, "gpt2": 4, "llama": 0} {
		options := tuning(20)
		options.LoRA.Rank = rank
		m, result := finetune(t, model, table(tunedTexts, tunedLabels, 16), options)
		if !slices.Equal(m.Network.Labels, []string{"9", "10"}) || result.Validation["accuracy"] != 1 {
			t.Errorf("%s has the classes %q, and ends with %v", model, m.Network.Labels, result.Validation)
		}
		dir := copyOf(t, "qwen2", "sentences") // whose files must not be taken for the new model's
		check(m.Save(t.Context(), dir))
		predictions := must(load(t, dir).Classify(t.Context(), tunedTexts))
		agree(t, model+" once saved", scoresOf(predictions...), scoresOf(must(m.Classify(t.Context(), tunedTexts))...))
		for i, p := range predictions {
			if p.Label != tunedLabels[i] {
				t.Errorf("%s takes %q for %v", model, tunedTexts[i], p)
			}
		}
		if _, err := os.Stat(filepath.Join(dir, "modules.json")); err == nil {
			t.Errorf("%s: the earlier model's modules.json is left", model)
		}
	}
}

// refusingBackend builds nothing.
type refusingBackend struct{}

var errReachedDevice = errors.New("a program has reached the device")

func (refusingBackend) Build(*compile.Compiler, compile.Program) (compile.Executable, error) {
	return nil, errReachedDevice
}

func TestTrainingTakesTheModelsDevice(t *testing.T) {
	options := tuning(1)
	options.Load.Compile.Device = sealed.Open(reprise.Device{}).Of("refusing", func() compile.Backend { return refusingBackend{} })
	if _, _, err := Finetune(t.Context(), tiny("llama"), table(tunedTexts, tunedLabels, 1), options); !errors.Is(err, errReachedDevice) {
		t.Errorf("got %v, want %v", err, errReachedDevice)
	}
}

func TestTrainingTakesTheModelsPrecision(t *testing.T) {
	loss := func(ofLoad, ofTrain reprise.Precision) float64 {
		options := tuning(1)
		options.Load.Compile.Precision, options.Train.Compile.Precision = ofLoad, ofTrain
		_, result := finetune(t, "llama", table(tunedTexts, tunedLabels, 1), options)
		return result.Train["loss"]
	}
	const full, mixed = reprise.FullPrecision, reprise.MixedBFloat16
	if got, want, exact := loss(mixed, full), loss(full, mixed), loss(full, full); got != want || got == exact {
		t.Errorf("the loss is %v; want %v, and not the %v of full precision", got, want, exact)
	}
}

func TestStrayLabelsAreReported(t *testing.T) {
	var said strings.Builder
	options := tuning(1)
	options.Train.Output = &said
	finetune(t, "llama", table(strings.Fields("a b c d e total"), []string{"1", "5", "1", "5", "", "12"}, 1), options)
	if want := "1 rows with no value in the column \"y\" are left out\n" + `3 classes, with their rows: "12" 1, "1" 2, "5" 2`; !strings.HasPrefix(said.String(), want) {
		t.Errorf("the output is %s", &said)
	}
}

func TestAdaptersLeaveTheBaseAsItIs(t *testing.T) {
	options := tuning(1)
	options.LoRA = arch.LoRA{Rank: 2, Match: func(name string) bool { return strings.HasSuffix(name, "q_lin") }}
	m, _ := finetune(t, "distilbert", table(tunedTexts, tunedLabels, 16), options)
	before, adapters := must(nn.Variables(load(t, tiny("distilbert")).Network)).Values(), 0
	for name, value := range must(nn.Variables(m.Network)).Values() {
		if strings.Contains(name, "lora_") {
			adapters++
		} else if changed := !value.Equal(before[name]); changed != strings.Contains(name, "classifier") {
			t.Errorf("%s has changed: %v", name, changed)
		}
	}
	if adapters != 4 {
		t.Errorf("two layers have %d matrices of adapters", adapters)
	}
}

func TestLanguageModelsLearn(t *testing.T) {
	source, options := table([]string{"the rings of light", ""}, []string{"", ""}, 40), tuning(15)
	options.Label = ""
	m, _ := finetune(t, "gpt2", source, options)
	text := ""
	for token, err := range m.Generate(t.Context(), []string{"the"}, GenerateOptions{}) {
		check(err)
		text += token.Text
	}
	if text != "rings of light" {
		t.Errorf("the continuation is %q", text)
	}
	options.HoldOut = 0.5
	options.Train.Epochs = 60
	if m, result := finetune(t, "xlm-roberta", source, options); m.Network.Task != arch.FillMask || !(result.Validation["accuracy"] > 0.5) {
		t.Errorf("an encoder is trained for %v, and ends with %v", m.Network.Task, result.Validation)
	}
}

func TestImageModelsLearn(t *testing.T) {
	labels := []string{"a", "b", "a"}
	for _, model := range []string{"vit", "resnet"} {
		options := tuning(25)
		options.Text, options.Image, options.ImageDir, options.HoldOut, options.BatchSize = "", "x", tiny("images"), -1, 6
		m, _ := finetune(t, model, table(imageFiles, labels, 4), options)
		dir := t.TempDir()
		check(m.Save(t.Context(), dir))
		for i, file := range imageFiles {
			if p := must(load(t, dir).ClassifyImage(t.Context(), must(ReadImage(tiny("images", file))))); p.Label != labels[i] {
				t.Errorf("%s takes %s for %v", model, file, p)
			}
		}
	}
}

func TestAnInterruptedRunEndsWithTheSameWeights(t *testing.T) {
	source, options := table(tunedTexts, tunedLabels, 16), tuning(2)
	options.LoRA.Rank = 2
	whole, _ := finetune(t, "bert", source, options)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	steps := 0
	options.Train.Dir, options.Train.OnStep = t.TempDir(), func(p train.Progress) error {
		if steps++; p.Steps == 3 {
			cancel()
		}
		return nil
	}
	if _, _, err := Finetune(ctx, tiny("bert"), source, options); !errors.Is(err, context.Canceled) {
		t.Fatalf("got the error %v", err)
	}
	resumed, result := finetune(t, "bert", source, options)
	if steps != result.Steps {
		t.Errorf("%d steps are taken for %d", steps, result.Steps)
	}
	want := must(nn.Variables(whole.Network)).Values()
	for name, value := range must(nn.Variables(resumed.Network)).Values() {
		if !value.Equal(want[name]) {
			t.Errorf("%s differs", name)
		}
	}
}

// A pairedRank is one of two goroutines that stand in for processes.
type pairedRank struct {
	number  int
	inboxes [2]chan *array.Array
}

func (r pairedRank) Join(context.Context) (train.Collective, error) { return r, nil }
func (r pairedRank) Rank() int                                      { return r.number }
func (r pairedRank) Size() int                                      { return 2 }
func (r pairedRank) Close() error                                   { return nil }

func (r pairedRank) swap(a *array.Array) *array.Array {
	r.inboxes[1-r.number] <- a.Clone()
	return <-r.inboxes[r.number]
}

func (r pairedRank) AllReduce(a *array.Array) error {
	other := r.swap(a)
	for i := range a.Size() {
		a.SetFloat(i, a.Float(i)+other.Float(i))
	}
	return nil
}

func (r pairedRank) Broadcast(a *array.Array, root int) error {
	if other := r.swap(a); root != r.number {
		return a.CopyFrom(other)
	}
	return nil
}

func TestTwoRanksAndABudgetTrainTheSameModel(t *testing.T) {
	scores := func(change func(*train.Config)) [][]float32 {
		options := tuning(2) // of a model without dropout, which each rank would draw for itself
		options.LR, options.Train.Optimizer = 0, optim.SGD{LR: 0.1}
		change(&options.Train)
		m, _ := finetune(t, "llama", table(tunedTexts, tunedLabels, 16), options)
		return scoresOf(must(m.Classify(t.Context(), tunedTexts))...)
	}
	want := scores(func(*train.Config) {})
	agree(t, "under a budget", scores(func(c *train.Config) { c.Compile.MemoryBudget = 300_000 }), want)
	inboxes := [2]chan *array.Array{make(chan *array.Array, 1), make(chan *array.Array, 1)}
	var ranks sync.WaitGroup
	for number := range inboxes {
		ranks.Go(func() {
			agree(t, "on two ranks", scores(func(c *train.Config) { c.Cluster = pairedRank{number, inboxes} }), want)
		})
	}
	ranks.Wait()
}

func TestFinetuneRefusesWhatItCannotLearn(t *testing.T) {
	good := table(tunedTexts, tunedLabels, 2)
	for want, c := range map[string]struct {
		source data.Source
		change func(*FinetuneOptions)
	}{
		`only the value "a"`: {table([]string{"p", "q"}, []string{"a", " a "}, 2), func(*FinetuneOptions) {}},
		"no row has a value": {table([]string{"p"}, []string{""}, 2), func(*FinetuneOptions) {}},
		`in the column "x"`:  {table([]string{"", " "}, []string{"a", "b"}, 2), func(*FinetuneOptions) {}},
		`"z"`:                {good, func(o *FinetuneOptions) { o.Label = "z" }},
		"need LoRA":          {good, func(o *FinetuneOptions) { o.Load.Network.Storage = arch.Int8 }},
		"more than the 40":   {good, func(o *FinetuneOptions) { o.MaxLength = 41 }},
		"positive rank":      {good, func(o *FinetuneOptions) { o.LoRA.Rank = -1 }},
		"takes texts":        {good, func(o *FinetuneOptions) { o.Text, o.Image = "", "x" }},
	} {
		options := tuning(1)
		c.change(&options)
		_, _, err := Finetune(t.Context(), tiny("bert"), c.source, options)
		wantError(t, err, want)
	}
}
