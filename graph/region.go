package graph

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Region is a finished, self-contained piece of a graph: a function from
// parameters to results. Loop bodies, branches and outlined bodies are all
// regions. It never changes, so it can be shared between graphs.
type Region struct {
	sealedVerifier
	params, nodes, results, effects []*Node
	closed                          bool
}

// RegionHolder is implemented by the attributes of ops that run regions. Only
// the built-in loop, branch and call are run as such; another op gives its
// regions a meaning in its Decompose, through [Graph.Inline].
type RegionHolder interface{ Regions() []*Region }

// Params returns the parameters: the declared ones, then the captured ones.
func (r *Region) Params() []*Node { return r.params }

// Nodes returns the parameters, then the constants, then the nodes that the
// results and effects need, in the order they were built.
func (r *Region) Nodes() []*Node { return r.nodes }

// Results returns the values that the region yields.
func (r *Region) Results() []*Node { return r.results }

// Region runs build with parameters of the given types, and makes a region of
// the nodes that are built meanwhile. They may use outer nodes: those become
// further parameters, and are returned in the same order. After a fault the
// region is nil.
func (g *Graph) Region(params []Type, build func(params []*Node) []*Node) (r *Region, captured []*Node) {
	g = g.orFaulty()
	if build == nil {
		g.fail("region", errors.New("the function that builds it is nil"))
		return nil, nil
	}
	r = &Region{}
	r.sealedVerifier = sealed.New(verifier{r})
	outer, part := g.open, g.part
	g.open, g.part = r, nil
	defer func() {
		if g.open, g.part = outer, part; outer == g.top {
			g.derivatives = nil
		}
	}()
	for _, t := range params {
		if err := t.check(); err != nil {
			g.fail("region", err)
		}
		r.params = append(r.params, g.add(r, paramOp, nil, nil, []Type{t}, provenance{}))
	}
	r.results = slices.Clone(build(slices.Clone(r.params)))
	if !g.accept("region", r.results) {
		return nil, nil
	}
	return r, g.close(r)
}

// close drops what r does not need, replaces its uses of outer nodes, and
// renumbers it. It returns the outer nodes that became parameters.
func (g *Graph) close(r *Region) (captured []*Node) {
	body := r.needed()
	var constants []*Node
	standIn := map[*Node]*Node{}
	localize := func(nodes []*Node) {
		for i, n := range nodes {
			if n.region == r {
				continue
			}
			local := standIn[n]
			if local == nil {
				local = g.allocate()
				*local = Node{graph: g, region: r, op: paramOp, typ: n.typ, provenance: n.provenance}
				standIn[n] = local
				if n.op == constantOp {
					local.op, local.attrs = n.op, n.attrs
					constants = append(constants, local)
				} else {
					captured = append(captured, n)
					r.params = append(r.params, local)
				}
			}
			nodes[i] = local
		}
	}
	for _, n := range body {
		if n.Index() == 0 {
			localize(n.inputs)
		}
	}
	localize(r.results)
	r.nodes = slices.Concat(r.params, constants, body)
	for i, n := range r.nodes {
		n.id = i
	}
	r.closed = true
	return captured
}

// needed returns the nodes of an open region, parameters aside, that its
// results and effects depend on.
func (r *Region) needed() []*Node {
	if len(r.nodes) == 0 {
		return nil
	}
	base := r.nodes[0].id
	live := make([]bool, r.nodes[len(r.nodes)-1].id-base+1)
	mark := func(nodes []*Node) {
		for _, n := range nodes {
			if n.region == r && !live[n.id-base] {
				for _, out := range n.Outputs() {
					live[out.id-base] = true
				}
			}
		}
	}
	mark(r.results)
	mark(r.effects)
	body := r.nodes[len(r.params):]
	for _, n := range slices.Backward(body) {
		if live[n.id-base] && n.Index() == 0 {
			mark(n.inputs)
		}
	}
	return slices.DeleteFunc(body, func(n *Node) bool { return !live[n.id-base] })
}

// Inline builds a copy of r in g, with one argument per parameter, and returns
// the copy's results.
func (g *Graph) Inline(r *Region, args ...*Node) []*Node {
	g = g.orFaulty()
	if r == nil {
		return []*Node{g.Fail("inline", errors.New("the region is nil"), args...)}
	}
	if !g.accept("inline", args) || !slices.EqualFunc(args, r.params, func(a, p *Node) bool { return a.Type().Equal(p.typ) }) {
		invalid := g.Fail("inline", errors.New("the arguments do not match the region's parameters"), args...)
		return slices.Repeat([]*Node{invalid}, len(r.results))
	}
	copies := make([]*Node, len(r.nodes))
	copy(copies, args)
	copiesOf := func(nodes []*Node) []*Node {
		out := make([]*Node, len(nodes))
		for i, n := range nodes {
			out[i] = copies[n.id]
		}
		return out
	}
	for _, n := range r.nodes[len(args):] {
		if n.Index() == 0 {
			copy(copies[n.id:], rewriter{g}.Copy(n, copiesOf(n.inputs)...).Outputs())
		}
	}
	return copiesOf(r.results)
}

// HasEffect reports whether n runs even if nothing uses its value: its op has
// an effect, or runs a region that holds one.
func (n *Node) HasEffect() bool {
	if holder, ok := n.Attrs().(RegionHolder); ok {
		return slices.ContainsFunc(holder.Regions(), func(r *Region) bool { return len(r.effects) > 0 })
	}
	return n.Valid() && n.op.Effect
}
