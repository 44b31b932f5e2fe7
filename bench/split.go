package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// printSplit shows how well the tasks of a step would fill a number of threads.
// It times them one by one, so it knows nothing of caches, memory or waking.
func printSplit(ctx context.Context, w io.Writer, job *workload.Job, threads int) (err error) {
	var census parallel.Census
	var step time.Duration
	for range 3 { // The first ones fault memory in.
		start := time.Now()
		census = parallel.TakeCensus(threads, func() { _, err = job.Step(ctx) })
		if step = time.Since(start); err != nil {
			return err
		}
	}
	table, alone, span := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), step, time.Duration(0)
	fmt.Fprintln(table, "share\ttasks/loop\tthreads busy\tloop")
	for _, kind := range slices.SortedFunc(maps.Keys(census.Loops), func(a, b string) int { return cmp.Compare(census.Loops[b].Span, census.Loops[a].Span) }) {
		t := census.Loops[kind]
		alone, span = alone-t.Work, span+t.Span
		fmt.Fprintf(table, "%.1f%%\t%d\t%.1f\t%s\n", 100*t.Work.Seconds()/step.Seconds(), t.Tasks/t.Loops, t.Work.Seconds()/t.Span.Seconds(), kind)
	}
	fmt.Fprintf(table, "%.1f%%\t\t1\toutside loops\n", 100*alone.Seconds()/step.Seconds())
	fmt.Fprintf(table, "100%%\t\t%.1f\tthe step\n", step.Seconds()/(span+alone).Seconds())
	return errors.WithStack(table.Flush())
}
