package tokenizer_test

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/hub"
	"github.com/reprise-ml/reprise/tokenizer"
)

// A recordedCase is what testdata/record.py had from Hugging Face's tokenizers.
type recordedCase struct {
	Texts        []string
	Limit        int
	Bare         bool
	IDs, Types   []int
	Offsets      [][2]int // nil where tokenizers has them wrong
	Whole, Plain *string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, fsys fs.FS) *tokenizer.Tokenizer {
	t.Helper()
	tok, err := tokenizer.Load(fsys)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

// recordedFolders returns those in testdata, or those in the folder that REPRISE_TOKENIZER_CASES names.
func recordedFolders(t testing.TB) []string {
	t.Helper()
	folders := must(filepath.Glob(filepath.Join(cmp.Or(os.Getenv("REPRISE_TOKENIZER_CASES"), "testdata/recorded"), "*")))
	if len(folders) == 0 {
		t.Fatal("there are no recorded cases")
	}
	return folders
}

func TestAgreesWithRecordings(t *testing.T) {
	for _, folder := range recordedFolders(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			tok := load(t, os.DirFS(folder))
			for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(folder, "cases.jsonl"))))) {
				var c recordedCase
				if err := json.Unmarshal([]byte(line), &c); err != nil {
					t.Fatal(err)
				}
				if c.Texts != nil {
					c.checkEncoding(t, tok)
				}
				if c.Whole != nil {
					checkDecoding(t, tok, c.IDs, tokenizer.DecodeOptions{}, *c.Whole)
					checkDecoding(t, tok, c.IDs, tokenizer.DecodeOptions{SkipSpecialTokens: true}, *c.Plain)
				}
			}
		})
	}
}

func (c recordedCase) checkEncoding(t *testing.T, tok *tokenizer.Tokenizer) {
	options := tokenizer.EncodeOptions{MaxLength: c.Limit, NoSpecialTokens: c.Bare}
	got := must(tok.Encode(c.Texts[0], options))
	if len(c.Texts) == 2 {
		got = must(tok.EncodePair(c.Texts[0], c.Texts[1], options))
	} else if ids := must(tok.AppendIDs([]int{-1}, c.Texts[0], options)); ids[0] != -1 || !slices.Equal(ids[1:], c.IDs) {
		reportDifference(t, c, "the appended ids", ids[1:], c.IDs)
	}
	switch {
	case !slices.Equal(got.IDs, c.IDs):
		reportDifference(t, c, "ids", got.IDs, c.IDs)
	case !slices.Equal(got.TypeIDs, c.Types):
		reportDifference(t, c, "type ids", got.TypeIDs, c.Types)
	case c.Offsets != nil && !slices.Equal(got.Offsets, c.Offsets):
		reportDifference(t, c, "offsets", got.Offsets, c.Offsets)
	}
}

func reportDifference[T comparable](t *testing.T, c recordedCase, what string, got, want []T) {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Errorf("%s from token %d are %v, want %v; limit %d, texts %+.60q", what, at, got[at:min(at+4, len(got))], want[at:min(at+4, len(want))], c.Limit, c.Texts)
}

func checkDecoding(t *testing.T, tok *tokenizer.Tokenizer, ids []int, options tokenizer.DecodeOptions, want string) {
	if got := tok.Decode(ids, options); got != want {
		t.Errorf("decoding gives %+.80q, want %+.80q", got, want)
	}
	stream := tok.NewStream(options)
	var parts []string
	for _, id := range ids {
		parts = append(parts, stream.Next(id))
	}
	parts = append(parts, stream.Flush())
	if got := strings.Join(parts, ""); got != want || slices.ContainsFunc(parts, func(s string) bool { return !utf8.ValidString(s) }) {
		t.Errorf("streaming gives %+.80q, want %+.80q in whole characters", got, want)
	}
}

func TestOffsetsPassOverDroppedCharacters(t *testing.T) {
	tok := load(t, os.DirFS("testdata/recorded/xlmr"))
	for _, text := range []string{"\a\athe thin", "t\ahe\a thin"} {
		got := must(tok.Encode(text, tokenizer.EncodeOptions{})).Offsets
		if got[len(got)-1][1] != len(text) {
			t.Errorf("the offsets %v do not reach the end of %q", got, text)
		}
	}
}

func TestRealModels(t *testing.T) {
	if os.Getenv("REPRISE_TEST_HUB") != "1" {
		t.Skip("set REPRISE_TEST_HUB=1 to download models")
	}
	var recorded struct {
		Text string
		IDs  map[string][]int
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/hub.json")), &recorded); err != nil {
		t.Fatal(err)
	}
	for name, want := range recorded.IDs {
		t.Run(name, func(t *testing.T) {
			repo, err := hub.Open(t.Context(), name, hub.Options{})
			if err != nil {
				t.Fatal(err)
			}
			got := must(load(t, repo.FS(t.Context())).Encode(recorded.Text, tokenizer.EncodeOptions{}))
			if !slices.Equal(got.IDs, want) {
				t.Errorf("got %v, want %v", got.IDs, want)
			}
		})
	}
}
