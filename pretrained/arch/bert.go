package arch

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// encoder is the body of BERT and its relatives.
type encoder struct {
	words, positions, types *Embedding // types may be nil
	places                  func(Input) *graph.Node
	start                   nn.Layer
	blocks                  []encoderBlock
}

// encoderBlock normalizes after each sum.
type encoderBlock struct {
	query, key, value nn.Layer
	attention         *Attention
	out, norm1        nn.Layer
	mlp, norm2        nn.Layer
}

func (e *encoder) forward(in Input) *graph.Node {
	x := e.words.Forward(in.IDs)
	if types := in.TypeIDs; e.types != nil {
		if types == nil {
			types = nodes.Like(in.IDs, 0)
		}
		x = nodes.Add(x, e.types.Forward(types))
	}
	x = e.start.Forward(nodes.Add(x, e.positions.Forward(e.places(in))))
	for i, b := range e.blocks {
		keys, values := b.key.Forward(x), b.value.Forward(x)
		if i == len(e.blocks)-1 {
			x = in.Wanted(x)
		}
		mixed := b.attention.Attend(b.query.Forward(x), keys, values, in)
		x = b.norm1.Forward(nodes.Add(b.out.Forward(mixed), x))
		x = b.norm2.Forward(nodes.Add(b.mlp.Forward(x), x))
	}
	return x
}

// bertSettings are those that the body and the heads share.
type bertSettings struct {
	width, vocabulary, length int
	eps                       float64
	activation                nn.Func
	dropout, headDropout      nn.Dropout
}

func readBERT(s Source, vocabulary int) bertSettings {
	Only(s.Config, "position_embedding_type", "absolute")
	Only(s.Config, "is_decoder", false)
	Only(s.Config, "is_causal", false)
	dropout := s.Dropout("hidden_dropout_prob", 0.1)
	return bertSettings{
		width: s.Size("hidden_size", 768), vocabulary: s.Size("vocab_size", vocabulary), length: s.Size("max_position_embeddings", 512),
		eps: s.Positive("layer_norm_eps", 1e-12), activation: s.Activation("hidden_act", "gelu"),
		dropout: dropout, headDropout: s.Dropout("classifier_dropout", dropout.P),
	}
}

func (c bertSettings) body(s Source, padding, positionPadding int) *encoder {
	tables, inner := s.In("embeddings"), s.Size("intermediate_size", 3072)
	e := &encoder{
		words:     tables.Embedding("word_embeddings", c.vocabulary, c.width, padding),
		positions: tables.Embedding("position_embeddings", c.length, c.width, positionPadding),
		types:     tables.Embedding("token_type_embeddings", s.Size("type_vocab_size", 2), c.width, NoToken),
		places:    Input.Places,
		start:     nn.Sequential{tables.LayerNorm("LayerNorm", c.width, c.eps), c.dropout},
	}
	for _, s := range s.Each("encoder.layer", s.Size("num_hidden_layers", 12)) {
		e.blocks = append(e.blocks, encoderBlock{
			query:     s.Linear("attention.self.query", c.width, c.width, true),
			key:       s.Linear("attention.self.key", c.width, c.width, true),
			value:     s.Linear("attention.self.value", c.width, c.width, true),
			attention: &Attention{HeadWidth: s.Share(c.width, "num_attention_heads", 12), Dropout: s.Dropout("attention_probs_dropout_prob", 0.1)},
			out:       nn.Sequential{s.Linear("attention.output.dense", c.width, c.width, true), c.dropout},
			norm1:     s.LayerNorm("attention.output.LayerNorm", c.width, c.eps),
			mlp: nn.Sequential{
				s.Linear("intermediate.dense", c.width, inner, true), c.activation, s.Linear("output.dense", inner, c.width, true), c.dropout,
			},
			norm2: s.LayerNorm("output.LayerNorm", c.width, c.eps),
		})
	}
	return e
}

func bert(s Source) Design {
	c, base, head := readBERT(s, 30522), s.Base("bert"), s.Head()
	base.AlsoAs("embeddings.word_embeddings.weight", "cls.predictions.decoder.weight")
	body := c.body(base, s.Token("pad_token_id", 0), NoToken)
	d := Design{Body: body.forward, Class: "BertModel", MaxLength: c.length}
	switch s.Task {
	case Classify:
		d.Class, d.Head = "BertForSequenceClassification", nn.Sequential{
			base.Head().Linear("pooler.dense", c.width, c.width, true), nn.Func(nodes.Tanh),
			c.headDropout, head.Linear("classifier", c.width, s.Classes, true),
		}
	case ClassifyTokens:
		d.Class, d.Head = "BertForTokenClassification", nn.Sequential{c.headDropout, head.Linear("classifier", c.width, s.Classes, true)}
	case AnswerSpan:
		d.Class, d.Head = "BertForQuestionAnswering", head.Linear("qa_outputs", c.width, 2, true)
	case FillMask, LanguageModeling:
		Only(s.Config, "tie_word_embeddings", true)
		s.AlsoAs("cls.predictions.bias", "cls.predictions.decoder.bias")
		d.Class, d.Head = "BertForMaskedLM", nn.Sequential{
			head.Linear("cls.predictions.transform.dense", c.width, c.width, true), c.activation,
			head.LayerNorm("cls.predictions.transform.LayerNorm", c.width, c.eps),
			s.Unembed("cls.predictions.decoder", body.words, true), head.Offset("cls.predictions.bias", c.vocabulary),
		}
	}
	return d
}
