package tokenizer_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-ml/reprise/tokenizer"
)

// folder returns files from their names and contents, in turn.
func folder(namesAndContents ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(namesAndContents, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

const (
	words   = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nthin\nplate\n##s\nThin\né\ne\n"
	vocab   = `{"a":0, "b":1, "Ġ":2, "ab":3, "Ġab":4, "<|endoftext|>":5, "1":6, "11":7}`
	roberta = `{"a":0, "b":1, "Ġ":2, "ab":3, "Ġab":4, "<s>":5, "1":6, "11":7, "</s>":8, "<pad>":9, "<mask>":10}`
	merges  = "#version: 0.2\na b\nĠ ab\n1 1\n"
	config  = "tokenizer_config.json"
)

func TestFoldersWithoutTokenizerJSON(t *testing.T) {
	bert, gpt2 := []string{"vocab.txt", words}, []string{"vocab.json", vocab, "merges.txt", merges}
	for name, test := range map[string]struct {
		files []string
		text  string
		want  []int
	}{
		"uncased":      {bert, "Thin plates é x[MASK]", []int{2, 5, 6, 7, 10, 1, 4, 3}},
		"cased":        {append(bert, config, `{"do_lower_case": false}`), "Thin é", []int{2, 8, 9, 3}},
		"accents":      {append(bert, config, `{"strip_accents": false}`), "Thin É", []int{2, 5, 9, 3}},
		"added":        {append(bert, "added_tokens.json", `{"prism": 11}`), "thinPrism", []int{2, 5, 11, 3}},
		"new role":     {append(bert, "special_tokens_map.json", `{"eos_token": {"content": "<e>"}}`), "<e>", []int{2, 11, 3}},
		"split":        {append(bert, config, `{"split_special_tokens": true}`), "[SEP]", []int{2, 1, 1, 1, 3}},
		"gpt2":         {gpt2, "ab ab11<|endoftext|>", []int{3, 4, 7, 5}},
		"prefix space": {append(gpt2, config, `{"add_prefix_space": true, "add_bos_token": true}`), "ab", []int{5, 4}},
		"qwen2":        {append(gpt2, "config.json", `{"model_type": "qwen2"}`), "ab11", []int{3, 6, 6}},
		"roberta":      {[]string{"vocab.json", roberta, "merges.txt", merges}, "ab <mask>", []int{5, 3, 10, 8}},
	} {
		for form, save := range map[string]func(string) string{
			"clean":        func(s string) string { return s },
			"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
			"no last line": func(s string) string { return strings.TrimSuffix(s, "\n") },
			"UTF-16": func(s string) string {
				return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
			},
		} {
			files := folder(test.files...)
			for _, file := range files {
				file.Data = []byte(save(string(file.Data)))
			}
			if got := must(load(t, files).Encode(test.text, tokenizer.EncodeOptions{})).IDs; !slices.Equal(got, test.want) {
				t.Errorf("%s, %s: got %v, want %v", name, form, got, test.want)
			}
		}
	}
}

func TestSettings(t *testing.T) {
	for settings, want := range map[string]struct{ maxLength, pad int }{
		`{}`:                                   {0, 0},
		`{"max_len": 512, "pad_token": null}`:  {512, -1},
		`{"model_max_length": 8}`:              {8, 0},
		`{"pad_token": {"content": "[MASK]"}}`: {0, 4},
		`{"model_max_length": 1000000000000000019884624838656}`: {0, 0},
	} {
		tok := load(t, folder("vocab.txt", words, config, settings))
		if pad, ok := tok.PadID(); tok.MaxLength() != want.maxLength || ok != (want.pad >= 0) || ok && pad != want.pad {
			t.Errorf("%s: the length is %d and the padding %d, %t; want %+v", settings, tok.MaxLength(), pad, ok, want)
		}
	}
	left := load(t, folder("vocab.txt", words, config, `{"truncation_side": "left"}`))
	if got := must(left.Encode("thin plates", tokenizer.EncodeOptions{MaxLength: 4})).IDs; !slices.Equal(got, []int{2, 6, 7, 3}) {
		t.Errorf("truncating on the left gives %v", got)
	}
}

func TestConfigAddsToTokenizerJSON(t *testing.T) {
	tok := load(t, folder(
		"tokenizer.json", `{"model": {"type": "WordLevel", "vocab": {"a": 0}}, "added_tokens": [{"content": "<e>"}]}`,
		config, `{"eos_token": "<e>", "added_tokens_decoder": {"2": {"content": "<new>"}, "9": {"content": "<e>"}}}`))
	ids := must(tok.Encode("a<e><new>", tokenizer.EncodeOptions{})).IDs
	end, _ := tok.EndID()
	text := tok.Decode(ids, tokenizer.DecodeOptions{SkipSpecialTokens: true})
	if _, begins := tok.BeginID(); !slices.Equal(ids, []int{0, 1, 2}) || end != 1 || begins || tok.Size() != 3 || text != "a <new>" {
		t.Errorf("got the ids %v, the end %d, the size %d and the text %q", ids, end, tok.Size(), text)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	with := func(part string) fstest.MapFS {
		return folder("tokenizer.json", `{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}, `+part+`}`)
	}
	splitBy := func(pattern string) fstest.MapFS {
		return with(`"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "` + pattern + `"}}`)
	}
	for want, files := range map[string]fstest.MapFS{
		`normalizer "Novel"`:             with(`"normalizer": {"type": "Sequence", "normalizers": [{"type": "Novel"}]}`),
		`pre_tokenizer "UnicodeScripts"`: with(`"pre_tokenizer": {"type": "UnicodeScripts"}`),
		`post_processor "Novel"`:         with(`"post_processor": {"type": "Novel"}`),
		`decoder "CTC"`:                  with(`"decoder": {"type": "CTC"}`),
		`model "Novel"`:                  with(`"model": {"type": "Novel"}`),
		"dropout 0.1":                    with(`"model": {"dropout": 0.1}`),
		`needs the token "b"`:            with(`"model": {"merges": [["a", "b"]]}`),
		"the id -1":                      with(`"model": {"vocab": {"b": -1}}`),
		"unk_id 1":                       with(`"model": {"type": "Unigram", "vocab": [["a", -1]], "unk_id": 1}`),
		"charsmap":                       with(`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}`),
		"{1,3}+ is not supported":        splitBy("a{1,3}+"),
		"&& is not supported":            splitBy("[a-z&&b]"),
		"is malformed":                   splitBy("(a"),
		"tokenizer.json: unexpected end": folder("tokenizer.json", "{"),
		"a tokenizer needs":              folder("config.json", "{}"),
		"merges.txt":                     folder("vocab.json", vocab),
		"merges.txt, line 2":             folder("vocab.json", vocab, "merges.txt", "a b\nab\n"),
		`"BertJapaneseTokenizer"`:        folder("vocab.txt", words, config, `{"tokenizer_class": "BertJapaneseTokenizer"}`),
		"never_split":                    folder("vocab.txt", words, config, `{"never_split": ["a"]}`),
		"listed with the id 99":          folder("vocab.txt", words, "added_tokens.json", `{"prism": 99}`),
		"no cls_token":                   folder("vocab.txt", "[UNK]\n"),
	} {
		if _, err := tokenizer.Load(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %s", err, want)
		}
	}
}

func TestEncodingErrors(t *testing.T) {
	tok := load(t, folder("vocab.txt", "[CLS]\n[SEP]\nthin\n"))
	for _, test := range []struct {
		text  string
		limit int
		want  string
	}{
		{"\ufffdcaf\xe9", 0, "the byte 0xe9 at offset 6"},
		{"thin", 1, "the special tokens take 2"},
		{"thick", 0, `unk_token "[UNK]"`},
	} {
		if _, err := tok.Encode(test.text, tokenizer.EncodeOptions{MaxLength: test.limit}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got the error %v", test, err)
		}
	}
	if got := must(tok.Encode("thin", tokenizer.EncodeOptions{})).IDs; !slices.Equal(got, []int{0, 2, 1}) {
		t.Errorf("after the errors, got %v", got)
	}
}

// The numbers are more words than an encoder remembers.
func TestResultsDependOnNoEarlierOrConcurrentCall(t *testing.T) {
	files := os.DirFS("testdata/recorded/xlmr")
	var many strings.Builder
	for i := range 70_000 { // more words than are remembered
		many.WriteString(strings.Map(func(digit rune) rune { return rune("thinplaes "[digit-'0']) }, strconv.Itoa(i)) + "r ")
	}
	const text = "the thin plates"
	want, tok := must(load(t, files).Encode(text, tokenizer.EncodeOptions{})).IDs, load(t, files)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			got := must(tok.Encode(text+" "+many.String()+text, tokenizer.EncodeOptions{})).IDs
			if !slices.Equal(got[:len(want)], want) || !slices.Equal(got[len(got)-len(want)+1:], want[1:]) {
				t.Errorf("the ids do not start and end with %v", want)
			}
			if !slices.Equal(must(tok.AppendIDs(nil, text+" "+many.String()+text, tokenizer.EncodeOptions{})), got) {
				t.Error("AppendIDs and Encode differ")
			}
		})
	}
	group.Wait()
}

func FuzzLoad(f *testing.F) {
	for _, folder := range recordedFolders(f) {
		f.Add(string(must(os.ReadFile(folder+"/tokenizer.json"))), "The  ﬁrst e\u0301 <mask> 光<tool> ")
	}
	f.Fuzz(func(t *testing.T, spec, text string) {
		tok, err := tokenizer.Load(folder("tokenizer.json", spec))
		if err != nil {
			return
		}
		encoding, _ := tok.Encode(text, tokenizer.EncodeOptions{}) // an error leaves it empty
		if ids, _ := tok.AppendIDs(nil, text, tokenizer.EncodeOptions{}); !slices.Equal(ids, encoding.IDs) {
			t.Errorf("AppendIDs gives %v, and Encode %v", ids, encoding.IDs)
		}
		tok.Decode(encoding.IDs, tokenizer.DecodeOptions{})
		for _, at := range encoding.Offsets {
			if at[0] < 0 || at[0] > at[1] || at[1] > len(text) {
				t.Errorf("the offsets %v are not a part of %q", at, text)
			}
		}
	})
}
