package arch

import (
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func distilBERT(s Source) Design {
	const eps = 1e-12
	Only(s.Config, "is_causal", false)
	width, inner := s.Size("hidden_size", s.Size("dim", 768)), s.Size("hidden_dim", 3072)
	vocabulary, length := s.Size("vocab_size", 30522), s.Size("max_position_embeddings", 512)
	headWidth := s.Share(width, "num_attention_heads", s.Size("n_heads", 12))
	activation, dropout := s.Activation("activation", "gelu"), s.Dropout("dropout", 0.1)
	base, head := s.Base("distilbert"), s.Head()
	base.AlsoAs("embeddings.word_embeddings.weight", "vocab_projector.weight")
	body := &encoder{
		words:     base.Embedding("embeddings.word_embeddings", vocabulary, width, s.Token("pad_token_id", 0)),
		positions: base.Embedding("embeddings.position_embeddings", length, width, NoToken), // stored, also if sinusoidal
		places:    Input.Places,
		start:     nn.Sequential{base.LayerNorm("embeddings.LayerNorm", width, eps), dropout},
	}
	for _, s := range base.Each("transformer.layer", s.Size("num_hidden_layers", s.Size("n_layers", 6))) {
		body.blocks = append(body.blocks, encoderBlock{
			query:     s.Linear("attention.q_lin", width, width, true),
			key:       s.Linear("attention.k_lin", width, width, true),
			value:     s.Linear("attention.v_lin", width, width, true),
			attention: &Attention{HeadWidth: headWidth, Dropout: s.Dropout("attention_dropout", 0.1)},
			out:       s.Linear("attention.out_lin", width, width, true),
			norm1:     s.LayerNorm("sa_layer_norm", width, eps),
			mlp:       nn.Sequential{s.Linear("ffn.lin1", width, inner, true), activation, s.Linear("ffn.lin2", inner, width, true), dropout},
			norm2:     s.LayerNorm("output_layer_norm", width, eps),
		})
	}
	d := Design{Body: body.forward, Class: "DistilBertModel", MaxLength: length}
	switch s.Task {
	case Classify:
		d.Class, d.Head = "DistilBertForSequenceClassification", nn.Sequential{
			head.Linear("pre_classifier", width, width, true), nn.Func(nodes.ReLU),
			s.Dropout("seq_classif_dropout", 0.2), head.Linear("classifier", width, s.Classes, true),
		}
	case ClassifyTokens:
		d.Class, d.Head = "DistilBertForTokenClassification", nn.Sequential{dropout, head.Linear("classifier", width, s.Classes, true)}
	case AnswerSpan:
		d.Class, d.Head = "DistilBertForQuestionAnswering", nn.Sequential{s.Dropout("qa_dropout", 0.1), head.Linear("qa_outputs", width, 2, true)}
	case FillMask, LanguageModeling:
		d.Class, d.Head = "DistilBertForMaskedLM", nn.Sequential{
			head.Linear("vocab_transform", width, width, true), activation, head.LayerNorm("vocab_layer_norm", width, eps),
			s.Unembed("vocab_projector", body.words, Get(s.Config, "tie_word_embeddings", true)), head.Offset("vocab_projector.bias", vocabulary),
		}
	}
	return d
}
