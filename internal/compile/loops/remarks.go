package loops

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
)

// A Remark tells a person why something that looks like a loop is not rolled, or not batched.
type Remark struct {
	Line string // as in "model.go:12"
	Why  string
	Ops  int // that stay spelled out
}

func (r Remark) String() string { return r.Line + ": " + r.Why }

// Remarks holds the first few, and one for each line.
type Remarks []Remark

const (
	maxRemarks = 8
	// minRemarkedTurns is the fewest turns that look like a loop.
	minRemarkedTurns = 8
)

func (rs *Remarks) add(n *graph.Node, ops int, format string, args ...any) {
	line := lineOf(n)
	if len(*rs) < maxRemarks && !slices.ContainsFunc(*rs, func(r Remark) bool { return r.Line == line }) {
		*rs = append(*rs, Remark{line, fmt.Sprintf(format, args...), ops})
	}
}

func lineOf(n *graph.Node) string {
	file, line := n.Source()
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

func nameOf(n *graph.Node) string {
	if n.Origin() != nil {
		return n.Op().Name + " in the gradient of " + n.Origin().Name
	}
	return n.Op().Name
}

// AddUnbatched remarks on the work that staging has left in the loops of r although no state flows through it.
func (rs *Remarks) AddUnbatched(r *graph.Region) {
	seen := map[*graph.Region]bool{}
	for pending := []*graph.Region{r}; len(pending) > 0; pending = pending[1:] {
		for _, n := range pending[0].Nodes() {
			holder, ok := n.Attrs().(graph.RegionHolder)
			if !ok || n.Index() > 0 {
				continue
			}
			for _, inner := range holder.Regions() {
				if seen[inner] {
					continue
				}
				seen[inner], pending = true, append(pending, inner)
				if loop, ok := holder.(attr.Loop); ok && loop.Turns >= minRemarkedTurns {
					rs.addUnbatchedIn(loop, n.HasEffect())
				}
			}
		}
	}
}

func (rs *Remarks) addUnbatchedIn(loop attr.Loop, hasEffect bool) {
	body := loop.Body.Nodes()
	varies, stateful := make([]bool, len(body)), make([]bool, len(body))
	for id, n := range body {
		varies[id], stateful[id] = id < loop.Carried+loop.Sliced+loop.Tabled, id < loop.Carried || n.HasEffect()
		fixed := 0
		for _, in := range ir.OperandsOnce(n) {
			varies[id], stateful[id] = varies[id] || varies[in.ID()], stateful[id] || stateful[in.ID()]
			if !varies[in.ID()] {
				fixed++
			}
		}
		if first := ir.ApplicationOf(n); first != id {
			varies[id], stateful[id] = varies[first], stateful[first]
			continue
		}
		const runs = "%s is not batched, and runs in each of %d turns: "
		switch op := n.Op(); {
		case stateful[id] || !varies[id] || len(n.Inputs()) == 0 || op.Elementwise != nil || op.View != nil || op.InPlace:
		case isByTurn(n):
			rs.add(n, 0, runs+"its attributes change; pass the number as an operand", nameOf(n), loop.Turns)
		case ir.HoldsRegions(n):
			if ir.ProductFLOPs(n.Attrs().(graph.RegionHolder).Regions()[0]) > 0 {
				rs.add(n, 0, runs+"nothing is batched across a branch or an inner loop", nameOf(n), loop.Turns)
			}
		case op.Batch == nil:
			rs.add(n, 0, runs+"the op has no Batch rule", nameOf(n), loop.Turns)
		case ir.IsProduct(n) && fixed > 0 && !hasEffect:
			rs.add(n, 0, runs+"stacking its operand would cost too much memory or copying", nameOf(n), loop.Turns)
		}
	}
}
