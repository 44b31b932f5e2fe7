package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Einsum is NumPy's einsum, as in Einsum("bhqd,bhkd->bhqk", q, k). Letters name
// axes, and "..." stands for any others. A letter that is repeated within an
// operand takes a diagonal, one that the result lacks is summed over, and an
// axis of length 1 broadcasts. Without "->" the result has the axes of "...",
// then the letters that appear once, in ASCII order.
//
// It becomes views and matrix products, the pair with the smallest result first.
func Einsum(equation string, operands ...*graph.Node) *graph.Node {
	if len(operands) == 0 {
		return graph.New().Fail("Einsum", errors.New("there are no operands"))
	}
	if !graph.Check("Einsum", operands...) {
		return invalid(operands...)
	}
	e, err := parseEinsum(equation, typesOf(operands))
	if err != nil {
		return graph.Fail("Einsum", errors.Wrapf(err, "%.80q", equation), operands...)
	}
	factors := make([]factor, len(operands))
	for i, operand := range operands {
		factors[i] = e.withoutRepeats(factor{operand, e.inputs[i]})
	}
	for len(factors) > 1 {
		i, j := e.cheapestPair(factors)
		product := e.contract(factors[i], factors[j], e.neededBeside(factors, i, j))
		factors = slices.Delete(factors, j, j+1)
		factors[i] = product
	}
	result := factors[0].summedTo(e.output).arranged(e.output)
	return Reshape(result, result.Shape()...)
}

// label names an axis: a letter, or for the axes of an ellipsis -1, -2 and so
// on from the last.
type label = rune

// factor is an array with a label per axis.
type factor struct {
	node   *graph.Node
	labels []label
}

type einsum struct {
	inputs  [][]label
	output  []label
	lengths map[label]int
}

// withoutRepeats takes the diagonals of f, and drops the axes that broadcast.
func (e einsum) withoutRepeats(f factor) factor {
	for axis, l := range slices.Backward(f.labels) {
		if f.node.Dim(axis) != e.lengths[l] {
			f = factor{Squeeze(f.node, axis), slices.Delete(slices.Clone(f.labels), axis, axis+1)}
		}
	}
	for second := 0; second < len(f.labels); second++ {
		l := f.labels[second]
		first := slices.Index(f.labels, l)
		if first == second {
			continue
		}
		// Side by side and joined, the two axes have their diagonal at every (n+1)-th position.
		n, labels := e.lengths[l], slices.Delete(slices.Clone(f.labels), second, second+1)
		shape := e.shapeOf(labels)
		shape[first] = n * n
		joined := Reshape(MoveAxis(f.node, second, first), shape...)
		f = factor{SliceStep(joined, first, 0, n*n, n+1), labels}
		second--
	}
	return f
}

// neededBeside returns the labels of the result and of all factors but two.
func (e einsum) neededBeside(factors []factor, i, j int) []label {
	needed := slices.Clone(e.output)
	for k, f := range factors {
		if k != i && k != j {
			needed = append(needed, f.labels...)
		}
	}
	return needed
}

// cheapestPair returns the two factors with the smallest product.
func (e einsum) cheapestPair(factors []factor) (first, second int) {
	uses := map[label]int{}
	for _, f := range append(slices.Clip(factors), factor{labels: e.output}) {
		for _, l := range f.labels {
			uses[l]++
		}
	}
	first, second = 0, 1
	least := math.Inf(1)
	for i, a := range factors {
		for j := i + 1; j < len(factors); j++ {
			if size := e.productSize(a.labels, factors[j].labels, uses); size < least {
				first, second, least = i, j, size
			}
		}
	}
	return first, second
}

// productSize multiplies the lengths of the labels of a and b that have other uses too.
func (e einsum) productSize(a, b []label, uses map[label]int) float64 {
	size := 1.0
	for _, l := range a {
		if uses[l] > 2 || uses[l] == 2 && !slices.Contains(b, l) {
			size *= float64(e.lengths[l])
		}
	}
	for _, l := range b {
		if uses[l] > 1 && !slices.Contains(a, l) {
			size *= float64(e.lengths[l])
		}
	}
	return size
}

// contract multiplies two factors, and sums over the labels that are not needed.
func (e einsum) contract(a, b factor, needed []label) factor {
	a, b = a.summedTo(slices.Concat(needed, b.labels)), b.summedTo(slices.Concat(needed, a.labels))
	shared, rows := partition(a.labels, b.labels)
	_, cols := partition(b.labels, a.labels)
	batch, inner := partition(shared, needed)
	labels := slices.Concat(batch, rows, cols)
	matrices := func(f factor, down, across []label) *graph.Node {
		shape := append(e.shapeOf(batch), e.shapeOf(down).Size(), e.shapeOf(across).Size())
		return withShape(f.arranged(slices.Concat(batch, down, across)), shape)
	}
	left, right := matrices(a, rows, inner), matrices(b, inner, cols)
	switch {
	case len(inner) == 0:
		return factor{withShape(Mul(left, right), e.shapeOf(labels)), labels}
	case len(rows) == 0 && len(cols) == 0: // dot products are too small for MatMul
		return factor{withShape(Sum(Mul(left, flipMatrix(right)), -1), e.shapeOf(labels)), labels}
	default:
		return factor{withShape(MatMul(left, right), e.shapeOf(labels)), labels}
	}
}

// partition returns the labels that are in the set, and those that are not.
func partition(labels, set []label) (in, out []label) {
	for _, l := range labels {
		if slices.Contains(set, l) {
			in = append(in, l)
		} else {
			out = append(out, l)
		}
	}
	return in, out
}

func (e einsum) shapeOf(labels []label) array.Shape {
	shape := make(array.Shape, len(labels))
	for i, l := range labels {
		shape[i] = e.lengths[l]
	}
	return shape
}

func (f factor) axesOf(labels []label) []int {
	axes := make([]int, len(labels))
	for i, l := range labels {
		axes[i] = slices.Index(f.labels, l)
	}
	return axes
}

// summedTo sums over the labels that are not needed.
func (f factor) summedTo(needed []label) factor {
	kept, summed := partition(f.labels, needed)
	if len(summed) == 0 {
		return f
	}
	return factor{Sum(f.node, f.axesOf(summed)...), kept}
}

// arranged returns the array with its axes in the order of labels.
func (f factor) arranged(labels []label) *graph.Node {
	if slices.Equal(labels, f.labels) {
		return f.node
	}
	return Transpose(f.node, f.axesOf(labels)...)
}
