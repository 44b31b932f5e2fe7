package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// The ops that run regions. They have no Forward: the executors run them.
var loopOp, condOp *graph.Op

func init() {
	loopOp = graph.Register(graph.Op{Name: "loop", Shape: loopShape, Backward: loopBackward, Storage: true})
	condOp = graph.Register(graph.Op{Name: "cond", Shape: condShape, Backward: condBackward, Storage: true})
	graph.Register(graph.Op{
		Name:    "call",
		Storage: true,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			return resultTypes(attrs.(attr.Call).Body, in)
		},
	})
}

// applyRegions applies an op that runs regions, and returns count nodes also after a fault.
func applyRegions(g *graph.Graph, op *graph.Op, count int, attrs graph.Attrs, operands []*graph.Node) []*graph.Node {
	if count == 0 {
		g.Fail(op.Name, errors.New("there is no result; return at least one node"), operands...)
	}
	if g.Err() != nil {
		return slices.Repeat([]*graph.Node{g.Fail(op.Name, g.Err())}, count)
	}
	return graph.ApplyN(op, count, attrs, operands...)
}

func typesOf(nodes []*graph.Node) []graph.Type {
	types := make([]graph.Type, len(nodes))
	for i, n := range nodes {
		types[i] = n.Type()
	}
	return types
}

// resultTypes checks the arguments of a region and returns what it yields.
func resultTypes(r *graph.Region, args []graph.Type) ([]graph.Type, error) {
	if params := typesOf(r.Params()); !slices.EqualFunc(params, args, graph.Type.Equal) {
		return nil, errors.Errorf("the region takes %v, not %v", params, args)
	}
	return typesOf(r.Results()), nil
}

func condShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	if in[0].DType != array.Bool || len(in[0].Shape) != 0 {
		return nil, errors.Errorf("the condition must be a bool scalar, not %v; Where chooses by element", in[0])
	}
	then, err := resultTypes(attrs.(attr.Cond).Then, in[1:])
	if err != nil {
		return nil, err
	}
	otherwise, err := resultTypes(attrs.(attr.Cond).Else, in[1:])
	if err == nil && !slices.EqualFunc(then, otherwise, graph.Type.Equal) {
		err = errors.Errorf("one branch gives %v and the other %v", then, otherwise)
	}
	return then, err
}

func loopShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	loop := attrs.(attr.Loop)
	params, results := loop.Body.Params(), typesOf(loop.Body.Results())
	if want, _ := loop.Operands(len(params)); len(in) != want || len(results) < loop.Carried {
		return nil, errors.Errorf("the body needs %d operands and %d results, and has %d and %d", want, loop.Carried, len(in), len(results))
	}
	withTurns := func(t graph.Type) graph.Type {
		return graph.Type{DType: t.DType, Shape: slices.Concat(array.Shape{loop.Turns}, t.Shape)}
	}
	for p, param := range params {
		want := param.Type()
		if loop.IsSliced(p) {
			want = withTurns(want)
		}
		from, to := loop.Operands(p)
		if i := slices.IndexFunc(in[from:to], func(t graph.Type) bool { return !t.Equal(want) }); i >= 0 {
			return nil, errors.Errorf("operand %d must be %v, not %v", from+i, want, in[from+i])
		}
	}
	for i, t := range results {
		if i >= loop.Carried {
			results[i] = withTurns(t)
		} else if !t.Equal(in[i]) {
			return nil, errors.Errorf("state %d enters the body as %v and leaves it as %v", i, in[i], t)
		}
	}
	return results, nil
}
