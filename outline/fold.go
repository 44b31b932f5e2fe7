package outline

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// A Program is a schedule in which each match has become a body, and each of its intervals a call.
type Program struct {
	_ sealed.Growable

	// Main is the schedule itself. Its outside values keep their names.
	Main []Step
	// Bodies are in the order of [Find]'s matches, so a body calls only later ones.
	Bodies []Body
}

// A Body is what every interval of a match computes.
type Body struct {
	_ sealed.Growable

	Match Match
	Steps []Step
	// Arguments is the number of inputs of a call. Inside the body, the k-th is Value{Op: -1 - k}.
	Arguments int
	// Results are the outputs of a call: every value that is read outside any of the intervals.
	// So to export a value that nothing reads, end the schedule with a barrier that does.
	Results []Value
}

// A Step is an op or a call. In its inputs, Value.Op is the index of an earlier step of its body.
type Step struct {
	_ sealed.Growable

	// Position is where the step starts in the schedule, in the first interval of its body.
	Position int
	// Body is the index of the body that the step calls, or -1 if it is the op at Position.
	Body   int
	Inputs []Value
}

// Fold outlines the matches that [Find] finds. Inlining every call gives back the schedule.
func Fold(ops []Op, options Options) (*Program, error) {
	matches, err := Find(ops, options)
	if err != nil {
		return nil, err
	}
	calls, readers := directCalls(matches), newReaders(ops)
	f := folder{ops: ops, signatures: make([]signature, len(matches))}
	p := &Program{Bodies: make([]Body, len(matches))}
	for i, m := range slices.Backward(matches) {
		s := f.newScope(m.Starts[0], m.Starts[0]+m.Length, calls[i])
		arguments := s.wireAsBody()
		f.signatures[i] = signature{arguments, readers.escaping(m)}
		p.Bodies[i] = Body{Match: m, Steps: s.steps, Arguments: len(arguments)}
		for _, v := range f.signatures[i].results {
			p.Bodies[i].Results = append(p.Bodies[i].Results, s.local(Value{s.start + v.Op, v.Output}))
		}
	}
	main := f.newScope(0, len(ops), calls[len(matches)])
	main.wire(func(outside Value, _ mention) Value { return outside })
	p.Main = main.steps
	return p, nil
}

// A signature is how a body meets its caller, in offsets from the start of an interval.
type signature struct {
	arguments []mention // the first use of each
	results   []Value   // sorted
}

// A folder builds bodies, callees first.
type folder struct {
	ops        []Op
	signatures []signature
}

// A scope is the steps of one interval.
type scope struct {
	*folder
	start int
	steps []Step
}

// newScope lays out the steps of ops[start:end], given its calls, without their inputs.
func (f *folder) newScope(start, end int, calls []interval) *scope {
	s := &scope{folder: f, start: start}
	for at := start; at < end; {
		if len(calls) > 0 && calls[0].start == at {
			s.steps = append(s.steps, Step{Position: at, Body: calls[0].match})
			at, calls = calls[0].end, calls[1:]
		} else {
			s.steps = append(s.steps, Step{Position: at, Body: none})
			at++
		}
	}
	return s
}

// wire sets the inputs of the steps. It asks outer to name each operand from outside the scope.
func (s *scope) wire(outer func(v Value, at mention) Value) {
	for i := range s.steps {
		step := &s.steps[i]
		addInput := func(op, slot int) {
			v := s.ops[op].Inputs[slot]
			if v.Op >= s.start {
				v = s.local(v)
			} else {
				v = outer(v, mention{int32(op - s.start), int32(slot)})
			}
			step.Inputs = append(step.Inputs, v)
		}
		if step.Body == none {
			for slot := range s.ops[step.Position].Inputs {
				addInput(step.Position, slot)
			}
			continue
		}
		for _, first := range s.signatures[step.Body].arguments {
			addInput(step.Position+int(first.op), int(first.slot))
		}
	}
}

// wireAsBody makes an argument of each distinct outer value, and returns their first uses.
func (s *scope) wireAsBody() []mention {
	var arguments []mention
	argumentOf := map[Value]Value{}
	s.wire(func(v Value, first mention) Value {
		argument, seen := argumentOf[v]
		if !seen {
			argument = Value{Op: -1 - len(arguments)}
			argumentOf[v], arguments = argument, append(arguments, first)
		}
		return argument
	})
	return arguments
}

// local names a value that is made inside the scope as an output of one of its steps.
func (s *scope) local(v Value) Value {
	i, startsStep := slices.BinarySearchFunc(s.steps, v.Op, func(step Step, op int) int {
		return cmp.Compare(step.Position, op)
	})
	if !startsStep {
		i--
	}
	step := s.steps[i]
	if step.Body == none {
		return Value{i, v.Output}
	}
	result, _ := slices.BinarySearchFunc(s.signatures[step.Body].results, Value{v.Op - step.Position, v.Output}, compareValues)
	return Value{i, result}
}

func compareValues(a, b Value) int {
	return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Output, b.Output))
}

// readers lists the uses of each op's outputs, latest first, as linked lists.
type readers struct {
	latest []int32
	uses   []use
}

type use struct {
	reader, output, earlier int32
}

func newReaders(ops []Op) *readers {
	r := &readers{latest: slices.Repeat([]int32{none}, len(ops))}
	for i, op := range ops {
		for _, v := range op.Inputs {
			if v.Op >= 0 {
				r.uses = append(r.uses, use{int32(i), int32(v.Output), r.latest[v.Op]})
				r.latest[v.Op] = int32(len(r.uses) - 1)
			}
		}
	}
	return r
}

// escaping returns, by offset, the values that are read beyond any interval of a match.
func (r *readers) escaping(m Match) []Value {
	var values []Value
	for _, start := range m.Starts {
		for offset := range m.Length {
			for u := r.latest[start+offset]; u != none && int(r.uses[u].reader) >= start+m.Length; u = r.uses[u].earlier {
				values = append(values, Value{offset, int(r.uses[u].output)})
			}
		}
	}
	slices.SortFunc(values, compareValues)
	return slices.Compact(values)
}
