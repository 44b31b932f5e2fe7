package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
)

// A template is one turn that can stand for every turn of an uneven loop. Its
// ops are those of all forms, and each operand is chosen among a few sources.
type template struct {
	*ir.Sequence
	*unevenLoop
	steps  []*step
	stepAt []*step // by position, from the start of the loop
	turnAt []int
}

// A step is an op of a template.
type step struct {
	ops      []*graph.Node // by turn; nil where the turn lacks it
	latest   []int         // by turn: the last one before it that has the step, or -1
	model    *graph.Node   // the first of those
	forms    uint32        // a bit for each form that has it
	block    int           // neighbours with the same forms share one
	operands []*choice
	outputs  []*result
}

// A result is an output of a step.
type result struct {
	step     *step
	index    int
	exported bool        // it is read outside its block
	held     bool        // turns that lack the step keep its latest value
	initial  *graph.Node // what stands for it before the step first runs; nil for zeros

	value, previous *graph.Node // in the turn that is being built, and in the one before
}

// A source is a result in this turn or in the one before. The zero source is a value from before the loop.
type source struct {
	*result
	carried bool
}

// A choice is an operand of a step.
type choice struct {
	sources []source
	chosen  []int         // by turn
	outer   []*graph.Node // by turn, if the zero source is among the sources
}

// newTemplate returns nil if the turns are not wired as those of a loop, or if
// choosing among them would cost more than their work.
func newTemplate(s *ir.Sequence, kinds []int32, u *unevenLoop, lastRead []int) *template {
	t := &template{Sequence: s, unevenLoop: u, stepAt: make([]*step, u.end()-u.start()), turnAt: make([]int, u.end()-u.start())}
	slots := aligned(u.forms)
	const maxPadding = 3
	if len(slots)*len(u.formOf) > maxPadding*len(t.stepAt) {
		return nil
	}
	for _, slot := range slots {
		if !t.addStep(slot, kinds) {
			return nil
		}
	}
	if slices.Contains(t.stepAt, nil) { // Hashes of turns have collided.
		return nil
	}
	for _, st := range t.steps {
		for k := range st.model.Inputs() {
			c := t.choiceOf(st, k)
			if c == nil {
				return nil
			}
			st.operands = append(st.operands, c)
		}
		for _, n := range st.ops {
			for _, out := range st.outputs {
				out.exported = out.exported || n != nil && (lastRead[n.ID()+out.index] >= u.end() || n.HasEffect())
			}
		}
	}
	if slices.ContainsFunc(t.steps, t.isCostly) {
		return nil
	}
	return t
}

func (t *template) addStep(slot slot, kinds []int32) bool {
	st, kind := &step{ops: make([]*graph.Node, len(t.formOf))}, int32(-1)
	latest := -1
	for turn, form := range t.formOf {
		if st.latest = append(st.latest, latest); slot.offsets[form] == 0 {
			continue
		}
		at := t.bounds[turn] + slot.offsets[form] - 1
		if at >= t.bounds[turn+1] || st.model != nil && kinds[at] != kind {
			return false
		}
		if st.model == nil {
			st.model, kind = t.Ops[at], kinds[at]
		}
		st.ops[turn], st.forms, latest = t.Ops[at], st.forms|1<<form, turn
		t.stepAt[at-t.start()], t.turnAt[at-t.start()] = st, turn
	}
	for i := range st.model.Outputs() {
		st.outputs = append(st.outputs, &result{step: st, index: i})
	}
	if st.block = len(t.steps); st.block > 0 && t.steps[st.block-1].forms == st.forms {
		st.block = t.steps[st.block-1].block
	}
	t.steps = append(t.steps, st)
	return true
}

func (t *template) isOptional(st *step) bool { return st.forms != 1<<len(t.forms)-1 }

// choiceOf returns nil if operand k is ever a value that a later turn has replaced.
func (t *template) choiceOf(st *step, k int) *choice {
	c := &choice{chosen: make([]int, len(st.ops))}
	var outerTurns []int
	for turn, n := range st.ops {
		if n == nil {
			continue
		}
		in := n.Inputs()[k]
		at := t.Position[in.ID()] - t.start()
		if at < 0 {
			outerTurns = append(outerTurns, turn)
			continue
		}
		from, made := t.stepAt[at].outputs[in.Index()], t.turnAt[at]
		if made < turn && made != from.step.latest[turn] {
			return nil
		}
		from.held = from.held || made < turn-1
		c.choose(turn, source{from, made < turn})
	}
	for _, turn := range outerTurns {
		c.chooseOuter(turn, st.ops[turn].Inputs()[k])
	}
	for _, from := range c.sources {
		if from.result != nil && !from.isLocalTo(st) {
			from.exported = true
		}
	}
	return c
}

func (s source) isLocalTo(st *step) bool {
	return s.result != nil && !s.carried && s.step.block == st.block
}

func (c *choice) choose(turn int, from source) {
	if c.chosen[turn] = slices.Index(c.sources, from); c.chosen[turn] < 0 {
		c.chosen[turn], c.sources = len(c.sources), append(c.sources, from)
	}
}

// chooseOuter takes a value from before the loop for the first value of a carried source, if one is free.
func (c *choice) chooseOuter(turn int, value *graph.Node) {
	for _, from := range c.sources {
		if from.carried && (from.initial == nil || from.initial == value) && from.step.latest[turn] < 0 {
			from.initial, from.held = value, from.held || turn > 0
			c.choose(turn, from)
			return
		}
	}
	if c.outer == nil { // Turns that do not read it need some value too.
		c.outer = slices.Repeat([]*graph.Node{value}, len(c.chosen))
	}
	c.outer[turn] = value
	c.choose(turn, source{})
}

// isCostly reports whether a step would have a turn copy what it cannot, or should not.
func (t *template) isCostly(st *step) bool {
	const maxSources = 4
	for k, c := range st.operands {
		mixed := len(c.sources) > 1
		if len(c.sources) > maxSources || mixed && !isSelectable(st.model.Inputs()[k]) {
			return true
		}
		for _, from := range c.sources {
			if from.carried && !isSelectable(st.model.Inputs()[k]) {
				return true
			}
			if mixed && from.result != nil && (from.step.model.Op().InPlace || from.isLocalTo(st) && t.isOptional(st)) {
				return true
			}
		}
	}
	// A change in place costs only its part, and a branch would copy the whole.
	return t.isOptional(st) && slices.ContainsFunc(st.outputs, func(out *result) bool {
		return out.exported && (st.model.Op().InPlace || !isSelectable(st.model.Outputs()[out.index]))
	})
}

func isSelectable(n *graph.Node) bool { return n.DType().IsNumber() || n.DType() == array.Bool }
