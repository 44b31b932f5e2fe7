package arch

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/weights"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type folder string

func (f folder) File(_ context.Context, name string) (string, error) {
	_, err := os.Stat(f.path(name))
	return f.path(name), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// tiny returns a model that ../testdata/record.py has written.
func tiny(name string) folder { return folder(filepath.Join("..", "testdata", name)) }

func (f folder) arrays(name string) array.Map { return must(weights.ReadFile(f.path(name))).Arrays }

func (f folder) write(name string, arrays array.Map) {
	check(weights.WriteFile(f.path(name), weights.File{Arrays: arrays}))
}

// with returns a copy whose config.json has the given members too.
func (f folder) with(t *testing.T, members string) folder {
	copied := folder(t.TempDir())
	check(os.CopyFS(string(copied), os.DirFS(string(f))))
	var settings, changes map[string]json.RawMessage
	check(json.Unmarshal(must(os.ReadFile(f.path("config.json"))), &settings))
	check(json.Unmarshal([]byte("{"+members+"}"), &changes))
	maps.Copy(settings, changes)
	check(os.WriteFile(copied.path("config.json"), must(json.Marshal(settings)), 0o666))
	return copied
}

// recordedInput returns the inputs that transformers was given, as constants.
func recordedInput(g *graph.Graph, recorded array.Map) Input {
	constant := func(name string, dtype array.DType) *graph.Node {
		if recorded["in."+name] == nil {
			return nil
		}
		return g.Const(recorded["in."+name].As(dtype))
	}
	return Input{
		IDs: constant("input_ids", array.Int64), TypeIDs: constant("token_type_ids", array.Int64),
		Mask: constant("attention_mask", array.Bool), Pixels: constant("pixel_values", array.Float32),
	}
}

func (n *Network) output(in Input) *graph.Node {
	if n.Task == Features {
		return n.Hidden(in)
	}
	return n.Logits(in)
}

func run(t *testing.T, outputs ...*graph.Node) []*array.Array {
	t.Helper()
	program, err := reprise.Compile(outputs, reprise.Options{Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	return must(program.Run(t.Context(), nil))
}

// outputOf runs a network on the recorded inputs of a tiny model.
func outputOf(t *testing.T, n *Network, model string) *array.Array {
	t.Helper()
	return run(t, n.output(recordedInput(graph.NewWithMode(graph.Evaluation), tiny(model).arrays("recorded.safetensors"))))[0]
}

// agree wants each element within 1e-4, relative to it if it is larger than 1.
func agree(t *testing.T, what string, got, want *array.Array) {
	t.Helper()
	if got == nil || want == nil || !got.Shape().Equal(want.Shape()) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
	for i := range want.Size() {
		if g, w := got.Float(i), want.Float(i); !(math.Abs(g-w) <= 1e-4*max(1, math.Abs(w))) {
			t.Errorf("%s has %v at %v, want %v", what, g, want.Shape().Position(i), w)
			return
		}
	}
}
