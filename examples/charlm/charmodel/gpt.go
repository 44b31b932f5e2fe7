package charmodel

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// gpt is a causal transformer. Its positions are rotary, hence relative, so it
// can write a text longer than those it was trained on.
type gpt struct {
	Embed  *nn.Embedding
	Blocks []*nn.TransformerBlock
	Norm   *nn.LayerNorm
	Head   *nn.Linear
}

func newGPT(rng *rand.Rand, characters int) *gpt {
	const width, heads, blocks = 128, 4, 4
	m := &gpt{Embed: nn.NewEmbedding(rng, characters, width), Norm: nn.NewLayerNorm(width), Head: nn.NewLinear(rng, width, characters)}
	for range blocks {
		m.Blocks = append(m.Blocks, nn.NewTransformerBlock(rng, width, heads, nn.TransformerOptions{
			NormFirst: true, Causal: true, Rotary: &nn.Rotary{}, Activation: nodes.GELUTanh,
		}))
	}
	return m
}

func (m *gpt) Forward(ids *graph.Node) *graph.Node {
	x := m.Embed.Forward(ids)
	for _, block := range m.Blocks {
		x = block.Forward(x)
	}
	return m.Head.Forward(m.Norm.Forward(x))
}

func (m *gpt) decode(id, position *graph.Node, length int) *graph.Node {
	// Look back no further than in training.
	distance := nodes.Sub(position, nodes.Range(id.Graph(), array.Int64, 0, float64(length), 1))
	near := nodes.Less(distance, nodes.Like(distance, sequenceLength))
	x := m.Embed.Forward(id)
	for _, block := range m.Blocks {
		x = block.Attend(x, nn.AttendOptions{Cache: block.SelfAttn.NewCache(1, length), Offset: position, Mask: near})
	}
	return m.Head.Forward(m.Norm.Forward(x))
}
