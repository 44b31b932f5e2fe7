package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for a peer. Each start prints the next
// time from a file that all the peers share.
func TestMain(m *testing.M) {
	path := os.Getenv("COMPARE_TEST_TIMES")
	if path == "" {
		os.Exit(m.Run())
	}
	times, _ := os.ReadFile(path)
	next, rest, _ := strings.Cut(string(times), " ")
	fmt.Printf(`{"version": "1.0", "median_ms": %s, "peak_rss_mb": 20, "first_step_s": 0.5}`, next)
	if err := os.WriteFile(path, []byte(rest), 0o644); err != nil {
		os.Exit(1)
	}
}

func TestProgramsTakeTurnsAndKeepTheirBest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "times")
	// Two rounds of three programs on mlp, and two rounds of two on gpt.
	if err := os.WriteFile(path, []byte("3 8 1234 2 9 5 0.04 0.02 0.05 0.03"), 0o644); err != nil {
		t.Fatal(err)
	}
	fake := command{args: []string{os.Args[0]}, env: []string{"COMPARE_TEST_TIMES=" + path}}
	runners := []runner{{program{title: "Ours"}, fake}, {program{title: "A<B"}, fake}, {program{title: "C", only: []string{"mlp"}}, fake}}
	s := settings{workloads: []string{"mlp", "gpt"}, rounds: 2, seconds: 1, threads: 1}
	results, err := compare(t.Context(), s, runners, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	table := results.markdown(s)
	for _, line := range []string{"| mlp | 2.00 | 8.00 | 5.00 | 2.50 |\n", "| gpt | 0.0400 | 0.0200 | – | 0.50 |\n", "| 20 MB, 0.50 s | – |\n"} {
		if !strings.Contains(table, line) {
			t.Errorf("%q is missing from\n%s", line, table)
		}
	}

	var chart struct {
		Bars []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(results.svg()), &chart); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(chart.Bars), "[{100%} {440.0} {110.0} {176.0} {220.0} {440.0}]"; got != want {
		t.Errorf("the bars are %s, want %s", got, want)
	}
}
