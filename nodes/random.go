package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Seed makes the random ops that are built in g from now on draw new numbers in
// each successful run, the same ones for the same seed. It returns the variable
// that holds the key. It is DrawFrom with a new key.
func Seed(g *graph.Graph, seed int64) *graph.Variable {
	key := NewRandomKey(seed)
	DrawFrom(g, key)
	return key
}

// NewRandomKey returns a variable for DrawFrom: the int64 vector of seed and
// step 0. Saving and restoring it resumes the sequence of numbers.
func NewRandomKey(seed int64) *graph.Variable {
	key := graph.NewVariable(array.Vector(seed, 0))
	key.SetName("random key")
	return key
}

// DrawFrom makes key the random key of g, and adds 1 to its step in each
// successful run. Graphs may share a key, as those of one Func should.
func DrawFrom(g *graph.Graph, key *graph.Variable) {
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
		return graph.Fail("Dropout", errors.New("the operand must hold floats"), x)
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

var errNoRandomKey = errors.New("the graph has no random key; call nodes.Seed or nodes.DrawFrom first")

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

func prepareRandom(c *graph.Call) forward {
	switch s := c.Attrs.(sampling); {
	case s.distribution == keyDistribution:
		return sample(fillKeys)
	case s.distribution == normalDistribution && s.dtype == array.Float32:
		return sample(fillNormal[float32])
	case s.distribution == normalDistribution:
		return sample(fillNormal[float64])
	case s.dtype == array.Float32:
		return sample(fillUniform32)
	default:
		return sample(fillUniform64)
	}
}

// drawPart is how many numbers one part of a random op draws. Each part has
// its own range of counters, so changing it changes the numbers.
const drawPart = 1 << 13

func sample[T array.Number](fill func(dst []T, bits philox)) forward {
	return func(c *graph.Call) error {
		task := draws[T]{fill: fill, dst: graph.Data[T](c.Out[0]), keys: graph.Data[int64](c.In[0]), streams: graph.Data[int64](c.In[1])}
		if len(task.dst) > 0 {
			task.length = len(task.dst) / len(task.streams)
			graph.Parallel(c.Worker, len(task.streams)*ceilDiv(task.length, drawPart), task)
		}
		return nil
	}
}

type draws[T array.Number] struct {
	fill          func(dst []T, bits philox)
	dst           []T
	keys, streams []int64
	length        int // of the numbers from one stream
}

func (d draws[T]) Run(_ *graph.Worker, part int) {
	perStream := ceilDiv(d.length, drawPart)
	i, part := part/perStream, part%perStream
	dst := d.dst[i*d.length:][part*drawPart : min((part+1)*drawPart, d.length)]
	d.fill(dst, philox{seed: uint64(d.keys[2*i]), step: uint64(d.keys[2*i+1]), stream: uint64(d.streams[i]), part: uint64(part)})
}

func fillKeys(dst []int64, bits philox) {
	for i := 0; i < len(dst); i += 4 {
		a, b, c, d := bits.block(i / 4)
		copy(dst[i:], []int64{int64(a), int64(b), int64(c), int64(d)})
	}
}

// unit32 and unit64 make a float in [0, 1) of the high bits of a word.
func unit32(word uint32) float32 { return float32(int32(word>>8)) * 0x1p-24 }
func unit64(word uint64) float64 { return float64(int64(word>>11)) * 0x1p-53 }

func fillUniform32(dst []float32, bits philox) {
	var tail [8]float32
	for i := 0; i < len(dst); i += len(tail) {
		out := &tail
		if len(dst)-i >= len(tail) {
			out = (*[8]float32)(dst[i:])
		}
		a, b, c, d := bits.block(i / len(tail))
		out[0], out[1], out[2], out[3] = unit32(uint32(a)), unit32(uint32(a>>32)), unit32(uint32(b)), unit32(uint32(b>>32))
		out[4], out[5], out[6], out[7] = unit32(uint32(c)), unit32(uint32(c>>32)), unit32(uint32(d)), unit32(uint32(d>>32))
	}
	copy(dst[len(dst)-len(dst)%len(tail):], tail[:])
}

func fillUniform64(dst []float64, bits philox) {
	for i := 0; i < len(dst); i += 4 {
		a, b, c, d := bits.block(i / 4)
		copy(dst[i:], []float64{unit64(a), unit64(b), unit64(c), unit64(d)})
	}
}

func fillNormal[T array.Float](dst []T, bits philox) {
	for i := 0; i < len(dst); i += 4 {
		a, b, c, d := bits.block(i / 4)
		w, x := boxMuller(a, b)
		y, z := boxMuller(c, d)
		copy(dst[i:], []T{T(w), T(x), T(y), T(z)})
	}
}

// boxMuller makes two independent normal numbers of two random words.
func boxMuller(a, b uint64) (x, y float64) {
	radius := math.Sqrt(-2 * math.Log(1-unit64(a)))
	sin, cos := math.Sincos(2 * math.Pi * unit64(b))
	return radius * cos, radius * sin
}
