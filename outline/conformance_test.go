package outline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/outline"
)

// A popartCase is a schedule from the tests of PopART.
type popartCase struct {
	ID        string
	Symbols   []int
	Values    map[int]float64
	Edges     [][4]int // producer, output, consumer, input
	Threshold float64
	Popart    []outline.Match
	Classes   []outline.Match
}

type conformance struct {
	Cases          []popartCase
	WiringCases    []popartCase `json:"wiring_cases"`
	PredicateCases []struct {
		Predicate string
		A, B      outline.Match
		Expected  bool
	} `json:"predicate_cases"`
}

func readConformance(t *testing.T) conformance {
	t.Helper()
	dir := os.Getenv("REPRISE_CONFORMANCE")
	if dir == "" {
		t.Skip("REPRISE_CONFORMANCE is not set")
	}
	text, err := os.ReadFile(filepath.Join(dir, "outline.json"))
	if err != nil {
		t.Fatal(err)
	}
	var c conformance
	if err := json.Unmarshal(text, &c); err != nil {
		t.Fatal(err)
	}
	if len(c.Cases) == 0 || len(c.WiringCases) == 0 || len(c.PredicateCases) == 0 {
		t.Fatal("outline.json lacks a section")
	}
	return c
}

// ops builds the schedule. PopART's input slots may have gaps, so an op's set of slots becomes
// part of its kind.
func (c popartCase) ops() []outline.Op {
	edges := slices.SortedFunc(slices.Values(c.Edges), func(a, b [4]int) int { return a[3] - b[3] })
	ops, slots := make([]outline.Op, len(c.Symbols)), make([][]int, len(c.Symbols))
	for _, e := range edges {
		ops[e[2]].Inputs = append(ops[e[2]].Inputs, outline.Value{Op: e[0], Output: e[1]})
		slots[e[2]] = append(slots[e[2]], e[3])
	}
	var kinds []string
	for i, symbol := range c.Symbols {
		kinds = append(kinds, fmt.Sprint(symbol, slots[i]))
		ops[i].Kind, ops[i].Cost = slices.Index(kinds, kinds[i]), c.Values[symbol]
	}
	return ops
}

func TestConformancePredicates(t *testing.T) {
	for _, c := range readConformance(t).PredicateCases {
		if got := predicates[c.Predicate].method(c.A, c.B); got != c.Expected {
			t.Errorf("(%v) %s (%v) = %v", c.A, c.Predicate, c.B, got)
		}
	}
}

func TestConformanceSizes(t *testing.T) {
	for _, c := range readConformance(t).Cases {
		t.Run(c.ID, func(t *testing.T) {
			ops := c.ops()
			findVerified(t, ops, outline.Options{Threshold: c.Threshold, SingleOps: true})
			ours := outline.Size(len(ops), findVerified(t, ops, outline.Options{Threshold: c.Threshold}))
			if theirs := outline.Size(len(ops), c.Popart); ours > theirs {
				t.Errorf("size %d, PopART's %d", ours, theirs)
			}
		})
	}
}

// Each class of PopART's must lie within one of ours. Barriers around two of its intervals leave
// the matcher no other choice than to match them.
func TestConformanceWiring(t *testing.T) {
	for _, c := range readConformance(t).WiringCases {
		options := outline.Options{Threshold: -1, SingleOps: true}
		findVerified(t, c.ops(), options)
		for _, class := range c.Classes {
			first := class.Starts[0]
			for _, second := range class.Starts[1:] {
				if second < first+class.Length {
					continue
				}
				ops, starts := isolate(c.ops(), class.Length, first, second)
				if got := findVerified(t, ops, options); len(got) == 0 || got[0].String() != match(class.Length, starts...).String() {
					t.Errorf("%s: %v: the intervals at %d and %d gave %v", c.ID, class, first, second, got)
				}
			}
		}
	}
}

// isolate makes barriers of all ops outside two intervals, and inserts one before the second.
func isolate(ops []outline.Op, length, first, second int) (isolated []outline.Op, starts []int) {
	for i := range ops {
		ops[i].Barrier = (i < first || i >= first+length) && (i < second || i >= second+length)
		for slot, v := range ops[i].Inputs {
			if v.Op >= second {
				ops[i].Inputs[slot].Op++
			}
		}
	}
	return slices.Insert(ops, second, outline.Op{Barrier: true}), []int{first, second + 1}
}
