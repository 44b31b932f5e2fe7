package charmodel

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/clitest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// near reports whether two arrays of logits differ only by rounding.
func near(got, want *array.Array) bool {
	logits := want.Float64s()
	// A logit may be small only because greater terms cancelled.
	floor := 0.1 * (0.1 + max(slices.Max(logits), -slices.Min(logits)))
	return graph.TypeOf(got).Equal(graph.TypeOf(want)) &&
		slices.EqualFunc(got.Float64s(), logits, func(g, w float64) bool { return math.Abs(g-w) <= 2e-4*(math.Abs(w)+floor) })
}

func TestDecodingAgreesWithForward(t *testing.T) {
	ids := []int64{3, 1, 4, 1, 0, 2}
	for _, kind := range []string{"lstm", "gpt"} {
		model, err := newModel(kind, 5, 1)
		must(t, err)
		g := graph.NewWithMode(graph.Evaluation)
		position := g.Input("position", array.Int64)
		all := nodes.Unsqueeze(g.Const(array.Vector(ids...)), 0)
		program, err := reprise.Compile([]*graph.Node{
			model.decode(nodes.SliceAt(all, 1, position, 1), position, len(ids)),
			nodes.SliceAt(model.Forward(all), 1, position, 1),
		}, reprise.Options{})
		must(t, err)
		for i := range ids {
			out, err := program.Run(t.Context(), array.Map{"position": array.Scalar(int64(i))})
			must(t, err)
			if !near(out[0], out[1]) {
				t.Errorf("%s at position %d: got %v, want %v", kind, i, out[0], out[1])
			}
		}
	}
}

func TestDefaultTextOpens(t *testing.T) {
	corpus, err := openCorpus(t.Context(), "", data.Config{}, io.Discard)
	must(t, err)
	defer corpus.Close()
	if _, ok := corpus.Vocabulary().ID("e"); !ok {
		t.Errorf("the vocabulary is %q", corpus.Vocabulary().Tokens())
	}
}

func TestGoSourceStandsInForTheOpticks(t *testing.T) {
	src := t.TempDir()
	if _, err := bundledText(src, io.Discard); err == nil {
		t.Error("found a text in an empty folder")
	}
	dir := filepath.Join(src, "net", "http")
	must(t, os.MkdirAll(dir, 0o755))
	clitest.File(t, dir, "a.go", "short")
	want := clitest.File(t, dir, "b.go", "the longest")
	var log strings.Builder
	if got, err := bundledText(src, &log); got != want || !strings.Contains(log.String(), "Opticks is missing") {
		t.Errorf("got %q, %v and the note %q", got, err, &log)
	}
}
