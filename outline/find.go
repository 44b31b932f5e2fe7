// Package outline finds the repeats in a schedule, which is a list of ops in the order in which
// they run. A compiler can then make each repeat one body with several calls: the reverse of
// inlining. It knows only the kind of each op and its wiring, so it serves any tool's graphs.
//
// [Find] returns matches. Each lists intervals of the schedule that compute the same thing, and:
//
//  1. A match has two intervals or more, and they do not overlap.
//  2. Intervals of different matches are disjoint or nested, and a child fits cleanly in its parent.
//  3. The intervals of a match have the same kinds of op. Each inner operand comes from the same
//     offset and output, and outer operands correspond one to one, so f(x, x) differs from f(x, y).
//  4. No match merely sits once inside each interval of another.
//  5. A match pays, as [Options] defines it.
//  6. A barrier is in no match, and the same input always gives the same answer.
//
// [Fold] goes on to rewrite the schedule as bodies and calls. [FindLoops] returns the repeats
// that stand back to back, which can each be one body and one loop, however long they are.
//
// # Method
//
// The matcher is Re-Pair: it merges the most frequent adjacent pair until none repeats,
// and then inlines the rules that do not pay. Each operand is linked to the previous
// mention of its value, and two pairs are alike only if the links between their halves
// are. Keys are compared in full, never by hash alone.
//
// Re-Pair is greedy, so the result is small but not always the smallest. A run of n
// copies becomes about log₂ n nested matches, each twice as long as the last, and a
// body may start in the middle of a layer. So look for loops first: they are found among the
// maximal periodic stretches of kinds, whose wiring is then checked.
package outline

import (
	"cmp"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// An Op is one step of a schedule.
type Op struct {
	_ sealed.Growable

	// Kind is equal for ops that compute the same function of their inputs: the same operation
	// with the same attributes, dtypes and shapes.
	Kind   int
	Inputs []Value
	// Cost is what is saved by not spelling the op out again, in any unit. An op that costs
	// nothing gives no reason to outline it.
	Cost float64
	// Barrier keeps the op out of every match.
	Barrier bool
}

// A Value is one output of an earlier op. A negative Op names a value from outside.
type Value struct {
	Op, Output int
}

// Options is the cost model. A match of n intervals is kept if
//
//	(n − 1) × cost − n × (CallCost + ArgumentCost × arguments) > Threshold
//
// where cost is the sum over its cheapest interval, and arguments is the number of distinct
// values that an interval takes from outside itself. That must also hold when n counts only the
// calls left once the enclosing matches are outlined. The zero Options keeps every repeat of
// two ops or more that costs anything.
type Options struct {
	_ sealed.Growable

	Threshold    float64
	CallCost     float64
	ArgumentCost float64
	// SingleOps allows matches of length 1, which pay where one op costs far more than a call.
	SingleOps bool
}

// maxCount bounds the number of ops, of operands and of an op's outputs, so that the matcher's
// tables can hold 32-bit indices.
const maxCount = 1 << 28

// Find returns the matches of a schedule, longest first and then by their first start. So a
// match comes before those nested in it. A match lists all its intervals, the nested ones too.
//
// The schedule may have up to 2²⁸ ops, and as many operands. Time and memory are near-linear.
func Find(ops []Op, options Options) ([]Match, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if err := checkOps(ops); err != nil {
		return nil, err
	}
	g := buildGrammar(ops)
	matches := g.matches(g.payingRules(options))
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(b.Length, a.Length), cmp.Compare(a.Starts[0], b.Starts[0]))
	})
	return matches, nil
}

func isCost(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }

func (o Options) check() error {
	switch {
	case math.IsNaN(o.Threshold):
		return errors.New("outline: the threshold is NaN")
	case !isCost(o.CallCost):
		return errors.Errorf("outline: the call cost is %v; want a finite number, 0 or more", o.CallCost)
	case !isCost(o.ArgumentCost):
		return errors.Errorf("outline: the argument cost is %v; want a finite number, 0 or more", o.ArgumentCost)
	}
	return nil
}

func checkOps(ops []Op) error {
	operands := 0
	for i, op := range ops {
		if operands += len(op.Inputs); max(len(ops), operands) > maxCount {
			return errors.Errorf("outline: the schedule has more than %d ops or operands", maxCount)
		}
		if !isCost(op.Cost) {
			return errors.Errorf("outline: op %d costs %v; want a finite number, 0 or more", i, op.Cost)
		}
		for slot, v := range op.Inputs {
			if v.Op >= i {
				return errors.Errorf("outline: input %d of op %d comes from op %d, which is not before it; list the ops in an order in which they can run", slot, i, v.Op)
			}
			if v.Output < 0 || v.Output >= maxCount {
				return errors.Errorf("outline: input %d of op %d is output %d of op %d; want an output from 0 to %d", slot, i, v.Output, v.Op, maxCount-1)
			}
		}
	}
	return nil
}

// pays reports whether so many calls of a rule are worth a body.
func (o Options) pays(r rule, calls int32) bool {
	n := float64(calls)
	return calls >= 2 && (r.length > 1 || o.SingleOps) &&
		(n-1)*r.cost-n*(o.CallCost+o.ArgumentCost*float64(r.arguments)) > o.Threshold
}

// payingRules returns, for each rule, the number of its instances if it becomes a match, else 0.
// It decides on parents first, since a rule that is inlined leaves more calls of its halves.
func (g *grammar) payingRules(options Options) []int32 {
	calls, instances := make([]int32, len(g.rules)), make([]int32, len(g.rules))
	for _, symbol := range g.main {
		if symbol != none {
			calls[symbol]++
			instances[symbol]++
		}
	}
	kept := make([]int32, len(g.rules))
	for symbol, r := range slices.Backward(g.rules) {
		copies := calls[symbol]
		if options.pays(r, copies) && options.pays(r, instances[symbol]) {
			kept[symbol], copies = instances[symbol], 1
		}
		if r.length > 1 {
			for _, half := range r.halves {
				calls[half] += copies
				instances[half] += instances[symbol]
			}
		}
	}
	return kept
}

// matches expands the grammar from left to right, and lists where each kept rule starts.
func (g *grammar) matches(kept []int32) []Match {
	var matches []Match
	matchOf := make([]int32, len(g.rules))
	for symbol, count := range kept {
		if count > 0 {
			matchOf[symbol] = int32(len(matches))
			matches = append(matches, Match{Length: int(g.rules[symbol].length), Starts: make([]int, 0, count)})
		}
	}
	stack := slices.Clone(g.main)
	slices.Reverse(stack)
	for position := 0; len(stack) > 0; {
		symbol := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if symbol != none && kept[symbol] > 0 {
			m := &matches[matchOf[symbol]]
			m.Starts = append(m.Starts, position)
		}
		if symbol == none || g.rules[symbol].length == 1 {
			position++
		} else {
			stack = append(stack, g.rules[symbol].halves[1], g.rules[symbol].halves[0])
		}
	}
	return matches
}
