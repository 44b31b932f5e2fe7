package pretrained

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These are the inputs of testdata/record.py.
var (
	texts   = []string{"a thin plate", "", "the colours [PAD] of light", strings.Repeat("rings ", 20), "no"}
	prompts = []string{"the", "a thin plate of air is dar", "of"}
)

// recording is what that script has recorded.
type recording struct {
	Embeddings, Scores, Tokens [][]float32
	Pair                       []float32
	Greedy, Penalized          [][]int
	Chat                       []int
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func tiny(name ...string) string { return filepath.Join("testdata", filepath.Join(name...)) }

func recorded(name ...string) (r recording) {
	check(json.Unmarshal(must(os.ReadFile(tiny(name...))), &r))
	return r
}

func load(t testing.TB, name string) *Model {
	t.Helper()
	m, err := Load(t.Context(), name, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// copyOf lays tiny folders over each other.
func copyOf(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		check(os.CopyFS(dir, os.DirFS(tiny(name))))
		check(os.Remove(filepath.Join(dir, "recorded.json")))
	}
	return dir
}

// edit gives a JSON file of a folder the members too, and returns the folder.
func edit(dir, file, members string) string {
	var settings, changes map[string]json.RawMessage
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, file))), &settings))
	check(json.Unmarshal([]byte("{"+members+"}"), &changes))
	maps.Copy(settings, changes)
	check(os.WriteFile(filepath.Join(dir, file), must(json.Marshal(settings)), 0o666))
	return dir
}

func agree(t *testing.T, what string, got, want [][]float32) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: got %d results, want %d", what, len(got), len(want))
	}
	for i := range want {
		same := len(got[i]) == len(want[i])
		for j := 0; same && j < len(want[i]); j++ {
			same = math.Abs(float64(got[i][j]-want[i][j])) <= 1e-4
		}
		if !same {
			t.Errorf("%s: result %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func scoresOf(predictions ...Prediction) (scores [][]float32) {
	for _, p := range predictions {
		scores = append(scores, p.Scores)
	}
	return scores
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
