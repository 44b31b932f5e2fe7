package nodes

import (
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// loops holds the inner loop of an elementwise op for each element type that it takes.
type loops map[array.DType]graph.Row

// point is what the gradient of an elementwise op is built from: the gradient
// of the output, the output, and the operands.
type point struct{ g, out, a, b, c *graph.Node }

// partial builds the gradient of one operand, in the shape of the output.
type partial func(p point) *graph.Node

func passGradient(p point) *graph.Node { return p.g }

// zeroGradient is the gradient of a function that is flat between its steps.
func zeroGradient(p point) *graph.Node { return ZerosLike(p.g) }

// elementwise registers an op whose operands and output have one element type.
// It takes one partial per operand.
func elementwise(name string, l loops, partials ...partial) *graph.Op {
	return graph.Register(graph.Op{
		Name: name,
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			return l.outputOf(in[0].DType, in)
		},
		Elementwise: l.of,
		Backward:    byOperand(partials...),
		Infallible:  true,
	})
}

// What one float32 costs, in additions, by how it is computed.
const divisionCost, remainderCost, polynomialCost, powerCost = 4, 8, 12, 40

// costFactors scale those by the element type. In float64 a vector holds half as
// many elements and polynomials are longer, and integers are divided one by one.
var costFactors = map[array.DType]float64{array.Float32: 1, array.Float64: 3, array.Int32: 4, array.Int64: 4, array.Uint8: 4}

// setCost declares the cost of elementwise ops that take longer than an addition.
func setCost(perElement float64, ops ...*graph.Op) {
	for _, op := range ops {
		op.Cost = func(n *graph.Node) float64 {
			return perElement * costFactors[n.DType()] * float64(n.Shape().Size())
		}
	}
}

// predicate registers an op whose operands have one element type, and whose output is bool.
func predicate(name string, l loops) *graph.Op {
	return graph.Register(graph.Op{
		Name: name,
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			return l.outputOf(array.Bool, in)
		},
		Elementwise: l.of,
		Infallible:  true,
	})
}

// of returns the loop for the element type of the last operand.
func (l loops) of(n *graph.Node) graph.Row { return l[n.Inputs()[len(n.Inputs())-1].DType()] }

// outputOf is the shape rule for operands of one element type that l has a loop for.
func (l loops) outputOf(dtype array.DType, in []graph.Type) ([]graph.Type, error) {
	if err := sameDType(in); err != nil {
		return nil, err
	}
	if _, ok := l[in[0].DType]; !ok {
		return nil, errors.Errorf("the element type must be one of %v; Cast the operand", slices.Sorted(maps.Keys(l)))
	}
	return broadcastOutput(dtype, in)
}

func broadcastOutput(dtype array.DType, in []graph.Type) (out []graph.Type, err error) {
	shape := in[0].Shape
	for _, t := range in[1:] {
		if shape, err = array.Broadcast(shape, t.Shape); err != nil {
			return nil, err
		}
	}
	return output(dtype, shape)
}

// byOperand makes a backward rule that builds only the gradients that are needed.
func byOperand(partials ...partial) func(*graph.Backward) []*graph.Node {
	return func(b *graph.Backward) []*graph.Node {
		var in [3]*graph.Node
		copy(in[:], b.In)
		grads := make([]*graph.Node, len(partials))
		for i, build := range partials {
			if b.Needs[i] {
				grads[i] = build(point{b.Grad[0], b.Out[0], in[0], in[1], in[2]})
			}
		}
		return grads
	}
}

// Go cannot pass a generic function without choosing its type, so the
// functions below take the same one once for each element type.

type (
	unaryLoop[T array.Element]   = func(dst, a []T)
	binaryLoop[T array.Element]  = func(dst, a, b []T)
	compareLoop[T array.Element] = func(dst []bool, a, b []T)
)

func unaryFloats(f32 unaryLoop[float32], f64 unaryLoop[float64]) loops {
	return loops{array.Float32: graph.Unary(f32), array.Float64: graph.Unary(f64)}
}

func binaryFloats(f32 binaryLoop[float32], f64 binaryLoop[float64]) loops {
	return loops{array.Float32: graph.Binary(f32), array.Float64: graph.Binary(f64)}
}

func unaryNumbers(f32 unaryLoop[float32], f64 unaryLoop[float64], i32 unaryLoop[int32], i64 unaryLoop[int64], u8 unaryLoop[uint8]) loops {
	return numberLoops(graph.Unary(f32), graph.Unary(f64), graph.Unary(i32), graph.Unary(i64), graph.Unary(u8))
}

func binaryNumbers(f32 binaryLoop[float32], f64 binaryLoop[float64], i32 binaryLoop[int32], i64 binaryLoop[int64], u8 binaryLoop[uint8]) loops {
	return numberLoops(graph.Binary(f32), graph.Binary(f64), graph.Binary(i32), graph.Binary(i64), graph.Binary(u8))
}

func compareNumbers(f32 compareLoop[float32], f64 compareLoop[float64], i32 compareLoop[int32], i64 compareLoop[int64], u8 compareLoop[uint8]) loops {
	return numberLoops(graph.Binary(f32), graph.Binary(f64), graph.Binary(i32), graph.Binary(i64), graph.Binary(u8))
}

func numberLoops(f32, f64, i32, i64, u8 graph.Row) loops {
	return loops{array.Float32: f32, array.Float64: f64, array.Int32: i32, array.Int64: i64, array.Uint8: u8}
}

// and adds the loops for bools and for strings.
func (l loops) and(bools, strings graph.Row) loops {
	l[array.Bool], l[array.String] = bools, strings
	return l
}
