package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// BagMode says how EmbeddingBag combines the rows of a bag.
type BagMode uint8

// The modes.
const (
	BagSum BagMode = iota
	BagMean
	BagMax // of equal values, the first gets the gradient
)

// BagOptions are the settings of EmbeddingBag.
type BagOptions struct {
	_ sealed.Growable

	Mode BagMode
	// Lengths tells how many ids of each bag count; whatever pads it is ignored.
	// It is int32 or int64, and has the shape of the ids without the last axis.
	// Nil means that all count.
	Lengths *graph.Node
	// Weights, of the shape of the ids, scale each row before it is combined.
	// BagMean still divides by the number of ids. Nil means 1.
	Weights *graph.Node
}

// EmbeddingBag looks ids up in table, [rows, width], and combines those along
// their last axis: ids [..., capacity] give [..., width]. An empty bag gives
// zeros. An id or a length that is out of range fails the run.
func EmbeddingBag(table, ids *graph.Node, options BagOptions) *graph.Node {
	last, ok := axisOf("embedding_bag", ids, -1)
	if !ok {
		return invalid(ids)
	}
	g, lengths, weights := ids.Graph(), options.Lengths, options.Weights
	if lengths == nil {
		lengths = Full(g, float64(ids.Dim(-1)), array.Int64, ids.Shape()[:last]...)
	}
	if weights == nil {
		weights = BroadcastTo(Like(table, 1), ids.Shape()...)
	}
	switch options.Mode {
	case BagSum:
		return graph.Apply(bagOp, BagSum, table, ids, lengths, weights)
	case BagMean:
		counts := Cast(Maximum(lengths, Like(lengths, 1)), table.DType())
		return Div(graph.Apply(bagOp, BagSum, table, ids, lengths, weights), Unsqueeze(counts, -1))
	case BagMax:
		return graph.Apply(bagOp, BagMax, table, ids, lengths, weights)
	default:
		return graph.Fail("embedding_bag", errors.Errorf("there is no mode %d", options.Mode), table, ids)
	}
}

// The op takes the table, the ids, the lengths and the weights. Its mode is BagSum or BagMax.
var bagOp *graph.Op

func init() {
	bagOp = graph.Register(graph.Op{
		Name:  "embedding_bag",
		Shape: bagShape,
		Prepare: func(c *graph.Call) forward {
			if c.In[0].DType == array.Float32 {
				return combineBags[float32]
			}
			return combineBags[float64]
		},
		Decompose: decomposeBag,
		Batch: func(b *graph.Batch) []*graph.Node {
			if b.Stacked[0] {
				return nil
			}
			return []*graph.Node{graph.Apply(bagOp, b.Node.Attrs(), b.In[0], stacked(b, 1), stacked(b, 2), stacked(b, 3))}
		},
		Cost: func(n *graph.Node) float64 { return 2 * float64(n.Shape().Size()) * float64(n.Inputs()[1].Dim(-1)) },
	})
}

func bagShape(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
	table, ids, lengths, weights := in[0], in[1], in[2], in[3]
	bags := ids.Shape[:len(ids.Shape)-1]
	switch {
	case !table.DType.IsFloat() || len(table.Shape) != 2:
		return nil, errors.New("the table must be a matrix of floats")
	case !lengths.Shape.Equal(bags):
		return nil, errors.Errorf("the lengths must have shape %v", bags)
	case !weights.Equal(graph.Type{DType: table.DType, Shape: ids.Shape}):
		return nil, errors.Errorf("the weights must be %v%v", table.DType, ids.Shape)
	}
	if err := checkIndexType("ids", ids); err != nil {
		return nil, err
	}
	return []graph.Type{{DType: table.DType, Shape: slices.Concat(bags, table.Shape[1:])}}, checkIndexType("lengths", lengths)
}

func decomposeBag(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
	table, ids, lengths, weights := in[0], in[1], Unsqueeze(in[2], -1), in[3]
	if table.Dim(0) == 0 { // every bag is empty, but padding still needs a row to read
		table = Pad(table, PadOptions{After: []int{1, 0}})
	}
	counts := Less(Range(ids.Graph(), lengths.DType(), 0, float64(ids.Dim(-1)), 1), lengths)
	rows := Mul(Embedding(table, onlyWhere(counts, ids)), Unsqueeze(onlyWhere(counts, weights), -1))
	if attrs == BagSum || ids.Dim(-1) == 0 {
		return []*graph.Node{Sum(onlyWhere(Unsqueeze(counts, -1), rows), -2)}
	}
	best, _ := TopK(Where(Unsqueeze(counts, -1), rows, Like(rows, math.Inf(-1))), -2, 1, Descending)
	return []*graph.Node{onlyWhere(Greater(lengths, Like(lengths, 0)), Squeeze(best, -2))}
}

func combineBags[T array.Float](c *graph.Call) error {
	table, shape := c.In[0], c.In[1].Shape
	task := bags[T]{
		mode: c.Attrs.(BagMode), dst: graph.Data[T](c.Out[0]), table: graph.Data[T](table), weights: graph.Data[T](c.In[3]),
		ids: copyIndices(c.Worker, c.In[1]), lengths: copyIndices(c.Worker, c.In[2]), capacity: shape[len(shape)-1], width: table.Shape[1],
	}
	for bag, length := range task.lengths {
		if uint64(length) > uint64(task.capacity) {
			return errors.Errorf("length %d, at %v of the lengths, is not in [0, %d]", length, c.In[2].Shape.Position(bag), task.capacity)
		}
		for i, id := range task.idsOf(bag) {
			if uint64(id) >= uint64(table.Shape[0]) {
				return indexing{}.OutOfRange(id, shape.Position(bag*task.capacity+i), table.Shape[0])
			}
		}
	}
	if len(task.dst) > 0 {
		task.perPart = mathx.CeilDiv(movePart, max(task.capacity, 1)*task.width)
		graph.Parallel(c.Worker, mathx.CeilDiv(len(task.lengths), task.perPart), task)
	}
	return nil
}

type bags[T array.Float] struct {
	mode                     BagMode
	dst, table, weights      []T
	ids, lengths             []int64
	capacity, width, perPart int
}

func (b *bags[T]) idsOf(bag int) []int64 { return b.ids[bag*b.capacity:][:b.lengths[bag]] }

func (b bags[T]) Run(w *graph.Worker, part int) {
	scaled := graph.Scratch[T](w, b.width)
	for bag := part * b.perPart; bag < min((part+1)*b.perPart, len(b.lengths)); bag++ {
		out, weights := b.dst[bag*b.width:][:b.width], b.weights[bag*b.capacity:]
		clear(out)
		for i, id := range b.idsOf(bag) {
			switch row := b.table[int(id)*b.width:][:b.width]; {
			case b.mode == BagSum && b.width == 1:
				out[0] += T(row[0] * weights[i]) //nolint:unconvert // The conversion forbids a fused multiply-add.
			case b.mode == BagSum:
				kernel.Axpy(out, row, weights[i])
			case i == 0:
				kernel.Scale(out, row, weights[i])
			default:
				kernel.Scale(scaled, row, weights[i])
				kernel.Max(out, out, scaled)
			}
		}
	}
}
