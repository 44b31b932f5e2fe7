package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

var (
	addOp        = builtIn("add")
	sliceAddOp   = builtIn("slice_add")
	gatherOp     = builtIn("gather")
	scatterAddOp = builtIn("scatter_add")
	loopOp       = builtIn("loop")
	callOp       = builtIn("call")
)

func builtIn(name string) *graph.Op {
	op := graph.Lookup(name)
	if op == nil {
		panic("compile: package nodes registers no op named " + name)
	}
	return op
}

// builder makes the nodes of one region, and makes equal ones only once.
type builder struct {
	*compiler
	g    *graph.Graph
	made map[application]*graph.Node
}

type application struct {
	op     *graph.Op
	attrs  graph.Attrs
	inputs [3]*graph.Node
}

// inner returns a builder for a region that is opened inside b's.
func (b *builder) inner() *builder {
	return &builder{compiler: b.compiler, g: b.g, made: map[application]*graph.Node{}}
}

// copy applies the op of n to other operands, and returns the first output.
func (b *builder) copy(n *graph.Node, inputs ...*graph.Node) *graph.Node {
	key := application{op: n.Op(), attrs: n.Attrs()}
	if len(inputs) > len(key.inputs) || n.HasEffect() || b.recomputing && len(inputs) > 0 && !isView(n) {
		return sealed.Open(b.g).Copy(n, inputs...)
	}
	copy(key.inputs[:], inputs)
	made := b.made[key]
	if made == nil {
		made = sealed.Open(b.g).Copy(n, inputs...)
		b.made[key] = made
	}
	return made
}

// rebuild makes a region with the parameters of r, in a graph of its own.
func (c *compiler) rebuild(r *graph.Region, build func(b *builder, params []*graph.Node) []*graph.Node) (*graph.Region, error) {
	b := (&builder{compiler: c, g: graph.New()}).inner()
	rebuilt, _ := b.g.Region(typesOf(r.Params()), func(params []*graph.Node) []*graph.Node { return build(b, params) })
	return rebuilt, b.g.Err()
}

// rule returns the outputs that replace those of n, or nil to keep the op.
type rule func(b *builder, n *graph.Node, inputs []*graph.Node) []*graph.Node

// rewriteOps offers a rule the applications of some ops. It returns r itself if there are none.
func (c *compiler) rewriteOps(r *graph.Region, matches func(*graph.Node) bool, replace rule) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), matches) {
		return r, nil
	}
	return c.rewrite(r, func(b *builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		if !matches(n) {
			return nil
		}
		return replace(b, n, inputs)
	})
}

func (c *compiler) rewrite(r *graph.Region, replace rule) (*graph.Region, error) {
	return c.rebuild(r, func(b *builder, params []*graph.Node) []*graph.Node { return b.replay(r, params, replace) })
}

// replay builds the nodes of r on other parameters, and returns its results.
func (b *builder) replay(r *graph.Region, params []*graph.Node, replace rule) []*graph.Node {
	made := make([]*graph.Node, len(r.Nodes()))
	copy(made, params)
	for _, n := range r.Nodes()[len(params):] {
		if n.Index() > 0 {
			continue
		}
		inputs := lookUp(made, n.Inputs())
		var outputs []*graph.Node
		sealed.Open(b.g).BuildFor(n, func() { outputs = replace(b, n, inputs) })
		if outputs == nil {
			outputs = b.copy(n, inputs...).Outputs()
		}
		copy(made[n.ID():], outputs)
	}
	return lookUp(made, r.Results())
}

// everywhere runs a pass on r, and then on each region inside the result.
func (c *compiler) everywhere(p pass, r *graph.Region, done map[*graph.Region]*graph.Region) (*graph.Region, error) {
	result, err := p.run(c, r)
	if err != nil {
		return nil, err
	}
	var inside error
	result, err = c.rewriteOps(result, holdsRegions, func(_ *builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		return withRegions(n, inputs, func(body *graph.Region) *graph.Region {
			if done[body] == nil && inside == nil {
				if done[body], inside = c.everywhere(p, body, done); inside == nil {
					done[body] = c.regions.intern(done[body])
				}
			}
			if inside != nil {
				return body
			}
			return done[body]
		})
	})
	if inside != nil {
		return nil, inside
	}
	return result, err
}

// withRegions applies the op of n with its regions replaced. It returns nil if n has none.
func withRegions(n *graph.Node, inputs []*graph.Node, replace func(*graph.Region) *graph.Region) []*graph.Node {
	var attrs graph.Attrs
	switch old := n.Attrs().(type) {
	case attr.Loop:
		old.Body = replace(old.Body)
		attrs = old
	case attr.Cond:
		attrs = attr.Cond{Then: replace(old.Then), Else: replace(old.Else)}
	case attr.Call:
		attrs = attr.Call{Body: replace(old.Body)}
	default:
		return nil
	}
	return graph.ApplyN(n.Op(), len(n.Outputs()), attrs, inputs...)
}

// loopSpec is the operands of a loop that differ from turn to turn.
type loopSpec struct {
	turns           int
	reverse         bool
	carried, sliced []*graph.Node
	tabled          [][]*graph.Node
}

// loop builds a loop and returns its outputs. The body is given the carried,
// sliced and tabled parameters in that order, and may use outer nodes freely.
func (b *builder) loop(spec loopSpec, body func(b *builder, params []*graph.Node) []*graph.Node) []*graph.Node {
	types := typesOf(spec.carried)
	for _, whole := range spec.sliced {
		types = append(types, graph.Type{DType: whole.DType(), Shape: whole.Shape()[1:]})
	}
	for _, table := range spec.tabled {
		types = append(types, table[0].Type())
	}
	count := 0
	r, captured := b.g.Region(types, func(params []*graph.Node) []*graph.Node {
		results := body(b.inner(), params)
		count = len(results)
		return results
	})
	operands := slices.Concat(spec.carried, spec.sliced, slices.Concat(spec.tabled...), captured)
	attrs := attr.Loop{Body: r, Turns: spec.turns, Reverse: spec.reverse, Carried: len(spec.carried), Sliced: len(spec.sliced), Tabled: len(spec.tabled)}
	return graph.ApplyN(loopOp, count, attrs, operands...)
}

func holdsRegions(n *graph.Node) bool {
	_, ok := n.Attrs().(graph.RegionHolder)
	return ok
}

func isLoop(n *graph.Node) bool { return n.Op() == loopOp }

func isProduct(n *graph.Node) bool {
	_, ok := n.Attrs().(attr.MatMul)
	return ok
}

// isView reports whether n only addresses its first operand, in a way that is
// known at compile time. It is cheaper to build such a node again than to pass it on.
func isView(n *graph.Node) bool {
	return n.Op().View != nil && !n.Op().Effect && every(n.Inputs()[1:], func(in *graph.Node) bool { return in.Constant() != nil })
}

// applicationOf returns the ID of the first output of the op that made n.
func applicationOf(n *graph.Node) int { return n.ID() - n.Index() }

func typesOf(nodes []*graph.Node) []graph.Type {
	return mapped(nodes, (*graph.Node).Type)
}

// lookUp returns the entries of a table that is indexed by node ID.
func lookUp[T any](table []T, nodes []*graph.Node) []T {
	return mapped(nodes, func(n *graph.Node) T { return table[n.ID()] })
}

func mapped[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}

func every[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
}
