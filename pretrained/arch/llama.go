package arch

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type llamaBlock struct {
	norm1, query, key, value, out nn.Layer
	attention                     *Attention
	norm2, gate, up, down         nn.Layer
}

func (b llamaBlock) forward(x *graph.Node, in Input) *graph.Node {
	h := b.norm1.Forward(x)
	x = nodes.Add(x, b.out.Forward(b.attention.Attend(b.query.Forward(h), b.key.Forward(h), b.value.Forward(h), in)))
	h = b.norm2.Forward(x)
	return nodes.Add(x, b.down.Forward(nodes.Mul(b.gate.Forward(h), b.up.Forward(h))))
}

// llamaKind is what Llama and Qwen2 differ in. The sizes are defaults.
type llamaKind struct {
	name                      string
	qkvBias, outBias, mlpBias bool
	vocabulary, inner, length int
}

func llama(s Source) Design {
	bias := Get(s.Config, "attention_bias", false)
	return llamaKind{"Llama", bias, bias, Get(s.Config, "mlp_bias", false), 32000, 11008, 2048}.build(s)
}

func qwen2(s Source) Design {
	Only(s.Config, "use_sliding_window", false)
	if slices.ContainsFunc(Get[[]string](s.Config, "layer_types", nil), func(t string) bool { return t != "full_attention" }) {
		s.Refuse("layer_types", "only full_attention is supported")
	}
	return llamaKind{"Qwen2", true, false, false, 151936, 22016, 32768}.build(s)
}

func (k llamaKind) build(s Source) Design {
	Only(s.Config, "is_causal", true)
	width, inner, eps := s.Size("hidden_size", 4096), s.Size("intermediate_size", k.inner), s.Positive("rms_norm_eps", 1e-6)
	heads, length := s.Size("num_attention_heads", 32), s.Size("max_position_embeddings", k.length)
	shared, headWidth := s.Size("num_key_value_heads", heads), s.Size("head_dim", width/heads)
	if heads%shared != 0 {
		s.Refuse("num_key_value_heads", "it has to divide num_attention_heads")
	}
	turn := s.Rotary(headWidth, length)

	base := s.Base("model")
	base.AlsoAs("embed_tokens.weight", "lm_head.weight")
	words := base.Embedding("embed_tokens", s.Size("vocab_size", k.vocabulary), width, s.Token("pad_token_id", NoToken))
	norm := base.RMSNorm("norm", width, eps)
	var blocks []llamaBlock
	for _, s := range base.Each("layers", s.Size("num_hidden_layers", 32)) {
		blocks = append(blocks, llamaBlock{
			norm1:     s.RMSNorm("input_layernorm", width, eps),
			query:     s.Linear("self_attn.q_proj", width, heads*headWidth, k.qkvBias),
			key:       s.Linear("self_attn.k_proj", width, shared*headWidth, k.qkvBias),
			value:     s.Linear("self_attn.v_proj", width, shared*headWidth, k.qkvBias),
			attention: &Attention{HeadWidth: headWidth, Causal: true, Dropout: s.Dropout("attention_dropout", 0), Turn: turn},
			out:       s.Linear("self_attn.o_proj", heads*headWidth, width, k.outBias),
			norm2:     s.RMSNorm("post_attention_layernorm", width, eps),
			gate:      nn.Sequential{s.Linear("mlp.gate_proj", width, inner, k.mlpBias), s.Activation("hidden_act", "silu")},
			up:        s.Linear("mlp.up_proj", width, inner, k.mlpBias),
			down:      s.Linear("mlp.down_proj", inner, width, k.mlpBias),
		})
	}

	d := Design{Class: k.name + "Model", MaxLength: length, Causal: true, Body: func(in Input) *graph.Node {
		x := words.Forward(in.IDs)
		for _, b := range blocks {
			x = b.forward(x, in)
		}
		return norm.Forward(x)
	}}
	switch head := s.Head(); s.Task {
	case PredictNext, LanguageModeling:
		d.Class, d.Head = k.name+"ForCausalLM", s.Unembed("lm_head", words, Get(s.Config, "tie_word_embeddings", false))
	case Classify:
		d.Class, d.Head = k.name+"ForSequenceClassification", head.Linear("score", width, s.Classes, false)
	case ClassifyTokens:
		dropout := s.Dropout("classifier_dropout", s.Rate("hidden_dropout", 0.1))
		score := head.Linear("score", width, s.Classes, Get(s.Config, "token_classification_bias", true))
		d.Class, d.Head = k.name+"ForTokenClassification", nn.Sequential{dropout, score}
	}
	return d
}
