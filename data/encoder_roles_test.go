package data_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// column returns a table of 40 rows, whose first column has that name and those cells.
func column(t *testing.T, name string, cell func(row int) string) data.Source {
	content := name + ",x\n"
	for row := range 40 {
		content += fmt.Sprintf("%q,%d.5\n", cell(row), row%3)
	}
	return must(openCSV(t, content, data.CSVOptions{Header: data.WithHeader}))
}

func days(layout string) func(int) string {
	return func(row int) string { return time.Date(2023, 1, 1+row, row, 0, 0, 0, time.UTC).Format(layout) }
}

func TestRolesAreDetected(t *testing.T) {
	from := func(first, step int) func(int) string {
		return func(row int) string { return strconv.Itoa(first + row*step) }
	}
	shuffled := func(row int) string { return strconv.Itoa(row * 17 % 40) }
	long := func(row int) string { return strconv.Itoa(100000 + row*17%40*9973) }
	codes := func(row int) string { return []string{"02134", "98101", "", "30301"}[row%4] }
	for _, c := range []struct {
		name, want string
		cell       func(int) string
		warns      bool
	}{
		{"", "left out: it is a data frame's index", shuffled, false},
		{"Unnamed: 0", "index", shuffled, false},
		{"PassengerId", "left out: it is named like an id", long, false},
		{"ref", "a quantity", long, true},
		{"rank", "a quantity", shuffled, true},
		{"ZIP Code", "one-hot, with 4 values", codes, false},
		{"zip_population", "a quantity", codes, false},
		{"area", "a quantity", func(row int) string { return []string{"98101", "30301"}[row%2] }, true},
		{"paid", "a quantity", func(row int) string { return strconv.Itoa(row % 7) }, false},
		{"year", "a quantity", from(1980, 1), false},
		{"t", "a quantity", from(1980, 1), true},
		{"salary", "a quantity", from(20000, 750), true},
		{"n", "left out: it looks like a row number", from(1, 1), true},
		{"a", "a date, in 5 features", days(time.DateOnly), false},
		{"a", "a date, in 7 features", days(time.RFC3339), false},
		{"a", "a date, in 7 features", days("1/2/2006 3:04 PM"), false},
		{"a", "a date", days("02.01.2006"), false},
		{"a", "a date", days("Jan 2, 2006"), false},
		{"a", "a date", days("02/01/06"), true},
		{"tweet", "may be ids", func(row int) string { return strconv.FormatInt(1<<60+int64(row), 10) }, true},
		{"order_date", "a date", days("20060102"), false},
		{"a", "DateLayouts", func(row int) string { return fmt.Sprintf("%d/2/2023", 1+row%9) }, true},
		{"a", `4 cells such as "soon"`, func(row int) string {
			return map[bool]string{true: "soon", false: days(time.DateOnly)(row)}[row%10 == 0]
		}, true},
	} {
		var printed strings.Builder
		e := must(data.FitEncoder(t.Context(), column(t, c.name, c.cell), data.EncoderOptions{Output: &printed}))
		if !strings.Contains(e.Notes()[0], c.want) || len(e.Warnings()) > 0 != c.warns {
			t.Errorf("%q with %q: got %q, want %q and a warning %t", c.name, c.cell(1), e.Notes(), c.want, c.warns)
		}
		same(t, "printed", printed.String(), e.Notes()[0]+"\n"+`column "x" is a quantity, and is standardized`+"\n")
	}
}

func TestRolesAreObeyed(t *testing.T) {
	src := table(t, "id,size,sold,x\n1,5,01/02/2023,a\n2,7,01/03/2023,a\n")
	e := must(data.FitEncoder(t.Context(), src, data.EncoderOptions{
		Roles:       map[string]data.Role{"ID": data.AsQuantity, "size": data.AsCategory, "x": data.LeftOut},
		DateLayouts: map[string]string{"sold": "2/1/2006"},
	}))
	same(t, "features", e.Features(), []string{"id", "size", "sold"})
	same(t, "served", must(e.Encode(map[string]string{"id": "2", "size": "7", "sold": "2023-03-01"})).Float64s()[:4], []float64{1, 0, 1, 1})
	for want, options := range map[string]data.EncoderOptions{
		"DateLayouts settles": {Roles: map[string]data.Role{"sold": data.AsDate}},
		"does not hold dates": {Roles: map[string]data.Role{"x": data.AsDate}},
		`"a" is not a number`: {Roles: map[string]data.Role{"x": data.AsQuantity}},
		"two roles":           {Roles: map[string]data.Role{"id": data.AsQuantity}, Categorical: []string{"id"}},
		"not a Role":          {Roles: map[string]data.Role{"id": 9}},
		`no "nope"`:           {Roles: map[string]data.Role{"nope": data.LeftOut}},
	} {
		options.Output = io.Discard
		_, err := data.FitEncoder(t.Context(), src, options)
		wantError(t, err, want)
	}
}

func TestDatesGiveTimeAndCycles(t *testing.T) {
	e := throughJSON(must(data.FitEncoder(t.Context(), table(t, "day\n1970-01-01\n1970-01-03\n"), data.EncoderOptions{})))
	year, week := 2*math.Pi*7/365.2425, 2*math.Pi
	got := must(e.Encode(map[string]string{"day": "1970-01-08T02:00:00+02:00"}, map[string]string{"day": ""})).Float64s()
	same(t, "size", len(got), 10)
	for i, want := range []float64{6, math.Sin(year), math.Cos(year), math.Sin(week), math.Cos(week), 0, 0, 0, 0, 0} {
		if math.Abs(got[i]-want) > 1e-6 {
			t.Errorf("feature %d is %g, want %g", i, got[i], want)
		}
	}
	_, err := e.Encode(map[string]string{"day": "Friday"})
	wantError(t, err, `"Friday" is not a date`)
}

// The columns of an earlier release's encoder may now be read with other types.
func TestSavedEncodersKeepTheirRoles(t *testing.T) {
	saved := func(feature string) (e data.Encoder) {
		must(0, json.Unmarshal([]byte(`{"version":1,"features":[{"column":"c",`+feature+`}]}`), &e))
		return e
	}
	apply := func(e data.Encoder, values *array.Array) data.Source {
		return e.Apply(data.FromArrays(array.Map{"c": values}))
	}
	ids := saved(`"numbers":{"version":1,"stream":"c","mean":[0],"scale":[9007199254740992]}`)
	same(t, "ids as text", dump(t, apply(ids, array.Vector("18014398509481985", ""))), "features:float32=2 0")
	dates := saved(`"categories":{"version":1,"tokens":["2023-01-01","2023-01-02"]}`)
	same(t, "dates as words", dump(t, apply(dates, array.Vector("2023-01-02"))), "features:float32=0,1")
	money := saved(`"categories":{"version":1,"tokens":["$1,200"]}`)
	wantError(t, indexError(apply(money, array.Vector(1200.0))), "fitted as text", "Types")
}
