package model

import (
	"math/rand/v2"
	"testing"
)

func TestRulesAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	id := func() int32 { return random.Int32N(200) * (MaxID / 199) }
	for _, count := range []int{0, 1, 2, 3, 7, 100, 30_000} {
		var list []rule
		want := map[[2]int32]rank{}
		for r := range rank(count) {
			left, right := id(), id()
			list, want[[2]int32{left, right}] = append(list, newRule(left, right, r)), r
		}
		table := newRules(list)
		for range 100_000 {
			pair := [2]int32{id(), id()}
			r, ok := want[pair]
			if !ok {
				r = noRank
			}
			if got := table.rankOf(pair[0], pair[1]); got != r {
				t.Fatalf("of %d rules, %v has the rank %d, want %d", count, pair, got, r)
			}
		}
	}
}
