package schedule

import (
	"cmp"
	"slices"
)

// OrderByStructure returns the indices of the ops in an order that honours every dependency and
// brings out what repeats, for a matcher to read. It ignores sizes.
//
// The order depends on the kinds of the ops, on their wiring, and on the order of the outputs, and
// neither on the order of the ops nor on that of the reads of a commutative one. It goes depth
// first along the longest path, so the turns of a recurrence follow each other and are each laid
// out alike. Short side branches, such as the terms of a long sum, join the turn that they read.
//
// Two ops are told apart by what lies up to five steps before them, and then by the numbers of the
// outside values there. Only where that fails does the given order decide.
func OrderByStructure(g Graph) ([]int, error) {
	d, err := newDAG(g)
	if err != nil {
		return nil, err
	}
	s := newStructure(g, d)
	return s.gathered(s.depthFirst()), nil
}

const (
	// lookBack is how many steps of its ancestry describe an op.
	lookBack = 5
	// An op with more than manyReads operands collects them from many turns.
	manyReads = 3
	// maxBranch is the most ops of a side branch.
	maxBranch = 32
)

// A portrait describes an op by its near ancestry.
type portrait struct {
	shape [lookBack + 1]uint32 // a hash of the kinds and the wiring, for each distance
	// outside adds up the numbers of the outside values in that ancestry. Those that two ops
	// share cancel when they are compared, so the verdict is the same in every turn.
	outside int
}

type structure struct {
	*dag
	portraits []portrait
	roots     []int // the ops that nothing waits for
}

func newStructure(g Graph, d *dag) *structure {
	s := &structure{dag: d, portraits: make([]portrait, d.ops)}
	for i, op := range g.Ops {
		s.portraits[i].shape[0] = scramble(uint32(op.Kind))
	}
	outside := make([]int, d.ops)
	for distance := 1; distance <= lookBack; distance++ {
		for i, op := range g.Ops {
			shape := scramble(s.portraits[i].shape[0])
			outside[i] = 0
			for _, v := range op.Reads {
				var read uint32
				if from := d.writer[v]; from == none {
					outside[i] += v
				} else {
					read = s.portraits[from].shape[distance-1]
					outside[i] += s.portraits[from].outside
				}
				if shape += scramble(read); !op.Commutative {
					shape = scramble(shape)
				}
			}
			s.portraits[i].shape[distance] = shape
		}
		for i, sum := range outside {
			s.portraits[i].outside = sum
		}
	}
	for i, op := range g.Ops {
		if op.Commutative {
			slices.SortStableFunc(d.preds.row(i), s.compare)
		} else {
			slices.SortStableFunc(d.preds.row(i), d.deeperFirst)
		}
	}
	for _, v := range g.Outputs {
		if op := d.writer[v]; op != none && len(d.succs.row(op)) == 0 {
			s.roots = append(s.roots, op)
		}
	}
	sinks := d.sinks()
	slices.SortStableFunc(sinks, s.compare)
	s.roots = append(s.roots, sinks...)
	slices.SortStableFunc(s.roots, d.deeperFirst)
	return s
}

func scramble(x uint32) uint32 {
	x = (x + 1) * 0x9e3779b1
	return x ^ x>>15
}

// compare looks at the nearest ancestry first, which the start of a loop disturbs the least.
func (s *structure) compare(a, b int) int {
	p, q := &s.portraits[a], &s.portraits[b]
	return cmp.Or(s.deeperFirst(a, b), slices.Compare(p.shape[:], q.shape[:]), cmp.Compare(p.outside, q.outside))
}

// depthFirst returns an order, and for each position the length of the side branch that ends there, or 0.
func (s *structure) depthFirst() (order, branches []int) {
	type visit struct {
		frame
		start    int
		isBranch bool
	}
	order, branches = make([]int, 0, s.ops), make([]int, s.ops)
	seen := make([]bool, s.ops)
	for stack := []visit{{frame: frame{none, s.roots}}}; ; {
		top := &stack[len(stack)-1]
		switch {
		case len(top.preds) > 0:
			op := top.preds[0]
			if top.preds = top.preds[1:]; !seen[op] {
				isBranch := top.op == none || len(s.preds.row(top.op)) > manyReads
				seen[op], stack = true, append(stack, visit{frame{op, s.preds.row(op)}, len(order), isBranch})
			}
		case top.op == none:
			return order, branches
		default:
			if order = append(order, top.op); top.isBranch && len(order)-top.start <= maxBranch {
				branches[len(order)-1] = len(order) - top.start
			}
			stack = stack[:len(stack)-1]
		}
	}
}

// gathered moves each side branch up to the last op that it waits for.
func (s *structure) gathered(order, branches []int) []int {
	var outermost [][]int
	for end := len(order); end > 0; end -= max(branches[end-1], 1) {
		if length := branches[end-1]; length > 0 {
			outermost = append(outermost, order[end-length:end])
		}
	}
	place := make([]int, s.ops) // the position of the op that each follows, or its own
	for position, op := range order {
		place[op] = position
	}
	for _, branch := range slices.Backward(outermost) {
		start, last := place[branch[0]], none
		for _, op := range branch {
			for _, pred := range s.preds.row(op) {
				if place[pred] < start {
					last = max(last, place[pred])
				}
			}
		}
		if last == none {
			continue
		}
		for _, op := range branch {
			place[op] = last
		}
	}
	return sortedBy(order, place)
}
