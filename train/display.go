package train

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	barTicks     = 10_000
	barInterval  = 100 * time.Millisecond
	lineInterval = 5 * time.Second
)

// A display shows progress: as a bar on a terminal, and as plain lines elsewhere.
type display struct {
	w        io.Writer
	terminal bool
	interval time.Duration // between updates
	updated  time.Time

	bar  *progressbar.ProgressBar
	base float64 // the fraction that earlier runs did
}

func newDisplay(w io.Writer, everyRecord bool) *display {
	d := &display{w: w, interval: lineInterval}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.terminal, d.interval = true, barInterval
	} else if everyRecord {
		d.interval = 0
	}
	return d
}

func (d *display) wantsBar() bool { return d.terminal && d.due() }

func (d *display) wantsLine() bool { return !d.terminal && d.w != io.Discard && d.due() }

func (d *display) due() bool {
	if time.Since(d.updated) < d.interval {
		return false
	}
	d.updated = time.Now()
	return true
}

// drawBar shows the fraction done. A terminal that fails is no reason to stop training.
func (d *display) drawBar(fraction float64, label string) {
	if d.bar == nil {
		d.bar = progressbar.NewOptions(barTicks,
			progressbar.OptionSetWriter(d.w),
			progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(true),
			progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionUseANSICodes(true))
		d.bar.Set(0)
	}
	d.bar.Describe(label)
	_ = d.bar.Set(min(int(fraction*barTicks), barTicks-1))
}

// printf writes a line, above the bar if there is one.
func (d *display) printf(format string, args ...any) {
	d.close()
	fmt.Fprintf(d.w, format+"\n", args...)
}

// close wipes the bar from the screen, until it is next drawn.
func (d *display) close() {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
}
