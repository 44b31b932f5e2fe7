package pretrained

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

func TestEmbeddingsAreTheMeanOfTransformersStates(t *testing.T) {
	for name := range strings.FieldsSeq("bert distilbert roberta xlm-roberta gpt2 llama qwen2") {
		m, want := load(t, tiny(name)), recorded(name, "recorded.json").Embeddings
		var callers sync.WaitGroup
		for _, copies := range []int{1, 30} { // which take several rows
			callers.Go(func() {
				agree(t, name, must(m.Embed(t.Context(), slices.Repeat(texts, copies), EmbedOptions{})), slices.Repeat(want, copies))
			})
		}
		callers.Wait()
	}
}

func TestEmbeddingsFollowTheModulesOfSentenceTransformers(t *testing.T) {
	want, upper := recorded("sentences", "recorded.json").Embeddings, lists.Map(slices.Concat(texts[:2], texts[3:]), strings.ToUpper)
	dir := copyOf(t, "bert", "sentences")
	// The length and the case have moved among the files between releases. These are the older places.
	edit(dir, "sentence_bert_config.json", `"max_seq_length": 9, "do_lower_case": true`)
	m := load(t, dir)
	agree(t, "a list of modes", must(m.Embed(t.Context(), upper, EmbedOptions{})), want)

	flags := `"pooling_mode": null`
	for _, p := range poolings {
		flags += `, "` + p.flag + `": true`
	}
	m = must(Load(t.Context(), edit(dir, "1_Pooling/config.json", flags), Options{Network: arch.Options{Task: arch.Features}}))
	agree(t, "a flag for each mode", must(m.Embed(t.Context(), upper, EmbedOptions{})), want)

	saved := t.TempDir()
	check(m.Save(t.Context(), saved))
	agree(t, "once saved", must(load(t, saved).Embed(t.Context(), upper, EmbedOptions{})), want)
}

func TestModulesThatAreLackingAreRefused(t *testing.T) {
	for file, members := range map[string]string{
		"1_Pooling/config.json": `"pooling_mode": "median"`, "2_Dense/config.json": `"activation_function": "torch.nn.Mish"`,
		"config_sentence_transformers.json": `"default_prompt_name": "other"`,
	} {
		_, err := load(t, edit(copyOf(t, "bert", "sentences"), file, members)).Embed(t.Context(), texts, EmbedOptions{})
		wantError(t, err, strings.Split(members, `"`)[1])
	}
	dir := copyOf(t, "bert")
	check(os.WriteFile(filepath.Join(dir, "modules.json"), []byte(`[{"path": "", "type": "sentence_transformers.models.CNN"}]`), 0o666))
	_, err := load(t, dir).Embed(t.Context(), texts, EmbedOptions{})
	wantError(t, err, "CNN")
}

func TestPackingPlacesEachTextOnceAndPadsLittle(t *testing.T) {
	encodings, tokens := make([]tokenizer.Encoding, 500), 0
	for i := range encodings {
		encodings[i].IDs = make([]int, 1+i*i%97+i/499*700)
		encodings[i].TypeIDs = encodings[i].IDs
		tokens += len(encodings[i].IDs)
	}
	rows, padded := pack(encodings), 0
	for _, row := range rows {
		padded += packedInputs(encodings, row)["ids"].Size()
	}
	all := slices.Concat(rows...)
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(all) != len(encodings) || len(distinct) != len(all) || padded > tokens*102/100 {
		t.Errorf("%d texts of %d tokens are placed %d times, in %d tokens", len(encodings), tokens, len(all), padded)
	}
}

func TestScoresAreThoseOfTransformers(t *testing.T) {
	for name := range strings.FieldsSeq("bert distilbert roberta gpt2 llama") {
		m, want := must(Load(t.Context(), tiny(name), Options{Network: arch.Options{Task: arch.Classify}})), recorded(name, "recorded.json")
		predictions := must(m.Classify(t.Context(), slices.Repeat(texts, 7)))
		agree(t, name, scoresOf(predictions...), slices.Repeat(want.Scores, 7))
		agree(t, name+", a pair", scoresOf(must(m.ClassifyPairs(t.Context(), [][2]string{{texts[0], texts[3]}}))...), [][]float32{want.Pair})
		if p := predictions[0]; p.Label != []string{"red", "green", "blue"}[slices.Index(p.Scores, slices.Max(p.Scores))] {
			t.Errorf("%s: the prediction is %v", name, p)
		}
	}
}

func TestTheProblemTypeDecidesTheScores(t *testing.T) {
	scores := func(problem string) []float32 {
		return must(load(t, edit(copyOf(t, "bert"), "config.json", `"problem_type": "`+problem+`"`)).Classify(t.Context(), texts))[0].Scores
	}
	logits := scores("regression")
	sigmoids := lists.Map(logits, func(logit float32) float32 { return float32(0.5 + math.Tanh(float64(logit)/2)/2) })
	agree(t, "several labels", [][]float32{scores("multi_label_classification")}, [][]float32{sigmoids})
	softmax(logits, 0)
	agree(t, "the softmax of the logits", [][]float32{logits}, recorded("bert", "recorded.json").Scores[:1])
}

func TestTokensAreClassifiedWithTheirPlaces(t *testing.T) {
	results := must(load(t, tiny("xlm-roberta")).ClassifyTokens(t.Context(), texts[:2]))
	var scores [][]float32
	var letters string
	for _, token := range results[0] {
		scores, letters = append(scores, token.Prediction.Scores), letters+texts[0][token.Start:token.End]
	}
	agree(t, "the tokens", scores, recorded("xlm-roberta", "recorded.json").Tokens)
	if letters != "athinplate" || len(results[1]) != 0 {
		t.Errorf("the tokens spell %q, and an empty text has %v", letters, results[1])
	}
}

func TestMixedPrecisionIsCloseButNotTheSame(t *testing.T) {
	m := must(Load(t.Context(), tiny("llama"), Options{Compile: reprise.Options{Precision: reprise.MixedBFloat16}}))
	got, want := must(m.Embed(t.Context(), texts, EmbedOptions{}))[0], recorded("llama", "recorded.json").Embeddings[0]
	if cosine := dot(got, want) / math.Sqrt(dot(got, got)*dot(want, want)); !(cosine > 0.999 && cosine < 1-1e-9) {
		t.Errorf("the cosine with the exact embedding is %v", cosine)
	}
	ids := must(collect(m.Generate(t.Context(), prompts, GenerateOptions{Tokens: 2})))
	if want := recorded("llama", "recorded.json").Greedy[0][:2]; !slices.Equal(ids[0], want) {
		t.Errorf("the tokens are %v, want %v", ids[0], want)
	}
}

func TestAModelRefusesOtherWork(t *testing.T) {
	_, err := load(t, tiny("gpt2")).Classify(t.Context(), texts)
	wantError(t, err, "GPT2LMHeadModel, which has no head for classification")
	_, err = load(t, tiny("vit")).Embed(t.Context(), texts, EmbedOptions{})
	wantError(t, err, "takes images")
	_, err = load(t, tiny("bert")).ClassifyImage(t.Context(), must(ReadImage(tiny("images", "gray.png"))))
	wantError(t, err, "takes texts")
	_, err = load(t, tiny("bert")).Embed(t.Context(), []string{"a", "\xff"}, EmbedOptions{})
	wantError(t, err, "text 2")
}
