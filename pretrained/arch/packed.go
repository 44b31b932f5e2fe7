package arch

import (
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/attention"
	"github.com/reprise-ml/reprise/nodes"
)

type scoring struct {
	scale  float64
	causal bool
}

// packedAttentionOp attends within each text of packed rows, and spends nothing
// on the pairs that a mask would hide. It takes q, k, v and the int64 segments, and
// gives [B, T, heads, HeadWidth].
var packedAttentionOp = graph.Register(graph.Op{
	Name: "packed_attention",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
		if q := in[0].Shape; !in[3].Shape.Equal(array.Shape{q[0], q[2]}) {
			return nil, errors.New("the segments must have the shape of the ids")
		}
		return attendedShape(in, nil)
	},
	Strided: true,
	Forward: attendPacked,
	Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
		s := attrs.(scoring)
		options := nodes.AttentionOptions{Scale: s.scale, Causal: s.causal, Mask: Input{Segments: in[3]}.visible()}
		return []*graph.Node{nodes.SwapAxes(nodes.Attention(in[0], in[1], in[2], options), 1, 2)}
	},
})

func attendedShape(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
	q := in[0].Shape
	if in[0].DType != array.Float32 || q[1]%in[1].Shape[1] != 0 {
		return nil, errors.New("want float32, and heads of queries that divide among those of the keys")
	}
	return []graph.Type{{DType: array.Float32, Shape: array.Shape{q[0], q[2], q[1], q[3]}}}, nil
}

func attendPacked(c *graph.Call) error {
	s, segments, steps := c.Attrs.(scoring), c.In[3], c.In[3].Shape[1]
	numbers, out, width := graph.Data[int64](segments), graph.Data[float32](c.Out[0]), c.Out[0].Shape[2:].Size()
	for row := range segments.Shape[0] {
		number := func(step int) int64 { return numbers[row*segments.Strides[0]+step*segments.Strides[1]] }
		for from, to := 0, 0; from < steps; from = to {
			for to < steps && number(to) == number(from) {
				to++
			}
			text := func(v graph.View) attention.Heads[float32] {
				first := unsafe.Pointer(&graph.Data[float32](v)[row*v.Strides[0]+from*v.Strides[2]])
				return attention.Heads[float32]{Base: first, DType: v.DType, Shape: array.Shape{v.Shape[1], to - from, v.Shape[3]}, Strides: v.Strides[1:]}
			}
			p := attention.Problem[float32]{Q: text(c.In[0]), K: text(c.In[1]), V: text(c.In[2]), Scale: float32(s.scale), Causal: s.causal}
			p.Forward(c.Worker, out[(row*steps+from)*width:])
		}
	}
	return nil
}
