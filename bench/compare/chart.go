package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 720
	barsLeft   = 96
	barsWidth  = 440
	barHeight  = 16
	groupGap   = 14
	headHeight = 44
)

var barColors = []string{"#0072b2", "#e69f00", "#009e73", "#999999"}

// svg draws a group of bars for each workload. A bar's length is its program's
// speed, as a share of the fastest one's.
func (c comparison) svg() string {
	var body strings.Builder
	y := headHeight
	for _, r := range c.rows {
		fastest := r.results[0].MedianMS
		if best := r.bestPeer(); best > 0 {
			fastest = min(fastest, best)
		}
		fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end" font-weight="bold">%s</text>`+"\n", barsLeft-10, y+12, html.EscapeString(r.workload))
		for i, result := range r.results {
			if result == nil {
				continue
			}
			length := barsWidth * fastest / result.MedianMS
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, barsLeft, y, length, barHeight-2, barColors[i%len(barColors)])
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s, %s ms</text>`+"\n", barsLeft+length+6, y+12, html.EscapeString(c.titles[i]), threeDigits(result.MedianMS))
			y += barHeight
		}
		y += groupGap
	}
	const title = "Steps per second, relative to the fastest (longer is better)"
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="white"/>
<text x="%[4]d" y="26" font-size="15">%[3]s</text>
%[5]s</svg>
`, chartWidth, y, title, barsLeft, body.String())
}
