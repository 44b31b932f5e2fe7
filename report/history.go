package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reprise-ml/reprise/internal/files/runlog"
)

const (
	lossName   = "loss"
	maxMetrics = 32
	megabyte   = 1e6
)

// A history is the log of a run, boiled down to a bounded size.
type history struct {
	metrics                    map[string]*metric
	omitted                    bool
	lr, gradNorm, memory, pace series

	last, lastTrain runlog.Record
	peakMemory      uint64
	lowest          float64 // of the validation loss
	lowestAt        int
}

type metric struct{ train, validation series }

func newHistory() *history {
	return &history{metrics: map[string]*metric{lossName: {}}, lowest: math.Inf(1)}
}

func (h *history) add(r runlog.Record) {
	h.last, h.peakMemory = r, max(h.peakMemory, r.MemoryBytes)
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		h.addMetric(r, name)
	}
	if r.Split == runlog.Validation {
		if loss, ok := r.Metrics[lossName]; ok && float64(loss) < h.lowest {
			h.lowest, h.lowestAt = float64(loss), r.Step
		}
		return
	}
	if r.LR != nil {
		h.lr.add(r.Step, float64(*r.LR))
	}
	if r.GradNorm != nil {
		h.gradNorm.add(r.Step, float64(*r.GradNorm))
	}
	h.memory.add(r.Step, float64(r.MemoryBytes)/megabyte)
	if steps := r.Step - h.lastTrain.Step; steps > 0 {
		h.pace.add(r.Step, 1e3*(r.Seconds-h.lastTrain.Seconds)/float64(steps))
	}
	h.lastTrain = r
}

func (h *history) addMetric(r runlog.Record, name string) {
	if h.metrics[name] == nil {
		if len(h.metrics) == maxMetrics {
			h.omitted = true
			return
		}
		h.metrics[name] = &metric{}
	}
	s := &h.metrics[name].train
	if r.Split == runlog.Validation {
		s = &h.metrics[name].validation
	}
	s.add(r.Step, float64(r.Metrics[name]))
}

func (h *history) facts() []fact {
	if h.last.Split == "" {
		return nil
	}
	elapsed := time.Duration(h.last.Seconds * float64(time.Second)).Round(100 * time.Millisecond)
	facts := []fact{
		{"Steps", fmt.Sprint(h.last.Step), fmt.Sprintf("%.2f epochs", h.last.Epoch)},
		{"Time", elapsed.String(), fmt.Sprintf("%s ms a step", number(1e3*h.last.Seconds/float64(max(h.last.Step, 1))))},
	}
	if train := &h.metrics[lossName].train; train.count > 0 {
		facts = append(facts, fact{"Training loss", number(train.last), fmt.Sprintf("at step %d", h.lastTrain.Step)})
	}
	if !math.IsInf(h.lowest, 1) {
		facts = append(facts, fact{"Validation loss", number(h.lowest), fmt.Sprintf("lowest, at step %d", h.lowestAt)})
	}
	return append(facts, fact{"Memory", number(float64(h.peakMemory)/megabyte) + " MB", "most held by the process"})
}

// charts returns the curves of the metrics, the loss first, and those of the run's health.
func (h *history) charts() (metrics, health []chart, err error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(h.metrics)), func(name string) bool { return name == lossName })
	for _, name := range slices.Insert(names, 0, lossName) {
		m := h.metrics[name]
		metrics = append(metrics, chart{Title: name, Lines: []line{{runlog.Train, &m.train}, {runlog.Validation, &m.validation}}})
	}
	health = []chart{
		{Title: "learning rate", Lines: []line{{series: &h.lr}}, fromZero: true},
		{Title: "gradient norm", Lines: []line{{series: &h.gradNorm}}, fromZero: true},
		{Title: "ms per step", Lines: []line{{series: &h.pace}}, fromZero: true},
		{Title: "memory, MB", Lines: []line{{series: &h.memory}}, fromZero: true},
	}
	size := halfChart
	if len(metrics) == 1 {
		size = fullChart
	}
	if metrics, err = drawAll(metrics, size); err != nil {
		return nil, nil, err
	}
	health, err = drawAll(health, smallChart)
	return metrics, health, err
}

// number formats a value with four digits.
func number(v float64) string {
	if size := math.Abs(v); size >= 1e4 && size < 1e7 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.4g", v)
}
