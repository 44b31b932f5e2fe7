// Package report turns the folder of a training run into one HTML page: curves
// of the loss and the metrics, memory, time per op, and the outlined graph.
//
// The page has no scripts and loads nothing, and names from the run appear in
// it only as text. Its size is bounded however long the run. The folder is only
// read, so the run may still be going on.
package report

import (
	"bytes"
	"context"
	_ "embed"
	"html/template"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/runlog"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string
)

// page is what the template shows.
type page struct {
	Title    string
	Style    template.CSS
	Facts    []fact
	Metrics  []chart
	Omitted  bool // whether there are more metrics than charts
	Health   []chart
	Programs []program
}

type fact struct{ Label, Value, Note string }

// Write writes the page for the run in dir, a train.Config's Dir. If the
// folder cannot be read, nothing is written.
//
// The page shows the loss and up to 32 metrics, the learning rate, the gradient norm,
// time per step and memory, each averaged down to at most 512 points. The time per op
// and the graph are those of the program for the run's first batch.
func Write(ctx context.Context, w io.Writer, dir string) error {
	p, err := read(ctx, dir)
	if err != nil {
		return errors.Wrap(err, "report")
	}
	var text bytes.Buffer
	if err := template.Must(template.New("page").Parse(pageText)).Execute(&text, p); err != nil {
		return errors.Wrap(err, "report")
	}
	_, err = text.WriteTo(w)
	return errors.Wrap(err, "report")
}

func read(ctx context.Context, dir string) (*page, error) {
	h := newHistory()
	err := runlog.Read(ctx, dir, h.add)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrapf(err, "%s is not the folder of a run (give the Dir of a train.Config)", dir)
	}
	if err != nil {
		return nil, err
	}
	programs, err := runlog.ReadPrograms(dir)
	if err != nil {
		return nil, err
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	p := &page{Title: filepath.Base(dir), Style: template.CSS(style), Facts: h.facts(), Omitted: h.omitted}
	if p.Metrics, p.Health, err = h.charts(); err != nil {
		return nil, err
	}
	for i, logged := range programs {
		p.Programs = append(p.Programs, describe(i, logged))
	}
	return p, nil
}
