package tokenizer

import (
	"cmp"
	"io/fs"
	"strings"
	"unicode"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/decoder"
	"github.com/reprise-ml/reprise/tokenizer/internal/model"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

// A family is what a class of transformers knows, and the files therefore leave out.
type family struct {
	roles     [len(roleNames)]addedToken
	wordPiece bool
	describe  func(*spec, *config) // all but the model; nil if only tokenizer.json tells
}

func usualRoles(contents ...string) (roles [len(roleNames)]addedToken) {
	for i, content := range contents {
		roles[i] = addedToken{Content: content, LStrip: content == "<mask>"}
	}
	return roles
}

const endOfText = "<|endoftext|>"

var (
	bert    = family{usualRoles("", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"), true, (*spec).describeBERT}
	roberta = family{usualRoles("<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"), false, (*spec).describeRoBERTa}
	gpt2    = family{usualRoles(endOfText, endOfText, endOfText), false, (*spec).describeGPT2}

	families = map[string]family{
		"bert": bert, "distilbert": bert, "electra": bert, "mobilebert": bert,
		"roberta": roberta, "bart": roberta, "longformer": roberta,
		"xlmroberta": {roles: roberta.roles},
		"gpt2":       gpt2, "gpt_neo": gpt2, "gptj": gpt2,
		"qwen2": {usualRoles("", endOfText, endOfText, "", endOfText), false, (*spec).describeQwen2},
	}
)

var errNoVocabulary = errors.New("no vocabulary")

// readVocabulary fills the spec for a folder without tokenizer.json, and returns the file it rests on.
func (s *spec) readVocabulary(fsys fs.FS, c *config) (source string, err error) {
	source, kind := wordsFile, "bert"
	if err = s.readWords(fsys); errors.Is(err, fs.ErrNotExist) {
		source, kind = vocabFile, "gpt2"
		if err = readJSON(fsys, vocabFile, &s.Model.Vocab); errors.Is(err, fs.ErrNotExist) {
			return "", errNoVocabulary
		} else if err == nil {
			err = s.readMerges(fsys)
		}
		if _, isGPT2 := s.Model.Vocab.IDs[endOfText]; !isGPT2 {
			kind = "roberta"
		}
	}
	if err != nil {
		return "", err
	}
	c.Class = cmp.Or(c.Class, kind)
	f := families[c.kind()]
	switch {
	case f.describe == nil || f.wordPiece != (source == wordsFile):
		return "", errors.Errorf("%s without %s is not supported for the tokenizer of %q", source, specFile, c.Class)
	case c.BasicTokenize != nil && !*c.BasicTokenize:
		return "", errors.Errorf("%s: do_basic_tokenize false is not supported", configFile)
	case len(c.NeverSplit) > 0:
		return "", errors.Errorf("%s: never_split is not supported", configFile)
	}
	f.describe(s, c)
	return source, nil
}

func (s *spec) readWords(fsys fs.FS) error {
	data, err := readText(fsys, wordsFile)
	s.Model.Vocab.IDs = map[string]int32{}
	id := int32(0)
	for line := range strings.Lines(string(data)) {
		s.Model.Vocab.IDs[strings.TrimRight(line, "\r\n")] = id
		id++
	}
	return err
}

func (s *spec) readMerges(fsys fs.FS) error {
	data, err := readText(fsys, mergesFile)
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		if line = strings.TrimRightFunc(line, unicode.IsSpace); line == "" || strings.HasPrefix(line, "#version") {
			continue
		}
		merge, err := model.ParseMerge(line)
		if err != nil {
			return errors.Wrapf(err, "%s, line %d", mergesFile, number)
		}
		s.Model.Merges = append(s.Model.Merges, merge)
	}
	return err
}

func (s *spec) describeBERT(c *config) {
	s.Normalizer = &text.NormalizerSpec{Type: "BertNormalizer", CleanText: true, Chinese: true, Lowercase: true}
	s.PreTokenizer = &text.PreTokenizerSpec{Type: "BertPreTokenizer"}
	s.Model.Type, s.Model.Prefix, s.Model.MaxWordChars = "WordPiece", "##", new(100)
	s.Model.UnkToken = new(cmp.Or(c.Unk.Content, "[UNK]"))
	s.PostProcessor = &processorSpec{Type: "BertProcessing"}
	s.Decoder = &decoder.Spec{Type: "WordPiece", Prefix: "##", Cleanup: true}
}

func (s *spec) describeGPT2(c *config) {
	s.PreTokenizer = &text.PreTokenizerSpec{Type: "ByteLevel", MetaspaceSpec: text.MetaspaceSpec{AddPrefixSpace: new(false)}}
	s.Model.Type = "BPE"
	s.PostProcessor = &processorSpec{Type: "ByteLevel", addBOS: c.AddBOS, addEOS: c.AddEOS}
	s.Decoder = &decoder.Spec{Type: "ByteLevel"}
}

func (s *spec) describeRoBERTa(c *config) {
	s.describeGPT2(c)
	s.PostProcessor = &processorSpec{Type: "RobertaProcessing", TrimOffsets: true}
}

func (s *spec) describeQwen2(c *config) {
	s.describeGPT2(c)
	s.Normalizer = &text.NormalizerSpec{Type: "NFC"}
	bytes := *s.PreTokenizer
	bytes.UseRegex, bytes.AddPrefixSpace = new(false), cmp.Or(c.AddPrefixSpace, new(false))
	s.PreTokenizer = &text.PreTokenizerSpec{Type: "Sequence", PreTokenizers: []text.PreTokenizerSpec{
		{Type: "Split", Pattern: text.PatternSpec{Regex: text.Qwen2Pattern}, Behavior: "Isolated"}, bytes,
	}}
}
