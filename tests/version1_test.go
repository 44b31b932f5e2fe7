package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

// The first release wrote these files, and users hold files like them. Never
// write them anew: a later format gets a folder of its own beside this one.
const version1 = "testdata/version1"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// copyOf returns a copy of a stored folder, for a run to go on in.
func copyOf(t *testing.T, version, folder string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(version, folder))); err != nil {
		t.Fatal(err)
	}
	return dir
}

// storedModel has parameters, buffers and random numbers.
func storedModel(seed uint64) nn.Sequential {
	return nn.Sequential{nn.NewBatchNorm(2), nn.Dropout{P: 0.25}, nn.NewLinear(nn.NewRand(seed), 2, 1)}
}

// fitStored trains as the stored run was trained, with three steps to an epoch.
// The best model is the one with the highest error, so that it is not the last.
func fitStored(t *testing.T, model nn.Sequential, cfg train.Config) train.Result {
	t.Helper()
	x, y := array.Zeros(array.Float32, 12, 2), array.Zeros(array.Float32, 12, 1)
	for i := range 12 {
		a, b := float64(i), float64(i*i%7)
		x.SetFloat(2*i, a)
		x.SetFloat(2*i+1, b)
		y.SetFloat(i, 2+a/4-b/2)
	}
	reader := must(data.NewReader(data.FromArrays(array.Map{"x": x, "y": y}), data.Config{BatchSize: 4, Seed: 3}))
	loss := func(in graph.Inputs) nn.Loss {
		mse := nn.MSE(model.Forward(in.Get("x")), in.Get("y"))
		return mse.WithMetric("error", mse.Metric())
	}
	cfg.Optimizer, cfg.Schedule = optim.AdamW{LR: 0.1}, optim.Cosine(10, 0.1)
	cfg.Validation, cfg.Monitor, cfg.Maximize, cfg.KeepBest = reader, "error", true, true
	cfg.Seed, cfg.Output = 7, io.Discard
	result, err := train.Fit(t.Context(), model, loss, reader, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// values holds the elements of arrays by name.
type values map[string][]float64

func valuesOf(vars nn.Vars) values {
	result := values{}
	for name, a := range vars.Values() {
		result[name] = a.Float64s()
	}
	return result
}

// match allows for CPUs that round in other ways.
func (want values) match(t *testing.T, what string, got values) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*math.Abs(b) }
	if !maps.EqualFunc(got, want, func(a, b []float64) bool { return slices.EqualFunc(a, b, near) }) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// storedBest is the best model of the stored run.
var storedBest = values{
	"0.bias":                {-0.2360757, -0.2345107},
	"0.num_batches_tracked": {3},
	"0.running_mean":        {1.538, 0.517},
	"0.running_var":         {3.510333, 1.416667},
	"0.weight":              {0.7945825, 0.8488873},
	"2.bias":                {-0.4562393},
	"2.weight":              {-0.3751706, -0.09737156},
}

func TestWeightsOfVersion1Load(t *testing.T) {
	model, path := storedModel(2), filepath.Join(version1, "run", "model.safetensors")
	if err := train.Load(path, model); err != nil {
		t.Fatal(err)
	}
	storedBest.match(t, "the weights", valuesOf(must(nn.Variables(model))))
	if got := must(weights.ReadMetadata(path))["units"]; got != "metres" {
		t.Errorf("the metadata has the units %q, want metres", got)
	}
}

// The run was stopped after step 5, in its second epoch, having halved its
// learning rate. The values are those of the same run when it was not stopped.
func TestCheckpointOfVersion1Resumes(t *testing.T) {
	dir := copyOf(t, version1, "run")
	var last, optimizer values
	model, losses := storedModel(2), values{}
	result := fitStored(t, model, train.Config{
		Dir: dir, Steps: 8,
		OnStep: func(p train.Progress) error {
			losses[fmt.Sprint("step ", p.Steps)] = []float64{p.Metrics["loss"]}
			last, optimizer = valuesOf(must(nn.Variables(model))), valuesOf(p.Updater.State())
			return nil
		},
	})
	if result.Steps != 8 || result.Epochs != 2 || result.BestStep != 3 {
		t.Errorf("got %+v, want 8 steps, 2 epochs and the best at step 3", result)
	}
	values{
		"step 6": {9.521653},
		"step 7": {9.281178},
		"step 8": {5.087211},
	}.match(t, "the losses", losses)
	values{
		"0.bias":                {-0.3661134, -0.3583024},
		"0.num_batches_tracked": {8},
		"0.running_mean":        {3.189599, 1.147231},
		"0.running_var":         {7.004304, 1.919285},
		"0.weight":              {0.6767772, 0.8286123},
		"2.bias":                {-0.3193637},
		"2.weight":              {-0.3371294, -0.1476471},
	}.match(t, "the last weights", last)
	values{
		"0.bias.exp_avg":      {1.244333, 0.3935314},
		"0.bias.exp_avg_sq":   {0.04965802, 0.004153867},
		"0.weight.exp_avg":    {0.3230288, -0.04455245},
		"0.weight.exp_avg_sq": {0.006155976, 0.000537102},
		"2.bias.exp_avg":      {-3.079032},
		"2.bias.exp_avg_sq":   {0.2459422},
		"2.weight.exp_avg":    {0.1000959, 1.186297},
		"2.weight.exp_avg_sq": {0.01044989, 0.06400777},
		"lr_factor":           {0.5},
		"step":                {8},
	}.match(t, "the optimizer", optimizer)
	storedBest.match(t, "the best weights", valuesOf(must(nn.Variables(model))))
}

// storedReader shuffles 24 sequences of a CSV file, in a window of some of its chunks.
func storedReader(t *testing.T, cfg data.Config) *data.Reader {
	t.Helper()
	var text strings.Builder
	text.WriteString("id,x\n")
	for id := range 24 {
		for step := range 1 + id%4 {
			fmt.Fprintf(&text, "%d,%d\n", id, 10*id+step+1)
		}
	}
	path := filepath.Join(t.TempDir(), "steps.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	table := must(data.OpenCSV(t.Context(), path, data.CSVOptions{FileOptions: data.FileOptions{ChunkBytes: 128}}))
	cfg.Seed, cfg.Window = 5, data.Window{Chunks: 3}
	return must(data.NewReader(must(data.GroupBy(t.Context(), table, "id")), cfg))
}

// Each position is from the middle of the second sweep, with sequences that
// were drawn and not yet delivered. The batches are those that came after it.
func TestPositionsOfVersion1Resume(t *testing.T) {
	for name, c := range map[string]struct {
		cfg  data.Config
		want []string
	}{
		"padded": {data.Config{BatchSize: 3, Buckets: []int{2, 4}}, []string{
			"[71 72 73 74 61 62 63 0 101 102 103 0]",
			"[91 92 121 0 81 0]",
			"[111 112 113 114 21 22 23 0 231 232 233 234]",
			"[151 152 153 154 141 142 143 0 31 32 33 34]",
			"[131 132 1 0 11 12]",
		}},
		"packed": {data.Config{BatchSize: 2, Layout: data.Packed, Steps: 5}, []string{
			"[21 22 23 131 132 231 232 233 234 0]",
			"[151 152 153 154 1 141 142 143 11 12]",
			"[31 32 33 34 0]",
		}},
		"truncated": {data.Config{BatchSize: 2, Layout: data.Truncated, Steps: 5}, []string{
			"[52 81 111 112 113 103 21 22 23 131]",
			"[114 231 232 233 234 132 151 152 153 154]",
			"[141 142 143 31 32 1 11 12 0 0]",
			"[33 34 0 0 0 0 0 0 0 0]",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var position data.Position
			if err := json.Unmarshal(must(os.ReadFile(filepath.Join(version1, name+".json"))), &position); err != nil {
				t.Fatal(err)
			}
			var got []string
			for batch, err := range storedReader(t, c.cfg).Resume(t.Context(), position) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, fmt.Sprint(array.Data[int64](batch.Arrays["x"])))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got the batches %q, want %q", got, c.want)
			}
		})
	}
}
