package arch

import (
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type vitBlock struct {
	norm, query, key, value nn.Layer
	attention               *Attention
	out, mlp                nn.Layer
}

func (b vitBlock) forward(x *graph.Node, wanted func(*graph.Node) *graph.Node) *graph.Node {
	h := b.norm.Forward(x)
	x = nodes.Add(wanted(x), b.out.Forward(b.attention.Attend(b.query.Forward(wanted(h)), b.key.Forward(h), b.value.Forward(h), Input{})))
	return nodes.Add(x, b.mlp.Forward(x))
}

func vit(s Source) Design {
	Only(s.Config, "is_causal", false)
	width, inner, eps := s.Size("hidden_size", 768), s.Size("intermediate_size", 3072), s.Positive("layer_norm_eps", 1e-12)
	image, patch := sides(s.Config, "image_size", 224), sides(s.Config, "patch_size", 16)
	heads, bias, dropout := s.Size("num_attention_heads", 12), Get(s.Config, "qkv_bias", true), s.Dropout("hidden_dropout_prob", 0)
	headWidth := s.Size("head_dim", width/heads)

	base := s.Base("vit")
	window := array.Shape{width, s.Size("num_channels", 3), patch[0], patch[1]}
	patches := base.Conv("embeddings.patch_embeddings.projection", window, true, nodes.ConvOptions{Stride: patch})
	first := base.Offset("embeddings.cls_token", 1, 1, width)
	positions := base.Offset("embeddings.position_embeddings", 1, 1+(image[0]/patch[0])*(image[1]/patch[1]), width)
	norm := base.LayerNorm("layernorm", width, eps)
	var blocks []vitBlock
	for _, s := range base.Each("encoder.layer", s.Size("num_hidden_layers", 12)) {
		blocks = append(blocks, vitBlock{
			norm:      s.LayerNorm("layernorm_before", width, eps),
			query:     s.Linear("attention.attention.query", width, heads*headWidth, bias),
			key:       s.Linear("attention.attention.key", width, heads*headWidth, bias),
			value:     s.Linear("attention.attention.value", width, heads*headWidth, bias),
			attention: &Attention{HeadWidth: headWidth, Dropout: s.Dropout("attention_probs_dropout_prob", 0)},
			out:       nn.Sequential{s.Linear("attention.output.dense", heads*headWidth, width, true), dropout},
			mlp: nn.Sequential{
				s.LayerNorm("layernorm_after", width, eps), s.Linear("intermediate.dense", width, inner, true),
				s.Activation("hidden_act", "gelu"), s.Linear("output.dense", inner, width, true), dropout,
			},
		})
	}

	d := Design{Class: "ViTModel", Body: func(in Input) *graph.Node {
		if !in.Pixels.Shape()[2:].Equal(image) {
			return graph.Fail("vit", errors.Errorf("the model's image_size is %v", image), in.Pixels)
		}
		x := nodes.SwapAxes(nodes.Flatten(patches.Forward(in.Pixels), 2), 1, 2)
		x = nodes.Concat(1, first.Forward(nodes.Zeros(x.Graph(), x.DType(), x.Dim(0), 1, width)), x)
		x = dropout.Forward(positions.Forward(x))
		for i, b := range blocks {
			wanted := Input{}.Wanted // all
			if i == len(blocks)-1 {
				wanted = in.Wanted
			}
			x = b.forward(x, wanted)
		}
		return norm.Forward(x)
	}}
	if s.Task == Classify {
		d.Class, d.Head = "ViTForImageClassification", s.Head().Linear("classifier", width, s.Classes, true)
	}
	return d
}

// sides reads a height and a width, which may be given as one number.
func sides(c *Config, key string, otherwise int) []int {
	var both []int
	if json.Unmarshal(Get[json.RawMessage](c, key, nil), &both) == nil && len(both) == 2 && min(both[0], both[1]) > 0 {
		return both
	}
	side := c.Size(key, otherwise)
	return []int{side, side}
}
