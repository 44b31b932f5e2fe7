package outline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/outline/internal/repeats"
)

// A Loop is a stretch of a schedule that repeats back to back: Turns times
// Length ops, from Start on.
//
// Every turn has the same kinds of op. Each operand comes, in every turn, from
// the same place in that turn; or from the same place in the turn before, except
// in the first; or from before the loop, where it may differ from turn to turn.
type Loop struct {
	_ sealed.Growable

	Start  int `json:"start"`
	Length int `json:"length"`
	Turns  int `json:"turns"`
}

// End returns the position after the last turn.
func (l Loop) End() int { return l.At(l.Turns, 0) }

// At returns the position of an op of a turn.
func (l Loop) At(turn, offset int) int { return l.Start + turn*l.Length + offset }

// String formats the loop as "100 turns of 4 ops from 2".
func (l Loop) String() string {
	return fmt.Sprintf("%d turns of %d ops from %d", l.Turns, l.Length, l.Start)
}

// LoopOptions adjusts [FindLoops]. The zero value finds every loop of three turns or more.
type LoopOptions struct {
	_ sealed.Growable

	// MinOps is the fewest ops that a loop has in all its turns.
	MinOps int
	// Bytes returns the size of an op's output. A turn starts where the fewest
	// bytes pass to the next one, or, if Bytes is nil, the fewest values.
	Bytes func(Value) int64
}

const (
	// It takes three turns to tell the wiring of a loop from that of its start.
	minTurns = 3
	// maxInterleaved bounds the like layers that may take turns inside one step of a loop.
	maxInterleaved = 8
)

// FindLoops returns loops that do not overlap, in order. None holds a barrier.
// Where loops nest it takes the one with more turns; call it again on a turn, or
// on what is left, for the others. It has the limits of [Find], and ignores costs.
func FindLoops(ops []Op, options LoopOptions) ([]Loop, error) {
	if err := checkOps(ops); err != nil {
		return nil, err
	}
	s := loopSearch{ops, options}
	runs := slices.DeleteFunc(repeats.Runs(symbolsOf(ops)), func(r repeats.Run) bool { return !s.longEnough(r.Length, r.Period) })
	// Where runs nest, the one with more turns has more to gain from batching.
	slices.SortStableFunc(runs, func(a, b repeats.Run) int { return cmp.Compare(b.Length/b.Period, a.Length/a.Period) })
	var loops []Loop
	taken := make([]bool, len(s.ops))
	for _, run := range runs {
		for from, end := run.Start, run.Start+run.Length; from < end; from++ {
			free := slices.Index(taken[from:end], true)
			if free < 0 {
				free = end - from
			}
			for _, found := range s.wiredLoops(from, from+free, run.Period) {
				loops = append(loops, found)
				for i := found.Start; i < found.End(); i++ {
					taken[i] = true
				}
			}
			from += free
		}
	}
	slices.SortFunc(loops, func(a, b Loop) int { return a.Start - b.Start })
	return loops, nil
}

// symbolsOf numbers the kinds. A barrier is a kind of its own.
func symbolsOf(ops []Op) []int32 {
	symbols, first := make([]int32, len(ops)), map[int]int32{}
	for i, op := range ops {
		symbol, seen := first[op.Kind]
		if !seen || op.Barrier {
			symbol = int32(i)
		}
		if !seen && !op.Barrier {
			first[op.Kind] = symbol
		}
		symbols[i] = symbol
	}
	return symbols
}

type loopSearch struct {
	ops []Op
	LoopOptions
}

func (s loopSearch) longEnough(ops, period int) bool {
	return ops >= s.MinOps && ops >= minTurns*period
}

// wiredLoops returns the loops in a range whose kinds have the given period.
// The wiring may take a multiple of that to repeat.
func (s loopSearch) wiredLoops(from, to, period int) []Loop {
	var best []Loop
	bestCovered := 0
	for p := period; p <= maxInterleaved*period && s.longEnough(to-from, p) && 2*bestCovered < to-from; p += period {
		var loops []Loop
		covered := 0
		for at := from; s.longEnough(to-at, p); {
			found := Loop{Start: at + s.narrowestCut(at, p), Length: p}
			if found.Turns = s.wiredTurns(found, to); !s.longEnough(found.Turns*p, p) {
				at += p
				continue
			}
			loops, covered, at = append(loops, found), covered+found.Turns*p, found.End()
		}
		if covered > bestCovered {
			best, bestCovered = loops, covered
		}
	}
	return best
}

// narrowestCut returns the offset from start at which the fewest bytes pass
// from one turn to the next. It looks at the third turn, past any warm-up.
func (s loopSearch) narrowestCut(start, period int) int {
	type value struct{ offset, output int }
	reach := map[value]int{}
	for at := start + 2*period; at < start+3*period; at++ {
		for k, in := range s.ops[at].Inputs {
			made, madeBefore := in.Op, s.operand(at-period, k).Op
			if made >= start && made-madeBefore == period && at-made < 2*period {
				v := value{(made - start) % period, in.Output}
				reach[v] = max(reach[v], at-made)
			}
		}
	}
	change := make([]float64, 3*period+1)
	for v, distance := range reach {
		width := 1.0
		if s.Bytes != nil {
			width += float64(s.Bytes(Value{Op: start + v.offset, Output: v.output}))
		}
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
func (s loopSearch) wiredTurns(loop Loop, limit int) int {
	turns := (limit - loop.Start) / loop.Length
	if turns < minTurns {
		return 0
	}
	for turn := range turns {
		for offset := range loop.Length {
			at, model := loop.At(turn, offset), loop.At(1, offset)
			if len(s.ops[at].Inputs) != len(s.ops[model].Inputs) {
				return turn
			}
			for k, want := range s.ops[model].Inputs {
				got := s.ops[at].Inputs[k]
				made, wantMade := got.Op, want.Op
				if wantMade < loop.Start || turn == 0 && wantMade < loop.At(1, 0) {
					if made >= loop.Start {
						return turn
					}
				} else if at-made != model-wantMade || got.Output != want.Output {
					return turn
				}
			}
		}
	}
	return turns
}

// operand returns an input of an op. Ops of one kind may differ in their number,
// so one that is missing counts as a value from outside.
func (s loopSearch) operand(at, k int) Value {
	if k >= len(s.ops[at].Inputs) {
		return Value{Op: -1}
	}
	return s.ops[at].Inputs[k]
}
