package norm

import (
	"math"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// moments summarize some values x, and the gradients g that belong to them.
type moments struct {
	count, mean float64
	squares     float64 // Σ (x − mean)²
	grads       float64 // Σ g
	products    float64 // Σ g·(x − mean)
}

// merge adds the values of o to those of m, without cancellation (Chan, Golub and LeVeque).
func (m *moments) merge(o moments) {
	if m.count == 0 {
		*m = o
		return
	}
	count, gap := m.count+o.count, o.mean-m.mean
	rise := gap * (o.count / count) // how far the two means move
	fall := gap - rise
	m.squares += o.squares + m.count*rise*gap
	m.products += o.products - rise*m.grads + fall*o.grads
	m.count, m.mean, m.grads = count, m.mean+rise, m.grads+o.grads
}

// newTable returns n moments in scratch memory.
func newTable(w *parallel.Worker, n int) []moments {
	return raw.As[moments](parallel.Scratch[uint8](w, n*int(unsafe.Sizeof(moments{}))))
}

// stripLen is about the length of the vector loops. Rows of fewer channels are
// joined into strips, for which each channel's factors are repeated.
const stripLen = 256

func stripOf(channels int) int { return max(stripLen/channels, 1) * channels }

// repeat fills a strip with copies of its first row.
func repeat[T array.Float](strip []T, channels int) {
	for done := channels; done < len(strip); done *= 2 {
		copy(strip[done:], strip[:done])
	}
}

// channelSum adds one channel's elements of a strip.
func channelSum[T array.Float](strip []T, channel, channels int) (sum float64) {
	for i := channel; i < len(strip); i += channels {
		sum += float64(strip[i])
	}
	return sum
}

// mergeBlock adds the rows x to the moments of each channel. It sums the deviations from a first estimate of the mean.
func mergeBlock[T array.Float](w *parallel.Worker, dst []moments, x, g []T, channels int) {
	width, count := min(stripOf(channels), len(x)), float64(len(x)/channels)
	zeros := func() []T {
		strip := parallel.Scratch[T](w, width)
		clear(strip)
		return strip
	}
	d := kernel.Deviations[T]{Centre: zeros(), Sums: zeros(), Squares: zeros(), Grads: zeros(), Products: zeros()}
	centre, sums, squares, grads, products := d.Centre, d.Sums, d.Squares, d.Grads, d.Products
	// The mean of an eighth of the values is within three deviations of that of all.
	sampled := mathx.CeilDiv(len(x)/width, 8)
	kernel.AddRows(kernel.RowsOf(centre, 0), kernel.RowsOf(x, width), sampled, width)
	for c := range channels {
		centre[c] = T(channelSum(centre, c, channels) / float64(sampled*width/channels))
	}
	repeat(centre, channels)
	whole := len(x) - len(x)%width
	d.Add(x[:whole], g)
	if whole < len(x) {
		d.Centre = centre[:len(x)-whole]
		d.Add(x[whole:], after(g, whole))
	}
	for c := range channels {
		residue, gradSum := channelSum(sums, c, channels)/count, channelSum(grads, c, channels)
		m := moments{
			count: count, mean: float64(centre[c]) + residue,
			squares: max(channelSum(squares, c, channels)-count*residue*residue, 0),
			grads:   gradSum, products: channelSum(products, c, channels) - residue*gradSum,
		}
		if !(m.squares <= math.MaxFloat64) {
			m = plainMoments(x, g, c, channels)
		}
		dst[c].merge(m)
	}
}

// plainMoments sums one channel in float64, where the squares of float32 cannot overflow.
func plainMoments[T array.Float](x, g []T, channel, channels int) (all moments) {
	for i := channel; i < len(x); i += channels {
		one := moments{count: 1, mean: float64(x[i])}
		if len(g) > 0 {
			one.grads = float64(g[i])
		}
		all.merge(one)
	}
	return all
}
