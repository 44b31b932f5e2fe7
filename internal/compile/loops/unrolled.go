package loops

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// A site is a place in the user's code that builds one op, and so stands once in each turn of a Go loop.
type site struct {
	stack      [14]uintptr
	statement  string // of an imported model
	op, origin *graph.Op
	size       int // tells apart the gradients of one op's operands
}

func siteOf(n *graph.Node) site {
	s := site{op: n.Op(), origin: n.Origin()}
	s.stack, s.statement = sealed.Open(n.Graph()).Site(n)
	if s.origin != nil {
		s.size = n.Shape().Size()
	}
	return s
}

// addUnrolled remarks on the Go loops that p leaves spelled out.
func (rs *Remarks) addUnrolled(p plan) {
	if p.size < minLoopOps || len(*rs) == maxRemarks {
		return
	}
	left := p.leftBefore()
	forward := false
	for _, first := range p.busySites(left) {
		n := p.Ops[first]
		if forward && n.Origin() != nil { // The gradient of a loop shares its fate.
			continue
		}
		t, spelledOut := turns{plan: p}, 0
		for at, other := range p.Ops {
			if other.Op() == n.Op() && siteOf(other) == siteOf(n) {
				t.bounds, spelledOut = append(t.bounds, at), spelledOut+left[at+1]-left[at]
			}
		}
		if 4*spelledOut < len(t.bounds) { // These are the ends of a loop that has rolled.
			continue
		}
		ops := left[t.bounds[len(t.bounds)-1]] - left[t.bounds[0]]
		if why := t.whyNotRolled(); why != "" && ops >= minLoopOps {
			rs.add(n, ops, "a loop of %d turns is not rolled: %s", len(t.bounds), why)
			forward = forward || n.Origin() == nil
		}
	}
}

// busySites returns the position of one op of each stretch in which sites recur outside the loops.
func (p plan) busySites(left []int) (positions []int) {
	type span struct{ first, last, count int }
	const maxExamined = 1 << 16
	var spans []span
	place := map[site]int{}
	for at := 0; at < len(p.Ops) && left[at] < maxExamined; at++ {
		if left[at+1] == left[at] {
			continue
		}
		s := siteOf(p.Ops[at])
		i, seen := place[s]
		if !seen {
			i, place[s], spans = len(spans), len(spans), append(spans, span{first: at})
		}
		spans[i].last, spans[i].count = at, spans[i].count+1
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.count < minRemarkedTurns })
	for len(spans) > 0 && len(positions) < maxRemarks {
		inside := sort.Search(len(spans), func(i int) bool { return spans[i].first > spans[0].last })
		// Most sites of a loop stand in every turn, and once.
		byCount := slices.SortedFunc(slices.Values(spans[:inside]), func(a, b span) int { return a.count - b.count })
		usual := slices.IndexFunc(spans, func(s span) bool { return s.count == byCount[inside/2].count })
		positions, spans = append(positions, spans[usual].first), spans[inside:]
	}
	return positions
}

// turns is a sequence that is cut at each op of one site. People count turns from 1.
type turns struct {
	plan
	bounds []int
}

// whyNotRolled returns the first difference between two turns, or "".
func (t turns) whyNotRolled() string {
	whole := len(t.bounds) - 1
	for _, differ := range []func(int) string{t.differenceInOps, t.differenceInWiring} {
		for turn := 0; turn+1 < whole; turn++ {
			// A first turn that alone differs just stays outside.
			if why := differ(turn); why != "" && (turn > 0 || whole < 3 || differ(1) != "") {
				return why
			}
		}
	}
	return ""
}

func (t turns) differenceInOps(turn int) string {
	a, b := t.bounds[turn], t.bounds[turn+1]
	for ; t.kinds[a] == t.kinds[b]; a, b = a+1, b+1 {
		if a == t.bounds[turn+1] || b == t.bounds[turn+2] {
			return ""
		}
	}
	x, y := t.Ops[a], t.Ops[b]
	switch this, next := turn+1, turn+2; {
	case x.Op() != y.Op():
		return fmt.Sprintf("turn %d has %s (%s) where turn %d has %s (%s)", this, nameOf(x), lineOf(x), next, nameOf(y), lineOf(y))
	case !ir.SameFamily(x, y):
		return fmt.Sprintf("%s (%s) is %s in turn %d, and %s in turn %d", nameOf(x), lineOf(x), signature(x), this, signature(y), next)
	case ir.HoldsRegions(x):
		return fmt.Sprintf("%s (%s) has another body in turn %d than in turn %d", nameOf(x), lineOf(x), next, this)
	default:
		return fmt.Sprintf("%s (%s) has the attributes %s in turn %d, and %s in turn %d", nameOf(x), lineOf(x), ir.AttrsText(x), this, ir.AttrsText(y), next)
	}
}

func signature(n *graph.Node) string {
	const shown = 4
	if len(n.Inputs()) > shown {
		return fmt.Sprintf("%d operands → %v", len(n.Inputs()), n.Type())
	}
	return fmt.Sprintf("%s → %v", strings.Join(lists.Map(ir.TypesOf(n.Inputs()), graph.Type.String), ", "), n.Type())
}

// differenceInWiring looks at an operand of two turns with the same ops.
func (t turns) differenceInWiring(turn int) string {
	length := t.bounds[turn+1] - t.bounds[turn]
	for at := t.bounds[turn]; at < t.bounds[turn+1] && at+length < t.bounds[turn+2]; at++ {
		x, y := t.Ops[at], t.Ops[at+length]
		for k := range min(len(x.Inputs()), len(y.Inputs())) {
			from, next := t.Position[x.Inputs()[k].ID()], t.Position[y.Inputs()[k].ID()]
			if from < t.bounds[0] || next-from == length && at-from < 2*length {
				continue
			}
			return fmt.Sprintf("operand %d of %s (%s) comes from %s in turn %d, and from %s in turn %d; a turn may read itself, the one before, and what is older than the loop",
				k, nameOf(x), lineOf(x), t.describe(from), turn+1, t.describe(next), turn+2)
		}
	}
	return ""
}

func (t turns) describe(position int) string {
	turn, _ := slices.BinarySearch(t.bounds, position+1)
	if turn == 0 {
		return "before the loop"
	}
	return fmt.Sprintf("turn %d's %s", turn, t.Ops[position].Op().Name)
}
