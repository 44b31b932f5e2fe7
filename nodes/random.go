package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// NewRandomKey returns a variable for DrawFrom: the int64 vector of seed and
// step 0. Saving and restoring it resumes the sequence of numbers.
func NewRandomKey(seed uint64) *graph.Variable {
	key := graph.NewVariable(array.Vector(int64(seed), 0))
	key.SetName("random key")
	return key
}

// DrawFrom makes the random ops that are built in g from now on draw from key,
// and adds 1 to its step in each successful run, so that every run gets new
// numbers. The graphs of one Func share one key for each seed, also if each makes
// its own. To save the key with a model, make it outside.
func DrawFrom(g *graph.Graph, key *graph.Variable) {
	if g.Err() == nil && key.Type().Equal(keyType) {
		key = sealed.Open(g).SharedKey(key)
	}
	current := g.Read(key)
	if err := checkKey(current.Type()); err != nil {
		g.Fail("DrawFrom", err, current)
	}
	g.SetRandomKey(current)
	g.Assign(key, Add(current, g.Const(array.Vector[int64](0, 1))))
}

func checkKey(t graph.Type) error {
	if !t.Equal(keyType) {
		return errors.Errorf("a random key is %v, a seed and a step, not %v", keyType, t)
	}
	return nil
}

var keyType = graph.Type{DType: array.Int64, Shape: array.Shape{2}}

// Uniform returns floats that are drawn evenly from [0, 1).
func Uniform(g *graph.Graph, dtype array.DType, shape ...int) *graph.Node {
	return draw(g, uniformDistribution, dtype, shape)
}

// Normal returns floats that are drawn from the standard normal distribution.
func Normal(g *graph.Graph, dtype array.DType, shape ...int) *graph.Node {
	return draw(g, normalDistribution, dtype, shape)
}

// Bernoulli returns bools of the shape of p, each true with its probability.
func Bernoulli(p *graph.Node) *graph.Node {
	return Less(Uniform(p.Graph(), p.DType(), p.Shape()...), p)
}

// Dropout sets each element to zero with probability p, and scales the others
// by 1/(1−p). In a graph for evaluation it changes nothing. It refuses a graph
// whose mode is unspecified.
func Dropout(x *graph.Node, p float64) *graph.Node {
	g := x.Graph()
	switch {
	case !x.DType().IsFloat():
		return graph.Fail("Dropout", errors.New("the operand must hold floats; Cast it to float32"), x)
	case !(p >= 0 && p <= 1):
		return graph.Fail("Dropout", errors.Errorf("the probability %v is not in [0, 1]", p), x)
	case g.Mode() == graph.Unspecified:
		return graph.Fail("Dropout", errors.New("the graph is for neither training nor evaluation; give it a graph.Mode"), x)
	case g.Mode() == graph.Evaluation || p == 0:
		return Reshape(x, x.Shape()...)
	}
	scale := 0.0
	if p < 1 {
		scale = 1 / (1 - p)
	}
	numbers := Uniform(g, array.Float32, x.Shape()...)
	return Where(Less(numbers, Like(numbers, p)), Like(x, 0), Mul(x, Like(x, scale)))
}

type distribution uint8

const (
	uniformDistribution distribution = iota
	normalDistribution
	keyDistribution // every bit of an int64 is random
)

// sampling is the attribute of a random op: what it draws from each stream.
type sampling struct {
	distribution distribution
	dtype        array.DType
	shape        graph.Ints
}

var errNoRandomKey = errors.New("the graph has no random key; make one with nodes.NewRandomKey, and call nodes.DrawFrom first")

func draw(g *graph.Graph, d distribution, dtype array.DType, shape []int) *graph.Node {
	key := g.RandomKey()
	if key == nil {
		return g.Fail("random", errNoRandomKey)
	}
	if err := checkKey(key.Type()); err != nil {
		return g.Fail("random", err, key)
	}
	stream := g.Const(array.Scalar(g.NextRandomStream()))
	if !graph.Check("random", stream, key) {
		return invalid(stream)
	}
	return graph.Apply(randomOp, sampling{d, dtype, graph.IntsOf(shape...)}, key, stream)
}

// The op takes an array of streams, and a key for each.
var randomOp *graph.Op

func init() {
	randomOp = graph.Register(graph.Op{
		Name: "random",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			s := attrs.(sampling)
			if s.distribution != keyDistribution && !s.dtype.IsFloat() {
				return nil, errors.Errorf("random numbers are float32 or float64, not %v", s.dtype)
			}
			return output(s.dtype, slices.Concat(in[1].Shape, s.shape.Values()))
		},
		Prepare: prepareRandom,
		Batch: func(b *graph.Batch) []*graph.Node {
			return []*graph.Node{graph.Apply(randomOp, b.Node.Attrs(), stacked(b, 0), stacked(b, 1))}
		},
		Cost: func(n *graph.Node) float64 { return 16 * float64(n.Shape().Size()) },
	})
}
