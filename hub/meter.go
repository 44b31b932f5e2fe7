package hub

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A meter shows how far a download is. What cannot be shown does not fail the download.
type meter struct {
	show  func(have int64)
	close func()
}

// newMeter names the download. A terminal then gets a bar, and a log a line every few seconds.
func newMeter(w io.Writer, name string, size int64) meter {
	fmt.Fprintf(w, "downloading %s\n", name)
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && size > 0 {
		bar := progressbar.NewOptions64(size,
			progressbar.OptionSetWriter(w),
			progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(25),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
		return meter{func(have int64) { _ = bar.Set64(have) }, func() { _ = bar.Clear() }}
	}
	last := time.Now()
	return meter{close: func() {}, show: func(have int64) {
		if size > 0 && time.Since(last) > 5*time.Second {
			fmt.Fprintf(w, "  %d%% of %.1f MB\n", 100*have/size, float64(size)/1e6)
			last = time.Now()
		}
	}}
}
