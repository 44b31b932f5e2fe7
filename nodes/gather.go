package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Gather is NumPy's take: it replaces an axis of x by the axes of indices,
// which are int32 or int64. A negative index counts from the end, and one that
// is out of range fails the run.
func Gather(x *graph.Node, axis int, indices *graph.Node) *graph.Node {
	axis, ok := axisOf("gather", x, axis)
	if !ok {
		return invalid(x)
	}
	return graph.Apply(gatherOp, indexing{axis: axis, fromEnd: true}, x, indices)
}

// Embedding returns the row of table for each id. Unlike Gather, it fails the
// run on a negative id.
func Embedding(table, ids *graph.Node) *graph.Node {
	if _, ok := axisOf("Embedding", table, 0); !ok {
		return invalid(table)
	}
	return graph.Apply(gatherOp, indexing{}, table, ids)
}

// indexing is the attribute of gathers and scatters. The indices pick positions
// of axis. The array and the indices share their first batch axes, so that each
// part of the array has indices of its own.
type indexing struct {
	batch, axis int
	fromEnd     bool
	blanks      bool // some indices may only stand in for none, with zeros to add
	inRuns      bool // see InRuns
}

// picked returns the shape of what indices select from an array of shape whole.
func (ix indexing) picked(whole array.Shape, indices graph.Type) (array.Shape, error) {
	if err := checkIndexType("indices", indices); err != nil {
		return nil, err
	}
	return slices.Concat(whole[:ix.axis], indices.Shape[ix.batch:], whole[ix.axis+1:]), nil
}

// PicksRows implements attr.Indexing.
func (ix indexing) PicksRows() bool { return ix.axis == 0 && !ix.blanks }

// InRuns implements attr.Indexing.
func (ix indexing) InRuns() graph.Attrs {
	ix.inRuns = true
	return ix
}

func checkIndexType(what string, t graph.Type) error {
	if t.DType != array.Int32 && t.DType != array.Int64 {
		return errors.Errorf("the %s must be int32 or int64, not %v; Cast them", what, t.DType)
	}
	return nil
}

// withTurnsAsBatch is ix for operands that all have a new first axis.
func (ix indexing) withTurnsAsBatch() indexing {
	ix.batch++
	ix.axis++
	return ix
}

var gatherOp *graph.Op

func init() {
	gatherOp = graph.Register(graph.Op{
		Name:    "gather",
		Storage: true,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			shape, err := attrs.(indexing).picked(in[0].Shape, in[1])
			return []graph.Type{{DType: in[0].DType, Shape: shape}}, err
		},
		Prepare: func(c *graph.Call) forward {
			return perSize{gather[uint8], gather[uint16], gather[uint32], gather[uint64], gather[string]}.of(c.In[0].DType)
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(scatterAddOp, b.Attrs, ZerosLike(b.In[0]), b.In[1], b.Grad[0]), nil}
		},
		Batch: batchGather,
		Cost:  func(n *graph.Node) float64 { return 2 * float64(n.Shape().Size()) },
	})
}

func batchGather(b *graph.Batch) []*graph.Node {
	ix := b.Node.Attrs().(indexing)
	if b.Stacked[0] {
		return []*graph.Node{graph.Apply(gatherOp, ix.withTurnsAsBatch(), b.In[0], stacked(b, 1))}
	}
	turns := graph.Apply(gatherOp, ix, b.In[0], MoveAxis(b.In[1], 0, ix.batch))
	return []*graph.Node{MoveAxis(turns, ix.axis, 0)}
}

// selection is a gather or a scatter at run time. It pairs the rows of a whole,
// [blocks, length, width], with those of a part, [blocks, count, width].
type selection struct {
	blocks, length, count, width int
	blocksPerList                int     // how many neighbouring blocks share their positions
	positions                    []int64 // lists of count, all inside [0, length)
}

// resolve checks the indices into an array of shape whole.
func (ix indexing) resolve(w *graph.Worker, whole array.Shape, indices graph.View) (selection, error) {
	s := selection{
		blocks:        whole[:ix.axis].Size(),
		length:        whole[ix.axis],
		count:         indices.Shape[ix.batch:].Size(),
		width:         whole[ix.axis+1:].Size(),
		blocksPerList: whole[ix.batch:ix.axis].Size(),
		positions:     copyIndices(w, indices),
	}
	for i, index := range s.positions {
		if index < 0 && ix.fromEnd {
			s.positions[i] += int64(s.length)
		}
		if uint64(s.positions[i]) >= uint64(s.length) {
			return s, ix.OutOfRange(index, indices.Shape.Position(i), s.length)
		}
	}
	return s, nil
}

// of returns the positions of one block.
func (s *selection) of(block int) []int64 {
	return s.positions[block/s.blocksPerList*s.count:][:s.count]
}

// copyIndices returns int32 or int64 elements as int64, in scratch memory.
func copyIndices(w *graph.Worker, v graph.View) []int64 {
	wide := graph.Scratch[int64](w, v.Shape.Size())
	if v.DType == array.Int64 {
		copy(wide, graph.Data[int64](v))
		return wide
	}
	for i, index := range graph.Data[int32](v) {
		wide[i] = int64(index)
	}
	return wide
}

// OutOfRange implements attr.Indexed.
func (ix indexing) OutOfRange(index int64, at []int, length int) error {
	if !ix.fromEnd { // as in Embedding and OneHot
		return errors.Errorf("id %d, at %v of the ids, is out of range: there are %d rows or classes, numbered from 0", index, at, length)
	}
	return errors.Errorf("index %d, at %v of the indices, is out of range for an axis of length %d", index, at, length)
}

// movePart is how many elements one part of a parallel gather or scatter moves.
const movePart = 1 << 15

func gather[T moved](c *graph.Call) error {
	s, err := c.Attrs.(indexing).resolve(c.Worker, c.In[0].Shape, c.In[1])
	if err != nil || c.Out[0].Shape.Size() == 0 {
		return err
	}
	task := rowGather[T]{selection: s, part: elementsOf[T](c.Out[0]), whole: elementsOf[T](c.In[0]), perPart: mathx.CeilDiv(movePart, s.width)}
	graph.Parallel(c.Worker, mathx.CeilDiv(s.blocks*s.count, task.perPart), task)
	return nil
}

type rowGather[T moved] struct {
	selection
	part, whole []T
	perPart     int
}

func (t rowGather[T]) Run(_ *graph.Worker, part int) {
	for row, end := part*t.perPart, min((part+1)*t.perPart, t.blocks*t.count); row < end; {
		block, first := row/t.count, row%t.count
		positions := t.of(block)[first:min(t.count, first+end-row)]
		dst, src := t.part[row*t.width:], t.whole[block*t.length*t.width:]
		for i, p := range positions {
			if t.width == 1 {
				dst[i] = src[p]
			} else {
				copy(dst[i*t.width:][:t.width], src[int(p)*t.width:])
			}
		}
		row += len(positions)
	}
}
