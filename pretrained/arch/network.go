package arch

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// Architecture builds a network from a source.
type Architecture func(s Source) Design

// Design is what an [Architecture] builds.
type Design struct {
	_ sealed.Growable

	// Body returns the last hidden states: [B, T, width], or [B, channels, height, width].
	Body func(in Input) *graph.Node
	// Head maps the last axis of hidden states to logits. It is nil if the architecture has none for the task.
	Head nn.Layer
	// Class is the name of the network's class in transformers.
	Class string
	// MaxLength is the most tokens in a text. It is 0 for a network that takes images.
	MaxLength int
	// Causal says that a token sees no later one.
	Causal bool
}

// Network is an architecture with its weights.
type Network struct {
	Design `nn:"-"`

	// Layers has every layer with weights, under its name in the files.
	Layers map[string]nn.Layer `nn:",inline"`
	// Task is what the head does.
	Task Task
	// Labels names the classes of a classifier. A name that repeats has its index added.
	Labels []string
	// Config is the model's config.json, as [Network.Save] writes it.
	Config *Config `nn:"-"`

	head    []nn.Layer
	padding int // the token that a causal classifier passes over
}

// Hidden returns the last hidden states.
func (n *Network) Hidden(in Input) *graph.Node {
	switch isText := n.MaxLength > 0; {
	case !isText && in.Pixels.Rank() != 4:
		return graph.Fail(n.Class, errors.New("want Pixels of [batch, channels, height, width]"), present(in.Pixels, in.IDs)...)
	case isText && (in.IDs.Rank() != 2 || in.IDs.DType() != array.Int64):
		return graph.Fail(n.Class, errors.New("want IDs of int64 [batch, tokens]"), present(in.IDs, in.Pixels)...)
	case in.Segments != nil && in.Positions == nil:
		return graph.Fail(n.Class, errors.New("Segments need Positions"), in.Segments)
	case isText && in.Positions == nil && in.IDs.Dim(1) > n.MaxLength:
		return graph.Fail(n.Class, errors.Errorf("the model takes at most %d tokens", n.MaxLength), in.IDs)
	}
	return n.Body(in)
}

func present(optional ...*graph.Node) (given []*graph.Node) {
	for _, node := range optional {
		if node != nil {
			given = append(given, node)
		}
	}
	return given
}

// Logits returns what the head makes of the input; see [Task] for the shapes.
func (n *Network) Logits(in Input) *graph.Node {
	in.firstOnly = n.Task == Classify && !n.Causal && in.Segments == nil
	hidden := n.Hidden(in)
	switch {
	case n.Head == nil:
		return graph.Fail(n.Class, errors.New("the network has no head: load it with a Task"), hidden)
	case n.Task != Classify:
		return n.Head.Forward(hidden)
	case in.Segments != nil:
		return graph.Fail(n.Class, errors.New("a classifier takes one text a row, and no Segments"), hidden)
	case hidden.Rank() == 4:
		return n.Head.Forward(nodes.Mean(hidden, 2, 3))
	case !n.Causal:
		return n.Head.Forward(nodes.Index(hidden, 1, 0))
	}
	counts := nodes.NotEqual(in.IDs, nodes.Like(in.IDs, float64(n.padding)))
	if in.Mask != nil {
		counts = nodes.And(counts, in.Mask)
	}
	g, rows, steps := hidden.Graph(), hidden.Dim(0), hidden.Dim(1)
	last := nodes.Max(nodes.Mul(nodes.Cast(counts, array.Int64), countTo(g, steps)), 1)
	starts := nodes.Range(g, array.Int64, 0, float64(rows*steps), float64(steps))
	return n.Head.Forward(nodes.Gather(nodes.Reshape(hidden, rows*steps, -1), 0, nodes.Add(starts, last)))
}

// Summary returns the position of the token that a classifier reads: the first, or
// in a causal network the last that is not its padding token.
func (n *Network) Summary(ids []int) int {
	for i := len(ids) - 1; n.Causal && i > 0; i-- {
		if ids[i] != n.padding {
			return i
		}
	}
	return 0
}
