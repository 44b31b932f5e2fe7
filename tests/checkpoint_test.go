package tests

import (
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type (
	layer   = func(*graph.Node) *graph.Node
	wrapper = func(layer) layer
)

func asItIs(f layer) layer { return f }

// wideBlock holds much more inside than at its ends.
func (m *model) wideBlock() layer {
	up, mix, down := m.linear(width, 8*width), m.linear(8*width, 8*width), m.linear(8*width, width)
	return func(x *graph.Node) *graph.Node {
		return nodes.Add(x, down(nodes.Dropout(nodes.GELU(mix(nodes.GELU(up(x)))), 0.2)))
	}
}

const manyRows = 256

// checkpointedModels wrap the parts of a model.
var checkpointedModels = map[string]func(m *model, wrap wrapper, x *graph.Node) *graph.Node{
	"three blocks": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		return wrap(m.wideBlock())(nodes.Sin(wrap(m.wideBlock())(nodes.Tanh(wrap(m.wideBlock())(x)))))
	},
	"a stack": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		for range 8 {
			x = wrap(m.wideBlock())(x)
		}
		return x
	},
	"a recurrence": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		block := wrap(m.wideBlock())
		for range 12 {
			x = nodes.Tanh(block(x))
		}
		return x
	},
	"independent chunks": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		block, total := wrap(m.wideBlock()), m.zeros(manyRows/8, width)
		for _, chunk := range nodes.Chunk(x, 0, 8) {
			total = nodes.Add(total, block(chunk))
		}
		return total
	},
	"nested": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		for range 3 {
			x = wrap(func(x *graph.Node) *graph.Node { return wrap(m.wideBlock())(wrap(m.wideBlock())(x)) })(x)
		}
		return x
	},
	"in a Scan": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		block := wrap(m.wideBlock())
		return repeated(x, 3, func(x *graph.Node) *graph.Node { return block(block(block(block(x)))) })
	},
	"around Scans": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		for range 4 {
			w := m.weight(width)
			x = wrap(func(x *graph.Node) *graph.Node {
				return repeated(x, 16, func(x *graph.Node) *graph.Node { return nodes.Sin(nodes.Add(x, w)) })
			})(x)
		}
		return x
	},
	"in a branch": func(m *model, wrap wrapper, x *graph.Node) *graph.Node {
		block := wrap(m.wideBlock())
		return nodes.Cond(m.feed(array.Scalar(true)),
			func() []*graph.Node { return []*graph.Node{block(block(block(block(x))))} },
			func() []*graph.Node { return []*graph.Node{x} })[0]
	},
}

func repeated(x *graph.Node, turns int, f layer) *graph.Node {
	final, _ := nodes.Scan([]*graph.Node{x}, nil, func(states, _ []*graph.Node) (next, _ []*graph.Node) {
		return []*graph.Node{f(states[0])}, nil
	}, nodes.ScanOptions{Turns: turns})
	return final[0]
}

func TestCheckpointSavesMemoryAndChangesNoBit(t *testing.T) {
	for name, build := range checkpointedModels {
		t.Run(name, func(t *testing.T) {
			run := func(wrap wrapper, options reprise.Options) (*reprise.Program, []*array.Array) {
				m := newModel(1, array.Float64)
				m.SetRandomKey(m.ids(100, 2))
				loss := descend(m, squaredError(m, build(m, wrap, m.input(manyRows, width))))
				program := compiled(t, []*graph.Node{loss}, options)
				return program, m.ran(t, program)
			}
			for _, tolerance := range []float64{0, 1e-11} {
				options := reprise.Options{NoBatching: tolerance == 0}
				plain, want := run(asItIs, options)
				marked, got := run(nodes.Checkpoint, options)
				requireClose(t, marked, got, want, tolerance)
				if less, more := marked.Stats().ArenaBytes, plain.Stats().ArenaBytes; 3*less > 2*more {
					t.Errorf("with NoBatching %v the arena has %d bytes, and %d without checkpoints", options.NoBatching, less, more)
				}
			}
		})
	}
}

func TestCheckpointUnderHigherDerivatives(t *testing.T) {
	for name, build := range checkpointedModels {
		t.Run(name, func(t *testing.T) {
			run := func(wrap wrapper) (*reprise.Program, []*array.Array) {
				m := newModel(1, array.Float64)
				m.SetRandomKey(m.ids(100, 2))
				x := m.input(manyRows, width)
				loss := squaredError(m, build(m, wrap, x))
				penalty := nodes.Sum(nodes.Square(autodiff.Grad(loss, x)[0]))
				tangent := autodiff.JVP([]*graph.Node{loss}, []*graph.Node{x}, []*graph.Node{m.input(manyRows, width)})
				program := compiled(t, append(autodiff.Grad(penalty, m.weights()[0]), tangent...), reprise.Options{NoBatching: true})
				return program, m.ran(t, program)
			}
			_, want := run(asItIs)
			marked, got := run(nodes.Checkpoint)
			requireClose(t, marked, got, want, 0)
		})
	}
}

func TestCheckpointsInALoopStayRolled(t *testing.T) {
	instructions := func(steps int) int {
		m := newModel(1, array.Float32)
		cell := m.gruCell(4)
		step := nodes.CheckpointN(func(in ...*graph.Node) []*graph.Node { return []*graph.Node{cell(in[0], in[1])} })
		x, h := m.input(steps, batch, 4), m.zeros(batch, width)
		for t := range steps {
			h = step(nodes.Index(x, 0, t), h)[0]
		}
		return m.check(t, descend(m, squaredError(m, h))).Stats().Instructions
	}
	if short, long := instructions(20), instructions(80); long != short {
		t.Errorf("20 steps take %d instructions, and 80 take %d", short, long)
	}
}

func TestCheckpointAssignsAndActsOnce(t *testing.T) {
	m, norm := newModel(1, array.Float32), nn.NewBatchNorm(width)
	block := nodes.Checkpoint(func(x *graph.Node) *graph.Node {
		checked := nodes.After(x, nodes.Assert(nodes.IsFinite(x), "finite"))
		return nodes.Tanh(norm.Forward(nodes.Sin(checked)))
	})
	vars, err := nn.Variables(norm)
	if err != nil {
		t.Fatal(err)
	}
	x := m.weight(manyRows, width)
	m.variables = append(m.variables, vars.All()...)
	asserts := 0
	for _, step := range m.check(t, autodiff.Grad(squaredError(m, block(x)), x)...).Bodies()[0].Steps {
		if step.Op == "assert" {
			asserts++
		}
	}
	if asserts != 1 {
		t.Errorf("the assertion runs %d times", asserts)
	}
}

func TestCheckpointCostsNothingWithoutAGradient(t *testing.T) {
	text := func(wrap wrapper) reprise.Stats {
		m := newModel(1, array.Float32)
		m.SetRandomKey(m.ids(100, 2))
		return compiled(t, []*graph.Node{checkpointedModels["a recurrence"](m, wrap, m.input(manyRows, width))}, reprise.Options{}).Stats()
	}
	if marked, plain := text(nodes.Checkpoint), text(asItIs); marked.Instructions != plain.Instructions || marked.ArenaBytes != plain.ArenaBytes {
		t.Errorf("with checkpoints %+v, and without %+v", marked, plain)
	}
}

func TestCheckpointOfNothingIsAFault(t *testing.T) {
	same := func(in ...*graph.Node) []*graph.Node { return in }
	for name, n := range map[string]*graph.Node{
		"no function":        nodes.Checkpoint(nil)(newModel(1, array.Float32).input(2)),
		"no function of any": nodes.CheckpointN(nil)(newModel(1, array.Float32).input(2))[0],
		"no operand":         nodes.CheckpointN(same)()[0],
		"a nil operand":      nodes.Checkpoint(nodes.Tanh)(nil),
	} {
		if n.Graph().Err() == nil {
			t.Errorf("%s is no fault", name)
		}
	}
}
