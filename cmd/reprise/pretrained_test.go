package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/xuri/excelize/v2"
)

const tinyModels = "../../pretrained/testdata/"

// recordedOutputs are what transformers made of the inputs in pretrained/testdata/record.py.
type recordedOutputs struct {
	Embeddings, Scores [][]float32
	Greedy             [][]int
	Chat               []int
}

func decodeLines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}

func recordedFor(t *testing.T, model string) recordedOutputs {
	text, err := os.ReadFile(tinyModels + model + "/recorded.json")
	if err != nil {
		t.Fatal(err)
	}
	return decodeLines[recordedOutputs](t, string(text))[0]
}

func outputOf(t *testing.T, args ...string) string {
	t.Helper()
	code, stdout, stderr := invoke(t, args...)
	if code != exitOK {
		t.Fatalf("reprise %q: exit %d: %s", args, code, stderr)
	}
	return stdout
}

func savedAs(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantNumbers(t *testing.T, got, want [][]float32) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
		t.Error(diff)
	}
}

func colourScores(classes []class) (scores [][]float32) {
	for _, c := range classes {
		scores = append(scores, []float32{c.Scores["red"], c.Scores["green"], c.Scores["blue"]})
	}
	return scores
}

func TestEmbedAndPredictPrintEachLine(t *testing.T) {
	file := savedAs(t, "texts.txt", "a thin plate\r\n\r\nthe colours [PAD] of light\r\n"+strings.Repeat("rings ", 20)+"\r\nno")
	want := recordedFor(t, "distilbert")
	wantNumbers(t, decodeLines[[]float32](t, outputOf(t, "embed", tinyModels+"distilbert", file)), want.Embeddings)
	wantNumbers(t, colourScores(decodeLines[class](t, outputOf(t, "predict", tinyModels+"distilbert", file))), want.Scores)

	tokens := decodeLines[[]tokenClass](t, outputOf(t, "predict", tinyModels+"xlm-roberta", file))
	if len(tokens) != 5 || tokens[1] == nil || tokens[2][0].Text != "the" || len(tokens[2][0].Scores) != 3 {
		t.Errorf("the tokens are %v", tokens)
	}

	code, stdout, stderr := invoke(t, "embed", tinyModels+"bert", "-jsonl", savedAs(t, "bad.jsonl", "\"a\"\n\"b\"\nc\n"))
	if code != exitFailure || strings.Count(stdout, "\n") != 2 || !strings.Contains(stderr, "line 3") {
		t.Errorf("a bad third line: exit %d, stdout %q, stderr %q", code, stdout, stderr)
	}
}

func TestPredictTakesImages(t *testing.T) {
	stdout := outputOf(t, "predict", tinyModels+"vit", tinyModels+"images/alpha.png", tinyModels+"images/gray.png")
	wantNumbers(t, colourScores(decodeLines[class](t, stdout)), recordedFor(t, "vit").Scores[:2])
}

func TestGenerate(t *testing.T) {
	type continuation struct {
		IDs  []int
		Text string
	}
	want, args := recordedFor(t, "llama"), []string{"generate", tinyModels + "llama", "-prompt", "the", "-tokens", "12"}
	with := func(flags string) continuation {
		return decodeLines[continuation](t, outputOf(t, append(args, strings.Fields("-json "+flags)...)...))[0]
	}
	greedy := with("")
	if diff := cmp.Diff([][]int{want.Greedy[0], want.Chat}, [][]int{greedy.IDs, with("-chat -temperature 0").IDs}); diff != "" {
		t.Error(diff)
	}
	if streamed := outputOf(t, args...); streamed != greedy.Text+"\n" || greedy.Text == "" {
		t.Errorf("the text is %q, and with -json %q", streamed, greedy.Text)
	}
	if drawn := with("-top-k 40 -seed 1"); !cmp.Equal(drawn, with("-top-k 40 -seed 1")) || cmp.Equal(drawn, with("-top-k 40 -seed 2")) {
		t.Errorf("the seed does not decide the draws: %v", drawn)
	}
}

func TestFinetuneReadsAnyTable(t *testing.T) {
	var first string
	var workbook bytes.Buffer
	book, reviews, stars := excelize.NewFile(), append([]string{"review"}, slices.Repeat([]string{"so good", "bad"}, 20)...), append([]string{"stars"}, slices.Repeat([]string{"007", "None"}, 20)...)
	if err := errors.Join(book.SetSheetCol("Sheet1", "A1", &reviews), book.SetSheetCol("Sheet1", "B1", &stars), book.Write(&workbook)); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"plain.csv":   "review,stars\n" + strings.Repeat("so good,007\nbad,None\nno stars,\n", 20),
		"excel.csv":   "\ufeffid;Review;Stars\r\n" + strings.Repeat("1,5;\"so good\";007\r\n2;bad;None\r\n3;no stars;\r\n", 20),
		"book.xlsx":   workbook.String(),
		"lines.jsonl": strings.Repeat(`{"review": "so good", "stars": "007"}`+"\n"+`{"review": "bad", "stars": "None"}`+"\n"+`{"review": "no stars", "stars": null}`+"\n", 20),
	} {
		out := filepath.Join(t.TempDir(), "tuned")
		stdout := outputOf(t, "finetune", tinyModels+"bert", "-data", savedAs(t, name, content), "-text", "review", "-label", "stars",
			"-out", out, "-epochs", "15", "-lr", "0.02", "-lora", "2")
		if _, heldOut, _ := strings.Cut(stdout, "held out:"); !strings.Contains(heldOut, "accuracy 1.0") {
			t.Errorf("%s: %s", name, stdout)
		}
		if _, err := os.Stat(filepath.Join(out, unfinishedRun)); err == nil {
			t.Errorf("%s: the checkpoints are left", name)
		}
		predicted := outputOf(t, "predict", out, savedAs(t, "texts.txt", "so good\nbad\n"))
		if first == "" {
			first = predicted
		}
		if classes := decodeLines[class](t, predicted); classes[0].Label != "007" || classes[1].Label != "None" || predicted != first {
			t.Errorf("%s gives %s, and another table %s", name, predicted, first)
		}
	}
}

func TestModelCommandsRefuse(t *testing.T) {
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"embed", exitUsage, "want a model"},
		{"embed @bert -quantize int2", exitUsage, "int8"},
		{"predict @gpt2", exitFailure, "no classifier"},
		{"predict @vit @vit/config.json", exitFailure, "config.json: it is truncated or corrupt, or is not a JPEG"},
		{"generate @bert -prompt a", exitFailure, "no head for causal language modeling"},
		{"generate @gpt2 a", exitUsage, "-prompt"},
		{"generate @gpt2 -prompt a -tokens 99", exitFailure, "more than the 40"},
		{"finetune @bert -text a", exitUsage, "-data"},
	} {
		code, _, stderr := invoke(t, strings.Fields(strings.ReplaceAll(test.args, "@", tinyModels))...)
		if code != test.code || !strings.Contains(stderr, test.want) {
			t.Errorf("reprise %s: exit %d, stderr %q; want %+v", test.args, code, stderr, test)
		}
	}
}
