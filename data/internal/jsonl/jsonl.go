// Package jsonl is the format of JSON Lines. data.OpenJSONL has the rules.
package jsonl

import (
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// Options are those of data.JSONLOptions that are about JSON, checked.
type Options struct {
	Columns, Vectors []string
	Missing          cells.Missing
}

// New returns the format, for one attempt at a file.
func New(options Options) scan.Format {
	f := &format{options: options, chosen: map[string]string{}}
	for _, name := range options.Columns {
		f.chosen[match.Fold(name)] = name
	}
	return f
}

// format is a [scan.Format].
type format struct {
	Places  map[string]int // of the streams, by every spelling of their keys
	Samples [][]int        // in each chunk's lists, for the streams known by its end
	Array   bool           // the file is one array of objects

	options Options
	chosen  map[string]string // Columns, by their folded names
}

func (f *format) newParser() *parser {
	return newParser(func(name string) bool { return len(f.chosen) == 0 || f.chosen[match.Fold(name)] != "" })
}
