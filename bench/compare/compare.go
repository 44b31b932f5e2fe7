package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/bench/internal/measure"
)

// comparison holds each program's best round on each workload.
type comparison struct {
	titles []string // Reprise first
	rows   []row
}

// row has a result for each program, or nil if it cannot express the workload.
type row struct {
	workload string
	results  []*measure.Result
}

// bestPeer returns the time of the fastest peer, or 0 if there is none.
func (r row) bestPeer() float64 {
	best := 0.0
	for _, result := range r.results[1:] {
		if result != nil && (best == 0 || result.MedianMS < best) {
			best = result.MedianMS
		}
	}
	return best
}

// compare takes the programs in turn within each round, so that a drift in the
// machine's speed touches all alike. It copies each line of JSON to log.
func compare(ctx context.Context, s settings, runners []runner, log io.Writer) (comparison, error) {
	var c comparison
	for _, r := range runners {
		c.titles = append(c.titles, r.title)
	}
	for _, name := range s.workloads {
		best := make([]*measure.Result, len(runners))
		for range s.rounds {
			for i, r := range runners {
				if r.only != nil && !slices.Contains(r.only, name) {
					continue
				}
				result, err := r.time(ctx, s, name, log)
				if err != nil {
					return c, err
				}
				if best[i] == nil || result.MedianMS < best[i].MedianMS {
					best[i] = result
				}
			}
		}
		c.rows = append(c.rows, row{name, best})
	}
	return c, nil
}

func (r runner) time(ctx context.Context, s settings, name string, log io.Writer) (*measure.Result, error) {
	out, err := r.output(ctx, "--workload", name, "--seconds", fmt.Sprint(s.seconds), "--threads", fmt.Sprint(s.threads))
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(log, "%s", out)
	var result measure.Result
	if err := json.Unmarshal(out, &result); err != nil {
		return nil, errors.Wrapf(err, "reading what %s printed for %s", r.title, name)
	}
	if result.MedianMS <= 0 {
		return nil, errors.Errorf("%s printed no time for %s", r.title, name)
	}
	return &result, nil
}
