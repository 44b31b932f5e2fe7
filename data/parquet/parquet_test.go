package parquet_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/parquet"
)

type row struct {
	ID     int64   `parquet:"id"`
	Score  *int32  `parquet:"score,optional"`
	Name   string  `parquet:"name,dict,snappy"`
	Tokens []int32 `parquet:"tokens,list"`
	Count  uint32  `parquet:"count"`
	Price  int64   `parquet:"price,decimal(2:10)"`
	Place  struct{ Lat float32 }
	Flags  []bool `parquet:"flags"`
}

// content returns a file of three rows in two row groups.
func content() []byte {
	var b bytes.Buffer
	w := library.NewGenericWriter[row](&b, library.MaxRowsPerRowGroup(2))
	rows := []row{
		{ID: 1, Score: new(int32(7)), Name: "a", Tokens: []int32{4, 5, 6}, Count: 4e9, Price: -1999},
		{ID: 2, Name: "é", Flags: []bool{true, false}},
		{ID: 1<<53 + 1, Score: new(int32(9)), Name: "a", Tokens: []int32{8}, Place: struct{ Lat float32 }{1.5}},
	}
	if _, err := w.Write(rows); err != nil || w.Close() != nil {
		log.Fatal("cannot write the file: ", err)
	}
	return b.Bytes()
}

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "t.parquet")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readAll returns the source's rows as one batch.
func readAll(ctx context.Context, src data.Source) (last *data.Batch, err error) {
	r, err := data.NewReader(src, data.Config{InOrder: true})
	if err != nil {
		return nil, err
	}
	for b, e := range r.Sweep(ctx, 0) {
		last, err = b, e
	}
	return last, err
}

func TestTypesNullsAndLists(t *testing.T) {
	file, err := parquet.Open(t.Context(), write(t, content()), parquet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	batch, err := readAll(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"id":             "int64[3] [1 2 9007199254740993]",
		"score":          "float64[3] [7 NaN 9]",
		"name":           `string[3] ["a" "é" "a"]`,
		"tokens":         "int32[3 3] [4 5 6 0 0 0 8 0 0]",
		"tokens.lengths": "int64[3] [3 0 1]",
		"count":          "int64[3] [4000000000 0 0]",
		"price":          "float64[3] [-19.99 0 0]",
		"Place.Lat":      "float32[3] [0 0 1.5]",
		"flags.lengths":  "int64[3] [0 2 0]",
	} {
		if got := batch.Arrays[name].String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	index, _ := file.Index()
	if got := fmt.Sprint(len(index.Chunks), index.Samples(), file.Missing()); got != "2 6 map[score:1]" {
		t.Errorf("chunks, samples and missing values are %s", got)
	}
}

func TestFaults(t *testing.T) {
	var nested bytes.Buffer
	if err := library.Write(&nested, []struct {
		Grid [][]int32 `parquet:"grid,list"`
	}{{[][]int32{{1}, {2, 3}}}}); err != nil {
		t.Fatal(err)
	}
	whole := content()
	for _, c := range []struct {
		content []byte
		opts    parquet.Options
		want    string
	}{
		{whole[:len(whole)-3], parquet.Options{}, "truncated"},
		{append(whole[:4:4], whole[300:]...), parquet.Options{}, "row group 0"},
		{nested.Bytes(), parquet.Options{}, `"grid": inner lists have 1 and 2 items`},
		{whole, parquet.Options{Columns: []string{"nope"}}, `no "nope"`},
		{whole, parquet.Options{Limits: data.Limits{DecodedBytes: 100}}, "Limits.DecodedBytes"},
	} {
		_, err := parquet.Open(t.Context(), write(t, c.content), c.opts)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "t.parquet") {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
	path := write(t, whole)
	file, err := parquet.Open(t.Context(), path, parquet.Options{})
	if err = errors.Join(err, os.Truncate(path, 10)); err != nil {
		t.Fatal(err)
	}
	if _, err := readAll(t.Context(), file); !errors.Is(err, data.ErrChanged) {
		t.Errorf("got %v after a change", err)
	}
}

// A file that opens can be read to its end.
func FuzzOpen(f *testing.F) {
	whole := content()
	for at := 4; at < len(whole); at += len(whole) / 40 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0x7e
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := parquet.Open(t.Context(), write(t, content), parquet.Options{Limits: data.Limits{DecodedBytes: 1 << 20}})
		if err != nil {
			return
		}
		if _, err := data.NewReader(file, data.Config{}); err != nil {
			return // it has no rows, or two columns of one name
		}
		if _, err := readAll(t.Context(), file); err != nil {
			t.Fatal(err)
		}
	})
}

// Saved positions depend on the sizes of the chunks.
func TestChunksArePinned(t *testing.T) {
	file, err := parquet.Open(t.Context(), write(t, content()), parquet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	index, _ := file.Index()
	if got := [2]int64{index.Chunks[0].Bytes, index.Chunks[1].Bytes}; got != [2]int64{171, 73} {
		t.Errorf("the chunks have %d bytes", got)
	}
}
