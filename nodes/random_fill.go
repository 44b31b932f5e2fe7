package nodes

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/philox"
)

func prepareRandom(c *graph.Call) forward {
	switch s := c.Attrs.(sampling); {
	case s.distribution == keyDistribution:
		return sample(fillKeys)
	case s.distribution == normalDistribution && s.dtype == array.Float32:
		return sample(normalFrom(fillUniform32))
	case s.distribution == normalDistribution:
		return sample(normalFrom(fillUniform64))
	case s.dtype == array.Float32:
		return sample(fillUniform32)
	default:
		return sample(fillUniform64)
	}
}

// filler fills dst with the numbers of one part.
type filler[T array.Number] = func(w *graph.Worker, dst []T, bits philox.Source)

func sample[T array.Number](fill filler[T]) forward {
	return func(c *graph.Call) error {
		task := draws[T]{fill: fill, dst: graph.Data[T](c.Out[0]), keys: graph.Data[int64](c.In[0]), streams: graph.Data[int64](c.In[1])}
		if len(task.dst) > 0 {
			task.length = len(task.dst) / len(task.streams)
			graph.Parallel(c.Worker, len(task.streams)*mathx.CeilDiv(task.length, philox.Part), task)
		}
		return nil
	}
}

type draws[T array.Number] struct {
	fill          filler[T]
	dst           []T
	keys, streams []int64
	length        int // of the numbers from one stream
}

func (d draws[T]) Run(w *graph.Worker, part int) {
	perStream := mathx.CeilDiv(d.length, philox.Part)
	i, part := part/perStream, part%perStream
	dst := d.dst[i*d.length:][part*philox.Part : min((part+1)*philox.Part, d.length)]
	d.fill(w, dst, philox.Source{Seed: uint64(d.keys[2*i]), Step: uint64(d.keys[2*i+1]), Stream: uint64(d.streams[i]), Part: uint64(part)})
}

func fillKeys(_ *graph.Worker, dst []int64, bits philox.Source) {
	for i := 0; i < len(dst); i += 4 {
		a, b, c, d := bits.Block(i / 4)
		copy(dst[i:], []int64{int64(a), int64(b), int64(c), int64(d)})
	}
}

// unit32 and unit64 make a float in [0, 1) of the high bits of a word.
func unit32(word uint32) float32 { return float32(int32(word>>8)) * 0x1p-24 }
func unit64(word uint64) float64 { return float64(int64(word>>11)) * 0x1p-53 }

func fillUniform32(_ *graph.Worker, dst []float32, bits philox.Source) {
	var tail [8]float32
	for i := 0; i < len(dst); i += len(tail) {
		out := &tail
		if len(dst)-i >= len(tail) {
			out = (*[8]float32)(dst[i:])
		}
		a, b, c, d := bits.Block(i / len(tail))
		out[0], out[1], out[2], out[3] = unit32(uint32(a)), unit32(uint32(a>>32)), unit32(uint32(b)), unit32(uint32(b>>32))
		out[4], out[5], out[6], out[7] = unit32(uint32(c)), unit32(uint32(c>>32)), unit32(uint32(d)), unit32(uint32(d>>32))
	}
	copy(dst[len(dst)-len(dst)%len(tail):], tail[:])
}

func fillUniform64(_ *graph.Worker, dst []float64, bits philox.Source) {
	for i := 0; i < len(dst); i += 4 {
		a, b, c, d := bits.Block(i / 4)
		copy(dst[i:], []float64{unit64(a), unit64(b), unit64(c), unit64(d)})
	}
}

// normalFrom uses Marsaglia's polar method, which needs only vector loops: a
// point of the unit disc at squared radius s, scaled by √(−2·ln(s)/s), is two
// independent normal numbers.
func normalFrom[T array.Float](uniform filler[T]) filler[T] {
	return func(w *graph.Worker, dst []T, bits philox.Source) {
		room := len(dst)/2 + philox.SparePairs
		points, squares, scales := graph.Scratch[T](w, 2*room), graph.Scratch[T](w, room), graph.Scratch[T](w, room)
		for ; len(dst) > 0; bits.Attempt++ {
			drawn := points[:2*(len(dst)/2+philox.SparePairs)]
			uniform(w, drawn, bits)
			count := keepInDisc(drawn, squares)
			scale := scales[:count]
			kernel.Log(scale, squares[:count])
			kernel.Div(scale, scale, squares[:count])
			kernel.Scale(scale, scale, -2)
			kernel.Sqrt(scale, scale)
			for i, s := range scale {
				points[2*i], points[2*i+1] = points[2*i]*s, points[2*i+1]*s
			}
			dst = dst[copy(dst, points[:2*count]):]
		}
	}
}

// keepInDisc stretches pairs of uniform numbers over (−1, 1)², moves those inside
// the unit disc to the front, and counts them.
func keepInDisc[T array.Float](points, squares []T) (count int) {
	for i := 0; i < len(points); i += 2 {
		x, y := 2*points[i]-1, 2*points[i+1]-1
		s := x*x + y*y
		points[2*count], points[2*count+1], squares[count] = x, y, s
		count += int(bitOf(s < 1) & bitOf(s > 0))
	}
	return count
}
