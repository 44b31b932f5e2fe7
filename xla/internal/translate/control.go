package translate

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func controlRules() map[string]rule {
	return map[string]rule{
		"call": func(a application) []hlo.Value { return a.call(a.n.Attrs().(attr.Call).Body, a.in) },
		"cond": func(a application) []hlo.Value {
			cond := a.n.Attrs().(attr.Cond)
			return a.branch(a.in[0],
				func(s *scope) []hlo.Value { return s.inline(cond.Then, a.in[1:]) },
				func(s *scope) []hlo.Value { return s.inline(cond.Else, a.in[1:]) })
		},
		"while": while,
		"loop":  loop,
		"assert": one(func(a application) hlo.Value {
			a.refuse(a.in[0].Not(), a.in[0], func(int, int64) error {
				return errors.WithStack(&nodes.AssertionError{Message: a.n.Attrs().(string)})
			})
			return a.Scalar(hlo.Bool, 1)
		}),
	}
}

// Functions and regions take the status before their other values, and return it before them too.

func (s *scope) withStatus(values []hlo.Value) []hlo.Value {
	return append([]hlo.Value{s.status}, values...)
}

func (s *scope) takeStatus(values []hlo.Value) []hlo.Value {
	s.status = values[0]
	return values[1:]
}

// nested returns a body that builds in a scope of its own.
func (t *translator) nested(build func(s *scope, params []hlo.Value) []hlo.Value) hlo.Body {
	return func(params []hlo.Value) []hlo.Value {
		s := t.scope(params[0])
		return s.withStatus(build(s, params[1:]))
	}
}

func (s *scope) call(r *graph.Region, args []hlo.Value) []hlo.Value {
	args = s.withStatus(args)
	if _, ok := s.functions[r]; !ok {
		s.functions[r] = s.Function(hlo.TypesOf(args), s.nested(func(s *scope, params []hlo.Value) []hlo.Value { return s.inline(r, params) }))
	}
	return s.takeStatus(s.functions[r].Call(args...))
}

func (s *scope) branch(condition hlo.Value, then, otherwise func(s *scope) []hlo.Value) []hlo.Value {
	side := func(build func(s *scope) []hlo.Value) func() []hlo.Value {
		return func() []hlo.Value {
			inner := s.scope(s.status)
			return inner.withStatus(build(inner))
		}
	}
	return s.takeStatus(condition.If(side(then), side(otherwise)))
}

// while also ends at a failed check, after which its condition means nothing.
func while(a application) []hlo.Value {
	carried := len(a.n.Outputs())
	return a.takeStatus(hlo.While(a.withStatus(a.in[:carried]),
		func(states []hlo.Value) hlo.Value { return a.scope.scope(states[0]).passed().And(states[1]) },
		a.nested(func(s *scope, states []hlo.Value) []hlo.Value {
			return s.inline(a.n.Attrs().(attr.While).Body, slices.Concat(states, a.in[carried:]))
		})))
}

// A loop of XLA's needs the operands that differ by turn stacked, in every run. A
// short loop over large ones that lie apart, such as the weights of layers, is spelled out instead.
const (
	maxSpelledTurns    = 128
	minSpelledElements = 1 << 14
)

func loop(a application) []hlo.Value {
	l, tabled := a.n.Attrs().(attr.Loop), 0
	for param, p := range l.Body.Params() {
		if from, to := l.Operands(param); l.IsTabled(param) && 2*len(hlo.Runs(a.in[from:to])) > l.Turns {
			tabled += p.Shape().Size()
		}
	}
	switch {
	case l.Turns == 0:
		return slices.Concat(a.in[:l.Carried], a.stacks(l))
	case l.Turns <= maxSpelledTurns && tabled >= minSpelledElements:
		return a.spellOut(l)
	}
	operands := make([]hlo.Value, len(l.Body.Params()))
	for param := range operands {
		if from, to := l.Operands(param); l.IsTabled(param) {
			operands[param] = hlo.Stack(0, a.in[from:to]...)
		} else {
			operands[param] = a.in[from]
		}
	}
	initial := a.withStatus(slices.Concat(operands[:l.Carried], a.stacks(l)))
	return a.takeStatus(hlo.For(l.Turns, initial, func(turn hlo.Value, states []hlo.Value) []hlo.Value {
		if l.Reverse {
			turn = turn.Like(float64(l.Turns - 1)).Sub(turn)
		}
		s, states := a.scope.scope(states[0]), states[1:]
		args := slices.Concat(states[:l.Carried], operands[l.Carried:])
		for param := l.Carried; param < l.Carried+l.Sliced+l.Tabled; param++ {
			args[param] = args[param].IndexAt(0, turn)
		}
		next := s.inline(l.Body, args)
		for i := l.Carried; i < len(next); i++ {
			next[i] = states[i].UpdateAt(0, turn, next[i].Unsqueeze(0))
		}
		return s.withStatus(next)
	}))
}

// stacks returns room for the stacked outputs.
func (a application) stacks(l attr.Loop) []hlo.Value {
	return lists.Map(a.n.Outputs()[l.Carried:], func(out *graph.Node) hlo.Value { return a.Full(typeOf(out), 0) })
}

func (a application) spellOut(l attr.Loop) []hlo.Value {
	carried, turns := a.in[:l.Carried], make([][]hlo.Value, l.Turns)
	for turn := range l.Turns {
		if l.Reverse {
			turn = l.Turns - 1 - turn
		}
		args := slices.Clone(carried)
		for param := l.Carried; param < len(l.Body.Params()); param++ {
			switch from, _ := l.Operands(param); {
			case l.IsSliced(param):
				args = append(args, a.in[from].Index(0, turn))
			case l.IsTabled(param):
				args = append(args, a.in[from+turn])
			default:
				args = append(args, a.in[from])
			}
		}
		turns[turn] = a.call(l.Body, args)
		carried = turns[turn][:l.Carried]
	}
	outputs := slices.Clone(carried)
	for i := l.Carried; i < len(l.Body.Results()); i++ {
		outputs = append(outputs, hlo.Stack(0, lists.Map(turns, func(results []hlo.Value) hlo.Value { return results[i] })...))
	}
	return outputs
}

// byTurn computes the variant that the last operand picks.
func (a application) byTurn(variants []*graph.Node) []hlo.Value {
	which, in := a.in[len(a.in)-1], a.in[:len(a.in)-1]
	if f, ok := withCoefficient[a.n.Op().Name]; ok {
		table := array.Vector(lists.Map(variants, func(n *graph.Node) float64 { return n.Attrs().(attr.Coefficient).Value() })...)
		return []hlo.Value{f(in[0], a.Constant(table).Convert(in[0].Elem).Gather(hlo.Picking{}, which))}
	}
	var among func(s *scope, from, to int) []hlo.Value
	among = func(s *scope, from, to int) []hlo.Value {
		if to-from == 1 {
			return application{s, variants[from], in, a.only}.outputs()
		}
		middle := (from + to) / 2
		early := which.Lt(which.Like(float64(middle)))
		if a.n.Op().Elementwise != nil { // Batched, it has a variant for each element.
			return []hlo.Value{early.Select(among(s, from, middle)[0], among(s, middle, to)[0])}
		}
		return s.branch(early, func(s *scope) []hlo.Value { return among(s, from, middle) }, func(s *scope) []hlo.Value { return among(s, middle, to) })
	}
	return among(a.scope, 0, len(variants))
}
