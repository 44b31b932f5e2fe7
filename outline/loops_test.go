package outline_test

import (
	"fmt"
	"testing"

	"github.com/reprise-ml/reprise/outline"
)

// opsOf returns ops of the given kinds, each of which reads the one before. A "|" is a barrier.
func opsOf(kinds string) []outline.Op {
	ops := make([]outline.Op, len(kinds))
	for i, kind := range kinds {
		ops[i] = outline.Op{Kind: int(kind), Inputs: []outline.Value{{Op: i - 1}}, Barrier: kind == '|'}
	}
	return ops
}

func ExampleFindLoops() {
	loops, _ := outline.FindLoops(opsOf("xabcabcabcabcy"), outline.LoopOptions{})
	fmt.Println(loops)
	// Output: [4 turns of 3 ops from 1]
}

func TestFindLoops(t *testing.T) {
	rewired := opsOf("abababababababab")
	rewired[9].Inputs[0].Op = 7
	uneven := opsOf("aaaaaaaa")
	uneven[4].Inputs = append(uneven[4].Inputs, outline.Value{Op: 3})
	wideA := func(v outline.Value) int64 { return int64(100 * (1 - v.Op%2)) }
	wideB := func(v outline.Value) int64 { return int64(100 * (v.Op % 2)) }
	for name, c := range map[string]struct {
		ops     []outline.Op
		options outline.LoopOptions
		want    string
	}{
		"nothing":              {nil, outline.LoopOptions{}, "[]"},
		"two turns":            {opsOf("abab"), outline.LoopOptions{}, "[]"},
		"too few ops":          {opsOf("ababab"), outline.LoopOptions{MinOps: 7}, "[]"},
		"barriers":             {opsOf("aaa||||aaaa"), outline.LoopOptions{}, "[3 turns of 1 ops from 0 4 turns of 1 ops from 7]"},
		"the most turns":       {opsOf("aaaabaaaabaaaab"), outline.LoopOptions{}, "[4 turns of 1 ops from 0 4 turns of 1 ops from 5 4 turns of 1 ops from 10]"},
		"other wiring":         {rewired, outline.LoopOptions{}, "[4 turns of 2 ops from 0 3 turns of 2 ops from 10]"},
		"other operand counts": {uneven, outline.LoopOptions{}, "[4 turns of 1 ops from 0 3 turns of 1 ops from 5]"},
		"cut after b":          {opsOf("ababababa"), outline.LoopOptions{Bytes: wideA}, "[4 turns of 2 ops from 0]"},
		"cut after a":          {opsOf("ababababa"), outline.LoopOptions{Bytes: wideB}, "[4 turns of 2 ops from 1]"},
	} {
		if loops, err := outline.FindLoops(c.ops, c.options); err != nil || fmt.Sprint(loops) != c.want {
			t.Errorf("%s: got %v and %v, want %s", name, loops, err, c.want)
		}
	}
	if _, err := outline.FindLoops([]outline.Op{{Inputs: []outline.Value{{Op: 0}}}}, outline.LoopOptions{}); err == nil {
		t.Error("an op that reads itself was accepted")
	}
}
