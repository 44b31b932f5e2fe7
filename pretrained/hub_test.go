package pretrained

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

const miniLM = "sentence-transformers/all-MiniLM-L6-v2"

func needHub(t testing.TB) {
	if os.Getenv("REPRISE_TEST_HUB") != "1" {
		t.Skip("set REPRISE_TEST_HUB=1 to download real models")
	}
}

func TestRealModels(t *testing.T) {
	needHub(t)
	want, texts := recorded("hub.json"), []string{"The colours of thin plates", "", strings.Repeat("Ünïcödé, 光 and 🌈 ", 60)}

	vectors := must(load(t, miniLM).Embed(t.Context(), texts, EmbedOptions{}))
	agree(t, "MiniLM", lists.Map(vectors, func(v []float32) []float32 { return v[:16] }), want.Embeddings)

	quantized := must(must(Load(t.Context(), miniLM, Options{Network: arch.Options{Storage: arch.Int8}})).Embed(t.Context(), texts, EmbedOptions{}))
	if cosine := dot(vectors[0], quantized[0]); cosine < 0.98 {
		t.Errorf("MiniLM in int8 has a cosine of %v with itself in float32", cosine)
	}

	pair := [2]string{"What colours a soap bubble?", "Thin films colour a soap bubble."}
	ranked := must(load(t, "cross-encoder/ms-marco-MiniLM-L6-v2").ClassifyPairs(t.Context(), [][2]string{pair}))
	agree(t, "the cross-encoder", scoresOf(ranked...), [][]float32{want.Pair})

	ids := must(collect(load(t, "distilbert/distilgpt2").Generate(t.Context(), texts[:1], GenerateOptions{Tokens: 24})))
	if diff := cmp.Diff(want.Greedy, ids); diff != "" {
		t.Errorf("DistilGPT2: %s", diff)
	}

	scores := must(load(t, "microsoft/resnet-50").ClassifyImage(t.Context(), must(ReadImage(tiny("images", "alpha.png"))))).Scores
	slices.Sort(scores)
	slices.Reverse(scores)
	agree(t, "ResNet-50", [][]float32{scores[:5]}, want.Scores)
}
