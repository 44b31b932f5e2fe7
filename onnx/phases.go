package onnx

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lists"
)

// A phased model runs in phases. The even ones have the steps whose shapes change, such as an attention over
// a cache, and are built anew in each run and evaluated as they are. The odd ones have the rest, and are compiled.
//
// Which step goes where is a guess from two samples. A wrong guess costs compilations, and changes no result.
type phased struct {
	model   *Model
	phases  []*block                    // the inputs and outputs are given only for the odd ones
	moving  []bool                      // by value: a constant whose elements differed
	settled map[int]datum[*array.Array] // the static values that are constants, which are most of a model's steps
	repeats map[*block]*repeat
	latest  atomic.Pointer[builder]
}

// errUnforeseen says that a compiled phase gave other types or constants than in the run before.
var errUnforeseen = errors.New("onnx: the phases have changed")

func (s *phased) run(ctx context.Context, inputs array.Map) ([]*array.Array, error) {
	if latest := s.latest.Load(); latest != nil {
		if outputs, err := s.runLike(ctx, inputs, latest); !errors.Is(err, errUnforeseen) {
			return outputs, err
		}
	}
	return s.runLike(ctx, inputs, nil)
}

// runLike builds all even phases at once if an earlier builder foretells what the odd ones give. That
// is much faster than between them, when the weights have driven the importer out of the caches.
func (s *phased) runLike(ctx context.Context, inputs array.Map, earlier *builder) ([]*array.Array, error) {
	b, given := s.model.bindSample(s.model.sampleOf(inputs))
	b.settled = s.settled
	lazy := eval.NewLazy()
	for name, x := range given {
		lazy.Lend(x, inputs[name])
	}
	if earlier != nil && !s.buildAhead(b, earlier) {
		return nil, errUnforeseen
	}
	for i, phase := range s.phases {
		if i%2 == 1 {
			if err := s.runCompiled(ctx, b, lazy, phase); err != nil {
				return nil, err
			}
		} else if earlier == nil {
			b.call(phase, nil)
		}
	}
	outputs := lists.Map(s.model.plan.outputs, b.output)
	if err := b.graph.Err(); err != nil {
		return nil, err
	}
	arrays := make([]*array.Array, 0, len(outputs))
	for _, y := range slices.Concat(outputs, b.graph.Effects()) {
		a, err := lazy.Take(y)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, a)
	}
	s.latest.Store(b)
	return arrays[:len(outputs)], nil
}

func (s *phased) buildAhead(b, earlier *builder) (ok bool) {
	hasEffects := map[*repeat]bool{}
	for i, phase := range s.phases {
		r := s.repeats[phase]
		isCopied := r != nil && r != r.first && b.graph.Err() == nil && !hasEffects[r.first] && b.copyFirst(r)
		if i%2 == 0 && !isCopied {
			before := len(b.graph.Effects())
			b.call(phase, nil)
			hasEffects[r] = len(b.graph.Effects()) > before
		}
		for _, out := range phase.outputs {
			b.values[out.value] = mapParts(earlier.values[out.value], func(x *graph.Node) *graph.Node { return b.folder.shared(b.standIn(x)) })
		}
	}
	return b.graph.Err() == nil
}

func (s *phased) runCompiled(ctx context.Context, b *builder, lazy *eval.Lazy, phase *block) (err error) {
	if err := b.graph.Err(); err != nil {
		return err
	}
	values := make(frame, len(phase.inputs))
	for _, in := range phase.inputs {
		v := b.values[in.value]
		arrays := mapParts(v, func(x *graph.Node) (a *array.Array) {
			if err == nil {
				a, err = lazy.Value(x)
			}
			return a
		})
		values[in.value] = result{arrays, isConstant(v) && !s.moving[in.value] && bytesOf(v) <= maxSharedBytes}
	}
	if err != nil {
		return err
	}
	results, err := runner{ctx, s.model}.runBlock(phase, values)
	for i, r := range results {
		if !receive(b, lazy, phase.outputs[i].value, r) {
			return errUnforeseen
		}
	}
	return err
}

// receive makes a result the value of its stand-ins, and reports whether it fits those that were built ahead.
func receive(b *builder, lazy *eval.Lazy, id int, r result) bool {
	v, found := b.values[id]
	if !found {
		v = mapParts(r.datum, func(a *array.Array) *graph.Node {
			if r.known {
				return b.folder.shared(b.constant(a))
			}
			return b.unknown(graph.TypeOf(a))
		})
		b.values[id] = v
	}
	return v.kind == r.kind && v.elem == r.elem && slices.EqualFunc(v.parts, r.parts, func(x *graph.Node, a *array.Array) bool {
		if x.Constant() != nil {
			return x.Constant().Equal(a)
		}
		lazy.Give(x, a)
		return x.Type().Equal(graph.TypeOf(a))
	})
}

func bytesOf(v operand) (bytes int) {
	for _, x := range v.parts {
		bytes += x.Type().Bytes()
	}
	return bytes
}

// A splitter deals the steps of a model out to phases.
type splitter struct {
	*phased
	trials [2]*builder

	// By value. One that depends on no input is static, and is built in each phase that reads it.
	phase       []int
	static      []bool
	weighs      []bool  // it is a matrix of weights, or static and made from one
	producers   []*step // of the static ones
	weightBytes [2]int  // that the even and the odd phases read
}

// findSplit returns nil unless the weights meet the same shapes in both samples.
func (m *Model) findSplit(steps []*step, before, after sample) *phased {
	count := len(m.plan.values)
	s := splitter{
		phased: &phased{model: m, moving: make([]bool, count), settled: map[int]datum[*array.Array]{}},
		phase:  make([]int, count), static: make([]bool, count), weighs: make([]bool, count), producers: make([]*step, count),
	}
	for i, inputs := range []sample{before, after} {
		b, _ := m.bindSample(inputs)
		b.call(&block{steps: steps}, nil)
		if s.trials[i] = b; b.graph.Err() != nil || len(b.graph.Assignments()) > 0 { // A random draw must not be built twice.
			return nil
		}
	}
	for id, v := range m.plan.values {
		if t := v.initializer; t != nil {
			s.static[id], s.weighs[id] = true, isMatrix(t.Shape)
		}
		s.moving[id] = !slices.EqualFunc(s.trials[0].values[id].parts, s.trials[1].values[id].parts, func(x, y *graph.Node) bool {
			return x.Constant() == y.Constant() || x.Constant().Equal(y.Constant())
		})
	}
	for _, step := range steps {
		s.place(step)
	}
	const compiledShare = 10
	if s.weightBytes[1] <= compiledShare*s.weightBytes[0] {
		return nil
	}
	s.connect()
	s.repeats = s.findRepeats()
	return s.phased
}

func isMatrix(shape array.Shape) bool { return len(shape) > 1 && slices.Max(shape) < shape.Size() }

func (s *splitter) varies(id int) bool {
	return !alike([]operand{s.trials[0].values[id]}, []operand{s.trials[1].values[id]}) || s.moving[id] && s.model.plan.values[id].decides
}

func present(ids []int) []int {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return id == absent })
}

// place puts a step in the first phase that suits it.
func (s *splitter) place(st *step) {
	const smallBytes = 64 << 10
	reads, writes := present(st.reads()), present(st.out)
	weights, phase, isLight := 0, 0, true
	for _, id := range reads {
		if s.weighs[id] {
			weights += bytesOf(s.trials[1].values[id])
		}
		phase, isLight = max(phase, s.phase[id]), isLight && s.phase[id]%2 == 0 && !s.weighs[id]
	}
	if lists.Every(reads, func(id int) bool { return s.static[id] }) {
		for _, id := range writes {
			s.producers[id], s.static[id], s.weighs[id] = st, true, weights > 0 || isMatrix(s.trials[1].values[id].tensor().Shape())
		}
		return
	}
	// Small work between changing shapes, as on masks and positions, is not worth a phase.
	isLight = isLight && lists.Every(writes, func(id int) bool { return bytesOf(s.trials[1].values[id]) <= smallBytes })
	if isEven := isLight || slices.ContainsFunc(slices.Concat(reads, writes), s.varies); isEven != (phase%2 == 0) {
		phase++
	}
	for len(s.phases) <= phase {
		s.phases = append(s.phases, &block{})
	}
	s.phases[phase].steps, s.weightBytes[phase%2] = append(s.phases[phase].steps, st), s.weightBytes[phase%2]+weights
	for _, id := range writes {
		s.phase[id] = phase
	}
}

// connect adds the static steps to the phases, and gives the odd ones their inputs and outputs.
func (s *splitter) connect() {
	passed, evenHas := map[int]bool{}, map[*step]bool{}
	for _, st := range s.producers {
		if st != nil && lists.Every(present(st.out), func(id int) bool { return isConstant(s.trials[1].values[id]) }) {
			evenHas[st] = true
			for _, id := range present(st.out) {
				s.settled[id] = mapParts(s.trials[1].values[id], (*graph.Node).Constant)
			}
		}
	}
	pass := func(id int) {
		if from := s.phase[id]; from%2 == 1 && !passed[id] {
			passed[id], s.phases[from].outputs = true, append(s.phases[from].outputs, port{value: id})
		}
	}
	captured := lists.Map(s.phases, (*block).captured)
	for _, out := range s.model.plan.outputs {
		captured[0] = append(captured[0], out.value)
	}
	for i, phase := range s.phases {
		has := evenHas
		if i%2 == 1 {
			has = map[*step]bool{}
		}
		var statics []*step
		for _, id := range captured[i] {
			if pass(id); s.static[id] {
				statics = s.appendStatic(statics, id, has)
			} else if i%2 == 1 {
				phase.inputs = append(phase.inputs, port{value: id})
			}
		}
		phase.steps = append(statics, phase.steps...)
	}
}

// appendStatic adds the steps that make a static value, unless they are there.
func (s *splitter) appendStatic(steps []*step, id int, has map[*step]bool) []*step {
	producer := s.producers[id]
	if producer == nil || has[producer] {
		return steps
	}
	has[producer] = true
	for _, in := range present(producer.reads()) {
		steps = s.appendStatic(steps, in, has)
	}
	return append(steps, producer)
}
