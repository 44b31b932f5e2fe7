package data_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// Users' files hold the values in this file. A change to one breaks them.

// A position rests on a source's fingerprint, and on the lengths and sizes of its chunks.
func TestChunksOfEverySourceArePinned(t *testing.T) {
	ctx, small := t.Context(), data.FileOptions{ChunkBytes: 40, BadLines: 1}
	file := func(content string) string { return writeFile(t, "file", content) }
	csv := must(data.OpenCSV(ctx, file("id,x,name\n1,0.5,ab\n1,,c\n2,7,ab\n3\n3,8,def\n3,9,c\n"), data.CSVOptions{FileOptions: small}))
	numbers := array.Vector[int32](1, 2, 3, 4, 5)
	arrays := data.FromArrays(array.Map{"n": numbers, "s": array.Vector("a", "b", "c", "d", "e")})
	random, _ := data.Split(csv, 0.3, 1)
	_, tail := data.SplitTail(csv, 0.4)
	for i, c := range []struct {
		src  data.Source
		want string
	}{
		{csv, "7d3cd745a3f28aae, 2 [] 67, 2 [] 69, 1 [] 33"},
		{must(data.OpenJSONL(ctx, file(strings.Repeat(`{"a":[1,2,3],"b":"xy"}`+"\n", 3)), data.JSONLOptions{FileOptions: small})), "6867504aa9713847, 1 [3] 42, 1 [3] 42, 1 [3] 42"},
		{must(data.OpenCTF(ctx, file("0 |d 1 2 |s 3:1\n0 |d 3 4 |s 1:1 2:1\n1 |d 5 6 |s 0:2\n"), data.CTFOptions{FileOptions: small})), "44919d5dae98b542, 1 [2] 56, 1 [] 28"},
		{must(data.OpenText(ctx, file("one\ntwo and\nthree\n"), data.TextOptions{FileOptions: small})), "279999d8cf5f3d50, 1 [3] 48, 1 [7] 112, 1 [5] 80"},
		{must(data.OpenText(ctx, file("one\ntwo and\nthree\n"), data.TextOptions{FileOptions: small, Length: 2})), "225bd27237abc590, 2 [] 64, 2 [] 64, 2 [] 64, 2 [] 64"},
		{must(data.OpenIDX(ctx, file("\x00\x00\x08\x01\x00\x00\x00\x03abc"), "x", data.FileOptions{ChunkBytes: 2})), "11 c4252454, 2 [] 2, 1 [] 1"},
		{must(data.OpenNPY(ctx, file(npyOf(numbers)), "x", data.FileOptions{ChunkBytes: 8})), "148 06165192, 2 [] 8, 2 [] 8, 1 [] 4"},
		{arrays, "0d38c5e9, 5 [] 100"},
		{data.FromSequences([]array.Map{{"n": numbers}, {"n": array.Vector[int32](6)}}, "n"), "2a681c11, 2 [5 1] 24"},
		{random, "3dd89b540758367d, 1 [] 33, 1 [] 34, 1 [] 33"},
		{tail, "136969dfdf2536be, 1 [] 34, 1 [] 33"},
		{data.Concat(csv, tail), "69e29b70c45275b7, 2 [] 67, 2 [] 69, 1 [] 33, 1 [] 34, 1 [] 33"},
		{data.Zip(csv, arrays), "3c61db040559130c, 2 [] 107, 2 [] 109, 1 [] 53"},
		{data.Gather(csv, "both", "id", "x"), "7d3cd745a3f28aae, 2 [] 51, 2 [] 53, 1 [] 25"},
		{must(data.GroupBy(ctx, csv, "id")), "4b4ccf9981de3c1b, 1 [2] 67, 2 [1 2] 102"},
		{must(data.Missing{Policy: data.DropMissing}.Apply(ctx, csv)), "8f161a3536812bc5, 1 [] 33, 2 [] 69, 1 [] 33"},
		{must(data.FitEncoder(ctx, csv, data.EncoderOptions{Target: "id"})).Apply(csv), "7d3cd745a3f28aae, 2 [] 43, 2 [] 45, 1 [] 21"},
	} {
		index := must(c.src.Index())
		got := index.Fingerprint
		for _, chunk := range index.Chunks {
			got += fmt.Sprintf(", %d %d %d", chunk.Sequences, chunk.Lengths, chunk.Bytes)
		}
		if got != c.want {
			t.Errorf("source %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestFittedValuesKeepTheirJSON(t *testing.T) {
	const (
		vocabulary   = `{"version":1,"tokens":["?","b"],"unknown":"?"}`
		standardizer = `{"version":1,"stream":"x","mean":[1],"scale":[2]}`
		encoder      = `{"version":1,"features":[{"column":"x","numbers":` + standardizer + `},{"column":"c","categories":` + vocabulary + `}],"target":"y","classes":` + vocabulary + `}`
	)
	var e data.Encoder
	must(0, json.Unmarshal([]byte(encoder), &e))
	same(t, "features", must(e.Encode(map[string]string{"x": "5", "c": "b"})).Float64s(), []float64{2, 0, 1})
	same(t, "JSON", string(must(json.Marshal(e))), encoder)

	const regression = `{"version":1,"features":[{"column":"c","categories":{"version":1,"tokens":["7"]},"coded":true}],"target":"x","quantity":` + standardizer + `}`
	must(0, json.Unmarshal([]byte(regression), &e))
	same(t, "restored", must(e.Quantity().Restore(array.Vector(2.0))).Float64s(), []float64{5})
	same(t, "JSON", string(must(json.Marshal(e))), regression)
}

func TestJSONOfALaterReleaseIsRefused(t *testing.T) {
	const later = `{"version":3,"sweep":"one","tokens":1,"mean":1,"features":1}`
	for _, value := range []json.Unmarshaler{new(data.Position), new(data.Vocabulary), new(data.Standardizer), new(data.Encoder)} {
		err := json.Unmarshal([]byte(later), value)
		wantError(t, err, "version 3", "later release")
		same(t, "is ErrUnsupported", errors.Is(err, errors.ErrUnsupported), true)
	}
}
