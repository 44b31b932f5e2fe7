package compile

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/internal/repeats"
)

const (
	// Shorter repeats gain nothing as loops, and lose fusion with their neighbours.
	minTurns   = 3
	minLoopOps = 32
	// maxInterleaved bounds the like layers that may take turns inside one step of a loop.
	maxInterleaved = 8
)

// span is the part of a sequence that becomes a loop.
type span struct{ start, period, turns int }

func (s span) end() int { return s.start + s.period*s.turns }

// at returns the position of an op of a turn.
func (s span) at(turn, offset int) int { return s.start + turn*s.period + offset }

// findLoops returns disjoint spans in order. In each, every turn has the same
// kinds of op, and an operand comes from the same place in the same turn, from
// the same place in the turn before, or from before the span.
func findLoops(s *sequence) []span {
	if len(s.ops) < minLoopOps {
		return nil
	}
	runs := slices.DeleteFunc(repeats.Runs(kindsOf(s.ops)), func(r repeats.Run) bool { return !longEnough(r.Length, r.Period) })
	// Where runs nest, the one with more turns has more to gain from batching.
	slices.SortStableFunc(runs, func(a, b repeats.Run) int { return cmp.Compare(b.Length/b.Period, a.Length/a.Period) })
	var spans []span
	taken := make([]bool, len(s.ops))
	for _, run := range runs {
		for from, end := run.Start, run.Start+run.Length; from < end; from++ {
			free := slices.Index(taken[from:end], true)
			if free < 0 {
				free = end - from
			}
			for _, found := range s.wiredLoops(from, from+free, run.Period) {
				spans = append(spans, found)
				for i := found.start; i < found.end(); i++ {
					taken[i] = true
				}
			}
			from += free
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

func longEnough(ops, period int) bool { return ops >= minLoopOps && ops >= minTurns*period }

// wiredLoops returns the loops in a range whose kinds have the given period.
// The wiring may take a multiple of that to repeat.
func (s *sequence) wiredLoops(from, to, period int) []span {
	var best []span
	bestCovered := 0
	for p := period; p <= maxInterleaved*period && longEnough(to-from, p) && 2*bestCovered < to-from; p += period {
		var spans []span
		covered := 0
		for at := from; longEnough(to-at, p); {
			found := span{start: at + s.narrowestCut(at, p), period: p}
			if found.turns = s.wiredTurns(found, to); !longEnough(found.turns*p, p) {
				at += p
				continue
			}
			spans, covered, at = append(spans, found), covered+found.turns*p, found.end()
		}
		if covered > bestCovered {
			best, bestCovered = spans, covered
		}
	}
	return best
}

// narrowestCut returns the offset from start at which the fewest bytes pass
// from one turn to the next. It looks at the third turn, past any warm-up.
func (s *sequence) narrowestCut(start, period int) int {
	type value struct{ offset, output int }
	reach := map[value]int{}
	for at := start + 2*period; at < start+3*period; at++ {
		for k, in := range s.ops[at].Inputs() {
			made, madeBefore := s.position[in.ID()], s.position[s.ops[at-period].Inputs()[k].ID()]
			if made >= start && made-madeBefore == period && at-made < 2*period {
				v := value{(made - start) % period, in.Index()}
				reach[v] = max(reach[v], at-made)
			}
		}
	}
	change := make([]float64, 3*period+1)
	for v, distance := range reach {
		width := float64(s.output(start+v.offset, v.output).Type().Bytes() + 1)
		change[v.offset+1] += width
		change[v.offset+distance+1] -= width
	}
	widths := make([]float64, period)
	live := 0.0
	for cut, delta := range change {
		live += delta
		widths[cut%period] += live
	}
	for v, distance := range reach { // a value can be carried over one cut, but not two
		for cut := v.offset + 1; cut <= v.offset+distance-period; cut++ {
			widths[cut%period] = math.Inf(1)
		}
	}
	return slices.Index(widths, slices.Min(widths))
}

// wiredTurns returns how many turns of a loop, ending by limit, are wired as its second is.
func (s *sequence) wiredTurns(loop span, limit int) int {
	turns := (limit - loop.start) / loop.period
	if turns < minTurns {
		return 0
	}
	for turn := range turns {
		for offset := range loop.period {
			at, model := loop.at(turn, offset), loop.at(1, offset)
			for k, want := range s.ops[model].Inputs() {
				got := s.ops[at].Inputs()[k]
				made, wantMade := s.position[got.ID()], s.position[want.ID()]
				if wantMade < loop.start || turn == 0 && wantMade < loop.at(1, 0) {
					if made >= loop.start {
						return turn
					}
				} else if at-made != model-wantMade || got.Index() != want.Index() {
					return turn
				}
			}
		}
	}
	return turns
}
