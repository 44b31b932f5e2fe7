package parallel

import (
	"regexp"
	"slices"
	"time"
)

// A Census shows how work would split over more threads than the machine has.
// While one is taken, loops are cut as for that many, and run on the caller.
type Census struct {
	threads int
	Loops   map[string]Tally // by the type of their tasks
}

// A Tally adds up some loops.
type Tally struct {
	Loops, Tasks int
	// Work is the time of all tasks, and Span what the threads would take if each ran as fast.
	Work, Span time.Duration
}

var census *Census

// typeNoise is the paths and element types in the name of a type.
var typeNoise = regexp.MustCompile(`[\w./-]+/|\[(float|u?int)\d+\]`)

// TakeCensus counts the outermost loops that f runs. Nothing else may run loops meanwhile.
func TakeCensus(threads int, f func()) Census {
	census = &Census{threads, map[string]Tally{}}
	defer func() { census = nil }()
	f()
	return *census
}

func (c *Census) run(w *Worker, kind string, n int, task Task) {
	mark, busy := w.top, make([]time.Duration, c.threads)
	w.inPool = true
	defer func() { w.inPool = false }()
	kind = typeNoise.ReplaceAllString(kind, "")
	tally := c.Loops[kind]
	for i := range n {
		start := now()
		task.Run(w, i)
		took := now() - start
		busy[slices.Index(busy, slices.Min(busy))] += took
		tally.Work, w.top = tally.Work+took, mark
	}
	c.Loops[kind] = Tally{tally.Loops + 1, tally.Tasks + n, tally.Work, tally.Span + slices.Max(busy)}
}
