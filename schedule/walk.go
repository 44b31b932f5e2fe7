package schedule

// A candidate is a valid order and its peak.
type candidate struct {
	order []int
	peak  int64
}

// A policy says when a walk runs an op that nothing has asked for yet.
type policy bool

const (
	lazy  policy = false // never
	eager policy = true  // when it starts a chain that frees more than it keeps
)

// maxProbes bounds how often one op is looked at as part of a chain, which keeps a walk linear.
const maxProbes = 4

// A walker builds orders of one dag, reusing its memory.
type walker struct {
	*dag
	candidate
	policy  policy
	live    int64
	done    []bool
	waiting []int   // for each op, its predecessors that have not run
	unread  []int   // for each value, its readers that have not run
	frees   []int64 // for each op, the bytes of which it is the only reader left
	probes  []uint8
	hopeful []int // ops that became ready, or free more, since they were last looked at
	stack   []frame
}

// A frame is an op, and those of its predecessors that are still to be visited.
type frame struct {
	op    int
	preds []int
}

func newWalker(d *dag) *walker {
	return &walker{
		dag: d, done: make([]bool, d.ops), waiting: make([]int, d.ops), unread: make([]int, len(d.sizes)),
		frees: make([]int64, d.ops), probes: make([]uint8, d.ops),
	}
}

// walk runs each root in turn, after whatever it needs, depth first in the order of preds.
// The roots must include every sink.
func (w *walker) walk(roots []int, preds lists, p policy) candidate {
	w.reset(p)
	for _, root := range roots {
		w.stack = append(w.stack, frame{root, preds.row(root)})
		for len(w.stack) > 0 {
			switch top := &w.stack[len(w.stack)-1]; {
			case w.done[top.op]:
				w.stack = w.stack[:len(w.stack)-1]
			case w.waiting[top.op] == 0:
				w.run(top.op)
				w.runProfitableChains()
			default:
				pred := top.preds[0]
				top.preds = top.preds[1:]
				w.stack = append(w.stack, frame{pred, preds.row(pred)})
			}
		}
	}
	return w.candidate
}

func (w *walker) reset(p policy) {
	w.candidate, w.policy, w.live = candidate{order: make([]int, 0, w.ops)}, p, 0
	clear(w.done)
	clear(w.frees)
	clear(w.probes)
	for op := range w.ops {
		w.waiting[op] = len(w.preds.row(op))
	}
	for v := range w.unread {
		readers := w.readers.row(v)
		if w.unread[v] = len(readers); len(readers) == 1 {
			w.frees[readers[0]] += w.sizes[v]
		}
	}
}

// run appends a ready op to the order.
func (w *walker) run(op int) {
	w.order = append(w.order, op)
	w.done[op] = true
	w.peak = max(w.peak, w.live+w.written[op])
	w.live += w.growth(op)
	for _, v := range w.inputs.row(op) {
		if w.unread[v]--; w.unread[v] != 1 {
			continue
		}
		for _, reader := range w.readers.row(v) {
			if !w.done[reader] {
				w.frees[reader] += w.sizes[v]
				w.consider(reader)
			}
		}
	}
	for _, succ := range w.succs.row(op) {
		w.waiting[succ]--
		w.consider(succ)
	}
}

// growth is the change in live bytes if op ran now.
func (w *walker) growth(op int) int64 { return w.kept[op] - w.frees[op] }

func (w *walker) consider(op int) {
	if w.policy == eager && w.waiting[op] == 0 && w.frees[op] > 0 {
		w.hopeful = append(w.hopeful, op)
	}
}

// runProfitableChains runs every chain that leaves fewer bytes live than before it.
func (w *walker) runProfitableChains() {
	for i := 0; i < len(w.hopeful); i++ {
		op := w.hopeful[i]
		if w.done[op] {
			continue
		}
		last := w.profitableChain(op)
		if last == none {
			continue
		}
		for ; op != last; op = w.succs.row(op)[0] {
			w.run(op)
		}
		w.run(last)
	}
	w.hopeful = w.hopeful[:0]
}

// profitableChain follows a ready op through sole successors that wait for nothing else, and
// returns the first op after which fewer bytes would be live, or none. Looking past the first op
// is what carries a value over a hill of large temporaries to a small result.
func (w *walker) profitableChain(op int) int {
	for growth := w.growth(op); growth >= 0; growth += w.growth(op) {
		succs := w.succs.row(op)
		if len(succs) != 1 || w.waiting[succs[0]] != 1 || w.probes[succs[0]] == maxProbes {
			return none
		}
		op = succs[0]
		w.probes[op]++
	}
	return op
}
