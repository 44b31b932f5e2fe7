package outline_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/outline"
)

type predicate func(a, b outline.Match) bool

func anyTwoStarts(a, b outline.Match, holds func(s, t int) bool) bool {
	return slices.ContainsFunc(a.Starts, func(s int) bool {
		return slices.ContainsFunc(b.Starts, func(t int) bool { return holds(s, t) })
	})
}

func holds(a outline.Match, s int, b outline.Match, t int) bool {
	return s <= t && t+b.Length <= s+a.Length
}

func crossesByDefinition(a, b outline.Match) bool {
	return anyTwoStarts(a, b, func(s, t int) bool {
		return max(s, t) < min(s+a.Length, t+b.Length) && !holds(a, s, b, t) && !holds(b, t, a, s)
	})
}

func fitsCleanlyByDefinition(a, b outline.Match) bool {
	offsets := func(s int) (inside []int) {
		for _, t := range b.Starts {
			if holds(a, s, b, t) {
				inside = append(inside, t-s)
			}
		}
		return inside
	}
	return b.Length <= a.Length && !crossesByDefinition(a, b) &&
		!slices.ContainsFunc(a.Starts, func(s int) bool { return !slices.Equal(offsets(s), offsets(a.Starts[0])) })
}

func subsumesByDefinition(a, b outline.Match) bool {
	if len(a.Starts) != len(b.Starts) {
		return false
	}
	for i, s := range a.Starts {
		if !holds(a, s, b, b.Starts[i]) {
			return false
		}
	}
	return true
}

var predicates = map[string]struct{ method, definition predicate }{
	"crosses":     {outline.Match.Crosses, crossesByDefinition},
	"subsumes":    {outline.Match.Subsumes, subsumesByDefinition},
	"fitsCleanly": {outline.Match.FitsCleanly, fitsCleanlyByDefinition},
	"intersects": {outline.Match.Intersects, func(a, b outline.Match) bool {
		return anyTwoStarts(a, b, func(s, t int) bool { return max(s, t) < min(s+a.Length, t+b.Length) })
	}},
	"contains": {outline.Match.Contains, func(a, b outline.Match) bool {
		return !slices.ContainsFunc(b.Starts, func(t int) bool {
			return !slices.ContainsFunc(a.Starts, func(s int) bool { return holds(a, s, b, t) })
		})
	}},
	"startsIntersect": {outline.Match.StartsIntersect, func(a, b outline.Match) bool {
		return anyTwoStarts(a, b, func(s, t int) bool { return s == t })
	}},
	"containsStarts": {outline.Match.ContainsStarts, func(a, b outline.Match) bool {
		return !slices.ContainsFunc(b.Starts, func(t int) bool { return !slices.Contains(a.Starts, t) })
	}},
}

func TestPredicatesFollowTheirDefinitions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(maxLength, maxStarts int) outline.Match {
		m := outline.Match{Length: 1 + rng.IntN(maxLength), Starts: rng.Perm(12)[:rng.IntN(maxStarts+1)]}
		slices.Sort(m.Starts)
		return m
	}
	for i := range 40_000 {
		a, b := random(6, 3), random(6, 3)
		if i%2 == 0 {
			b = random(1, 12) // dense, to put several in each interval of a
		}
		for name, p := range predicates {
			if got, want := p.method(a, b), p.definition(a, b); got != want {
				t.Fatalf("(%v) %s (%v) = %v, want %v", a, name, b, got, want)
			}
		}
	}
}

func TestMatchString(t *testing.T) {
	upTo := func(n int) (starts []int) {
		for s := range n {
			starts = append(starts, s)
		}
		return starts
	}
	for want, m := range map[string]outline.Match{
		"2 | []":        {Length: 2},
		"3 | [0, 5, 9]": {Length: 3, Starts: []int{0, 5, 9}},
		"1 | [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18]": {Length: 1, Starts: upTo(19)},
		"1 | [0, 1, 2, 3, 4, 5, ..., 14, 15, 16, 17, 18, 19] (20 starts)":        {Length: 1, Starts: upTo(20)},
	} {
		if got := m.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
