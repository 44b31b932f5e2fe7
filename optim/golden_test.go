package optim_test

import (
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/weights"
)

// goldenCases are the twins of the cases in testdata/golden.py.
var goldenCases = map[string]struct {
	optimizer optim.Optimizer
	options   optim.Options
}{
	"sgd":           {optimizer: optim.SGD{}},
	"momentum":      {optimizer: optim.SGD{LR: 0.01, Momentum: 0.9, WeightDecay: 0.1}},
	"nesterov":      {optimizer: optim.SGD{LR: 0.01, Momentum: 0.8, Nesterov: true}},
	"adam":          {optimizer: optim.Adam{}},
	"tuned adam":    {optimizer: optim.Adam{LR: 0.1, Betas: [2]float64{0, 0.9}, Eps: 0.01, WeightDecay: 0.2}},
	"adamw":         {optimizer: optim.AdamW{}},
	"tuned adamw":   {optimizer: optim.AdamW{LR: 0.1, Betas: [2]float64{0.7, 0.95}, Eps: 0.01, WeightDecay: 0.3}},
	"rmsprop":       {optimizer: optim.RMSProp{}},
	"tuned rmsprop": {optimizer: optim.RMSProp{LR: 0.02, Alpha: 0.9, Eps: 0.01, WeightDecay: 0.1, Momentum: 0.5, Centered: true}},
	"adagrad":       {optimizer: optim.Adagrad{}},
	"tuned adagrad": {optimizer: optim.Adagrad{LR: 0.1, LRDecay: 0.2, WeightDecay: 0.1, Eps: 0.01}},
	"groups":        {optim.AdamW{LR: 0.05}, optim.Options{Groups: []optim.Group{{Match: optim.Under("bias"), Optimizer: optim.Adam{LR: 0.2}}}}},
	"clipped":       {optim.SGD{LR: 0.1}, optim.Options{ClipNorm: 1}},
	"step decay":    {optim.SGD{LR: 0.02}, optim.Options{Schedule: optim.StepDecay(3, 0.5)}},
	"warm cosine":   {optim.AdamW{LR: 0.1}, optim.Options{Schedule: optim.Warmup(3, optim.Cosine(5, 0.1)), ClipNorm: 1}},
}

// row returns position i of the first axis, converted.
func row(a *array.Array, i int, dtype array.DType) *array.Array {
	out := array.Zeros(dtype, a.Shape()[1:]...)
	for k := range out.Size() {
		out.SetFloat(k, a.Float(i*out.Size()+k))
	}
	return out
}

// Each step is taken by a new updater that loads the state of the last, so that
// state is shown to be all that a checkpoint needs. The steps alternate between
// Minimize and Apply with a weight.
func TestOptimizersMatchPyTorch(t *testing.T) {
	file, err := weights.ReadFile("testdata/golden.safetensors")
	must(t, err)
	golden := file.Arrays
	for name, c := range goldenCases {
		for _, dtype := range []array.DType{array.Float64, array.Float32} {
			t.Run(name+"/"+dtype.String(), func(t *testing.T) {
				model := &nn.Linear{Weight: graph.NewVariable(golden["weight"]), Bias: graph.NewVariable(golden["bias"])}
				must(t, nn.Convert(model, dtype))
				var saved array.Map
				for step := range golden["x"].Shape()[0] {
					updater := newUpdater(t, model, c.optimizer, c.options)
					if saved != nil {
						must(t, updater.State().Load(saved))
					}
					takeStep(t, updater, model, row(golden["x"], step, dtype), step%2 == 0)
					saved = updater.State().Values()
					got := graph.Snapshot(model.Weight, model.Bias)
					want := []*array.Array{row(golden[name+"/weight"], step, dtype), row(golden[name+"/bias"], step, dtype)}
					if err := near.All(got, want, 1); err != nil {
						t.Fatalf("step %d: %v", step, err)
					}
				}
			})
		}
	}
}

func takeStep(t *testing.T, updater *optim.Updater, model nn.Layer, x *array.Array, minimize bool) {
	y := model.Forward(graph.New().Const(x))
	loss := nn.Loss{Sum: nodes.Sum(nodes.Square(nodes.Square(y))), Weight: nodes.Like(y, 3)}
	if minimize {
		updater.Minimize(loss)
	} else {
		updater.Apply(updater.Gradients(loss.Sum), loss.Weight)
	}
	program, err := reprise.Compile([]*graph.Node{loss.Sum}, reprise.Options{})
	must(t, err)
	_, err = program.Run(t.Context(), nil)
	must(t, err)
}
