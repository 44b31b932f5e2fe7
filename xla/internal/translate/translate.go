// Package translate turns regions into StableHLO. It has a rule for each built-in
// numeric op, by name, and takes any other op through its decomposition.
package translate

import (
	"maps"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

// A rule returns the outputs of an op.
type rule func(a application) []hlo.Value

// one is the rule of an op with one output.
func one(f func(a application) hlo.Value) rule {
	return func(a application) []hlo.Value { return []hlo.Value{f(a)} }
}

var rules = map[string]rule{}

// The tables refer to rules in turn, so no declaration can join them.
func init() {
	for _, table := range []map[string]rule{
		elementwiseRules(), layoutRules(), indexingRules(), reductionRules(), orderRules(),
		productRules(), windowRules(), randomRules(), controlRules(), matrixRules(),
	} {
		maps.Copy(rules, table)
	}
}

// A translator writes one module.
type translator struct {
	*hlo.Module
	precision hlo.Precision
	checks    Checks
	functions map[*graph.Region]hlo.Function
}

// A scope is a function or a region of the module.
type scope struct {
	*translator
	status  hlo.Value // see Checks
	checked map[checked]bool
	narrow  bool // while it holds the decomposition of an op that rounds its operands
}

func (t *translator) scope(status hlo.Value) *scope {
	return &scope{translator: t, status: status, checked: map[checked]bool{}}
}

// An application is a node, and the values of its operands.
type application struct {
	*scope
	n  *graph.Node
	in []hlo.Value
	// only is set while a change of a part is committed. It is a scalar, and if it is false the op must change nothing.
	only *hlo.Value
}

func typeOf(n *graph.Node) hlo.Type { return hlo.Type{Elem: hlo.ElemOf(n.DType()), Shape: n.Shape()} }

// values translates the nodes of r in place, and returns their values by ID.
func (s *scope) values(r *graph.Region, args []hlo.Value) []hlo.Value {
	values := make([]hlo.Value, len(r.Nodes()))
	for _, n := range r.Nodes()[copy(values, args):] {
		if c := n.Constant(); c != nil {
			values[n.ID()] = s.constant(c)
		} else if n.Index() == 0 {
			copy(values[n.ID():], application{scope: s, n: n, in: ir.LookUp(values, n.Inputs())}.outputs())
		}
	}
	return values
}

// maxFolded bounds the constants that XLA may compute with while it compiles, which it does very slowly.
const maxFolded = 1 << 10

func (s *scope) constant(c *array.Array) hlo.Value {
	if c.Size() > maxFolded {
		return hlo.Barrier(s.Constant(c))[0]
	}
	return s.Constant(c)
}

func (s *scope) inline(r *graph.Region, args []hlo.Value) []hlo.Value {
	return ir.LookUp(s.values(r, args), r.Results())
}

func (a application) outputs() []hlo.Value {
	if variants, ok := a.n.Attrs().(attr.ByTurn); ok {
		return a.byTurn(*variants.All)
	}
	if translate, ok := rules[a.n.Op().Name]; ok {
		return translate(a)
	}
	return a.decomposed()
}

func (a application) decomposed() []hlo.Value {
	parts, err := decomposition(a.n, lists.Map(a.in, func(v hlo.Value) array.Shape { return v.Shape }))
	if err != nil {
		panic(err) // Obstacle has built it already.
	}
	defer func(outer bool) { a.narrow = outer }(a.narrow)
	a.narrow = a.isNarrow()
	return a.inline(parts, a.in)
}

func (a application) isNarrow() bool { return a.narrow || isNarrow(a.n) }

func isNarrow(n *graph.Node) bool {
	rounding, ok := n.Attrs().(attr.Rounding)
	return ok && rounding.IsNarrow()
}

// decomposition returns the simpler ops that n stands for, given operands of these shapes.
func decomposition(n *graph.Node, shapes []array.Shape) (*graph.Region, error) {
	g, types := graph.New(), ir.TypesOf(n.Inputs())
	for i := range types {
		types[i].Shape = shapes[i]
	}
	var parts *graph.Region
	sealed.Open(g).BuildFor(n, func() {
		parts, _ = g.Region(types, func(params []*graph.Node) []*graph.Node {
			for i, in := range n.Inputs() {
				if in.Constant() != nil && in.Type().Equal(types[i]) {
					params[i] = g.Const(in.Constant())
				}
				if in.DType() == array.BFloat16 && isNarrow(n) {
					params[i] = graph.Apply(ir.Convert, array.Float32, params[i])
				}
			}
			return n.Op().Decompose(params, n.Attrs())
		})
	})
	return parts, errors.WithStack(g.Err())
}
