package nn

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Recurrent is a stack of RNN, LSTM or GRU layers. It is an ordinary Go loop
// over the steps; the compiler finds the loop and batches its products.
type Recurrent struct {
	Scope
	Cells []CellWeights `nn:",inline"` // layer by layer, forward before reverse

	kind               cellKind
	hidden, directions int
	dropout            float64
}

// RecurrentOptions shape a [Recurrent]. The zero value is one forward layer.
type RecurrentOptions struct {
	_ sealed.Growable

	Layers        int
	Bidirectional bool    // doubles the width of the output
	Dropout       float64 // between layers
}

// NewRNN returns layers that compute h = tanh(x·Wᵀ + h·Uᵀ + b).
func NewRNN(rng *rand.Rand, in, hidden int, options RecurrentOptions) *Recurrent {
	return newRecurrent(rnnCell, rng, in, hidden, options)
}

// NewLSTM returns long short-term memory layers.
func NewLSTM(rng *rand.Rand, in, hidden int, options RecurrentOptions) *Recurrent {
	return newRecurrent(lstmCell, rng, in, hidden, options)
}

// NewGRU returns layers of gated recurrent units.
func NewGRU(rng *rand.Rand, in, hidden int, options RecurrentOptions) *Recurrent {
	return newRecurrent(gruCell, rng, in, hidden, options)
}

func newRecurrent(kind cellKind, rng *rand.Rand, in, hidden int, options RecurrentOptions) *Recurrent {
	r := &Recurrent{kind: kind, hidden: hidden, directions: 1, dropout: options.Dropout}
	if options.Bidirectional {
		r.directions = 2
	}
	layers := cmp.Or(options.Layers, 1)
	r.require(in > 0 && hidden > 0 && layers > 0, "New%s needs positive sizes, not %d, %d and %d layers", kind.name, in, hidden, layers)
	r.require(r.dropout == 0 || layers > 1, "New%s applies dropout between layers, so it needs two or more", kind.name)
	init, rows := forFanIn(hidden), kind.gates*hidden
	for layer := range layers {
		for direction := range r.directions {
			r.Cells = append(r.Cells, CellWeights{
				WeightIH: r.parameter(rng, init, rows, in),
				WeightHH: r.parameter(rng, init, rows, hidden),
				BiasIH:   r.parameter(rng, init, rows),
				BiasHH:   r.parameter(rng, init, rows),
				layer:    layer,
				reverse:  direction == 1,
			})
		}
		in = r.directions * hidden
	}
	return r
}

// RecurrentState is the state of a [Recurrent] between two steps. Each part is
// [layers·directions, B, hidden]. Only an LSTM has a C.
type RecurrentState struct {
	_ sealed.Growable

	H, C *graph.Node
}

// RunOptions say how the rows of a batch are laid out. Any field may be nil.
type RunOptions struct {
	_ sealed.Growable

	// Lengths, integers [B], or Mask, bool [B, T], mark the real steps. At the
	// others the state stays as it is, and the output is zero.
	Lengths, Mask *graph.Node

	// Starts, bool [B, T], marks the first step of each sequence in a packed or
	// truncated row. No state passes from one sequence to the next.
	Starts *graph.Node

	// Initial is the state before the first step. The default is zero.
	Initial RecurrentState

	// Carry, from [Recurrent.NewCarry], takes the place of Initial: each batch
	// starts in the state that the one before it ended in.
	Carry *Carry
}

// Forward maps [B, T, in] to [B, T, directions·hidden], from a zero state.
func (r *Recurrent) Forward(x *graph.Node) *graph.Node {
	y, _ := r.Run(x, RunOptions{})
	return y
}

// Run is Forward for padded, packed or continued sequences. It also returns the
// state after each row's last real step.
func (r *Recurrent) Run(x *graph.Node, options RunOptions) (*graph.Node, RecurrentState) {
	g := x.Graph()
	defer r.Enter(g)()
	if err := r.check(x, options); err != nil || g.Err() != nil {
		invalid := graph.Fail(r.kind.name, cmp.Or(err, g.Err()), x)
		return invalid, RecurrentState{H: invalid, C: invalid}
	}
	steps := timelineOf(x, options)
	initial := r.initialState(x, options)
	x = steps.clearPadding(x) // so that a NaN there cannot reach the gradients
	finals := make([][]*graph.Node, r.kind.states)
	for layer := range len(r.Cells) / r.directions {
		if layer > 0 {
			x = dropout(x, r.dropout)
		}
		outputs := make([]*graph.Node, r.directions)
		for direction := range outputs {
			i := layer*r.directions + direction
			var final []*graph.Node
			outputs[direction], final = steps.unroll(r.kind.bind(g, r.Cells[i]), x, initial(i), r.Cells[i].reverse)
			for part := range finals {
				finals[part] = append(finals[part], final[part])
			}
		}
		x = outputs[0]
		if r.directions == 2 {
			x = nodes.Concat(2, outputs...)
		}
	}
	return steps.clearPadding(x), r.finalState(finals, options.Carry)
}

func (r *Recurrent) check(x *graph.Node, o RunOptions) error {
	if x.Rank() != 3 || x.Dim(1) == 0 {
		return errors.New("want an input of [batch, steps, features], with at least one step")
	}
	switch {
	case r.directions == 0:
		return errors.New("make the layer with NewRNN, NewLSTM or NewGRU")
	case o.Carry != nil && r.directions == 2:
		return errors.New("a bidirectional layer cannot carry state: its reverse direction starts in the next batch")
	case o.Carry != nil && (o.Initial.H != nil || o.Initial.C != nil):
		return errors.New("give Carry or Initial, not both")
	case o.Initial.C != nil && r.kind.states == 1:
		return errors.New("only an LSTM has a state C")
	}
	want := []int{len(r.Cells), x.Dim(0), r.hidden}
	for _, part := range []*graph.Node{o.Initial.H, o.Initial.C} {
		if part != nil && !part.Shape().Equal(want) {
			return errors.Errorf("the initial state is %v: want %v", part.Shape(), want)
		}
	}
	return o.checkLayout(x.Dim(0), x.Dim(1))
}

// initialState returns a function from a cell's index to the parts of its state.
func (r *Recurrent) initialState(x *graph.Node, o RunOptions) func(cell int) []*graph.Node {
	g, rows := x.Graph(), x.Dim(0)
	parts := []*graph.Node{o.Initial.H, o.Initial.C}[:r.kind.states]
	if o.Carry != nil {
		carried := nodes.MoveAxis(o.Carry.Load(g, rows), 0, 2)
		for i := range parts {
			parts[i] = nodes.Index(carried, 0, i)
		}
	}
	return func(cell int) []*graph.Node {
		state := slices.Clone(parts)
		for i, part := range parts {
			if part == nil {
				state[i] = nodes.Zeros(g, x.DType(), rows, r.hidden)
			} else {
				state[i] = nodes.Index(part, 0, cell)
			}
		}
		return state
	}
}

// finalState joins the cells' states, and stores them in carry if there is one.
func (r *Recurrent) finalState(finals [][]*graph.Node, carry *Carry) RecurrentState {
	var parts [2]*graph.Node
	for i, cells := range finals {
		parts[i] = nodes.Stack(0, cells...)
	}
	if carry != nil {
		carry.Store(nodes.MoveAxis(nodes.Stack(0, parts[:len(finals)]...), 2, 0))
	}
	return RecurrentState{H: parts[0], C: parts[1]}
}

// NewCarry returns room for the state of r over batches of up to rows rows.
// Keep it in an exported field of the model, so that checkpoints hold it.
func (r *Recurrent) NewCarry(rows int) *Carry {
	return NewCarry(rows, r.kind.states, len(r.Cells), r.hidden)
}
