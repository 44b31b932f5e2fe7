package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/bench/internal/workload"
)

func fields(t *testing.T, s settings) (fields map[string]any, stderr string) {
	var out, log strings.Builder
	if err := run(t.Context(), s, &out, &log); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &fields); err != nil || strings.Count(out.String(), "\n") != 1 {
		t.Fatalf("%q is not one line of JSON: %v", &out, err)
	}
	return fields, log.String()
}

func TestPrintsThePeersFields(t *testing.T) {
	s := settings{Config: workload.Config{Name: "mlp-small"}, seconds: 0.001}
	s.Options.Profile = true
	got, profile := fields(t, s)
	for name := range strings.FieldsSeq("peer version workload threads steps median_ms min_ms first_step_s peak_rss_mb " +
		"params first_loss last_loss allocs_per_step arena_mb variables_mb data_mb") {
		if got[name] == nil {
			t.Errorf("%s is missing from %v", name, got)
		}
	}
	if !strings.Contains(profile, "matmul") {
		t.Errorf("the profile is %q", profile)
	}
}

func TestCountsTheProductsOfEveryTurn(t *testing.T) {
	job, err := workload.New(workload.Config{Name: "unroll", Steps: 50})
	if err != nil {
		t.Fatal(err)
	}
	// Two products a step, the gradient of each weight, and that of each state but the first.
	if got, want := job.Program.Stats().ProductFLOPs, float64((5*50-1)*2*32*64*64); got != want {
		t.Errorf("got %v FLOPs, want %v", got, want)
	}
}

func TestUnrollKeepsItsInstructionsAtAnyLength(t *testing.T) {
	short, _ := fields(t, settings{Config: workload.Config{Name: "unroll", Steps: 50}})
	long, _ := fields(t, settings{Config: workload.Config{Name: "unroll", Steps: 200}})
	if long["compile_s"] == nil || long["instructions"] == nil || long["instructions"] != short["instructions"] {
		t.Errorf("got %v and %v", short, long)
	}
}
