package onnx

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// stages holds those that a model's runs have come to.
type stages struct {
	sync.Mutex
	byStart   map[place]*stage
	lastReads map[*block]map[int]int
}

// A place is before a step of a block, or after the last.
type place struct {
	body *block
	at   int
}

// A stage is the programs that start at one place.
type stage struct {
	place
	model     *Model
	lastReads map[int]int // the last step of the block that reads each value
	function  *reprise.Func

	compiling sync.Mutex
	values    frame // what the program that is being sought starts from
}

func (all *stages) forget() {
	all.Lock()
	defer all.Unlock()
	all.byStart, all.lastReads = nil, nil
}

func (all *stages) at(m *Model, body *block, at int) *stage {
	all.Lock()
	defer all.Unlock()
	if s := all.byStart[place{body, at}]; s != nil {
		return s
	}
	if all.byStart == nil {
		all.byStart, all.lastReads = map[place]*stage{}, map[*block]map[int]int{}
	}
	if all.lastReads[body] == nil {
		all.lastReads[body] = body.lastReads()
	}
	s, options := &stage{place: place{body, at}, model: m, lastReads: all.lastReads[body]}, m.funcOptions()
	if !body.isMain || at > 0 {
		options.Logger = slog.New(slog.DiscardHandler) // Padding the inputs would not keep these from being compiled.
	}
	s.function, all.byStart[s.place] = reprise.NewFunc(s.build, options), s
	return s
}

func (b *block) lastReads() map[int]int {
	last := map[int]int{}
	for at, s := range b.steps {
		for _, id := range s.reads() {
			last[id] = at
		}
	}
	for _, out := range b.outputs {
		last[out.value] = len(b.steps)
	}
	return last
}

// isRead reports whether a value is still needed before a step.
func (s *stage) isRead(id, at int) bool {
	last, found := s.lastReads[id]
	return found && last >= at && id != absent
}

// isFixed reports whether the programs are made for the elements of a value.
func (s *stage) isFixed(id int, v result) bool {
	if v.known || s.at == len(s.body.steps) {
		return v.known
	}
	first := s.body.steps[s.at]
	return !first.operator.cuts && slices.Contains(first.constantInputs(), id)
}

func (s *step) constantInputs() (ids []int) {
	for i, id := range s.in {
		if s.operator.input(i).constant {
			ids = append(ids, id)
		}
	}
	return ids
}

// run runs the steps up to end. It returns the block's outputs if that was all, and otherwise adds to values.
func (s *stage) run(ctx context.Context, values frame) (end int, outputs []result, err error) {
	inputs, given := s.inputsFor(values)
	s.compiling.Lock()
	s.values = values
	program, err := s.function.Program(inputs)
	s.values = nil
	s.compiling.Unlock()
	if err != nil {
		return 0, nil, err
	}
	arrays, err := program.Run(ctx, inputs)
	if err != nil {
		return 0, nil, err
	}
	end, ids, results := readManifest(arrays[len(arrays)-1], append(given, arrays...))
	if end == len(s.body.steps) {
		return end, results, nil
	}
	for i, id := range ids {
		values[id] = results[i]
	}
	return end, nil, nil
}

// inputsFor names each array by its position in given. A Func tells programs apart by the names and
// types of their inputs, so one more input has for its name all else that a program depends on.
func (s *stage) inputsFor(values frame) (inputs array.Map, given []*array.Array) {
	inputs = array.Map{}
	key := append(make([]byte, 0, 128), "values"...)
	for _, id := range slices.Sorted(maps.Keys(values)) {
		v := values[id]
		fixed := s.isFixed(id, v)
		for _, number := range [...]int{id, int(v.kind), int(v.elem), len(v.parts)} {
			key = strconv.AppendInt(append(key, ' '), int64(number), 10)
		}
		for _, a := range v.parts {
			inputs[strconv.Itoa(len(given))], given = a, append(given, a)
			if fixed && a.DType() == array.String {
				key = fmt.Appendf(key, "=%q", array.Data[string](a))
			} else if fixed {
				key = hex.AppendEncode(append(key, '='), a.Bytes())
			}
		}
	}
	inputs[string(key)] = array.Scalar(true)
	return inputs, given
}

func (s *stage) build(offered graph.Inputs) []*graph.Node {
	b, m := s.model.newBuilder(offered.Graph()), manifest{positions: map[*graph.Node]int{}}
	for _, id := range slices.Sorted(maps.Keys(s.values)) {
		b.values[id] = mapParts(s.values[id].datum, func(a *array.Array) *graph.Node {
			defer func() { m.count++ }()
			if s.isFixed(id, s.values[id]) {
				return b.folder.shared(b.graph.Const(a))
			}
			x := offered.Get(strconv.Itoa(m.count))
			m.positions[x] = m.count
			return x
		})
	}
	end := s.at
	for ; end < len(s.body.steps) && b.canBuild(s.body.steps[end]); end++ {
		b.build(s.body.steps[end])
	}
	m.numbers = []int{end}
	if end < len(s.body.steps) {
		for _, step := range s.body.steps[s.at:end] {
			for _, id := range step.out {
				if s.isRead(id, end) {
					m.add(id, b.value(id))
				}
			}
		}
	} else {
		for _, out := range s.body.outputs {
			if s.body.isMain {
				m.add(out.value, plainTensor(b.output(out)))
			} else {
				m.add(out.value, b.value(out.value))
			}
		}
	}
	return append(m.outputs, b.graph.Const(array.Vector(mathx.As[int64](m.numbers)...)))
}

// canBuild reports whether b knows enough for a step.
func (b *builder) canBuild(s *step) bool {
	if len(s.blocks) == 0 || b.graph.Err() != nil {
		return lists.Every(s.constantInputs(), func(id int) bool { return isConstant(b.stored(id)) })
	}
	t := b.rehearsal(s)
	t.build(s)
	return t.graph.Err() == nil || b.isSpent() // Then building it reports the limit.
}

// A manifest is the last output of a stage's program, which says where the stage ends and
// what values it gives. Their arrays are numbered through its inputs and then its outputs.
type manifest struct {
	numbers   []int
	outputs   []*graph.Node
	positions map[*graph.Node]int
	count     int
}

func (m *manifest) add(id int, v operand) {
	known := 0
	if isConstant(v) && lists.Every(v.parts, func(x *graph.Node) bool { return x.Type().Bytes() <= maxSharedBytes }) {
		known = 1
	}
	m.numbers = append(m.numbers, id, int(v.kind), int(v.elem), known, len(v.parts))
	for _, x := range v.parts {
		if _, found := m.positions[x]; !found {
			m.positions[x], m.outputs = m.count, append(m.outputs, x)
			m.count++
		}
		m.numbers = append(m.numbers, m.positions[x])
	}
}

func readManifest(a *array.Array, arrays []*array.Array) (end int, ids []int, results []result) {
	numbers := array.Data[int64](a)
	next := func() int {
		defer func() { numbers = numbers[1:] }()
		return int(numbers[0])
	}
	for end = next(); len(numbers) > 0; {
		var v result
		ids, v.kind, v.elem, v.known = append(ids, next()), kind(next()), proto.DataType(next()), next() == 1
		for range next() {
			v.parts = append(v.parts, arrays[next()])
		}
		results = append(results, v)
	}
	return end, ids, results
}
