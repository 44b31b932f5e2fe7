package tokenizer

import (
	"encoding/json"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// A processorSpec is a post_processor as tokenizer.json has it.
type processorSpec struct {
	Type       string
	Processors []processorSpec

	Single, Pair  []struct{ Sequence, SpecialToken *slotSpec }
	SpecialTokens map[string]struct{ IDs []int } `json:"special_tokens"`

	CLS, Sep       *[2]json.RawMessage // a token and its id; nil for the token that has the role
	TrimOffsets    bool                `json:"trim_offsets"`
	AddPrefixSpace bool                `json:"add_prefix_space"`

	addBOS, addEOS bool // from tokenizer_config.json
}

type slotSpec struct {
	ID     string
	TypeID int `json:"type_id"`
}

// A processor lays out the tokens of one text or two.
type processor struct {
	single, pair template
	trims        []bool // for each trimming of offsets, whether a space before the text was added
}

// A template is a list of slots, each for special tokens or for one of the texts.
type template []slot

type slot struct {
	ids    []int
	text   int // 0, 1 or noText
	typeID int
}

const noText = -1

func (s *processorSpec) build(t *Tokenizer) (p processor, err error) {
	if s != nil {
		err = p.add(s, t)
	}
	if p.single == nil {
		p.single, p.pair = template{{text: 0}}, template{{text: 0}, {text: 1, typeID: 1}}
	}
	return p, err
}

func (p *processor) add(s *processorSpec, t *Tokenizer) (err error) {
	var single, pair template
	switch s.Type {
	case "Sequence":
		for _, part := range s.Processors {
			if err := p.add(&part, t); err != nil {
				return err
			}
		}
	case "TemplateProcessing":
		if single, err = s.template(false); err == nil {
			pair, err = s.template(true)
		}
	case "BertProcessing", "RobertaProcessing":
		single, pair, err = s.separated(t)
	case "ByteLevel":
		single, pair, err = s.bracketed(t)
	default:
		return errors.Errorf("the post_processor %q is not supported", s.Type)
	}
	if s.TrimOffsets {
		p.trims = append(p.trims, s.AddPrefixSpace)
	}
	if single != nil && p.single != nil {
		return errors.Errorf("a post_processor %q after another that adds tokens is not supported", s.Type)
	} else if single != nil {
		p.single, p.pair = single, pair
	}
	return err
}

func (s *processorSpec) template(pair bool) (layout template, err error) {
	slots, texts := s.Single, []string{"A"}
	if pair {
		slots, texts = s.Pair, []string{"A", "B"}
	}
	for _, spec := range slots {
		switch {
		case spec.SpecialToken != nil:
			special, ok := s.SpecialTokens[spec.SpecialToken.ID]
			if !ok {
				return nil, errors.Errorf("the post_processor uses %q, which is not among its special_tokens", spec.SpecialToken.ID)
			}
			layout = append(layout, slot{special.IDs, noText, spec.SpecialToken.TypeID})
		case spec.Sequence != nil && slices.Contains(texts, spec.Sequence.ID):
			layout = append(layout, slot{nil, slices.Index(texts, spec.Sequence.ID), spec.Sequence.TypeID})
		default:
			return nil, errors.Errorf("a template of the post_processor has a part that is neither a SpecialToken nor a Sequence of %v", texts)
		}
	}
	return layout, nil
}

// separated returns the templates of BERT or RoBERTa.
func (s *processorSpec) separated(t *Tokenizer) (single, pair template, err error) {
	cls, err := t.specialSlot("cls_token", s.CLS)
	if err != nil {
		return nil, nil, err
	}
	sep, err := t.specialSlot("sep_token", s.Sep)
	single = template{cls, {text: 0}, sep}
	if s.Type == "RobertaProcessing" {
		return single, slices.Concat(single, template{sep, {text: 1}, sep}), err
	}
	return single, slices.Concat(single, template{{text: 1, typeID: 1}, {sep.ids, noText, 1}}), err
}

// bracketed returns the templates that add_bos_token and add_eos_token ask for, if any.
func (s *processorSpec) bracketed(t *Tokenizer) (single, pair template, err error) {
	if !s.addBOS && !s.addEOS {
		return nil, nil, nil
	}
	bos, eos := slot{text: noText}, slot{text: noText}
	if s.addBOS {
		bos, err = t.specialSlot("bos_token", nil)
	}
	if s.addEOS && err == nil {
		eos, err = t.specialSlot("eos_token", nil)
	}
	single = template{bos, {text: 0}, eos}
	return single, slices.Concat(single, template{{bos.ids, noText, 1}, {text: 1, typeID: 1}, {eos.ids, noText, 1}}), err
}

func (t *Tokenizer) specialSlot(role string, given *[2]json.RawMessage) (slot, error) {
	id, ok := t.ID(t.roles[role])
	if given != nil {
		ok = json.Unmarshal(given[1], &id) == nil
	}
	if !ok {
		return slot{}, errors.Errorf("there is no %s to put around a text", role)
	}
	return slot{ids: []int{id}, text: noText}, nil
}

func (layout template) specialCount() (count int) {
	for _, s := range layout {
		count += len(s.ids)
	}
	return count
}

// appendIDs puts the ids of a single text into its slot, with or without the special tokens.
func (layout template) appendIDs(ids []int, ofText []int32, special bool) []int {
	for _, s := range layout {
		if s.text != noText {
			for _, id := range ofText {
				ids = append(ids, int(id))
			}
		} else if special {
			ids = append(ids, s.ids...)
		}
	}
	return ids
}

// fill is appendIDs for a whole encoding, of one text or two.
func (layout template) fill(sequences *[2][]token, special bool) Encoding {
	size := 0
	for _, s := range layout {
		if s.text != noText {
			size += len(sequences[s.text])
		} else if special {
			size += len(s.ids)
		}
	}
	both, offsets, at := make([]int, 2*size), make([][2]int, size), 0
	ids, typeIDs := both[:size:size], both[size:]
	for _, s := range layout {
		if s.text != noText {
			for _, t := range sequences[s.text] {
				ids[at], typeIDs[at], offsets[at] = int(t.id), s.typeID, [2]int{int(t.Start), int(t.End)}
				at++
			}
		} else if special {
			for _, id := range s.ids {
				ids[at], typeIDs[at] = id, s.typeID
				at++
			}
		}
	}
	return Encoding{IDs: ids, TypeIDs: typeIDs, Offsets: offsets}
}

// trimOffsets takes out of each token's range as many characters as it has spaces at each end.
func (t *Tokenizer) trimOffsets(tokens []token, text string) {
	for _, prefixed := range t.processor.trims {
		for i := range tokens {
			at := &tokens[i]
			at.End = max(at.Start, at.End)
			spelling := text[at.Start:at.End]
			if !at.added {
				spelling = t.model.Tokens[at.id]
			}
			leading, trailing := spacesAround(spelling)
			if prefixed && leading == 1 && (i == 0 || at.Start == 0) {
				leading = 0
			}
			for range leading {
				_, size := utf8.DecodeRuneInString(text[at.Start:at.End])
				at.Start += int32(size)
			}
			for range trailing {
				_, size := utf8.DecodeLastRuneInString(text[at.Start:at.End])
				at.End -= int32(size)
			}
		}
	}
}

func spacesAround(spelling string) (leading, trailing int) {
	inside := false
	for _, r := range spelling {
		if r != chars.OfByte[' '] && !unicode.IsSpace(r) {
			inside, trailing = true, 0
		} else if trailing++; !inside {
			leading++
		}
	}
	return leading, trailing
}
