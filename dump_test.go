package reprise_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func TestDump(t *testing.T) {
	x := graph.New().Input("x", array.Float32, 3)
	outputs := []*graph.Node{nodes.Add(nodes.Exp(x), nodes.Exp(x))}
	var text strings.Builder
	if _, err := reprise.Compile(outputs, reprise.Options{Dump: &text}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"v2 float32[3] = add v0 v1\n  return v2\n\n== after ", "== after roll loops ==\nmain(p0 float32[3]):\n  v0 float32[3] = exp p0\n  v1 float32[3] = add v0 v0", "== after stage loops ==\n(no change)", "0: exp+add"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is not in\n%s", want, &text)
		}
	}

	path := filepath.Join(t.TempDir(), "passes.txt")
	t.Setenv("REPRISE_DUMP", path)
	for range 2 {
		if _, err := reprise.Compile(outputs, reprise.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != text.String()+text.String() {
		t.Errorf("the file holds %q, with the error %v", got, err)
	}
	t.Setenv("REPRISE_DUMP", filepath.Join(path, "below"))
	if _, err := reprise.Compile(outputs, reprise.Options{}); err == nil || !strings.Contains(err.Error(), "REPRISE_DUMP") {
		t.Errorf("a file that cannot be written gave %v", err)
	}
}
