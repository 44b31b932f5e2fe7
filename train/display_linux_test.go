package train

import (
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// newTerminal returns a pseudo-terminal of that width.
func newTerminal(t *testing.T, columns uint16) *os.File {
	t.Helper()
	f, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	t.Cleanup(func() { _ = f.Close() })
	if err := unix.IoctlSetWinsize(int(f.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}); err != nil {
		t.Fatal(err)
	}
	return f
}

// lastDrawn returns the text after the last return to the start of the line.
func lastDrawn(output string) string {
	return output[strings.LastIndex(output, "\r")+1:]
}

func TestBarFitsItsTerminalAndMakesWayForLines(t *testing.T) {
	const columns = 60
	t.Setenv("TERM", "xterm")
	d := newDisplay(newTerminal(t, columns), true)
	if d.wantsLine() || !d.wantsBar() {
		t.Fatal("a terminal gets no bar")
	}
	var output strings.Builder
	d.w = &output
	check := func(fraction float64, label, percent string) {
		t.Helper()
		d.drawBar(fraction, label+strings.Repeat(" loss 0.5", 20))
		got := lastDrawn(output.String())
		if !strings.Contains(got, percent) || !strings.Contains(got, label) || utf8.RuneCountInString(got) >= columns {
			t.Errorf("the bar is %q, want %s and %q in under %d columns", got, percent, label, columns)
		}
	}
	check(0.25, "step 1:", "25%")
	check(0.5, "step 2:", "50%")
	d.printf("epoch %d", 1)
	if got := lastDrawn(output.String()); got != "epoch 1\n" {
		t.Errorf("the line is %q, want it alone", got)
	}
	check(0.5, "step 3:", "50%")
	check(1, "step 4:", "99%") // a run that still draws has not ended
	check(1.5, "step 5:", "99%")
	if d.close(); lastDrawn(output.String()) != "" || strings.Count(output.String(), "\n") != 1 {
		t.Errorf("the bar was left behind: %q", &output)
	}
}

func TestBarEstimatesFromThisRunsProgress(t *testing.T) {
	for got, want := range map[string]string{
		bar(0, 0, 0):                " 0% |            | [0s:?]",
		bar(0.25, 0, time.Minute):   "25% |███         | [1m0s:3m0s]",
		bar(0.75, 0.5, time.Minute): "75% |█████████   | [1m0s:1m0s]",
	} {
		if got != " "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDumbTerminalGetsLines(t *testing.T) {
	t.Setenv("TERM", "dumb")
	if d := newDisplay(newTerminal(t, 80), true); d.wantsBar() || !d.wantsLine() {
		t.Error("a dumb terminal gets a bar, or no lines")
	}
}
