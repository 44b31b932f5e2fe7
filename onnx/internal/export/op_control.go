package export

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	translations["call"] = func(c call) []*value { return c.call(c.n.Attrs().(attr.Call).Body, c.in) }
	translations["cond"] = cond
	translations["loop"] = loop
	translations["while"] = while
}

// call applies the function that a region becomes.
func (c call) call(r *graph.Region, args []*value) []*value {
	f := c.functions[r]
	if f == nil {
		f = c.block(ir.TypesOf(r.Params()), ir.TypesOf(r.Results()), func(params []*value) []*value { return c.inline(r, params) })
		f.prune(map[*value]bool{})
		c.functions[r], c.program.functions = f, append(c.program.functions, f)
	}
	n := c.add(proto.Operator{Domain: ownDomain}, len(r.Results()), args)
	n.calls = f
	return n.out
}

func cond(c call) []*value {
	branch := func(r *graph.Region) *block {
		return c.block(nil, ir.TypesOf(r.Results()), func([]*value) []*value { return c.inline(r, c.in[1:]) })
	}
	branches := c.n.Attrs().(attr.Cond)
	subgraphs := []subgraph{{"then_branch", branch(branches.Then)}, {"else_branch", branch(branches.Else)}}
	n := c.add(proto.Operator{Type: "If"}, len(c.n.Outputs()), c.in[:1])
	n.subgraphs = subgraphs
	return n.out
}

// repeat applies a Loop whose states are the first parameters and results of r. The body is
// given the turn and the states, and returns whether to go on and the results of r.
func (c call) repeat(r *graph.Region, turns, goesOn *value, initial []*value, body func(turn, goesOn *value, states []*value) []*value) []*value {
	truth := graph.Type{DType: array.Bool}
	params := slices.Concat([]graph.Type{{DType: array.Int64}, truth}, ir.TypesOf(r.Params()[:len(initial)]))
	b := c.block(params, slices.Concat([]graph.Type{truth}, ir.TypesOf(r.Results())), func(params []*value) []*value {
		return body(params[0], params[1], params[2:])
	})
	n := c.add(proto.Operator{Type: "Loop"}, len(r.Results()), slices.Concat([]*value{turns, goesOn}, initial))
	n.subgraphs = []subgraph{{"body", b}}
	return n.out
}

func while(c call) []*value {
	r := c.n.Attrs().(attr.While).Body
	count := len(r.Results())
	return c.repeat(r, nil, c.in[0], c.in[:count], func(_, _ *value, states []*value) []*value {
		next := c.inline(r, slices.Concat(states, c.in[count:]))
		return slices.Concat(next[:1], next)
	})
}

func loop(c call) []*value {
	l := c.n.Attrs().(attr.Loop)
	if l.Tabled > 0 || l.Turns == 0 {
		return c.callEachTurn(l)
	}
	out := c.repeat(l.Body, c.int(l.Turns), c.scalar(array.Bool, 1), c.in[:l.Carried], func(turn, goesOn *value, states []*value) []*value {
		if l.Reverse {
			turn = c.op("Sub", c.int(l.Turns-1), turn)
		}
		rows := lists.Map(c.in[l.Carried:][:l.Sliced], func(whole *value) *value { return c.gather(whole, 0, turn) })
		return slices.Concat([]*value{goesOn}, c.inline(l.Body, slices.Concat(states, rows, c.in[l.Carried+l.Sliced:])))
	})
	if !l.Reverse {
		return out
	}
	return slices.Concat(out[:l.Carried], lists.Map(out[l.Carried:], func(rows *value) *value { return c.flip(rows, 0) }))
}

// callEachTurn is for a loop whose turns have operands of their own, such as the weights
// of layers. A Loop would have to stack those, and copy each one out again in every run.
func (c call) callEachTurn(l attr.Loop) []*value {
	out := slices.Clone(c.in[:l.Carried])
	rows := make([][]*value, l.Turns)
	for turn := range l.Turns {
		if l.Reverse {
			turn = l.Turns - 1 - turn
		}
		args := slices.Clone(out)
		for param := l.Carried; param < len(l.Body.Params()); param++ {
			switch from, _ := l.Operands(param); {
			case l.IsSliced(param):
				args = append(args, c.gather(c.in[from], 0, c.int(turn)))
			case l.IsTabled(param):
				args = append(args, c.in[from+turn])
			default:
				args = append(args, c.in[from])
			}
		}
		rows[turn] = c.call(l.Body, args)
		copy(out, rows[turn])
	}
	for i, stacked := range c.n.Outputs()[l.Carried:] {
		if l.Turns == 0 {
			out = append(out, c.expand(c.literal(array.Zeros(stacked.DType())), stacked.Shape()...))
			continue
		}
		out = append(out, c.concat(0, lists.Map(rows, func(row []*value) *value { return c.unsqueeze(row[l.Carried+i], 0) })...))
	}
	return out
}
