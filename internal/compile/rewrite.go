package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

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
