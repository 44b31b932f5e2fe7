package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

var recurrentModels = []struct {
	name string
	loss func(m *model, steps int) *graph.Node
	// stateful is how many products carry state: one per cell, forward and backward.
	stateful int
}{
	{"lstm", lstmLoss, 2},
	{"bidirectional gru", gruLoss, 8},
	{"interleaved layers", interleavedLoss, 4},
	{"scan", scanLoss, 3}, // its backward computes the cell again
}

// productsInLoops counts the products that run once per turn.
func productsInLoops(program *reprise.Program, turns int) (count int) {
	for _, body := range program.Bodies() {
		for _, step := range body.Steps {
			if strings.HasSuffix(step.Op, "matmul") {
				count += body.Calls
			}
		}
	}
	return count / turns
}

func TestRecurrentModels(t *testing.T) {
	for _, c := range recurrentModels {
		t.Run(c.name, func(t *testing.T) {
			for _, dtype := range []array.DType{array.Float32, array.Float64} {
				m := newModel(1, dtype)
				m.check(t, descend(m, c.loss(m, 40)))
			}
			var programs []*reprise.Program
			for _, steps := range []int{64, 1024} {
				m := newModel(1, array.Float32)
				programs = append(programs, compiled(t, []*graph.Node{descend(m, c.loss(m, steps))}, reprise.Options{}))
			}
			if short, long := programs[0].Stats().Instructions, programs[1].Stats().Instructions; short != long {
				t.Errorf("%d instructions at 64 steps, and %d at 1,024", short, long)
			}
			if got := productsInLoops(programs[1], 1024); got > c.stateful {
				t.Errorf("%d products run in every turn, and only %d carry state", got, c.stateful)
			}
			if slices.ContainsFunc(programs[1].Bodies(), func(b reprise.Body) bool {
				return b.Calls > 100 && slices.ContainsFunc(b.Steps, func(s reprise.Step) bool { return s.Type.Shape.Size() >= 1024 })
			}) {
				t.Errorf("a turn writes an array as long as the sequence:\n%s", report(t, programs[1]))
			}
		})
	}
}

func TestTransformerBlocksRoll(t *testing.T) {
	for name, step := range map[string]func(*model, *graph.Node) *graph.Node{"descent": descend, "clipped adam": clippedAdam(t)} {
		t.Run(name, func(t *testing.T) {
			m := newModel(1, array.Float64)
			shallow := m.check(t, step(m, transformerLoss(m, 4)))
			m = newModel(1, array.Float64)
			deep := compiled(t, []*graph.Node{step(m, transformerLoss(m, 48))}, reprise.Options{})
			if shallow.Stats().Instructions != deep.Stats().Instructions {
				t.Errorf("4 blocks give\n%s\nand 48 give\n%s", report(t, shallow), report(t, deep))
			}
			if !slices.ContainsFunc(deep.Bodies(), func(b reprise.Body) bool { return b.Scope == "blocks" && b.Calls == 48 }) {
				t.Errorf("no body is named after the blocks:\n%s", report(t, deep))
			}
		})
	}
}
