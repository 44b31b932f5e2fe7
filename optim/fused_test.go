package optim_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

// swappedAdam is Adam as someone else might write it.
type swappedAdam struct{ optim.Adam }

func (swappedAdam) Begin(step optim.Step) optim.Update {
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		slots[0] = nodes.Add(nodes.Mul(nodes.Like(grad, 0.1), grad), nodes.Scale(slots[0], 0.9))
		slots[1] = nodes.Add(nodes.Scale(nodes.Mul(grad, grad), 0.001), nodes.Scale(slots[1], 0.999))
		divisor := nodes.Add(nodes.Like(grad, 1e-8), nodes.Sqrt(slots[1]))
		return nodes.Sub(value, nodes.Mul(step.Cast(step.LR), nodes.Div(slots[0], divisor)))
	}
}

// A loop that stops matching changes no result, so only the compiled code shows it.
func TestUpdatesRunInTheirOwnLoops(t *testing.T) {
	for name, c := range map[string]struct {
		optimizer optim.Optimizer
		loops     []string
	}{
		"Adam":            {optim.Adam{}, []string{"adam"}},
		"Adam with decay": {optim.Adam{WeightDecay: 0.1}, []string{"adam"}},
		"AdamW":           {optim.AdamW{}, []string{"adam"}},
		"another order":   {swappedAdam{}, []string{"adam"}},
		"SGD":             {optim.SGD{}, []string{"sub_product"}},
		"Adagrad":         {optim.Adagrad{}, []string{"mul_add", "div_root", "sub_product"}},
		"RMSProp":         {optim.RMSProp{}, []string{"blend_square", "div_root", "sub_product"}},
	} {
		var values [2]*array.Array
		var dump strings.Builder
		for i, options := range []reprise.Options{{Dump: &dump}, {NoFusion: true}} {
			model := nn.NewLinear(nn.NewRand(1), 5, 7)
			updater, err := optim.New(model, c.optimizer, optim.Options{})
			if err != nil {
				t.Fatal(err)
			}
			y := model.Forward(nodes.Range(graph.New(), array.Float32, 0, 5, 1))
			program, err := reprise.Compile([]*graph.Node{updater.Minimize(nn.Average(nodes.Sin(y), nil))}, options)
			for step := 0; step < 3 && err == nil; step++ {
				_, err = program.Run(t.Context(), nil)
			}
			if err != nil {
				t.Fatal(err)
			}
			values[i] = model.Weight.Value()
		}
		if !values[0].Equal(values[1]) {
			t.Errorf("%s gives %v, and without fusion %v", name, values[0], values[1])
		}
		for _, loop := range c.loops {
			if !strings.Contains(dump.String(), "= "+loop+" ") {
				t.Errorf("%s does not use the loop %s:\n%s", name, loop, &dump)
			}
		}
	}
}
