package train

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	barWidth = 12

	barInterval  = 100 * time.Millisecond
	lineInterval = 5 * time.Second
)

// A display shows progress: as a bar on a terminal, and as plain lines elsewhere.
// It draws the bar itself, since the usual library links an HTTP server into every program.
type display struct {
	w        io.Writer
	terminal *os.File      // w, if it is one
	interval time.Duration // between updates
	updated  time.Time

	began time.Time // when the bar was first drawn,
	first float64   // and at what fraction, which is not 0 in a resumed run
	drawn int       // the columns of the bar that is on the screen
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
	if d.began.IsZero() {
		d.began, d.first = time.Now(), fraction
	}
	line := bar(fraction, d.first, time.Since(d.began)) + " " + label
	// A line that wraps cannot be drawn over.
	if columns, _, err := term.GetSize(int(d.terminal.Fd())); err == nil && columns > 0 {
		line = fmt.Sprintf("%.*s", columns-1, line)
	}
	fmt.Fprintf(d.w, "\r%-*s", d.drawn, line)
	d.drawn = utf8.RuneCountInString(line)
}

// bar gives the share done, the time spent since the fraction first, and an estimate of the time left.
func bar(fraction, first float64, spent time.Duration) string {
	percent, left := max(min(int(100*fraction), 99), 0), "?"
	if seconds := spent.Seconds() * max(1-fraction, 0) / (fraction - first); fraction > first && seconds < 1e9 {
		left = (time.Duration(seconds) * time.Second).String()
	}
	return fmt.Sprintf("%3d%% |%-*s| [%v:%s]", percent, barWidth, strings.Repeat("█", percent*barWidth/100), spent.Truncate(time.Second), left)
}

// printf writes a line, above the bar if there is one.
func (d *display) printf(format string, args ...any) {
	d.close()
	fmt.Fprintf(d.w, format+"\n", args...)
}

// close wipes the bar from the screen, until it is next drawn.
func (d *display) close() {
	if d.drawn > 0 {
		fmt.Fprintf(d.w, "\r%*s\r", d.drawn, "")
		d.drawn = 0
	}
}
