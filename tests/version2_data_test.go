package tests

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/arrow"
	"github.com/reprise-ml/reprise/data/xlsx"
)

// The encoder was fitted on dates that are written day first, with "unknown" among them, and on a code.
func TestAnEncoderOfVersion2Encodes(t *testing.T) {
	var encoder data.Encoder
	text := must(os.ReadFile(filepath.Join(version2, "encoder.json")))
	if err := json.Unmarshal(text, &encoder); err != nil {
		t.Fatal(err)
	}
	features := must(encoder.Encode(map[string]string{"sold": "13/2/2024", "zip": "10115"}, map[string]string{"sold": "unknown", "zip": "80331"}))
	values{"features": {-0.4672149, 0.6728726, 0.7397584, -0.9749279, -0.2225209, 1, 0, 0, 0, 0, 0, 0, 0, 1}}.match(t, "the rows", values{"features": features.Float64s()})
	if again := string(must(json.Marshal(encoder))); again != string(text) || !strings.HasPrefix(again, `{"version":2,`) {
		t.Errorf("got %s, want version 2 as it was stored: %s", again, text)
	}
}

// newTables shuffles the numbers from 0 to 11, from each kind of file that the first release could not read,
// and from one whose last row, a total, it took for data.
func newTables(t *testing.T) map[string]*data.Reader {
	t.Helper()
	ctx, path, small := t.Context(), filepath.Join(version2, "tables", "rows."), data.FileOptions{ChunkBytes: 16}
	readers := map[string]*data.Reader{}
	for kind, source := range map[string]data.Source{
		"csv":     must(data.OpenCSV(ctx, path+"csv", data.CSVOptions{FileOptions: data.FileOptions{ChunkBytes: 32}})),
		"npz":     must(data.OpenNPZ(ctx, path+"npz", data.NPZOptions{FileOptions: small})),
		"feather": must(arrow.Open(ctx, path+"feather", arrow.Options{})),
		"xlsx":    must(xlsx.Open(ctx, path+"xlsx", xlsx.Options{Table: data.CSVOptions{FileOptions: small}})),
	} {
		t.Cleanup(func() { _ = source.(io.Closer).Close() }) // It was only read.
		readers[kind] = must(data.NewReader(source, data.Config{BatchSize: 4, Seed: 5, Window: data.Window{Chunks: 3}}))
	}
	return readers
}

// Each position is the one after the first batch. The rows are those that came after it.
func TestPositionsInTheTablesOfVersion2Resume(t *testing.T) {
	want := []int64{2, 11, 10, 5, 3, 4, 6, 7}
	for kind, reader := range newTables(t) {
		var position data.Position
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(version2, "tables", kind+".json"))), &position); err != nil {
			t.Fatal(err)
		}
		var got []int64
		for batch, err := range reader.Resume(t.Context(), position) {
			if err != nil {
				t.Fatalf("%s: %v", kind, err)
			}
			got = append(got, array.Data[int64](batch.Arrays["x"])...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got the rows %v, want %v", kind, got, want)
		}
	}
}
