package arch

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

func xlmRoberta(s Source) Design { return robertaNamed(s, "XLMRoberta", 30522) }

func roberta(s Source) Design { return robertaNamed(s, "Roberta", 50265) }

func robertaNamed(s Source, name string, vocabulary int) Design {
	c, base, head, padding := readBERT(s, vocabulary), s.Base("roberta"), s.Head(), s.Token("pad_token_id", 1)
	if padding < 0 || padding+1 >= c.length {
		s.Refuse("pad_token_id", "the positions start after it")
	}
	base.AlsoAs("embeddings.word_embeddings.weight", "lm_head.decoder.weight")
	body := c.body(base, padding, padding)
	body.places = func(in Input) *graph.Node { return placesAfter(in, padding) }
	d := Design{Body: body.forward, Class: name + "Model", MaxLength: c.length - padding - 1}
	switch s.Task {
	case Classify:
		d.Class, d.Head = name+"ForSequenceClassification", nn.Sequential{
			c.headDropout, head.Linear("classifier.dense", c.width, c.width, true), nn.Func(nodes.Tanh),
			c.headDropout, head.Linear("classifier.out_proj", c.width, s.Classes, true),
		}
	case ClassifyTokens:
		d.Class, d.Head = name+"ForTokenClassification", nn.Sequential{c.headDropout, head.Linear("classifier", c.width, s.Classes, true)}
	case AnswerSpan:
		d.Class, d.Head = name+"ForQuestionAnswering", head.Linear("qa_outputs", c.width, 2, true)
	case FillMask, LanguageModeling:
		Only(s.Config, "tie_word_embeddings", true)
		s.AlsoAs("lm_head.bias", "lm_head.decoder.bias")
		d.Class, d.Head = name+"ForMaskedLM", nn.Sequential{
			head.Linear("lm_head.dense", c.width, c.width, true), nn.Func(nodes.GELU), head.LayerNorm("lm_head.layer_norm", c.width, c.eps),
			s.Unembed("lm_head.decoder", body.words, true), head.Offset("lm_head.bias", c.vocabulary),
		}
	}
	return d
}

// placesAfter numbers the tokens of each text from padding+1 on, and passes over
// the padding token, which has the position of its own id wherever it stands.
func placesAfter(in Input, padding int) *graph.Node {
	id := nodes.Like(in.IDs, float64(padding))
	counts := nodes.Cast(nodes.NotEqual(in.IDs, id), array.Int64)
	sums := nodes.CumSum(counts, 1)
	if in.Segments != nil {
		starts := nodes.Sub(Input{IDs: in.IDs}.Places(), in.Positions)
		sums = nodes.Sub(sums, nodes.GatherElements(nodes.Sub(sums, counts), 1, starts))
	}
	return nodes.Add(nodes.Mul(sums, counts), id)
}
