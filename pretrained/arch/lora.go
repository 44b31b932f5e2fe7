package arch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// LoRA describes low-rank adapters.
type LoRA struct {
	_ sealed.Growable

	Rank int
	// Alpha, divided by the rank, scales what an adapter adds. The default is twice the rank.
	Alpha float64
	// Match picks layers by name, among the linear ones of the base model. The default is all.
	Match func(name string) bool
	// Seed chooses the starting weights.
	Seed uint64
}

// An adapter adds scale·Up·Down to a weight. The names are those of peft.
type adapter struct {
	Down  *nn.Linear `nn:"lora_A"`
	Up    *nn.Linear `nn:"lora_B"`
	scale float64
}

func (a *adapter) Forward(x *graph.Node) *graph.Node {
	return a.Up.Forward(nodes.Scale(a.Down.Forward(x), a.scale))
}

func (a *adapter) change(g *graph.Graph) *graph.Node {
	return nodes.Scale(nodes.MatMul(g.Read(a.Up.Weight), g.Read(a.Down.Weight)), a.scale)
}

// Adapt adds adapters, which change nothing until they are trained, and freezes all
// else but the head. Call it once, before making an optimizer or a program.
func (n *Network) Adapt(options LoRA) error {
	if options.Rank < 1 || !(options.Alpha >= 0) {
		return here.Errorf("adapters need a positive rank and alpha, not %d and %v", options.Rank, options.Alpha)
	}
	rng, adapters := nn.NewRand(options.Seed), map[*linear]*adapter{}
	for _, name := range slices.Sorted(maps.Keys(n.Layers)) {
		l, ok := n.Layers[name].(*linear)
		if ok && l.Adapter != nil {
			return here.Errorf("the network has adapters already")
		}
		if !ok || l.outside || options.Match != nil && !options.Match(name) {
			continue
		}
		shape := graph.New().Read(l.Weight).Shape()
		if options.Rank > max(shape[0], shape[1]) {
			return here.Errorf("the rank %d is more than the size of %s, which is %v", options.Rank, name, shape)
		}
		down, up := nn.NewLinear(rng, shape[1], options.Rank), &nn.Linear{Weight: graph.ZeroVariable(array.Float32, shape[0], options.Rank)}
		down.Bias = nil
		adapters[l] = &adapter{down, up, cmp.Or(options.Alpha/float64(options.Rank), 2)}
	}
	if len(adapters) == 0 {
		return here.Errorf("%s has no linear layer to adapt", n.Class)
	}
	if err := cmp.Or(nn.Freeze(n), nn.Unfreeze(n.head)); err != nil {
		return here.Wrap(origin.Drop(err))
	}
	for l, a := range adapters {
		l.Adapter = a
	}
	return nil
}
