package data_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

func table(t testing.TB, content string) *data.File {
	return must(openCSV(t, content, data.CSVOptions{FileOptions: data.FileOptions{ChunkBytes: 40}}))
}

func indexError(src data.Source) error {
	_, err := src.Index()
	return err
}

func throughJSON[T any](v *T) *T {
	var restored T
	must(0, json.Unmarshal(must(json.Marshal(v)), &restored))
	return &restored
}

func TestSplit(t *testing.T) {
	src := newCounting(slices.Repeat([][]int32{{1, 2, 3, 1, 2}}, 20))
	firsts := func(part data.Source) (ids []int) {
		for _, b := range collect(t, must(data.NewReader(part, data.Config{BatchSize: 1, InOrder: true})), data.Position{}) {
			id := int(b.Arrays["x"].Float(0)) / 1000
			same(t, "length", b.Samples, int(src.lengths()[id]))
			ids = append(ids, id)
		}
		return ids
	}
	held := make([]int, 100)
	for seed := range uint64(40) {
		train, validation := data.Split(src, 0.25, seed)
		a, b := firsts(train), firsts(validation)
		same(t, "held out", len(b), 25)
		same(t, "all once", len(slices.Compact(slices.Sorted(slices.Values(append(a, b...))))), 100)
		for _, id := range b {
			held[id]++
		}
	}
	if slices.Min(held) < 1 || slices.Max(held) > 22 {
		t.Errorf("sequences were held out between %d and %d times of 40, want about 10", slices.Min(held), slices.Max(held))
	}
	_, tail := data.SplitTail(src, 0.03)
	same(t, "tail", firsts(tail), []int{97, 98, 99})
	for _, fraction := range []float64{0, 0.001, 1, math.NaN()} {
		part, _ := data.Split(src, fraction, 0)
		_, err := data.NewReader(data.Select(part, "x"), data.Config{})
		wantError(t, err, "leaves one part empty")
	}
}

func TestSelectGatherAndRename(t *testing.T) {
	src := table(t, "A,b,c\n1,2.5,x\n3,4,y\n")
	same(t, "gathered", dump(t, data.Rename(data.Gather(src, "f", "b", "a"), "c", "label")), `label:string="x" "y"; f:float32=2.5,1 4,3`)
	same(t, "selected", dump(t, data.Select(src, "c", "a")), `c:string="x" "y"; a:int64=1 3`)
	wantError(t, indexError(data.Gather(src, "f", "c")), "cannot take c: string")
	wantError(t, indexError(data.Rename(src, "a", "b")), `two streams are named "b"`)
}

func TestGroupBy(t *testing.T) {
	var content, want strings.Builder
	content.WriteString("id,v\n")
	for id, n := range []int{2, 99, 1, 1, 250, 3} {
		content.WriteString(strings.Repeat(fmt.Sprintf("%d,%d\n", 9-id, n), n))
		fmt.Fprintf(&want, " [%s%d]", strings.Repeat(fmt.Sprint(n, "|"), n-1), n)
	}
	for _, rowsPerChunk := range []int{1, 7, 100, 1000} {
		file := must(openCSV(t, content.String(), data.CSVOptions{FileOptions: data.FileOptions{ChunkBytes: 16 * rowsPerChunk}}))
		grouped := must(data.GroupBy(t.Context(), file, "ID"))
		same(t, "sequences", dump(t, grouped), "id:int64=9 8 7 6 5 4; v:int64="+want.String()[1:])
		same(t, "samples", collect(t, must(data.NewReader(grouped, data.Config{})), data.Position{})[0].Samples, 356)
	}
	_, err := data.GroupBy(t.Context(), table(t, "id,v\na,1\nb,2\na,3\n"), "id")
	wantError(t, err, `"a" comes back in row 3`)
}

func TestZip(t *testing.T) {
	images := must(data.OpenNPY(t.Context(), writeFile(t, "a.npy", npyOf(array.Vector[int32](1, 2, 3, 4))), "n", data.FileOptions{ChunkBytes: 8}))
	zipped := data.Zip(images, data.FromArrays(array.Map{"s": array.Vector("a", "b", "c", "d")}), newCounting([][]int32{{2}, {}, {0, 1, 3}}))
	same(t, "zipped", dump(t, zipped), `n:int32=1 2 3 4; s:string="a" "b" "c" "d"; x:int64=[1|2] [] [2001] [3001|3002|3003]`)
	same(t, "samples", collect(t, must(data.NewReader(zipped, data.Config{})), data.Position{})[0].Samples, 7)
	wantError(t, indexError(data.Zip(images, tagged(1))), "has 1 sequences")
}

func TestGlob(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.csv": "x,y\n1,p\n", "b.csv.gz": gzipped("Y;X\nq;2,5\nr;\n"), "._a.csv": "\x00", "c.tsv": "x\ty\n1\t2\n"} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	open := func(ctx context.Context, path string) (*data.File, error) {
		return data.OpenCSV(ctx, path, data.CSVOptions{})
	}
	all := must(data.Glob(t.Context(), filepath.Join(dir, "*.csv*"), open))
	same(t, "joined", dump(t, all), `x:float64=1 2.5 NaN; y:string="p" "q" "r"`)
	same(t, "missing", all.Missing(), map[string]int64{"x": 1})
	must(0, all.Close())
	_, err := data.Glob(t.Context(), filepath.Join(dir, "*sv"), open)
	wantError(t, err, "c.tsv", "a.csv", "y: string")
	_, err = data.Glob(t.Context(), filepath.Join(dir, "*.json"), open)
	same(t, "no match", errors.Is(err, os.ErrNotExist), true)

	ctf := func(content string) data.Source {
		return must(data.OpenCTF(t.Context(), writeFile(t, "a.ctf", content), data.CTFOptions{}))
	}
	joined := data.Concat(ctf("0 |w 1:1\n"), ctf("0 |w 8:1\n|w 2:1\n"))
	same(t, "widened", must(joined.Index()).Streams[0].String()+" "+dump(t, joined), "w: sparse float32[9] over time w:float32=[1:1] [8:1|2:1]")
}

func TestMissingPolicies(t *testing.T) {
	src := data.FromArrays(array.Map{"x": array.Vector(1, math.NaN(), 3), "s": array.Vector("a", "b", "")})
	same(t, "filled", dump(t, must(data.Missing{Policy: data.FillMissing, Fill: 9}.Apply(t.Context(), src))), `s:string="a" "b" ""; x:float64=1 9 3`)
	same(t, "dropped", dump(t, must(data.Missing{Policy: data.DropMissing}.Apply(t.Context(), src))), `s:string="a"; x:float64=1`)
	_, err := data.Missing{Policy: data.RefuseMissing}.Apply(t.Context(), src)
	wantError(t, err, `sequence 2, stream "s"`)
	same(t, "dropped by x", dump(t, must(data.Missing{Policy: data.DropMissing}.Apply(t.Context(), src, "x"))), `s:string="a" ""; x:float64=1 3`)
}

func TestStandardizer(t *testing.T) {
	// The offset would ruin a sum of squares, and the held-out row must not count.
	rows := array.Must(array.FromSlice([]float64{1e9 + 1, 5, 1e9 + 5, 5, math.NaN(), 5, 1e9 + 9, 7}, 4, 2))
	train, validation := data.SplitTail(data.FromArrays(array.Map{"x": rows}), 0.25)
	z := throughJSON(must(data.FitStandardizer(t.Context(), train, "x")))
	same(t, "train", dump(t, z.Apply(train)), "x:float32=-1,0 1,0 0,0")
	same(t, "validation", dump(t, z.Apply(validation)), "x:float32=3,2")
	same(t, "array", must(z.Standardize(rows)).Float64s(), []float64{-1, 0, 1, 0, 0, 0, 3, 2})
	_, err := z.Standardize(array.Vector(1.0, 2, 3, 4))
	wantError(t, err, "samples of 2 numbers")
}

func TestFitVocabulary(t *testing.T) {
	src := data.FromArrays(array.Map{"w": array.Vector("to", "be", "or", "to", "be", "\xff", "to"), "n": array.Vector[int64](10, 2, 2, 2, 2, 2, -1)})
	v := throughJSON(must(data.FitVocabulary(t.Context(), src, "w", data.VocabularyOptions{})))
	same(t, "all", v.Tokens(), []string{"be", "or", "to", "\xff"})
	same(t, "numbers", must(data.FitVocabulary(t.Context(), src, "n", data.VocabularyOptions{})).Tokens(), []string{"-1", "2", "10"})
	for _, opts := range []data.VocabularyOptions{{Unknown: "?", MinCount: 2}, {Unknown: "?", MaxTokens: 2}} {
		common := throughJSON(must(data.FitVocabulary(t.Context(), src, "w", opts)))
		same(t, "ids", dump(t, data.Select(common.Apply(src, "w"), "w")), "w:int64=2 1 0 2 1 0 2")
	}
	wantError(t, sweepError(t, must(data.NewReader(v.Apply(src, "n"), data.Config{})), data.Position{}), `"10" is not in the vocabulary`)
}
