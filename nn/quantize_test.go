package nn_test

import (
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
)

func bytesOf(t *testing.T, model any) (bytes int) {
	t.Helper()
	for _, v := range variablesOf(t, model).All() {
		bytes += v.Type().Bytes()
	}
	return bytes
}

func asRead(t *testing.T, v *graph.Variable) *array.Array {
	t.Helper()
	return run(t, graph.Evaluation, nil, func(in graph.Inputs) []*graph.Node { return []*graph.Node{in.Graph().Read(v)} })[0]
}

func TestConvertToANarrowTypeHalvesAndFreezesTheMatrices(t *testing.T) {
	for _, dtype := range []array.DType{array.BFloat16, array.Float16} {
		layer := nn.NewLinear(nn.NewRand(1), 64, 10)
		want := layer.Weight.Value().As(dtype)
		must(t, nn.Convert(layer, dtype))
		must(t, nn.Unfreeze(layer))
		if got := bytesOf(t, layer); got != 2*640+4*10 || layer.Weight.Trainable() || !layer.Bias.Trainable() || !layer.Weight.Value().Equal(want) {
			t.Errorf("the layer has %d bytes:\n%v", got, variablesOf(t, layer))
		}
		must(t, nn.Convert(layer, array.Float32))
		must(t, nn.Unfreeze(layer))
		if !layer.Weight.Value().Equal(want.As(array.Float32)) || !layer.Weight.Trainable() {
			t.Errorf("converted back, the layer is\n%v", variablesOf(t, layer))
		}
	}
}

func TestConvertLetsLayersReadNarrowArrays(t *testing.T) {
	weight, bias, x := random(3, 4).As(array.BFloat16), random(3).As(array.BFloat16), random(2, 4)
	layer := &nn.Linear{Weight: graph.NewVariable(weight), Bias: graph.NewVariable(bias)}
	must(t, nn.Convert(layer, array.BFloat16))
	wide := &nn.Linear{Weight: graph.NewVariable(weight.As(array.Float32)), Bias: graph.NewVariable(bias.As(array.Float32))}
	wantNear(t, apply(t, graph.Evaluation, x, layer.Forward), apply(t, graph.Evaluation, x, wide.Forward))
	if !layer.Weight.Value().Equal(weight) {
		t.Errorf("the weight is %v", layer.Weight.Value())
	}
}

func TestQuantizedWeightsAreWithinAStep(t *testing.T) {
	const rows, cols = 4, 128
	for _, c := range []struct {
		options nn.QuantizeOptions
		group   int
		error   float64 // as a share of the group's greatest magnitude
	}{
		{nn.QuantizeOptions{}, cols, 0.5 / 127},
		{nn.QuantizeOptions{Bits: 4}, 64, 1.0 / 8}, // The range is −8 to 7, so one end may be a whole step off.
		{nn.QuantizeOptions{Bits: 4, Group: 32}, 32, 1.0 / 8},
	} {
		want := random(rows, cols)
		for i := range want.Size() { // A row of zeros, and groups of very different sizes.
			want.SetFloat(i, want.Float(i)*[rows]float64{0, 1e-30, 1, 1e30}[i/cols]*float64(1+i%cols/32*10))
		}
		layer := &nn.Linear{Weight: graph.NewVariable(want)}
		must(t, nn.Quantize(layer, c.options))
		got := asRead(t, layer.Weight)
		for i := range want.Size() {
			peak := 0.0
			for _, v := range want.Float64s()[i/c.group*c.group:][:c.group] {
				peak = max(peak, math.Abs(v))
			}
			if !(math.Abs(got.Float(i)-want.Float(i)) <= 1.0001*c.error*peak) {
				t.Fatalf("%+v: element %d is %v, want %v", c.options, i, got.Float(i), want.Float(i))
			}
		}
	}
}

func TestQuantizeFitsEachMatrix(t *testing.T) {
	rng := nn.NewRand(1)
	model := map[string]*nn.Linear{}
	for name, in := range map[string]int{"even": 128, "odd": 50, "short": 31, "skipped": 64, "thirds": 96} {
		model[name] = &nn.Linear{Weight: nn.NewParameter(rng, nn.Normal(0, 1), 2, in)}
	}
	model["tied"] = &nn.Linear{Weight: model["even"].Weight}
	options := nn.QuantizeOptions{Bits: 4, Skip: func(v nn.Var) bool { return v.Name == "skipped.weight" }}
	for range 2 { // The second call finds nothing to do.
		must(t, nn.Quantize(model, options))
		var got strings.Builder
		for _, v := range variablesOf(t, model) {
			got.WriteString(strings.Join(v.Names(), "=") + " " + v.Variable.Type().String() + "\n")
		}
		const want = `even.weight=tied.weight uint8[2 64]
even.weight_scale=tied.weight_scale float32[2 2]
odd.weight int8[2 50]
odd.weight_scale float32[2 1]
short.weight float32[2 31]
skipped.weight float32[2 64]
thirds.weight uint8[2 48]
thirds.weight_scale float32[2 3]
`
		if got.String() != want {
			t.Errorf("got\n%swant\n%s", &got, want)
		}
	}
	if got := variablesOf(t, model).Size(); got != 2*(128+50+31+64+96) {
		t.Errorf("the model has %d parameters", got)
	}
}

func TestAFailedQuantizeChangesNothing(t *testing.T) {
	layer := func(dtype array.DType, first float64) *nn.Linear {
		return &nn.Linear{Weight: graph.NewVariable(floats(dtype, []float64{first}, 2, 32))}
	}
	for want, c := range map[string]struct {
		other   any
		options nn.QuantizeOptions
	}{
		"want 8 or 4 bits":            {options: nn.QuantizeOptions{Bits: 3}},
		"a multiple of 32":            {options: nn.QuantizeOptions{Bits: 4, Group: 48}},
		`"1.weight": it holds a NaN`:  {other: layer(array.Float32, math.NaN())},
		"Convert the model to float3": {other: layer(array.Float64, 1)},
		"a list of Vars holds it":     {other: variablesOf(t, layer(array.Float32, 1))},
		"cannot be replaced":          {other: struct{ W *graph.Variable }{layer(array.Float32, 1).Weight}},
	} {
		first := layer(array.Float32, 1)
		before := first.Weight
		wantError(t, nn.Quantize([]any{first, c.other}, c.options), want)
		if first.Weight != before {
			t.Errorf("after %q the first weight is %v", want, first.Weight)
		}
	}
}

func TestLoadSaysHowQuantizationDiffers(t *testing.T) {
	vars := func(options ...nn.QuantizeOptions) nn.Vars {
		layer := nn.NewLinear(nn.NewRand(1), 64, 2)
		for _, o := range options {
			must(t, nn.Quantize(layer, o))
		}
		return variablesOf(t, layer)
	}
	eight, four, fine := nn.QuantizeOptions{}, nn.QuantizeOptions{Bits: 4}, nn.QuantizeOptions{Bits: 4, Group: 32}
	wantError(t, vars().Load(vars(eight).Values()), "call nn.Quantize on the model before loading")
	wantError(t, vars(eight).Load(vars().Values()), "load these values before calling nn.Quantize")
	wantError(t, vars(eight).Load(vars(four).Values()), "quantized with other options")
	wantError(t, vars(fine).Load(vars(four).Values()), "quantized with other options")
}

func TestAGraphCannotAssignAQuantizedWeight(t *testing.T) {
	layer := nn.NewLinear(nn.NewRand(1), 64, 2)
	must(t, nn.Quantize(layer, nn.QuantizeOptions{}))
	g := graph.New()
	g.Assign(layer.Weight, g.Read(layer.Weight))
	wantError(t, g.Err(), "is encoded")
}
