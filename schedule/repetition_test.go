package schedule_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/outline"
	"github.com/reprise-ml/reprise/schedule"
)

const activation = 1024

// A tape records a model, and appends its backward pass as reverse-mode autodiff would.
type tape struct {
	builder
	kinds []string
}

func (t *tape) op(kind string, size int64, reads ...int) int {
	t.kinds = append(t.kinds, kind)
	return t.add(size, reads...)
}

// weight is a value of no size whose gradient is an output.
func (t *tape) weight() int { return t.op("weight", 0) }

func (t *tape) weights(n int) (ws []int) {
	for range n {
		ws = append(ws, t.weight())
	}
	return ws
}

func (t *tape) differentiate(loss int) {
	grads := map[int]int{loss: t.op("seed", 4, loss)}
	for v := loss; v >= 0; v-- {
		dy, reads := grads[v], t.Ops[v].Reads
		if t.kinds[v] == "weight" {
			t.Outputs = append(t.Outputs, dy)
		}
		for slot, x := range reads {
			size, dx := t.Sizes[x], dy
			if size == 0 {
				size = 2 * activation
			}
			switch {
			case t.kinds[x] == "input":
				continue
			case t.kinds[v] == "mul":
				dx = t.op("dmul", size, dy, reads[1-slot])
			case t.kinds[v] != "add":
				dx = t.op("d"+t.kinds[v], size, dy, v)
			}
			if sum, seen := grads[x]; seen {
				dx = t.op("add", size, sum, dx)
			}
			grads[x] = dx
		}
	}
}

// gated is the training step of stacked, gated recurrent layers with a loss at each step.
func gated(layers, steps int) *tape {
	t := &tape{}
	ws := t.weights(4 * layers)
	h := slices.Repeat([]int{t.op("input", activation)}, layers)
	loss := t.op("input", 4)
	for range steps {
		x := t.op("input", activation)
		for l := range layers {
			unit := func(kind string, w []int) int {
				sum := t.op("add", activation, t.op("mul", activation, x, w[0]), t.op("mul", activation, h[l], w[1]))
				return t.op(kind, activation, sum)
			}
			x = t.op("mul", activation, unit("sigmoid", ws[4*l:]), unit("tanh", ws[4*l+2:]))
			h[l] = x
		}
		loss = t.op("add", 4, loss, t.op("loss", 4, x))
	}
	t.differentiate(loss)
	return t
}

// transformer is the training step of blocks of attention and a wide layer.
func transformer(blocks int) *tape {
	t := &tape{}
	ws := t.weights(5 * blocks)
	x := t.op("input", activation)
	for w := range slices.Chunk(ws, 5) {
		n := t.op("norm", activation, x)
		q, k, v := t.op("mul", activation, n, w[0]), t.op("mul", activation, n, w[1]), t.op("mul", activation, n, w[2])
		scores := t.op("softmax", 3*activation, t.op("mul", 3*activation, q, k))
		x = t.op("add", activation, x, t.op("mul", activation, scores, v))
		wide := t.op("relu", 4*activation, t.op("mul", 4*activation, t.op("norm", activation, x), w[3]))
		x = t.op("add", activation, x, t.op("mul", activation, wide, w[4]))
	}
	t.differentiate(t.op("loss", 4, x))
	return t
}

// outlinedSize returns the size of the program when the ops of g, which are the tape's in any
// order, run in the given one. Weights count as outside values.
func (t *tape) outlinedSize(tb testing.TB, g schedule.Graph, order []int) int {
	var ops []outline.Op
	position := make([]int, len(order))
	for _, i := range order {
		v := g.Ops[i].Writes[0]
		if position[v] = -1 - v; t.kinds[v] == "weight" {
			continue
		}
		position[v] = len(ops)
		op := outline.Op{Kind: slices.Index(t.kinds, t.kinds[v])<<16 + int(t.Sizes[v]), Cost: 1}
		for _, x := range g.Ops[i].Reads {
			op.Inputs = append(op.Inputs, outline.Value{Op: position[x]})
		}
		ops = append(ops, op)
	}
	matches, err := outline.Find(ops, outline.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return outline.Size(len(ops), matches)
}

func TestScheduledModelsStillOutline(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for name, model := range map[string]*tape{
		"one layer": gated(1, 100), "two layers": gated(2, 100), "twelve layers": gated(12, 16), "transformer": transformer(48),
	} {
		written := model.outlinedSize(t, model.Graph, identity(len(model.Ops)))
		for _, g := range []schedule.Graph{model.Graph, shuffled(rng, model.Graph)} {
			if size := model.outlinedSize(t, g, mustOrder(t, g)); size > 2*written {
				t.Errorf("%s: %d ops outline to %d steps as written, but to %d once scheduled", name, len(g.Ops), written, size)
			}
		}
	}
}
