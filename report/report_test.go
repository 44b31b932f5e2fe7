package report_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/report"
	"github.com/reprise-ml/reprise/train"
)

func pageOf(t *testing.T, files map[string]string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var page strings.Builder
	err := report.Write(t.Context(), &page, dir)
	return page.String(), err
}

func checkHas(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

func TestReportOfARunUnderWay(t *testing.T) {
	const name = `<img src=x onerror="alert(1)">`
	x := array.Zeros(array.Float32, 4, 32, 16)
	reader, err := data.NewReader(data.FromArrays(array.Map{"x": x}), data.Config{BatchSize: 2})
	if err != nil {
		t.Fatal(err)
	}
	model := map[string]*nn.Recurrent{name: nn.NewLSTM(nn.NewRand(0), 16, 16, nn.RecurrentOptions{})}
	loss := func(in graph.Inputs) nn.Loss {
		l := nn.MSE(model[name].Forward(in.Get("x")), in.Get("x"))
		return l.WithMetric(name, l.Metric())
	}
	var page strings.Builder
	dir := t.TempDir()
	_, err = train.Fit(t.Context(), model, loss, reader, train.Config{
		Optimizer: optim.Adam{}, Validation: reader, Dir: dir, Output: io.Discard,
		OnValidation: func(train.Progress) error { return report.Write(t.Context(), &page, dir) },
	})
	if err != nil {
		t.Fatal(err)
	}
	checkHas(t, page.String(), "Validation loss", "learning rate", "memory, MB", "matmul", "loop: body", "&lt;img src=x")
	if n := strings.Count(page.String(), "<svg"); n != 6 {
		t.Errorf("%d charts, want 2 of metrics and 4 of health", n)
	}
	for _, banned := range []string{"<img", "<script", "<link", "url(", "ZgotmplZ"} {
		if strings.Contains(page.String(), banned) {
			t.Errorf("the page has %q", banned)
		}
	}
}

func logOf(losses ...string) map[string]string {
	var lines strings.Builder
	for i, loss := range losses {
		fmt.Fprintf(&lines, `{"version":1,"split":"train","step":%d,"lr":0.001,"metrics":{"loss":%s}}`+"\n", i+1, loss)
	}
	return map[string]string{"metrics.jsonl": lines.String()}
}

func TestAwkwardValuesAreDrawn(t *testing.T) {
	for want, losses := range map[string][]string{
		"No metrics":      nil,
		"<b>0</b>":        {"0", "0"},
		"<b>-1</b>":       {"-1", "-1.0000000000000002"},
		"<b>1e-320</b>":   {"5e-324", "1e-320"},
		"log scale":       {"1e99", "1e-99"},
		"3 of the values": {`"NaN"`, `"+Inf"`, "1e308"},
		"1 of the values": {"-1e100", `"-Inf"`, "1e100"},
	} {
		page, err := pageOf(t, logOf(losses...))
		if err != nil {
			t.Errorf("%v: %v", losses, err)
		}
		checkHas(t, page, want)
	}
}

func TestPageStaysSmall(t *testing.T) {
	losses := make([]string, 20_000)
	for i := range losses {
		losses[i] = fmt.Sprint(1 + i%7)
	}
	files := logOf(losses...)
	files["programs.json"] = `{"version":1,"programs":[{"bodies":[{"name":"main","steps":[{"op":"call","body":"main"},{"body":"lost"}` +
		strings.Repeat(`,{"op":"a"},{"op":"b"}`, 5000) + `]}]}]}`
	page, err := pageOf(t, files)
	if err != nil || len(page) > 100_000 {
		t.Errorf("%d bytes, %v", len(page), err)
	}
	checkHas(t, page, "<dd>20000</dd>", "9602 more")
}

func TestLogsAsTheyAreFound(t *testing.T) {
	whole := logOf("1", "0.125")["metrics.jsonl"]
	for _, text := range []string{
		whole + `{"version":1,"split":"train","st`,
		strings.TrimSuffix(whole, "\n"),
		"\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n\r\n"),
	} {
		if page, err := pageOf(t, map[string]string{"metrics.jsonl": text}); err != nil || !strings.Contains(page, "<dd>0.125</dd>") {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		strings.ReplaceAll(whole, "\n", "\r"):           "metrics.jsonl:1",
		whole + "oops\n":                                "metrics.jsonl:3",
		`{"loss":1}` + "\n":                             "no format version",
		`{"version":1}` + "\n":                          "the split is",
		strings.Repeat("x", 2<<20):                      "past the limit",
		`{"version":1,"metrics":{"loss":"low"}}` + "\n": "not a number",
	} {
		if page, err := pageOf(t, map[string]string{"metrics.jsonl": text}); err == nil || !strings.Contains(err.Error(), want) || page != "" {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := pageOf(t, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for an empty folder", err)
	}
}

func TestFilesOfALaterReleaseAreRefused(t *testing.T) {
	for _, name := range []string{"metrics.jsonl", "programs.json"} {
		files := logOf("1")
		files[name] = `{"version":2,"step":"ten","programs":{}}` + "\n"
		if _, err := pageOf(t, files); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
