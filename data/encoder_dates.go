package data

import (
	"cmp"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/dates"
)

// dateEncoding makes a date a standardized time, and a sine and a cosine for each cycle.
type dateEncoding struct {
	Layout  string        `json:"layout"`
	Missing []string      `json:"missing,omitempty"` // the texts that stood for no date
	Seconds *Standardizer `json:"seconds"`
	Periods []float64     `json:"periods,omitempty"` // in seconds
}

func (d *dateEncoding) width() int { return 1 + 2*len(d.Periods) }

func (d *dateEncoding) valid() bool {
	return d.Seconds != nil && d.Seconds.fits(Stream{}) == nil && !slices.ContainsFunc(d.Periods, func(p float64) bool { return p <= 0 })
}

// scatter writes a column's features into the rows of a matrix of zeros, from column at on.
func (d *dateEncoding) scatter(matrix []float32, at, width int, s Stream, values *array.Array) error {
	seconds := make([]float64, values.Size())
	for row := range seconds {
		if s.Tick > 0 {
			seconds[row] = values.Float(row) * s.Tick.Seconds()
		} else if text := tokenAt(values, row); text == "" || slices.Contains(d.Missing, text) {
			seconds[row] = math.NaN()
		} else if t, ok := dates.Parse(d.Layout, text); ok {
			seconds[row] = t
		} else if seconds[row], ok = dates.Parse(dates.ISO, text); !ok {
			return errors.Errorf("column %q: %.40q is not a date of the form %q: correct it, or make it a missing value", s.Name, text, d.Layout)
		}
		for i := 0; i < len(d.Periods) && !math.IsNaN(seconds[row]); i++ {
			sin, cos := math.Sincos(2 * math.Pi * dates.Phase(seconds[row], d.Periods[i]))
			matrix[row*width+at+1+2*i], matrix[row*width+at+2+2*i] = float32(sin), float32(cos)
		}
	}
	return d.Seconds.scatter(matrix, at, width, seconds)
}

// A dateReading is what a column holds if its dates are written in one layout.
type dateReading struct {
	layout  string
	seconds moments
	first   float64
	varies  [len(dates.Periods)]bool
	odd     []string // the different texts that are no dates
	odds    int64    // and how many cells hold them
}

// A reading is given up when it has more odd texts than this, or so many more odd cells than dates.
const (
	maxOddTexts = 8
	maxOddLead  = 1000
)

// dateReadings returns the readings worth trying for a column. layout is the user's, or "".
func dateReadings(s Stream, layout string) (readings []*dateReading) {
	layouts := []string{cmp.Or(layout, dates.Digits)}
	if s.Tick > 0 {
		layouts = []string{cmp.Or(layout, dates.ISO)}
	} else if s.DType == array.String && layout == "" {
		layouts = dates.Layouts
	}
	for _, l := range layouts {
		readings = append(readings, &dateReading{layout: l, seconds: make(moments, 1)})
	}
	return readings
}

func (r *dateReading) count() int64 { return int64(r.seconds[0].n) }

// add reports whether the column can still be dates in this layout.
func (r *dateReading) add(s Stream, values *array.Array) bool {
	for i := range values.Size() {
		if s.Tick > 0 {
			r.addTime(values.Float(i) * s.Tick.Seconds())
			continue
		}
		text := tokenAt(values, i)
		if t, ok := dates.Parse(r.layout, text); ok {
			r.addTime(t)
		} else if text != "" {
			if r.odds++; !slices.Contains(r.odd, text) {
				r.odd = append(r.odd, text)
			}
			if len(r.odd) > maxOddTexts || r.odds > r.count()+maxOddLead {
				return false
			}
		}
	}
	return true
}

func (r *dateReading) addTime(t float64) {
	if math.IsNaN(t) {
		return
	}
	if r.count() == 0 {
		r.first = t
	}
	r.seconds.add([]float64{t})
	for i, period := range dates.Periods {
		// To the second, since ticks times their length are not exact.
		r.varies[i] = r.varies[i] || math.Mod(math.Round(t-r.first), period) != 0
	}
}

// bestReadings returns the readings that find the most dates, if those are most
// of the values. Several are returned only if they give different dates.
func bestReadings(readings []*dateReading) (best []*dateReading) {
	for _, r := range readings {
		switch {
		case r.count() <= r.odds:
		case len(best) == 0 || r.count() > best[0].count():
			best = []*dateReading{r}
		case r.count() == best[0].count() && r.seconds[0] != best[0].seconds[0]:
			best = append(best, r)
		}
	}
	return best
}

func (r *dateReading) encoding(column string) (_ *dateEncoding, err error) {
	d := &dateEncoding{Layout: r.layout, Missing: r.odd}
	for i, period := range dates.Periods {
		if r.varies[i] {
			d.Periods = append(d.Periods, period)
		}
	}
	d.Seconds, err = r.seconds.standardizer(column)
	return d, err
}
