package nn_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
)

func scalar() *graph.Variable { return graph.NewVariable(array.Scalar(float32(1))) }

func namesOf(vars nn.Vars) (names []string) {
	for _, v := range vars {
		names = append(names, strings.Join(v.Names(), "="))
	}
	return names
}

type shared struct{ Gain *graph.Variable }

type zoo struct {
	shared
	FC1, LSTMCell, OutProj *graph.Variable
	W                      *graph.Variable `nn:"weight"`
	Skipped                *graph.Variable `nn:"-"`
	Absent                 *nn.Linear
	Mean                   *graph.Variable `nn:",buffer"`
	Body                   nn.Sequential   `nn:",inline"`
	Grid                   [1][]shared
	Heads                  map[string]any
	Self                   *zoo
	Tied                   *graph.Variable
	Numbers                []float32
	hidden                 *graph.Variable
}

func TestVariablesAreNamedByPath(t *testing.T) {
	z := &zoo{
		shared: shared{scalar()}, FC1: scalar(), LSTMCell: scalar(), OutProj: scalar(), W: scalar(), Skipped: scalar(), Mean: scalar(),
		Body:  nn.Sequential{nn.Flatten{}, nil, nn.NewRMSNorm(2)},
		Grid:  [1][]shared{{{}, {scalar()}}},
		Heads: map[string]any{"b": scalar(), "a": shared{scalar()}, "c": 3, "d": nil}, hidden: scalar(),
	}
	z.Self, z.Tied = z, z.W
	vars := variablesOf(t, z)
	want := []string{"gain", "fc1", "lstm_cell", "out_proj", "weight=tied", "mean", "2.weight", "grid.0.1.gain", "heads.a.gain", "heads.b"}
	if diff := cmp.Diff(want, namesOf(vars)); diff != "" {
		t.Error(diff)
	}
	if z.Mean.Trainable() || z.OutProj.Name() != "out_proj" || len(vars.Trainable()) != len(want)-1 {
		t.Errorf("wrong roles or labels:\n%v", vars)
	}
}

func TestVariablesRefusesBadModels(t *testing.T) {
	type clash struct {
		A *graph.Variable `nn:"b"`
		B *graph.Variable
	}
	type typo struct {
		A *graph.Variable `nn:",bufer"`
	}
	for want, model := range map[string]any{
		"is nil":                       nil,
		"the model is nil":             (*zoo)(nil),
		"not a model":                  3,
		`two variables are named "b"`:  clash{scalar(), scalar()},
		`"bufer"`:                      typo{},
		`layer "1": NewLinear needs`:   nn.Sequential{nn.Flatten{}, nn.NewLinear(nn.NewRand(0), -1, 2)},
		`layer "0": the source of ran`: nn.Sequential{nn.NewLinear(nil, 1, 2)},
	} {
		_, err := nn.Variables(model)
		wantError(t, err, want)
	}
}

// A layer in a slice of users' own cells keeps its index, even if it embeds the built-in weights.
func TestEmbeddedCellWeightsKeepTheirIndex(t *testing.T) {
	type cell struct{ *nn.CellWeights }
	cells := []cell{{&nn.CellWeights{BiasHH: scalar()}}, {}, {&nn.CellWeights{BiasHH: scalar()}}}
	if diff := cmp.Diff([]string{"0.bias_hh", "2.bias_hh"}, namesOf(variablesOf(t, cells))); diff != "" {
		t.Error(diff)
	}
}

func TestFaultsNameTheLayerAndTheLine(t *testing.T) {
	rng := nn.NewRand(0)
	model := struct{ Blocks []*nn.TransformerBlock }{[]*nn.TransformerBlock{nn.NewTransformerBlock(rng, 4, 2, nn.TransformerOptions{})}}
	model.Blocks[0].Linear2 = nn.NewLinear(rng, 5, 4)
	variablesOf(t, &model)
	must(t, nn.Freeze(model.Blocks[0])) // walking a part must not rename its layers
	g := graph.New()
	defer g.Scope("blocks")()
	model.Blocks[0].Forward(g.Input("x", array.Float32, 1, 2, 4))
	wantError(t, g.Err(), "walk_test.go:", " in blocks.0.linear2:", "takes 5 features")
}

func TestUnfreezeLeavesBuffersAlone(t *testing.T) {
	norm := nn.NewBatchNorm(2)
	vars := variablesOf(t, norm)
	must(t, nn.Freeze(norm))
	if len(vars.Trainable()) != 0 {
		t.Errorf("after Freeze:\n%v", vars)
	}
	must(t, nn.Unfreeze(norm))
	if !slices.Equal(vars.Trainable(), []*graph.Variable{norm.Weight, norm.Bias}) {
		t.Errorf("after Unfreeze:\n%v", vars)
	}
}

func TestLoadListsEveryMismatchAndChangesNothing(t *testing.T) {
	vars := variablesOf(t, nn.Sequential{nn.NewLinear(nn.NewRand(0), 2, 3), nn.NewLayerNorm(3)})
	before, state := vars.Values(), vars.Values()
	state["0.weight"], state["1.bias"], state["odd"] = random(2, 3), random(3), random(1)
	delete(state, "0.bias")
	var mismatch *nn.MismatchError
	if err := vars.Load(state); !errors.As(err, &mismatch) {
		t.Fatalf("got %v", err)
	}
	wantError(t, mismatch, `missing ["0.bias"]`, `extra ["odd"]`, `"0.weight" is float32[2 3], not float32[3 2]`)
	for name, value := range vars.Values() {
		if !value.Equal(before[name]) {
			t.Errorf("%s changed", name)
		}
	}
}

func TestLoadOfTiedVariables(t *testing.T) {
	z := &zoo{W: scalar()}
	z.Tied = z.W
	vars, two := variablesOf(t, z), array.Scalar(float32(2))
	must(t, vars.Load(array.Map{"tied": two}))
	if !vars.Values()["weight"].Equal(two) {
		t.Error("the alias did not load")
	}
	wantError(t, vars.Load(array.Map{"tied": two, "weight": array.Scalar(float32(3))}), "their values differ")
}

func TestConvertRefusesAModelItCannotChange(t *testing.T) {
	wantError(t, nn.Convert(shared{scalar()}, array.Float64), "through a pointer")
	wantError(t, nn.Convert(&shared{scalar()}, array.Int64), "want float32 or float64")
}

func TestConvertReplacesTheVariablesOfAMap(t *testing.T) {
	tied := scalar()
	model := map[string]*graph.Variable{"a": tied, "b": tied}
	must(t, nn.Convert(model, array.Float64))
	if model["a"].Type().DType != array.Float64 || model["a"] != model["b"] {
		t.Errorf("got %v", model)
	}
}

func TestVarsKeepTheirNamesAndKinds(t *testing.T) {
	norm := nn.NewBatchNorm(2)
	vars := variablesOf(t, struct{ Norm, Tied *nn.BatchNorm }{norm, norm})
	if again := variablesOf(t, vars); again.String() != vars.String() {
		t.Errorf("got\n%v\nwant\n%v", again, vars)
	}
	if v := variablesOf(t, struct{ Part nn.Vars }{vars})[2]; v.Name != "part.norm.running_mean" || v.Kind != nn.Buffer {
		t.Errorf("got %+v", v)
	}
}
