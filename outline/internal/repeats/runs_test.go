package repeats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// runsByDefinition tries every start and period.
func runsByDefinition(s []int32) []Run {
	var runs []Run
	for start := range s {
		var ends []int // of the runs from this start with a shorter period
		for period := 1; start+2*period <= len(s); period++ {
			end := start + period
			for end < len(s) && s[end] == s[end-period] {
				end++
			}
			extendsLeft := start > 0 && s[start-1] == s[start-1+period]
			if end-start >= 2*period && !extendsLeft && !slices.Contains(ends, end) {
				runs = append(runs, Run{start, end - start, period})
				ends = append(ends, end)
			}
		}
	}
	return runs
}

func checkRuns(t *testing.T, s []int32) {
	t.Helper()
	if got, want := Runs(s), runsByDefinition(s); !slices.Equal(got, want) {
		t.Fatalf("Runs(%v)\n got %v\nwant %v", s, got, want)
	}
}

func TestEveryShortBinaryString(t *testing.T) {
	for n := range 13 {
		for bits := range 1 << n {
			s := make([]int32, n)
			for i := range s {
				s[i] = []int32{math.MinInt32, math.MaxInt32}[bits>>i&1]
			}
			checkRuns(t, s)
		}
	}
}

func TestNestedRepeats(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var s []int32
		for len(s) < 120 {
			s = append(s, rng.Int32N(4))
			s = append(s, slices.Repeat(s[max(0, len(s)-1-rng.IntN(30)):], rng.IntN(3))...)
		}
		checkRuns(t, s)
	}
	for _, family := range families {
		checkRuns(t, family.build(600))
	}
}

var families = []struct {
	name  string
	build func(n int) []int32
}{
	{"constant", func(n int) []int32 { return make([]int32, n) }},
	{"block", func(n int) []int32 { return slices.Repeat([]int32{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9}, n/15) }},
	{"fibonacci", func(n int) []int32 {
		a, b := []int32{0}, []int32{0, 1}
		for len(b) < n {
			a, b = b, slices.Concat(b, a)
		}
		return b[:n]
	}},
	// The lengths of this string's runs add up to Θ(n²).
	{"overlapping", func(n int) []int32 {
		return slices.Repeat(append(slices.Repeat([]int32{0, 1}, n/4), 0), 2)
	}},
	{"random", func(n int) []int32 {
		rng := rand.New(rand.NewPCG(3, 4))
		s := make([]int32, n)
		for i := range s {
			s[i] = rng.Int32N(2)
		}
		return s
	}},
}

func BenchmarkRuns(b *testing.B) {
	for _, family := range families {
		b.Run(family.name, func(b *testing.B) {
			s := family.build(750_000)
			for b.Loop() {
				Runs(s)
			}
		})
	}
}
