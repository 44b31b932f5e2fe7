package data_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

// pairs returns each sequence of a text as "input>target".
func pairs(t testing.TB, src data.Source, v *data.Vocabulary) (all []string) {
	t.Helper()
	for _, b := range collect(t, must(data.NewReader(src, data.Config{BatchSize: 1, InOrder: true})), data.Position{}) {
		all = append(all, v.Decode(array.Data[int64](b.Arrays["input"]))+">"+v.Decode(array.Data[int64](b.Arrays["target"])))
	}
	return all
}

func TestTextWindowsAndLines(t *testing.T) {
	for _, c := range []struct {
		text string
		opts data.TextOptions
		want []string
	}{
		{"abcdefg", data.TextOptions{Length: 3}, []string{"abc>bcd", "def>efg"}},
		{"abcdef", data.TextOptions{Length: 3, Timed: true}, []string{"abc>bcd"}},
		{"\ufeffé\r\n世界ab", data.TextOptions{Length: 2}, []string{"é\n>\n世", "世界>界a"}},
		{"caf\xe9s", data.TextOptions{Length: 4}, []string{"café>afés"}},
		{"\xff\x00\r\nz", data.TextOptions{Length: 2, Bytes: true}, []string{"\xff\x00>\x00\r", "\r\n>\nz"}},
		{"ab\r\n\r\né", data.TextOptions{}, []string{"ab>b\n", "é>\n"}},
	} {
		for _, chunkBytes := range []int{0, 1} {
			t.Run(fmt.Sprintf("%q/%d", c.text, chunkBytes), func(t *testing.T) {
				c.opts.ChunkBytes = chunkBytes
				text := must(data.OpenText(t.Context(), writeFile(t, "a.txt", c.text), c.opts))
				var restored data.Vocabulary
				if err := json.Unmarshal(must(json.Marshal(text.Vocabulary())), &restored); err != nil {
					t.Fatal(err)
				}
				same(t, "sequences", pairs(t, text, &restored), c.want)
			})
		}
	}
}

func TestTextAcrossBlocks(t *testing.T) {
	content := strings.Repeat("世界\r\nab é", 40_000)
	text := must(data.OpenText(t.Context(), writeFile(t, "a.txt", content), data.TextOptions{Length: 1000}))
	want := []rune(strings.ReplaceAll(content, "\r\n", "\n"))
	got := pairs(t, text, text.Vocabulary())
	same(t, "windows", len(got), (len(want)-1)/1000)
	for i, pair := range got {
		same(t, "window", pair, string(want[1000*i:][:1000])+">"+string(want[1000*i+1:][:1000]))
	}
}

func TestTextFaults(t *testing.T) {
	path := writeFile(t, "a.txt", "ab\nabc")
	_, err := data.OpenText(t.Context(), path, data.TextOptions{Length: 6})
	wantError(t, err, "has 6 tokens", "takes 7")
	_, err = data.OpenText(t.Context(), path, data.TextOptions{Vocabulary: must(data.NewVocabulary([]string{"a", "b", "\n"}, ""))})
	wantError(t, err, "line 2", "'c' is not in the vocabulary")
}
