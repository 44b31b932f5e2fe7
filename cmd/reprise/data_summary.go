package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

type dataSummary struct {
	Sequences int64                     `json:"sequences"`
	Samples   int64                     `json:"samples"`
	Streams   map[string]*streamSummary `json:"streams"`

	index *data.Index
}

type streamSummary struct {
	DType   string          `json:"dtype"`
	Samples int64           `json:"samples"`
	Sum     *compensatedSum `json:"sum,omitempty"` // nil for text

	count, nans     int64
	least, greatest float64
	example         string
}

// compensatedSum is Neumaier's sum, which keeps what rounding would lose.
type compensatedSum struct{ sum, lost float64 }

func (c *compensatedSum) add(v float64) {
	large, small := c.sum, v
	if math.Abs(small) > math.Abs(large) {
		large, small = small, large
	}
	if c.sum += v; !math.IsInf(c.sum, 0) {
		c.lost += large - c.sum + small
	}
}

func (c *compensatedSum) value() float64 { return c.sum + c.lost }

// MarshalJSON writes null for a sum that is not finite, which JSON cannot hold.
func (c *compensatedSum) MarshalJSON() ([]byte, error) {
	if math.IsNaN(c.value()) || math.IsInf(c.value(), 0) {
		return []byte("null"), nil
	}
	return json.Marshal(c.value())
}

func summarizeData(ctx context.Context, src data.Source) (*dataSummary, error) {
	index, err := src.Index()
	if err != nil {
		return nil, err
	}
	summary := &dataSummary{index.Sequences(), index.Samples(), map[string]*streamSummary{}, index}
	for _, s := range index.Streams {
		summary.Streams[s.Name] = &streamSummary{DType: s.DType.String(), least: math.Inf(1), greatest: math.Inf(-1)}
		if s.DType != array.String {
			summary.Streams[s.Name].Sum = new(compensatedSum)
		}
	}
	// Chunks load side by side, and are added in order so that the sums repeat.
	loaders := min(runtime.GOMAXPROCS(0), 8)
	chunks, errs := make([]data.Chunk, loaders), make([]error, loaders)
	for first := 0; first < len(index.Chunks); first += len(chunks) {
		n := min(len(chunks), len(index.Chunks)-first)
		var loading sync.WaitGroup
		for i := range n {
			loading.Go(func() { chunks[i], errs[i] = src.Load(ctx, first+i) })
		}
		loading.Wait()
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		for _, chunk := range chunks[:n] {
			for j, s := range index.Streams {
				summary.Streams[s.Name].add(chunk[j])
			}
		}
	}
	return summary, nil
}

func (s *streamSummary) add(c data.Column) {
	if c.Entries != nil {
		s.Samples += int64(len(c.Entries) - 1)
	} else {
		s.Samples += int64(c.Values.Shape()[0])
	}
	switch c.Values.DType() {
	case array.String:
		s.example = cmp.Or(s.example, cmp.Or(array.Data[string](c.Values)...))
	case array.Float64:
		s.addNumbers(array.Data[float64](c.Values))
	default:
		s.addNumbers(c.Values.Float64s())
	}
}

func (s *streamSummary) addNumbers(values []float64) {
	for _, v := range values {
		if math.IsNaN(v) {
			s.nans++
			continue
		}
		s.Sum.add(v)
		s.count++
		if v < s.least || v > s.greatest {
			s.least, s.greatest = min(s.least, v), max(s.greatest, v)
		}
	}
}

func (d *dataSummary) report(w io.Writer, file *data.File) error {
	fmt.Fprintf(w, "sequences  %d\nsamples    %d\nchunks     %d\n", d.Sequences, d.Samples, len(d.index.Chunks))
	if bad := file.BadLines(); len(bad) > 0 {
		fmt.Fprintf(w, "bad lines  %d\n", len(bad))
		for _, line := range bad[1:] { // the first is on standard error
			fmt.Fprintf(w, "left out   %v\n", withFlagNames(line))
		}
	}
	for _, note := range notesOf(file) {
		fmt.Fprintf(w, "note       %s\n", note)
	}
	table, missing := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), file.Missing()
	fmt.Fprintln(table, "\nstream\ttype\tsamples\tmissing\tvalues")
	for _, stream := range d.index.Streams {
		s, name := d.Streams[stream.Name], stream.Name
		if quoted := strconv.Quote(name); quoted != `"`+name+`"` { // keep control characters off the terminal
			name = quoted
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", name, strings.TrimPrefix(stream.String(), stream.Name+": "),
			s.Samples, max(missing[stream.Name], s.nans), s.valuesText())
	}
	return errors.WithStack(table.Flush())
}

func (s *streamSummary) valuesText() string {
	switch {
	case s.example != "":
		return fmt.Sprintf("such as %.30q", s.example)
	case s.count == 0:
		return "none"
	}
	return fmt.Sprintf("%.6g to %.6g, mean %.6g", s.least, s.greatest, s.Sum.value()/float64(s.count))
}
