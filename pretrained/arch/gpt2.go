package arch

import (
	"math"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type gpt2Block struct {
	qkv       nn.Layer
	attention *Attention
	out, mlp  nn.Layer
}

func (b gpt2Block) forward(x *graph.Node, in Input) *graph.Node {
	qkv := nodes.Chunk(b.qkv.Forward(x), 2, 3)
	x = nodes.Add(x, b.out.Forward(b.attention.Attend(qkv[0], qkv[1], qkv[2], in)))
	return nodes.Add(x, b.mlp.Forward(x))
}

func gpt2(s Source) Design {
	Only(s.Config, "is_causal", true)
	width, length := s.Size("hidden_size", s.Size("n_embd", 768)), s.Size("max_position_embeddings", s.Size("n_positions", 1024))
	inner, eps := s.Size("n_inner", 4*width), s.Positive("layer_norm_epsilon", 1e-5)
	headWidth := s.Share(width, "num_attention_heads", s.Size("n_head", 12))
	activation, dropout := s.Activation("activation_function", "gelu_new"), s.Dropout("resid_pdrop", 0.1)

	base := s.Base("transformer")
	base.AlsoAs("wte.weight", "lm_head.weight")
	words, positions := base.Embedding("wte", s.Size("vocab_size", 50257), width, NoToken), base.Embedding("wpe", length, width, NoToken)
	start, norm := s.Dropout("embd_pdrop", 0.1), base.LayerNorm("ln_f", width, eps)
	var blocks []gpt2Block
	for i, s := range base.Each("h", s.Size("num_hidden_layers", s.Size("n_layer", 12))) {
		attention := &Attention{HeadWidth: headWidth, Causal: true, Scale: 1, Dropout: s.Dropout("attn_pdrop", 0.1)}
		if Get(s.Config, "scale_attn_weights", true) {
			attention.Scale /= math.Sqrt(float64(headWidth))
		}
		if Get(s.Config, "scale_attn_by_inverse_layer_idx", false) {
			attention.Scale /= float64(i + 1)
		}
		blocks = append(blocks, gpt2Block{
			qkv:       nn.Sequential{s.LayerNorm("ln_1", width, eps), s.FlippedLinear("attn.c_attn", width, 3*width)},
			attention: attention,
			out:       nn.Sequential{s.FlippedLinear("attn.c_proj", width, width), dropout},
			mlp: nn.Sequential{
				s.LayerNorm("ln_2", width, eps), s.FlippedLinear("mlp.c_fc", width, inner), activation, s.FlippedLinear("mlp.c_proj", inner, width), dropout,
			},
		})
	}

	d := Design{Class: "GPT2Model", MaxLength: length, Causal: true, Body: func(in Input) *graph.Node {
		x := start.Forward(nodes.Add(words.Forward(in.IDs), positions.Forward(in.Places())))
		for _, b := range blocks {
			x = b.forward(x, in)
		}
		return norm.Forward(x)
	}}
	switch head := s.Head(); s.Task {
	case PredictNext, LanguageModeling:
		d.Class, d.Head = "GPT2LMHeadModel", s.Unembed("lm_head", words, Get(s.Config, "tie_word_embeddings", true))
	case Classify:
		d.Class, d.Head = "GPT2ForSequenceClassification", head.Linear("score", width, s.Classes, false)
	case ClassifyTokens:
		dropout := s.Dropout("classifier_dropout", s.Rate("hidden_dropout", 0.1))
		d.Class, d.Head = "GPT2ForTokenClassification", nn.Sequential{dropout, head.Linear("classifier", width, s.Classes, true)}
	case AnswerSpan:
		d.Class, d.Head = "GPT2ForQuestionAnswering", head.Linear("qa_outputs", width, 2, true)
	}
	return d
}
