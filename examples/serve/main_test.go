package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/clitest"
	"github.com/reprise-ml/reprise/examples/tabular/tablemodel"
	"github.com/reprise-ml/reprise/train"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start saves an untrained model for a target, serves it on loopback, and returns the URL.
func start(t *testing.T, target string) string {
	dir := t.TempDir()
	table, err := data.OpenCSV(t.Context(), clitest.File(t, dir, "table.csv", "x,kind,y\n1.5,a,99.1\n2,b,100.7\n3,a,99.2\n4,b,100.9\n"), data.CSVOptions{})
	must(t, err)
	defer table.Close()
	encoder, err := data.FitEncoder(t.Context(), table, data.EncoderOptions{Target: target, Features: []string{"x"}})
	must(t, err)
	metadata, err := tablemodel.Metadata(encoder)
	must(t, err)
	must(t, train.Save(dir, tablemodel.NewMLP(encoder, 1), train.SaveOptions{Metadata: metadata}))

	output, stdout := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		err := run(ctx, []string{"-addr", "127.0.0.1:0", dir}, stdout, io.Discard)
		stdout.CloseWithError(err)
		done <- err
	}()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		must(t, <-done)
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
}

func post(url, body string) (predictions []prediction, err error) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%d: %s", response.StatusCode, text)
	}
	return predictions, json.NewDecoder(response.Body).Decode(&predictions)
}

// rows lists the x from first up to last.
func rows(first, last int) string {
	var objects []string
	for x := first; x < last; x++ {
		objects = append(objects, fmt.Sprintf(`{"x": %d}`, x))
	}
	return "[" + strings.Join(objects, ",") + "]"
}

func TestConcurrentRequestsGetTheirOwnAnswers(t *testing.T) {
	const count = 40
	url := start(t, "y")
	all, err := post(url, rows(0, count))
	must(t, err)
	if len(all) != count || *all[0].Value == *all[1].Value || math.Abs(*all[0].Value-100) > 5 {
		t.Fatalf("got %d answers, which start with %v and %v", len(all), *all[0].Value, *all[1].Value)
	}
	var group sync.WaitGroup
	for first := range count {
		group.Go(func() {
			got, err := post(url, rows(first, count))
			if err != nil || len(got) != count-first {
				t.Errorf("got %d answers for %d rows, and the error %v", len(got), count-first, err)
			}
			for i, p := range got {
				if want := *all[first+i].Value; math.Abs(*p.Value-want) > 1e-4 {
					t.Errorf("x = %d gave %v, want %v", first+i, *p.Value, want)
				}
			}
		})
	}
	group.Wait()
}

func TestClassesAndBadRequests(t *testing.T) {
	url := start(t, "kind")
	for body, want := range map[string]string{
		`{"x": 1}`:                      "want a JSON list",
		`[]`:                            "0 rows",
		rows(0, maxRows+1):              "1025 rows",
		strings.Repeat(" ", maxBytes+1): "too large",
		`[{"x": [1]}]`:                  "a cell must be",
		`[{"x": "wide"}]`:               "wide",
		`[{"z": 1}]`:                    `"x"`,
	} {
		if _, err := post(url, body); err == nil || !strings.HasPrefix(err.Error(), "400") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gave the error %v, want 400 with %q", body, err, want)
		}
	}
	got, err := post(url, `[{"x": 2.5}, {"x": "2.5"}, {"x": null}]`)
	must(t, err)
	if len(got) != 3 || *got[2].Class != "a" && *got[2].Class != "b" || got[0].Probability < 0.5 || got[0].Probability != got[1].Probability {
		t.Errorf("got %+v", got)
	}
}

func TestCommandLine(t *testing.T) {
	clitest.Helps(t, run)
	clitest.Refuses(t, run, train.ModelFile, "-addr", "127.0.0.1:0", t.TempDir())
}
