package train

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/internal/files/runlog"
)

const lossName = "loss"

// Metrics holds weighted means by name: "loss", and the loss's own metrics. A
// mean whose weight is zero is 0.
type Metrics map[string]float64

// String formats the metrics with the loss first, as in "loss 0.4100, accuracy 0.8700".
func (m Metrics) String() string {
	names := slices.Sorted(maps.Keys(m))
	if i := slices.Index(names, lossName); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, lossName)
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %#.4g", name, m[name])
	}
	return strings.Join(names, ", ")
}

// A total is a metric that has not been divided yet.
type total struct {
	Name   string        `json:"name"`
	Sum    runlog.Number `json:"sum"`
	Weight runlog.Number `json:"weight"`
}

func (t total) mean() float64 {
	if t.Weight == 0 {
		return 0
	}
	return float64(t.Sum / t.Weight)
}

// totals is a list, since there are few metrics and a list empties without garbage.
type totals []total

func (ts totals) index(name string) int {
	return slices.IndexFunc(ts, func(t total) bool { return t.Name == name })
}

// get returns the named total, or an empty one.
func (ts totals) get(name string) total {
	if i := ts.index(name); i >= 0 {
		return ts[i]
	}
	return total{Name: name}
}

func (ts *totals) add(more ...total) {
	for _, t := range more {
		if i := ts.index(t.Name); i >= 0 {
			(*ts)[i].Sum += t.Sum
			(*ts)[i].Weight += t.Weight
		} else {
			*ts = append(*ts, t)
		}
	}
}

func (ts *totals) reset() { *ts = (*ts)[:0] }

// means returns the metrics, or nil if there are none.
func (ts totals) means() Metrics {
	if len(ts) == 0 {
		return nil
	}
	return ts.meansIn(Metrics{})
}

func (ts totals) meansIn(m Metrics) Metrics {
	clear(m)
	for _, t := range ts {
		m[t.Name] = t.mean()
	}
	return m
}
