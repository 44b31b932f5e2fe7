package translate

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

// Code is a program as text. Its main takes the parameters of a region, and returns the results and then a status.
type Code struct {
	Text   string
	Checks Checks
}

// Step translates a region that has no [Obstacles]. Each parameter in replaced is a variable, and maps to the
// result that is its next value. That takes over its memory, and is the old value unless all checks pass.
func Step(r *graph.Region, replaced map[int]int, precision hlo.Precision) Code {
	s := newMain(precision)
	s.Main(lists.Map(r.Params(), typeOf), replaced, func(params []hlo.Value) []hlo.Value {
		values := s.run(r, params)
		results := ir.LookUp(values, r.Results())
		if len(s.checks) > 0 {
			passed := s.passed()
			for param := range params {
				if result, ok := replaced[param]; ok {
					results[result] = s.commit(r.Results()[result], r.Params()[param], values, passed)
				}
			}
		}
		return append(results, s.status)
	})
	return Code{s.String(), s.checks}
}

func newMain(precision hlo.Precision) *scope {
	return (&translator{Module: &hlo.Module{}, precision: precision, functions: map[*graph.Region]hlo.Function{}}).scope(hlo.Value{})
}

func (s *scope) run(main *graph.Region, args []hlo.Value) []hlo.Value {
	s.status = s.Full(statusType, 0)
	return s.values(main, args)
}

// commit returns next if passed, and otherwise old. Changes of parts are built again so that
// they change nothing then, since choosing between two wholes would cost the whole.
func (s *scope) commit(next, old *graph.Node, values []hlo.Value, passed hlo.Value) hlo.Value {
	var changes []*graph.Node
	n := next
	for ; changesPart(n); n = n.Inputs()[0] {
		changes = append(changes, n)
	}
	value := values[old.ID()]
	if n != old {
		return passed.Select(values[next.ID()], value)
	}
	for _, change := range slices.Backward(changes) {
		in := append([]hlo.Value{value}, ir.LookUp(values, change.Inputs()[1:])...)
		value = application{s, change, in, &passed}.outputs()[0]
	}
	return value
}

// changesPart reports whether the rule of n heeds application.only.
func changesPart(n *graph.Node) bool { return n.Op().Validate != nil && rules[n.Op().Name] != nil }

// An Argument fills a parameter of a region with a constant, or else with one of main's inputs.
type Argument struct {
	Constant *array.Array
	Input    int
}

// Model translates a region that has no [Obstacles] to a main that returns its first results alone. It
// has no way to report a failed check, and so fills its floats with NaN and its integers with their least value.
func Model(r *graph.Region, inputs []graph.Type, arguments []Argument, outputs int) string {
	s := newMain(hlo.Exact)
	types := lists.Map(inputs, func(t graph.Type) hlo.Type { return hlo.Type{Elem: hlo.ElemOf(t.DType), Shape: t.Shape} })
	s.Main(types, nil, func(params []hlo.Value) []hlo.Value {
		args := lists.Map(arguments, func(a Argument) hlo.Value {
			if a.Constant != nil {
				return s.Constant(a.Constant)
			}
			return params[a.Input]
		})
		results := ir.LookUp(s.run(r, args), r.Results()[:outputs])
		if len(s.checks) == 0 {
			return results
		}
		passed := s.passed()
		return lists.Map(results, func(v hlo.Value) hlo.Value {
			if v.Elem.IsFloat() {
				return passed.Select(v, v.Like(math.NaN()))
			}
			return passed.Select(v, hlo.Greatest.Identity(v))
		})
	})
	return s.String()
}
