package tokenizer

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/model"
)

// A config is what transformers keeps beside tokenizer.json.
type config struct {
	Class          string       `json:"tokenizer_class"`
	ModelMaxLength float64      `json:"model_max_length"`
	MaxLen         float64      `json:"max_len"` // its older name
	TruncationSide string       `json:"truncation_side"`
	ChatTemplate   chatTemplate `json:"chat_template"`

	Added              map[int32]addedToken `json:"added_tokens_decoder"`
	SplitSpecialTokens bool                 `json:"split_special_tokens"`
	specialTokens

	LowerCase      *bool `json:"do_lower_case"`
	StripAccents   *bool `json:"strip_accents"`
	Chinese        *bool `json:"tokenize_chinese_chars"`
	AddPrefixSpace *bool `json:"add_prefix_space"`
	TrimOffsets    *bool `json:"trim_offsets"`

	// Only for a folder without tokenizer.json.
	AddBOS        bool     `json:"add_bos_token"`
	AddEOS        bool     `json:"add_eos_token"`
	BasicTokenize *bool    `json:"do_basic_tokenize"`
	NeverSplit    []string `json:"never_split"`
}

// specialTokens are special_tokens_map.json, and a part of tokenizer_config.json.
type specialTokens struct {
	BOS        role      `json:"bos_token"`
	EOS        role      `json:"eos_token"`
	Unk        role      `json:"unk_token"`
	Sep        role      `json:"sep_token"`
	Pad        role      `json:"pad_token"`
	CLS        role      `json:"cls_token"`
	Mask       role      `json:"mask_token"`
	Additional tokenList `json:"additional_special_tokens"`
	Extra      tokenList `json:"extra_special_tokens"`
}

// roleNames are in the order in which transformers gives ids to those that are new.
var roleNames = [...]string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

func (s *specialTokens) roles() [len(roleNames)]*role {
	return [...]*role{&s.BOS, &s.EOS, &s.Unk, &s.Sep, &s.Pad, &s.CLS, &s.Mask}
}

// A role is a special token that a file gives as its text, as an object, or as null for none.
type role struct {
	addedToken
	given bool
}

func (r *role) UnmarshalJSON(data []byte) error {
	if *r = (role{given: true}); data[0] == '"' {
		return json.Unmarshal(data, &r.Content)
	}
	return json.Unmarshal(data, &r.addedToken)
}

// A tokenList is a list in a file, or the values of an object.
type tokenList []role

func (l *tokenList) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]role)(l))
	}
	var named map[string]role
	err := json.Unmarshal(data, &named)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		*l = append(*l, named[name])
	}
	return err
}

// A chatTemplate is a string in a file, or the default one of a list.
type chatTemplate string

func (t *chatTemplate) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var list []struct{ Name, Template string }
	err := json.Unmarshal(data, &list)
	for _, entry := range list {
		if entry.Name == "default" {
			*t = chatTemplate(entry.Template)
		}
	}
	return err
}

func readConfig(fsys fs.FS) (*config, error) {
	c := &config{}
	if err := optional(readJSON(fsys, configFile, c)); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "left", "right"}, c.TruncationSide) {
		return nil, errors.Errorf("%s: the truncation_side %q is neither left nor right", configFile, c.TruncationSide)
	}
	if c.Added == nil { // added_tokens_decoder took the place of two files
		if err := c.readOlderFiles(fsys); err != nil {
			return nil, err
		}
	}
	if template, err := readText(fsys, templateFile); err == nil {
		c.ChatTemplate = chatTemplate(template)
	} else if optional(err) != nil {
		return nil, err
	}
	if c.Class == "" {
		var ofModel struct {
			Class string `json:"tokenizer_class"`
			Type  string `json:"model_type"`
		}
		if err := optional(readJSON(fsys, "config.json", &ofModel)); err != nil {
			return nil, err
		}
		c.Class = cmp.Or(ofModel.Class, ofModel.Type)
	}
	return c, nil
}

func (c *config) readOlderFiles(fsys fs.FS) error {
	var ids map[string]int32
	if err := cmp.Or(optional(readJSON(fsys, rolesFile, &c.specialTokens)), optional(readJSON(fsys, addedFile, &ids))); err != nil {
		return err
	}
	c.Added = map[int32]addedToken{}
	for content, id := range ids {
		special := slices.ContainsFunc(c.special(), func(r role) bool { return r.Content == content })
		c.Added[id] = addedToken{Content: content, Special: special, Normalized: !special, bare: true}
	}
	return nil
}

func (c *config) special() (all []role) {
	for _, r := range c.roles() {
		all = append(all, *r)
	}
	return slices.Concat(all, c.Additional, c.Extra)
}

// kind returns "bert" for the class BertTokenizerFast, and so on, or the model_type.
func (c *config) kind() string {
	name := strings.TrimSuffix(strings.TrimSuffix(c.Class, "Fast"), "Tokenizer")
	return strings.ToLower(strings.ReplaceAll(name, "-", ""))
}

func (c *config) maxLength() int {
	length := cmp.Or(c.ModelMaxLength, c.MaxLen)
	if length < 0 || length > math.MaxInt32 { // transformers writes 1e30 for none
		return 0
	}
	return int(length)
}

// override applies the settings that transformers puts above those of tokenizer.json.
func (c *config) override(s *spec) {
	if n := s.Normalizer; n != nil && n.Type == "BertNormalizer" && families[c.kind()].wordPiece {
		n.Lowercase = *cmp.Or(c.LowerCase, &n.Lowercase)
		n.Chinese = *cmp.Or(c.Chinese, &n.Chinese)
		n.StripAccents = cmp.Or(c.StripAccents, n.StripAccents)
	}
	if p := s.PreTokenizer; p != nil && p.Type == "ByteLevel" {
		p.AddPrefixSpace = cmp.Or(c.AddPrefixSpace, p.AddPrefixSpace)
	}
	if p := s.PostProcessor; p != nil && p.Type == "RobertaProcessing" {
		p.AddPrefixSpace = *cmp.Or(c.AddPrefixSpace, &p.AddPrefixSpace)
		p.TrimOffsets = *cmp.Or(c.TrimOffsets, &p.TrimOffsets)
	}
}

// addTokens joins the added tokens of tokenizer.json and of the other files, and returns them with
// the text of each role.
func (c *config) addTokens(ofSpec []addedToken, m *model.Model) (*addedVocabulary, map[string]string, error) {
	v := newAddedVocabulary(m)
	for _, token := range ofSpec {
		v.add(token)
	}
	for _, id := range slices.Sorted(maps.Keys(c.Added)) {
		token := c.Added[id]
		_, placed := v.ids[token.Content] // by tokenizer.json, whose word counts
		if v.add(token); !placed && token.Content != "" && v.ids[token.Content] != id {
			return nil, nil, errors.Errorf("the added token %q is listed with the id %d, but its place in the vocabulary is %d",
				token.Content, id, v.ids[token.Content])
		}
	}
	usual, roles := families[c.kind()].roles, map[string]string{}
	for i, r := range c.roles() {
		if !r.given && v.has(usual[i].Content) {
			r.addedToken = usual[i]
		}
		if r.Content != "" {
			roles[roleNames[i]] = r.Content
		}
	}
	for _, r := range c.special() {
		r.Special, r.bare = true, true
		v.add(r.addedToken)
	}
	return v, roles, nil
}
