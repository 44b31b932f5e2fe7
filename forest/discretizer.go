package forest

import (
	"encoding/binary"
	"hash/fnv"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// Mode says which nodes a Discretizer emits.
type Mode uint8

// The modes. Their numbers are saved with the layer.
const (
	PathMode Mode = iota // every node that a row visits, but the roots
	LeafMode             // the last node of each tree
)

// Discretizer is a layer that turns dense rows into sparse features: the ids of
// the nodes that each row visits, ascending, each with the value 1.
//
// Its two variables are saved and loaded with the rest of a model, so weights
// are never used with another mode or forest than the one they were trained on.
//
// The trees themselves are not saved: keep their file beside the weights.
//
// The capacity of the result depends only on the forest, so batches compile once. A
// tree that is a lone leaf emits nothing in [PathMode], and itself in [LeafMode].
type Discretizer struct {
	nn.Scope
	// Mode holds the mode as an int64 scalar. Loading it sets the mode of the
	// graphs that are built afterwards, and fails the runs of any that disagree.
	Mode *graph.Variable `nn:",buffer"`
	// Checksum identifies the splits of the forest. After that of another forest
	// has been loaded, runs fail.
	Checksum *graph.Variable `nn:",buffer"`

	forest   *Forest
	checksum int64
}

// NewDiscretizer returns a layer whose ids lie in [0, f.Nodes()).
func NewDiscretizer(f *Forest, mode Mode) *Discretizer {
	d := &Discretizer{forest: f}
	if f != nil {
		d.checksum = f.checksum()
	}
	d.Mode, d.Checksum = graph.NewVariable(array.Scalar(int64(mode))), graph.NewVariable(array.Scalar(d.checksum))
	return d
}

// Forward maps rows [..., features] to their features. The values have the element type of x.
func (d *Discretizer) Forward(x *graph.Node) Sparse {
	g := x.Graph()
	defer d.Enter(g)()
	if !d.Mode.Type().Equal(graph.Type{DType: array.Int64}) {
		return failedSparse(errors.New("the layer was not made by NewDiscretizer"), x)
	}
	mode := array.Data[int64](d.Mode.Value())[0]
	nodes.Assert(holds(g, d.Checksum, d.checksum), "the discretizer was saved with another forest")
	nodes.Assert(holds(g, d.Mode, mode), "the discretizer's mode has changed since the graph was built; load the model first")
	switch mode {
	case int64(PathMode):
		paths := graph.ApplyN(pathsOp, 2, d.forest, x)
		ids, lengths := paths[0], paths[1]
		isReal := nodes.Less(nodes.Range(g, array.Int64, 0, float64(ids.Dim(-1)), 1), nodes.Unsqueeze(lengths, -1))
		return Sparse{IDs: ids, Values: nodes.Cast(isReal, x.DType()), Lengths: lengths}
	case int64(LeafMode):
		ids := graph.Apply(leavesOp, d.forest, x)
		rows := ids.Shape()[:max(ids.Rank()-1, 0)]
		return Sparse{IDs: ids, Values: nodes.Full(g, 1, x.DType(), ids.Shape()...), Lengths: nodes.Full(g, float64(ids.Dim(-1)), array.Int64, rows...)}
	default:
		return failedSparse(errors.Errorf("there is no mode %d", mode), x)
	}
}

func failedSparse(err error, x *graph.Node) Sparse {
	failed := graph.Fail("Discretizer", err, x)
	return Sparse{IDs: failed, Values: failed, Lengths: failed}
}

func holds(g *graph.Graph, v *graph.Variable, want int64) *graph.Node {
	return nodes.Equal(g.Read(v), g.Const(array.Scalar(want)))
}

// checksum covers all that decides where a row goes. Saved models hold it, so
// it must never change.
func (f *Forest) checksum() int64 {
	hash, buffer := fnv.New64a(), []byte(nil)
	add := func(words ...uint64) {
		buffer = buffer[:0]
		for _, word := range words {
			buffer = binary.LittleEndian.AppendUint64(buffer, word)
		}
		hash.Write(buffer)
	}
	for _, s := range f.splits {
		add(uint64(s.test), uint64(s.feature), uint64(s.right), uint64(s.set), math.Float64bits(s.threshold))
		if s.missingLeft {
			add(1)
		}
	}
	for _, set := range f.categories {
		add(uint64(len(set)))
		for _, category := range set {
			add(uint64(category))
		}
	}
	for _, set := range f.sets {
		add(uint64(len(set)))
		for _, value := range set {
			add(math.Float64bits(value))
		}
	}
	return int64(hash.Sum64())
}
