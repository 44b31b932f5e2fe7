package parquet_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/arrow"
	"github.com/reprise-ml/reprise/data/parquet"
)

// testdata/write.py writes the files of these tests.

func openAll(t *testing.T, pattern string, text ...string) *data.File {
	t.Helper()
	file, err := data.Glob(t.Context(), "testdata/"+pattern, func(ctx context.Context, path string) (data.Source, error) {
		if strings.HasSuffix(path, ".feather") {
			return arrow.Open(ctx, path, arrow.Options{Text: text})
		}
		return parquet.Open(ctx, path, parquet.Options{Text: text})
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func wantArrays(t *testing.T, src data.Source, arrays map[string]string) {
	t.Helper()
	batch, err := readAll(t.Context(), src)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range arrays {
		if got := batch.Arrays[name].String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestParquetAndArrowAgree(t *testing.T) {
	for _, name := range []string{"kinds.parquet", "kinds.feather"} {
		t.Run(name, func(t *testing.T) {
			file := openAll(t, name)
			wantArrays(t, file, map[string]string{
				"id":           `string[3] ["9007199254740993" "" "7"]`,
				"hash":         `string[3] ["18446744073709551615" "1" "2"]`,
				"key":          `string[3] ["100000000000000000001" "2" ""]`,
				"price":        "float64[3] [-19.99 NaN 0.1]",
				"day":          "float64[3] [1 -1 NaN]",
				"at":           "int64[3] [1000 2000 3000]",
				"town":         `string[3] ["b" "" "a"]`,
				"ok":           "bool[3] [true false true]",
				"place.lat":    "float64[3] [1.5 NaN 2.5]",
				"grid":         "int64[3 2 1 2] [1 2 3 4 0 0 0 0 5 6 0 0]",
				"grid.lengths": "int64[3] [2 0 1]",
				"cube.lengths": "int64[3] [0 1 0]",
				"none":         "float64[3] [NaN NaN NaN]",
			})
			wantArrays(t, openAll(t, name, "label", "price"), map[string]string{"label": `string[3] ["30" "10" "20"]`, "price": `string[3] ["-19.99" "" "0.1"]`})
			index, _ := file.Index()
			if cube, _ := index.Stream("cube"); cube.String() != "cube: int64[3 2] over time" {
				t.Errorf("got the stream %v", cube)
			}
			if notes := file.Notes(); len(notes) != 3 || !strings.Contains(notes[0], `"id" is read as text`) {
				t.Errorf("the notes are %q", notes)
			}
			e, err := data.FitEncoder(t.Context(), data.Select(file, "label", "day", "at"), data.EncoderOptions{})
			if err != nil {
				t.Fatal(err)
			}
			row, err := e.Encode(map[string]string{"day": "1970-01-02", "at": "1970-01-01 00:00:01"})
			if err != nil || fmt.Sprint(e.Features()) != "[day at]" {
				t.Fatalf("the features are %q: %v", e.Features(), err)
			}
			batch, err := readAll(t.Context(), e.Apply(file))
			if err != nil {
				t.Fatal(err)
			}
			if got := batch.Arrays["features"].Float64s()[:e.Width()]; fmt.Sprint(got) != fmt.Sprint(row.Float64s()) {
				t.Errorf("stored dates give %v, and the same as text %v", got, row)
			}
		})
	}
}

func TestFarDatesAndNullTypesInShards(t *testing.T) {
	far, near := time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)
	first := openAll(t, "shard-0.parquet")
	wantArrays(t, first, map[string]string{"when": fmt.Sprintf("int64[1] [%d]", far.UnixMicro())})
	if notes := first.Notes(); len(notes) != 1 || !strings.Contains(notes[0], "microseconds") {
		t.Errorf("the notes are %q", notes)
	}
	both := openAll(t, "shard-*.parquet")
	wantArrays(t, both, map[string]string{"n": "float64[2] [NaN 4]", "s": `string[2] ["" "x"]`, "list": "int64[2 2] [0 0 1 2]"})
	batch, _ := readAll(t.Context(), both)
	index, _ := both.Index()
	for i, want := range []time.Time{far, near} {
		if got := batch.Arrays["when"].Float(i) * index.Streams[0].Tick.Seconds(); int64(got+0.5) != want.Unix() {
			t.Errorf("date %d is %f seconds, want %v", i, got, want)
		}
	}
}

func TestEmptyPageMarkedAsCompressed(t *testing.T) {
	wantArrays(t, openAll(t, "empty-page.parquet"), map[string]string{"x": "float64[2] [NaN NaN]"})
}
