package outline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/outline"
)

func match(length int, starts ...int) outline.Match {
	return outline.Match{Length: length, Starts: starts}
}

// op returns an op of cost 1 that reads the first outputs of other ops.
func op(kind int, inputs ...int) outline.Op {
	o := outline.Op{Kind: kind, Cost: 1}
	for _, input := range inputs {
		o.Inputs = append(o.Inputs, outline.Value{Op: input})
	}
	return o
}

// spell returns an op without inputs for each letter. A '|' is a barrier.
func spell(letters string) []outline.Op {
	var ops []outline.Op
	for _, letter := range letters {
		ops = append(ops, outline.Op{Kind: int(letter), Cost: 1, Barrier: letter == '|'})
	}
	return ops
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestFind(t *testing.T) {
	twoLayers := []outline.Op{op(0, -1, -2), op(1, 0), op(0, 1, -3), op(1, 2)}
	secondOutput := slices.Clone(twoLayers)
	secondOutput[3].Inputs = []outline.Value{{Op: 2, Output: 1}}
	for _, test := range []struct {
		name    string
		ops     []outline.Op
		options outline.Options
		want    string
	}{
		{name: "empty", want: "[]"},
		{name: "no repeat", ops: spell("abc"), want: "[]"},
		{name: "nested", ops: spell("xabyabz.xabyabz.ab"), want: "[8 | [0, 8] 2 | [1, 4, 9, 12, 16]]"},
		{name: "a run doubles", ops: spell("aaaaaaaaa"), want: "[4 | [0, 4] 2 | [0, 2, 4, 6]]"},
		{name: "barriers", ops: spell("ab|cd|ab|cd|"), want: "[2 | [0, 6] 2 | [3, 9]]"},
		{name: "single ops", ops: spell("abaca"), options: outline.Options{SingleOps: true}, want: "[1 | [0, 2, 4]]"},
		{name: "at the threshold", ops: spell("abcabc"), options: outline.Options{Threshold: 1, CallCost: 1}, want: "[]"},
		{name: "over the threshold", ops: spell("abcabc"), options: outline.Options{Threshold: 0.9, CallCost: 1}, want: "[3 | [0, 3]]"},
		{name: "a child pays once its parent is inlined", ops: spell("abcx.abcx,abc"), options: outline.Options{Threshold: 4}, want: "[3 | [0, 5, 10]]"},
		{name: "a child's calls count once per body", ops: spell("abxabyz.abxabyz"), options: outline.Options{Threshold: 2}, want: "[7 | [0, 8]]"},
		{name: "cheap arguments", ops: twoLayers, options: outline.Options{ArgumentCost: 0.49}, want: "[2 | [0, 2]]"},
		{name: "dear arguments", ops: twoLayers, options: outline.Options{ArgumentCost: 0.5}, want: "[]"},
		{name: "another output", ops: secondOutput, want: "[]"},
		{name: "f(x,x) is not f(x,y)", ops: []outline.Op{op(0, -1, -1), op(1, 0), op(0, -1, -2), op(1, 2)}, want: "[]"},
		{name: "f(x),g(x) is not f(x),g(y)", ops: []outline.Op{op(0, -1), op(1, -1), op(0, -2), op(1, -3)}, want: "[]"},
		{name: "only one lets a value escape", ops: slices.Concat(twoLayers, []outline.Op{op(2, 2)}), want: "[2 | [0, 2]]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := fmt.Sprint(findVerified(t, test.ops, test.options)); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

// echoing returns a schedule that mostly copies stretches of itself, now and then with a change.
func echoing(rng *rand.Rand, n int) []outline.Op {
	input := func(at int) outline.Value {
		return outline.Value{Op: max(at-1-rng.IntN(5), -2), Output: rng.IntN(4) / 3}
	}
	var ops []outline.Op
	for len(ops) < n {
		fresh := outline.Op{Kind: rng.IntN(3), Cost: float64(rng.IntN(4)), Barrier: rng.IntN(15) == 0}
		for range rng.IntN(3) {
			fresh.Inputs = append(fresh.Inputs, input(len(ops)))
		}
		ops = append(ops, fresh)
		from := rng.IntN(len(ops))
		shift := len(ops) - from
		for at := range rng.IntN(25) {
			echo := ops[from+at]
			echo.Inputs = slices.Clone(echo.Inputs)
			for slot, v := range echo.Inputs {
				if v.Op >= from {
					echo.Inputs[slot].Op += shift
				}
				if rng.IntN(25) == 0 {
					echo.Inputs[slot] = input(len(ops))
				}
			}
			if rng.IntN(25) == 0 {
				echo.Cost++
			}
			ops = append(ops, echo)
		}
	}
	return ops
}

func TestGuaranteesOnRandomSchedules(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	const trials = 1500
	found := 0
	for trial := range trials {
		var options outline.Options
		if trial%2 == 1 {
			options = outline.Options{
				Threshold: float64(rng.IntN(12) - 4), CallCost: float64(rng.IntN(3)),
				ArgumentCost: float64(rng.IntN(3)) / 4, SingleOps: rng.IntN(2) == 0,
			}
		}
		found += len(findVerified(t, echoing(rng, rng.IntN(120)), options))
	}
	if found < 3*trials {
		t.Errorf("only %d matches in %d schedules", found, trials)
	}
}

func TestNoRepeatIsLeftInMain(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		ops := echoing(rng, 100)
		program, err := outline.Fold(ops, outline.Options{Threshold: -1})
		if err != nil {
			t.Fatal(err)
		}
		seenAt := map[string]int{}
		for i := 1; i < len(program.Main); i++ {
			at := program.Main[i-1].Position
			if program.Main[i-1].Body >= 0 || program.Main[i].Body >= 0 || ops[at].Barrier || ops[at+1].Barrier {
				continue
			}
			text, _, _ := describe(ops, at, 2)
			if earlier, seen := seenAt[text]; !seen {
				seenAt[text] = at
			} else if earlier+2 <= at {
				t.Fatalf("the ops at %d recur at %d in %v", earlier, at, ops)
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	for want, ops := range map[string][]outline.Op{
		"input 0 of op 0 comes from op 0": {op(0, 0)},
		"input 1 of op 0 comes from op 7": {op(0, -1, 7)},
		"is output -1":                    {{Inputs: []outline.Value{{Op: -1, Output: -1}}}},
		"is output 1073741824":            {{Inputs: []outline.Value{{Op: -1, Output: 1 << 30}}}},
		"op 0 costs -1":                   {{Cost: -1}},
		"op 0 costs NaN":                  {{Cost: math.NaN()}},
	} {
		_, err := outline.Fold(ops, outline.Options{})
		wantError(t, err, want)
	}
	for want, options := range map[string]outline.Options{
		"threshold":     {Threshold: math.NaN()},
		"call cost":     {CallCost: -1},
		"argument cost": {ArgumentCost: math.Inf(1)},
	} {
		_, err := outline.Find(nil, options)
		wantError(t, err, want)
	}
}
