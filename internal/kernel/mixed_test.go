package kernel

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// A mixedLoop is an exact loop on elements of any types, which it takes as bytes.
type mixedLoop struct {
	name                  string
	resultSize, inputSize int
	run                   func(dst, a, b, cond []byte)
	draw                  func(rng *rand.Rand, n int) []byte
}

func reinterpret[D, T any](x []T) []D {
	var from T
	var to D
	return unsafe.Slice((*D)(unsafe.Pointer(unsafe.SliceData(x))), uintptr(len(x))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

func mixedOf[D, T any](name string, f func(dst []D, a, b []T, cond []bool)) mixedLoop {
	var result D
	var input T
	run := func(dst, a, b, cond []byte) {
		f(reinterpret[D](dst), reinterpret[T](a), reinterpret[T](b), reinterpret[bool](cond))
	}
	return mixedLoop{fmt.Sprintf("%s/%T/%T", name, input, result), int(unsafe.Sizeof(result)), int(unsafe.Sizeof(input)), run, drawEdges[T]}
}

func mixedOfOne[D, T any](name string, f func(dst []D, x []T)) mixedLoop {
	return mixedOf(name, func(dst []D, x, _ []T, _ []bool) { f(dst, x) })
}

func mixedOfTwo[D, T any](name string, f func(dst []D, a, b []T)) mixedLoop {
	return mixedOf(name, func(dst []D, a, b []T, _ []bool) { f(dst, a, b) })
}

func drawBools(rng *rand.Rand, n int) []byte {
	x := make([]byte, n)
	for i := range x {
		x[i] = byte(rng.IntN(2))
	}
	return x
}

// drawEdges favours the values at which conversions round, saturate or wrap:
// those within a step or two of a sum of two powers of two.
func drawEdges[T any](rng *rand.Rand, n int) []byte {
	x := make([]T, n)
	for i := range x {
		high, sign, step := rng.IntN(66), int64(1-2*rng.IntN(2)), int64(rng.IntN(5)-2)
		low := high - []int{1, 8, 11, 24, 53, rng.IntN(66)}[rng.IntN(6)]
		float := float64(sign) * (math.Ldexp(1, high) + math.Ldexp(float64(rng.IntN(4)), low))
		integer := sign*(1<<high+int64(rng.IntN(4))<<max(low, 0)) + step
		switch rng.IntN(6) {
		case 0:
			float, integer, step = specials[rng.IntN(len(specials))], int64(rng.IntN(3)), 0
		case 1:
			float, integer = math.Ldexp(float, -rng.IntN(200)), int64(rng.Uint64())
		case 2:
			float, integer = 100*rng.NormFloat64(), integer>>32
		}
		switch p := any(&x[i]).(type) {
		case *float32:
			*p = math.Float32frombits(math.Float32bits(float32(float)) + uint32(step))
		case *float64:
			*p = math.Float64frombits(math.Float64bits(float) + uint64(step))
		case *bool:
			*p = sign > 0
		default: // the low bytes of the integer
			x[i] = reinterpret[T]([]int64{integer})[0]
		}
	}
	return reinterpret[byte](x)
}

func mixedLoops() []mixedLoop {
	return slices.Concat(
		numberLoops[float32](), numberLoops[float64](), numberLoops[int32](), numberLoops[int64](), numberLoops[uint8](),
		floatLoops[float32](), floatLoops[float64](), narrowLoops,
		[]mixedLoop{
			mixedOfTwo("Add", Add[int32]), mixedOfTwo("Add", Add[int64]), mixedOfTwo("Sub", Sub[int32]), mixedOfTwo("Sub", Sub[int64]),
			mixedOfTwo("And", And), mixedOfTwo("Or", Or), mixedOfTwo("Xor", Xor), mixedOfOne("Not", Not),
		})
}

func numberLoops[T array.Number]() []mixedLoop {
	return []mixedLoop{
		mixedOfTwo("Equal", Equal[T]), mixedOfTwo("Less", Less[T]), mixedOfTwo("LessEqual", LessEqual[T]),
		mixedOf("Select", func(dst, a, b []T, cond []bool) { Select(dst, cond, a, b) }),
		mixedOfOne("Cast", Cast[float32, T]), mixedOfOne("Cast", Cast[float64, T]), mixedOfOne("Cast", Cast[int32, T]),
		mixedOfOne("Cast", Cast[int64, T]), mixedOfOne("Cast", Cast[uint8, T]), mixedOfOne("Cast", ToBool[T]),
	}
}

func floatLoops[T array.Float]() []mixedLoop {
	return []mixedLoop{mixedOfOne("IsNaN", IsNaN[T]), mixedOfOne("IsInf", IsInf[T]), mixedOfOne("IsFinite", IsFinite[T])}
}

var narrowLoops = []mixedLoop{
	mixedOfOne("ToBFloat16", ToBFloat16), mixedOfOne("FromBFloat16", FromBFloat16), mixedOfOne("RoundToBFloat16", RoundToBFloat16),
	mixedOfOne("ToFloat16", ToFloat16), mixedOfOne("FromFloat16", FromFloat16), mixedOfOne("FromInt8", FromInt8),
	mixedOfOne("add128", add128),
}

// compare requires the bits of the twin, in place too if the sizes allow.
func (l mixedLoop) compare(t *testing.T, a, b, cond []byte) {
	size := len(a) / l.inputSize * l.resultSize
	want, results := make([]byte, size), [][]byte{guarded(t, bytes.Repeat([]byte{0xee}, size))}
	inPlainGo(func() { l.run(want, a, b, cond) })
	l.run(results[0], a, b, cond)
	if l.inputSize == l.resultSize {
		inPlace := guarded(t, a)
		l.run(inPlace, inPlace, b, cond)
		results = append(results, inPlace)
	}
	for _, got := range results {
		if bytes.Equal(got, want) {
			continue
		}
		for i := 0; ; i++ {
			if got, want := got[i*l.resultSize:][:l.resultSize], want[i*l.resultSize:][:l.resultSize]; !bytes.Equal(got, want) {
				t.Fatalf("%s: element %d, of the bytes %x, has the bytes %x, want %x", l.name, i, a[i*l.inputSize:][:l.inputSize], got, want)
			}
		}
	}
}

func TestMixedLoopsMatchTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		rng := newRand()
		for _, l := range mixedLoops() {
			for _, n := range append([]int{6, 10, 12, 48, 341}, lengths...) {
				a, b := l.draw(rng, n), l.draw(rng, n)
				copy(b[len(b)/2:], a[len(a)/2:][:n/4*l.inputSize]) // for some ties
				l.compare(t, a, b, drawBools(rng, n))
			}
		}
	})
}
