package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// eachISA runs a test on every instruction set that the CPU has, or on the one
// that REPRISE_SIMD names.
func eachISA(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	if err := Err(); err != nil {
		t.Fatal(err)
	}
	sets := supported()
	if os.Getenv("REPRISE_SIMD") != "" {
		sets = []instructionSet{active}
	}
	defer func(saved instructionSet) { active = saved }(active)
	for _, active = range sets {
		t.Run(active.name, test)
	}
}

// inPlainGo runs f with the twins in place of all assembly.
func inPlainGo(f func()) {
	defer func(saved instructionSet) { active = saved }(active)
	active = plainSet
	f()
}

var plainSet = supported()[len(supported())-1]

func withThreads(n int, f func()) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(n))
	parallel.Threads() // Takes note of the change at once.
	f()
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

const (
	guardLen   = 17 // more than a vector, and odd so that the data is not aligned
	guardValue = 77
)

// guarded returns a copy of x that lies between guard values, which are checked
// when the test ends.
func guarded[T array.Number](t *testing.T, x []T) []T {
	block := make([]T, len(x)+2*guardLen)
	fillGo(block, nil, nil, guardValue, 0)
	inside := block[guardLen:][:len(x):len(x)]
	copy(inside, x)
	t.Cleanup(func() {
		for i := range guardLen {
			if block[i] != guardValue || block[len(block)-1-i] != guardValue {
				t.Fatalf("a guard of a slice of %d elements was overwritten", len(x))
			}
		}
	})
	return inside
}

// smallIntegers returns values whose sums and products are exact in every type.
func smallIntegers[T array.Number](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(int(rng.Uint32()&7) - 3)
	}
	return x
}

func uniform[T array.Number](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(2*rng.Float64() - 1)
	}
	return x
}

// same tells signed zeros apart, and takes all NaNs as equal.
func same[T number](a, b T) bool {
	x, y := float64(a), float64(b)
	return a == b && math.Signbit(x) == math.Signbit(y) || math.IsNaN(x) && math.IsNaN(y)
}

func requireSame[T number](t *testing.T, got, want []T, what ...any) {
	for i := range want {
		if !same(got[i], want[i]) {
			t.Helper()
			t.Fatalf("%v: %T element %d of %d is %v, want %v", what, got[i], i, len(want), got[i], want[i])
		}
	}
}

func requirePanic(t *testing.T, what string, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s: no panic", what)
		}
	}()
	f()
}

func gemmPacked[T array.Float](w *parallel.Worker, c, a Matrix[T], packed []T, accumulate bool) {
	Multiply(w, c, a.Operand(), Packed(packed, a.Cols, c.Cols, Exact), Method{Accumulate: accumulate})
}
