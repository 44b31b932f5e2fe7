package train

import (
	"slices"
	"sync"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// A bucket aims at an eighth of the gradients, within these bounds: small
// enough to leave while the backward pass runs, large enough to be worth a message.
const (
	wantedBuckets  = 8
	minBucketBytes = 256 << 10
	maxBucketBytes = 32 << 20
)

// buckets holds the summed gradients of a step. Their layout depends only on
// the list of variables, so ranks agree on it whatever they compile.
type buckets struct {
	team      *team
	list      []*bucket      // last variables first, as the backward pass finishes them
	gradients []*array.Array // by variable: its part of a bucket

	final bool // whether the running batch is the step's last
	sent  int
	ready chan *bucket
	sums  sync.WaitGroup
}

// A bucket holds the gradients of the variables [from, to), end to end.
type bucket struct {
	owner    *buckets
	from, to int
	flat     *array.Array
	filled   bool
}

func newBuckets(variables []*graph.Variable, team *team) *buckets {
	bs := &buckets{team: team, gradients: make([]*array.Array, len(variables))}
	bytes := 0
	for _, v := range variables {
		bytes += v.Type().Bytes()
	}
	target := min(max(bytes/wantedBuckets, minBucketBytes), maxBucketBytes)
	for to := len(variables); to > 0; {
		dtype, from, size := variables[to-1].Type().DType, to, 0
		for from > 0 && variables[from-1].Type().DType == dtype && size*dtype.Size() < target {
			from--
			size += variables[from].Type().Shape.Size()
		}
		b := &bucket{owner: bs, from: from, to: to, flat: array.Zeros(dtype, size)}
		for i, offset := from, 0; i < to; i++ {
			shape := variables[i].Type().Shape
			bs.gradients[i] = array.Must(array.Must(b.flat.Rows(offset, offset+shape.Size())).Reshape(shape...))
			offset += shape.Size()
		}
		bs.list, to = append(bs.list, b), from
	}
	return bs
}

// collect builds the nodes that add grads to the buckets. As effects they run
// in the order of the list, each as soon as its gradients are complete.
func (bs *buckets) collect(grads []*graph.Node) {
	for _, b := range bs.list {
		graph.Apply(collectOp, b, grads[b.from:b.to]...)
	}
}

var collectOp = graph.Register(graph.Op{
	Name:   "collect_gradients",
	Effect: true,
	Shape:  noOutput,
	Forward: func(c *graph.Call) error {
		b := c.Attrs.(*bucket)
		if b.flat.DType() == array.Float32 {
			fill[float32](b, c.In)
		} else {
			fill[float64](b, c.In)
		}
		if bs := b.owner; bs.final {
			bs.sendUpTo(slices.Index(bs.list, b) + 1)
		}
		return nil
	},
})

// noOutput is the shape rule of an op that is there for its effect.
func noOutput([]graph.Type, graph.Attrs) ([]graph.Type, error) {
	return []graph.Type{{DType: array.Bool, Shape: array.Shape{0}}}, nil
}

func fill[T array.Float](b *bucket, grads []graph.View) {
	for i, grad := range grads {
		if sum := array.Data[T](b.owner.gradients[b.from+i]); b.filled {
			kernel.Add(sum, sum, graph.Data[T](grad))
		} else {
			copy(sum, graph.Data[T](grad))
		}
	}
	b.filled = true
}

// begin empties the buckets. Until finish, another goroutine sums them over
// the ranks as they become ready, and the team is its alone.
func (bs *buckets) begin() {
	for _, b := range bs.list {
		b.filled = false
	}
	bs.sent = 0
	if bs.team.size == 1 {
		return
	}
	bs.ready = make(chan *bucket, len(bs.list))
	bs.sums.Go(func() {
		for range bs.list {
			bs.team.allReduce((<-bs.ready).flat)
		}
	})
}

// sendUpTo hands over those of the first n buckets that have not left yet.
func (bs *buckets) sendUpTo(n int) {
	for ; bs.sent < n; bs.sent++ {
		b := bs.list[bs.sent]
		if !b.filled {
			clear(b.flat.Bytes())
		}
		if bs.team.size > 1 {
			bs.ready <- b
		}
	}
}

// finish waits for the sums. A rank that had no rows, or failed part of the
// way, sends its remaining buckets here.
func (bs *buckets) finish() {
	bs.sendUpTo(len(bs.list))
	bs.sums.Wait()
}
