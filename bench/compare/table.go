package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-ml/reprise/bench/internal/measure"
)

const noResult = "–"

// markdown returns a table of times, one of memory and start-up, and the method.
func (c comparison) markdown(s settings) string {
	var b strings.Builder
	times := c.table(" (ms)", func(r *measure.Result) string { return threeDigits(r.MedianMS) })
	times[0] = append(times[0], "best peer ÷ Reprise")
	for i, r := range c.rows {
		ratio := noResult
		if best := r.bestPeer(); best > 0 {
			ratio = fmt.Sprintf("%.2f", best/r.results[0].MedianMS)
		}
		times[i+1] = append(times[i+1], ratio)
	}
	if slices.ContainsFunc(c.rows, func(r row) bool { return r.results[0].GemmShare > 0 }) {
		times[0] = append(times[0], "share of gemm")
		for i, r := range c.rows {
			times[i+1] = append(times[i+1], fmt.Sprintf("%.0f%%", 100*r.results[0].GemmShare))
		}
	}
	writeTable(&b, times)
	b.WriteString("Peak memory, and time from the start of the process to the end of the first step:\n\n")
	writeTable(&b, c.table("", func(r *measure.Result) string {
		return fmt.Sprintf("%.0f MB, %.2f s", r.PeakRSSMB, r.FirstStepS)
	}))
	hardware := cmp.Or(cpuInfo("model name"), runtime.GOARCH)
	if s.onGPU() {
		hardware = "a GPU beside " + hardware
	}
	fmt.Fprintf(&b, "Best of %d medians of %v s each, in %v with %d threads on %s. %s.\n",
		s.rounds, s.seconds, s.precision, s.threads, hardware, strings.Join(c.versions(), ", "))
	return b.String()
}

// table returns a header and a line for each workload, with a column for each program.
func (c comparison) table(unit string, format func(*measure.Result) string) [][]string {
	header := []string{"workload"}
	for _, title := range c.titles {
		header = append(header, title+unit)
	}
	lines := [][]string{header}
	for _, r := range c.rows {
		line := []string{r.workload}
		for _, result := range r.results {
			if result == nil {
				line = append(line, noResult)
			} else {
				line = append(line, format(result))
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func writeTable(b *strings.Builder, lines [][]string) {
	for i, line := range lines {
		fmt.Fprintf(b, "| %s |\n", strings.Join(line, " | "))
		if i == 0 {
			fmt.Fprintf(b, "| --- |%s\n", strings.Repeat(" ---: |", len(line)-1))
		}
	}
	b.WriteString("\n")
}

func (c comparison) versions() []string {
	var versions []string
	for i, title := range c.titles {
		for _, r := range c.rows {
			if result := r.results[i]; result != nil {
				versions = append(versions, fmt.Sprintf("%s (%s)", title, result.Version))
				break
			}
		}
	}
	return versions
}

// threeDigits formats a positive number to three significant digits, without an exponent.
func threeDigits(x float64) string {
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(x)))), 64)
}
