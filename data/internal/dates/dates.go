// Package dates reads the dates in a table's cells, as seconds since 1970 in UTC.
package dates

import (
	"math"
	"strings"
	"time"
)

// Two layouts of [time.Parse]: that of ISO 8601, and the one that a number can have.
const (
	ISO    = "2006-1-2"
	Digits = "20060102"
)

// Doubtful is a layout whose dates may well have the year first instead.
const Doubtful = "2/1/06"

// Layouts lists the common ways to write a day.
var Layouts = []string{
	ISO, "2006/1/2", "2006.1.2", "2006-01", Digits,
	"1/2/2006", "2/1/2006", "1/2/06", Doubtful, "1-2-2006", "2-1-2006", "2.1.2006", "02.01.06",
	"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
	"Jan 2006", "January 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006",
}

// clocks lists what may follow a day. Seconds may have a fraction.
var clocks = []string{
	" 15:04:05", "T15:04:05Z07:00", "T15:04:05", " 15:04:05Z07:00", " 15:04", "T15:04", "T15:04Z07:00",
	" 3:04:05 PM", " 3:04 PM", "T15:04:05Z0700", " 15:04:05Z07", " 15:04:05 Z0700", " 15:04:05 UTC", " 15:04:05 GMT",
}

const day = 24 * 60 * 60

// Periods are the seconds in a mean year, a week and a day.
var Periods = [...]float64{365.2425 * day, 7 * day, day}

// Parse reads a date in a layout, with or without a time of day after it.
func Parse(layout, text string) (seconds float64, ok bool) {
	text = strings.TrimSpace(text)
	if layout == Digits && (len(text) != len(Digits) || text < "18" || text >= "22") {
		return 0, false // other numbers are seldom meant as dates
	}
	t, err := time.Parse(layout, text)
	for i := 0; err != nil && i < len(clocks) && strings.Contains(text, ":"); i++ {
		t, err = time.Parse(layout+clocks[i], text)
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9, err == nil
}

// Phase returns how far a time is into a cycle, from 0 to 1.
func Phase(seconds, period float64) float64 {
	turns := seconds / period
	return turns - math.Floor(turns)
}
