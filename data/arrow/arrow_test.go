package arrow_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	library "github.com/apache/arrow-go/v18/arrow"
	arrays "github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/arrow"
)

// The tests of package parquet compare the columns of this file with its own.
const kinds = "../parquet/testdata/kinds.feather"

func Example() {
	file, err := arrow.Open(context.Background(), kinds, arrow.Options{Columns: []string{"price", "grid"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer file.Close()
	index, _ := file.Index()
	fmt.Println(index.Streams)
	// Output: [price: float64 grid: int64[1 2] over time]
}

// stream returns an Arrow stream of two like batches, with one column of lists of lists.
func stream(t testing.TB, rows string) []byte {
	schema := library.NewSchema([]library.Field{{Name: "x", Type: library.ListOf(library.ListOf(library.PrimitiveTypes.Int16))}}, nil)
	batch, _, err := arrays.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	var b bytes.Buffer
	if w := ipc.NewWriter(&b, ipc.WithSchema(schema), ipc.WithZstd()); err != nil || w.Write(batch) != nil || w.Write(batch) != nil || w.Close() != nil {
		t.Fatal("cannot write the stream: ", err)
	}
	return b.Bytes()
}

func open(t *testing.T, content []byte, options arrow.Options) (*arrow.File, error) {
	path := filepath.Join(t.TempDir(), "t.arrow")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := arrow.Open(t.Context(), path, options)
	if err == nil {
		t.Cleanup(func() { _ = file.Close() })
	}
	return file, err
}

func TestStream(t *testing.T) {
	file, err := open(t, stream(t, `[{"x":[[1,2],[3,4]]},{"x":[]}]`), arrow.Options{})
	if err != nil {
		t.Fatal(err)
	}
	chunk, err := file.Load(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(chunk[0].Values.Shape(), chunk[0].Values.Float64s(), chunk[0].Starts); got != "[2 2] [1 2 3 4] [0 2 2]" {
		t.Errorf("the second batch is %s", got)
	}
}

func TestFaults(t *testing.T) {
	whole := stream(t, `[{"x":[[1,2],[3,4]]}]`)
	for want, c := range map[string]struct {
		content []byte
		options arrow.Options
	}{
		"truncated":                      {content: whole[:len(whole)-20]},
		"not Arrow":                      {content: []byte("a,b\n1,2\n")},
		"Feather version 1":              {content: []byte("FEA1\x00\x00\x00\x00")},
		"inner lists have 1 and 2 items": {content: stream(t, `[{"x":[[1],[2,3]]}]`)},
		`no "y"`:                         {whole, arrow.Options{Columns: []string{"y"}}},
		"Limits.DecodedBytes":            {whole, arrow.Options{Limits: data.Limits{DecodedBytes: 20}}},
	} {
		if _, err := open(t, c.content, c.options); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "t.arrow") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// A file that opens can be read to its end.
func FuzzOpen(f *testing.F) {
	whole, err := os.ReadFile(kinds)
	if err != nil {
		f.Fatal(err)
	}
	for at := 8; at < len(whole); at += len(whole) / 60 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0x7e
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := open(t, content, arrow.Options{Limits: data.Limits{DecodedBytes: 1 << 20}})
		if err != nil {
			return
		}
		index, _ := file.Index()
		for i := range index.Chunks {
			if _, err := file.Load(t.Context(), i); err != nil {
				t.Fatal(err)
			}
		}
	})
}
