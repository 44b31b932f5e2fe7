package graph

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// verifier is a Region as the compiler sees it.
type verifier struct{ region *Region }

type sealedVerifier = sealed.Box[verifier]

// Verify checks the region and those inside it: operands come before their uses
// and from the same region, and every type is what the op's shape rule gives.
func (v verifier) Verify() error { return v.region.verify(map[*Region]bool{}) }

func (r *Region) verify(done map[*Region]bool) error {
	if done[r] {
		return nil
	}
	done[r] = true
	scratch := New()
	for i, n := range r.nodes {
		if !n.Valid() || n.id != i || n.region != r {
			return errors.Errorf("node %d (%v) is not in its place in the region", i, n)
		}
		if (n.op == paramOp) != (i < len(r.params)) {
			return n.Wrap(errors.New("parameters must come first"))
		}
		if n.op == paramOp || n.op == constantOp || n.Index() > 0 {
			continue
		}
		if err := r.verifyApplication(n, scratch); err != nil {
			return n.Wrap(err)
		}
		if holder, ok := n.attrs.(RegionHolder); ok {
			for _, inner := range holder.Regions() {
				if err := inner.verify(done); err != nil {
					return err
				}
			}
		}
	}
	if !r.holdsBefore(r.results, len(r.nodes)) {
		return errors.New("a result is not a node of the region")
	}
	return nil
}

func (r *Region) verifyApplication(n *Node, scratch *Graph) error {
	if !r.holdsBefore(n.inputs, n.id) {
		return errors.New("an operand is not an earlier node of the region")
	}
	types, err := scratch.inferTypes(n.op, n.attrs, n.inputs)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(types, n.Outputs(), func(t Type, out *Node) bool { return t.Equal(out.typ) }) {
		return errors.Errorf("the shape rule gives %v, and the node has %v", types, n.typ)
	}
	return nil
}

func (r *Region) holdsBefore(nodes []*Node, end int) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return n.ID() >= end || r.nodes[n.ID()] != n })
}
