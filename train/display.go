package train

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	barTicks   = 10_000
	barWidth   = 12
	barColumns = barWidth + len("100% ||  [59m59s:9h59m59s]  ")

	barInterval  = 100 * time.Millisecond
	lineInterval = 5 * time.Second
)

// A display shows progress: as a bar on a terminal, and as plain lines elsewhere.
type display struct {
	w        io.Writer
	terminal *os.File      // w, if it is one
	interval time.Duration // between updates
	updated  time.Time

	bar *progressbar.ProgressBar
}

func newDisplay(w io.Writer, everyRecord bool) *display {
	d := &display{w: w, interval: lineInterval}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.terminal, d.interval = f, barInterval
	} else if everyRecord {
		d.interval = 0
	}
	return d
}

func (d *display) wantsBar() bool { return d.terminal != nil && d.due() }

func (d *display) wantsLine() bool { return d.terminal == nil && d.w != io.Discard && d.due() }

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
			progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(true),
			progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionUseANSICodes(runtime.GOOS != "windows"))
	}
	// A line that wraps cannot be drawn over.
	if columns, _, err := term.GetSize(int(d.terminal.Fd())); err == nil && columns > 0 {
		label = fmt.Sprintf("%.*s", max(columns-barColumns, 0), label)
	}
	_ = d.bar.Set(min(int(fraction*barTicks), barTicks-1))
	d.bar.Describe(label)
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
