package report

import (
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/reprise-ml/reprise/internal/files/runlog"
)

// A chart is curves over the steps of a run. Its picture holds only numbers:
// the title and the legend are left to the template, which escapes them.
type chart struct {
	Title    string
	Lines    []line
	Picture  template.HTML
	LogScale bool
	OffScale int
	fromZero bool
}

type line struct {
	Split  string
	series *series
}

// Last returns the latest value.
func (l line) Last() string { return number(l.series.last) }

var (
	fullChart  = vg.Point{X: 840, Y: 170}
	halfChart  = vg.Point{X: 410, Y: 170}
	smallChart = vg.Point{X: 200, Y: 100}

	// The colours suit both a light page and a dark one; page.css repeats them.
	trainColor      = color.RGBA{0x3b, 0x82, 0xf6, 0xff}
	validationColor = color.RGBA{0xea, 0x7a, 0x1c, 0xff}
	labelColor      = color.RGBA{0x7b, 0x84, 0x94, 0xff}
	gridColor       = color.NRGBA{0x7b, 0x84, 0x94, 0x30}
)

const (
	// logRatio is the ratio of largest to smallest from which a scale is logarithmic.
	logRatio = 100
	// maxDots is the most points that a curve marks one by one.
	maxDots = 30
	// minSteps keeps the ticks of a short run on whole steps.
	minSteps = 12
)

// drawAll gives the charts their pictures, and drops those with nothing to show.
func drawAll(charts []chart, size vg.Point) (drawn []chart, err error) {
	for _, c := range charts {
		if c.Lines = slices.DeleteFunc(c.Lines, func(l line) bool { return l.series.count == 0 }); len(c.Lines) == 0 {
			continue
		}
		if err := c.draw(size); err != nil {
			return nil, errors.Wrapf(err, "the chart of %q", c.Title)
		}
		drawn = append(drawn, c)
	}
	return drawn, nil
}

func (c *chart) draw(size vg.Point) error {
	p := plot.New()
	p.X.Tick.Marker, p.Y.Tick.Marker = roundTicks(size.X/100+3), roundTicks(size.Y/20)
	p.BackgroundColor = nil
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, gridColor
	p.Add(grid)
	for _, l := range c.Lines {
		c.OffScale += l.series.offScale
		if err := l.addTo(p); err != nil {
			return err
		}
	}
	if p.X.Min > p.X.Max {
		return nil // every value is off the scale
	}
	c.scale(p)
	styleAxis(&p.X)
	styleAxis(&p.Y)
	canvas := vgsvg.New(size.X, size.Y)
	p.Draw(draw.Crop(draw.New(canvas), 0, -4, 0, -4))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return errors.WithStack(err)
	}
	_, element, _ := strings.Cut(svg.String(), "<svg") // without the XML prologue
	c.Picture = template.HTML("<svg" + element)
	return nil
}

func (l line) addTo(p *plot.Plot) error {
	if l.series.Len() == 0 {
		return nil
	}
	curve, dots, err := plotter.NewLinePoints(l.series)
	if err != nil {
		return errors.WithStack(err)
	}
	if curve.Color = trainColor; l.Split == runlog.Validation {
		curve.Color = validationColor
	}
	curve.Width = 1.2
	p.Add(curve)
	if l.series.Len() <= maxDots {
		dots.GlyphStyle = draw.GlyphStyle{Color: curve.Color, Radius: 2, Shape: draw.CircleGlyph{}}
		p.Add(dots)
	}
	return nil
}

// scale chooses the ranges, and keeps them wide enough to be cut into ticks.
func (c *chart) scale(p *plot.Plot) {
	p.X.Min, p.X.Max = min(p.X.Min, 0), max(p.X.Max, minSteps)
	y := &p.Y
	if c.LogScale = y.Min > 1/maxValue && y.Max > logRatio*y.Min && !c.fromZero; c.LogScale {
		y.Scale, y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(powerTicks)
		return
	}
	if c.fromZero {
		y.Min, y.Max = min(y.Min, 0), max(y.Max*1.05, 0)
	}
	if size := max(math.Abs(y.Min), math.Abs(y.Max)); size < 1/maxValue {
		y.Min, y.Max = 0, 1
	} else if least := size / 100; y.Max-y.Min < least {
		y.Min, y.Max = y.Min-least, y.Max+least
	}
}

func styleAxis(a *plot.Axis) {
	a.Width, a.Padding, a.Tick.Width, a.Tick.Length = 0, 3, 0, 0
	a.Tick.Label.Color = labelColor
	a.Tick.Label.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 8}
}

// roundTicks puts at most about that many ticks on multiples of 1, 2 or 5.
type roundTicks float64

func (most roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	least := (high - low) / float64(most)
	unit := math.Pow(10, math.Floor(math.Log10(least)))
	gaps := []float64{unit, 2 * unit, 5 * unit, 10 * unit}
	gap := gaps[max(slices.IndexFunc(gaps, func(gap float64) bool { return gap >= least }), 0)]
	for i := int(math.Ceil(low / gap)); float64(i)*gap <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: float64(i) * gap, Label: number(float64(i) * gap)})
	}
	return ticks
}

// powerTicks puts ticks on some of the powers of ten.
func powerTicks(low, high float64) (ticks []plot.Tick) {
	const most = 6
	first, last := int(math.Ceil(math.Log10(low))), int(math.Floor(math.Log10(high)))
	for power := first; power <= last; power += 1 + (last-first)/most {
		ticks = append(ticks, plot.Tick{Value: math.Pow10(power), Label: number(math.Pow10(power))})
	}
	return ticks
}
