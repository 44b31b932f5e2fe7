package graph

// part is one call of a function whose values are to be computed again for its
// backward pass, or else that backward pass.
type part struct {
	id, depth int
	outer     *part
	gradient  *part // itself, in a backward pass
}

func newPart(id int, outer *part) *part {
	p := &part{id: id, outer: outer, gradient: &part{id: id}}
	if p.gradient.gradient = p.gradient; outer != nil {
		p.depth, p.gradient.depth, p.gradient.outer = outer.depth+1, outer.depth+1, outer.gradient
	}
	return p
}

// BuildPart runs build, whose nodes make up one part. Parts nest, but do not reach into regions.
func (w rewriter) BuildPart(build func()) {
	g, outer := w.graph, w.graph.part
	g.part = newPart(g.nextID+1, outer)
	defer func() { g.part = outer }()
	build()
}

// PartOf numbers the part around n that lies inside depth others, and tells
// whether n belongs to its backward pass. Without such a part, the number is 0.
func (rewriter) PartOf(n *Node, depth int) (id int, backward bool) {
	for p := n.part; p != nil; p = p.outer {
		if p.depth == depth {
			return p.id, p.gradient == p
		}
	}
	return 0, false
}
