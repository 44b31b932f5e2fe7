// Package ir builds, rewrites, matches and prints regions, for the passes of
// the compiler and of its back ends.
package ir

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// A Pass maps a region to one with the same parameters and results, and never
// changes the one that it is given.
type Pass func(w *Rewriter, r *graph.Region) (*graph.Region, error)

// A Rewriter holds what the passes over one program share.
type Rewriter struct {
	// KeepEqualNodes stops builders from merging them, which would undo recomputation.
	KeepEqualNodes bool

	regions map[uint64][]*graph.Region // by hash
}

// NewRewriter returns a rewriter that has seen no region.
func NewRewriter() *Rewriter { return &Rewriter{regions: map[uint64][]*graph.Region{}} }

// Rebuild makes a region with the parameters of r, in a graph of its own.
func (w *Rewriter) Rebuild(r *graph.Region, build func(b *Builder, params []*graph.Node) []*graph.Node) (*graph.Region, error) {
	b := &Builder{rewriter: w, Graph: graph.New(), made: applications{size: len(r.Nodes())}}
	rebuilt, _ := b.Graph.Region(TypesOf(r.Params()), func(params []*graph.Node) []*graph.Node { return build(b, params) })
	return rebuilt, b.Graph.Err()
}

// A Rule returns the outputs that replace those of n, or nil to keep the op.
type Rule func(b *Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node

// RewriteOps offers a rule the applications of some ops. It returns r itself if there are none.
func (w *Rewriter) RewriteOps(r *graph.Region, matches func(*graph.Node) bool, replace Rule) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), matches) {
		return r, nil
	}
	return w.Rewrite(r, func(b *Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		if !matches(n) {
			return nil
		}
		return replace(b, n, inputs)
	})
}

// Rewrite offers a rule every application, with operands that are already rewritten.
func (w *Rewriter) Rewrite(r *graph.Region, replace Rule) (*graph.Region, error) {
	return w.Rebuild(r, func(b *Builder, params []*graph.Node) []*graph.Node { return b.Replay(r, params, replace) })
}

// Replay builds the nodes of r on other parameters, and returns its results.
func (b *Builder) Replay(r *graph.Region, params []*graph.Node, replace Rule) []*graph.Node {
	made := make([]*graph.Node, len(r.Nodes()))
	copy(made, params)
	for _, n := range r.Nodes()[len(params):] {
		if n.Index() > 0 {
			continue
		}
		inputs := LookUp(made, n.Inputs())
		var outputs []*graph.Node
		sealed.Open(b.Graph).BuildFor(n, func() { outputs = replace(b, n, inputs) })
		if outputs == nil {
			outputs = b.Copy(n, inputs...).Outputs()
		}
		copy(made[n.ID():], outputs)
	}
	return LookUp(made, r.Results())
}

// Everywhere runs a pass on r, and then on each region inside the result.
func (w *Rewriter) Everywhere(p Pass, r *graph.Region) (*graph.Region, error) {
	return w.everywhere(p, r, map[*graph.Region]*graph.Region{})
}

func (w *Rewriter) everywhere(p Pass, r *graph.Region, done map[*graph.Region]*graph.Region) (*graph.Region, error) {
	result, err := p(w, r)
	if err != nil {
		return nil, err
	}
	changed := false
	for _, n := range result.Nodes() {
		holder, ok := n.Attrs().(graph.RegionHolder)
		if !ok || n.Index() > 0 {
			continue
		}
		for _, body := range holder.Regions() {
			if done[body] == nil {
				rewritten, err := w.everywhere(p, body, done)
				if err != nil {
					return nil, err
				}
				done[body] = w.Intern(rewritten)
			}
			changed = changed || done[body] != body
		}
	}
	if !changed {
		return result, nil
	}
	return w.RewriteOps(result, HoldsRegions, func(_ *Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		return WithRegions(n, inputs, func(body *graph.Region) *graph.Region { return done[body] })
	})
}

// WithRegions applies the op of n with its regions replaced. It returns nil if n has none.
func WithRegions(n *graph.Node, inputs []*graph.Node, replace func(*graph.Region) *graph.Region) []*graph.Node {
	var attrs graph.Attrs
	switch old := n.Attrs().(type) {
	case attr.Loop:
		old.Body = replace(old.Body)
		attrs = old
	case attr.Cond:
		attrs = attr.Cond{Then: replace(old.Then), Else: replace(old.Else)}
	case attr.While:
		attrs = attr.While{Body: replace(old.Body)}
	case attr.Call:
		attrs = attr.Call{Body: replace(old.Body)}
	default:
		return nil
	}
	return graph.ApplyN(n.Op(), len(n.Outputs()), attrs, inputs...)
}
