package tokenizer

import (
	"encoding/json"
	"io/fs"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-ml/reprise/tokenizer/internal/decoder"
	"github.com/reprise-ml/reprise/tokenizer/internal/model"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

const (
	specFile     = "tokenizer.json"
	configFile   = "tokenizer_config.json"
	rolesFile    = "special_tokens_map.json"
	addedFile    = "added_tokens.json"
	templateFile = "chat_template.jinja"
	wordsFile    = "vocab.txt"
	vocabFile    = "vocab.json"
	mergesFile   = "merges.txt"
)

// Files lists the files that a tokenizer may consist of. To save one, copy those that it has.
func Files() []string {
	return []string{specFile, configFile, rolesFile, addedFile, templateFile, wordsFile, vocabFile, mergesFile}
}

// A spec is tokenizer.json, less its truncation and padding.
type spec struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *text.NormalizerSpec
	PreTokenizer  *text.PreTokenizerSpec `json:"pre_tokenizer"`
	Model         model.Spec
	PostProcessor *processorSpec `json:"post_processor"`
	Decoder       *decoder.Spec
}

// Load reads the tokenizer in a model's folder: tokenizer.json, or else vocab.txt, or else
// vocab.json with merges.txt. It also reads the rest of [Files] and, if those do not name the kind
// of tokenizer, the model_type in config.json.
func Load(fsys fs.FS) (*Tokenizer, error) {
	var s spec
	specErr := readJSON(fsys, specFile, &s)
	if optional(specErr) != nil {
		return nil, specErr
	}
	c, err := readConfig(fsys)
	if err != nil {
		return nil, err
	}
	source := specFile
	if specErr != nil {
		source, err = s.readVocabulary(fsys, c)
		if errors.Is(err, errNoVocabulary) {
			return nil, errors.Wrapf(specErr, "a tokenizer needs %s, %s, or %s with %s (a SentencePiece .model will not do)", specFile, wordsFile, vocabFile, mergesFile)
		} else if err != nil {
			return nil, err
		}
	}
	c.override(&s)
	t, err := s.build(c)
	return t, errors.Wrap(err, source)
}

func (s *spec) build(c *config) (t *Tokenizer, err error) {
	t = &Tokenizer{maxLength: c.maxLength(), truncateLeft: c.TruncationSide == "left", chatTemplate: string(c.ChatTemplate)}
	if t.normalizer, err = s.Normalizer.Build(); err != nil {
		return nil, err
	}
	if t.preTokenizer, err = s.PreTokenizer.Build(); err != nil {
		return nil, err
	}
	if t.model, err = s.Model.Build(t.preTokenizer.LeavesBytes); err != nil {
		return nil, err
	}
	if t.decoder, err = s.Decoder.Build(); err != nil {
		return nil, err
	}
	if t.added, t.roles, err = c.addTokens(s.AddedTokens, t.model); err != nil {
		return nil, err
	}
	t.added.index(t.normalizer, c.SplitSpecialTokens)
	if t.processor, err = s.PostProcessor.build(t); err != nil {
		return nil, err
	}
	return t, nil
}

func readText(fsys fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, errors.Wrap(err, name)
}

func readJSON[T any](fsys fs.FS, name string, into *T) error {
	data, err := readText(fsys, name)
	if err != nil {
		return err
	}
	return errors.Wrap(json.Unmarshal(data, into), name)
}

// optional drops the error of a file that does not exist.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
