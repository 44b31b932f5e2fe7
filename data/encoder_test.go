package data_test

import (
	"fmt"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

func TestEncoder(t *testing.T) {
	src := table(t, "name,age,town,kind,grade\nAl,10,Oslo,cat,7\nBo,30,Rome,dog,3\nCy,,Oslo,cat,7\nDi,NA,,dog,3\n")
	e := throughJSON(must(data.FitEncoder(t.Context(), src, data.EncoderOptions{Target: "Kind"})))
	same(t, "features", e.Features(), []string{"age", "town", "grade"})
	same(t, "classes", e.Classes().Tokens(), []string{"cat", "dog"})
	same(t, "rows", dump(t, e.Apply(src)), "features:float32=-1,0,1,0,1 1,0,0,1,-1 0,0,1,0,1 0,1,0,0,-1; label:int64=0 1 0 1")
	same(t, "unlabelled", dump(t, e.Apply(table(t, "GRADE,town,age\n5,Kyiv,40\n"))), "features:float32=2,0,0,0,0")
	served := must(e.Encode(map[string]string{"Age": "10", "town": "Oslo", "grade": "7"}, map[string]string{"age": "", "town": "", "grade": "3"}))
	same(t, "served", served.Float64s(), []float64{-1, 0, 1, 0, 1, 0, 1, 0, 0, -1})
	amounts := must(e.Encode(map[string]string{"age": "$10", "town": "Oslo", "grade": "7%"}, map[string]string{"age": "#DIV/0!", "town": "", "grade": "3"}))
	same(t, "served as a spreadsheet shows them", amounts.Float64s(), served.Float64s())
	_, err := e.Encode(map[string]string{"age": "old", "town": "", "grade": "1"})
	wantError(t, err, `column "age": "old" is not a number`)

	for task, want := range map[data.Task]string{data.DetectTask: "label:int64=1 0 1 0", data.Regress: "label:float32=1 -1 1 -1"} {
		e := must(data.FitEncoder(t.Context(), src, data.EncoderOptions{Target: "grade", Task: task}))
		same(t, "labels", dump(t, data.Select(e.Apply(src), "label")), want)
	}
	for want, opts := range map[string]data.EncoderOptions{
		"has missing values":     {Target: "age"},
		"no value twice":         {Target: "name"},
		"cannot regress":         {Target: "kind", Task: data.Regress},
		"more than 2 different":  {Features: []string{"name"}, MaxCategories: 2},
		"not among the Features": {Target: "kind", Features: []string{"kind"}},
	} {
		_, err := data.FitEncoder(t.Context(), src, opts)
		wantError(t, err, want)
	}
}

func TestEncoderStandardizesAQuantity(t *testing.T) {
	src := table(t, "x,price\n1,300000.5\n0,500000.5\n")
	e := throughJSON(must(data.FitEncoder(t.Context(), src, data.EncoderOptions{Target: "price"})))
	labels := collect(t, must(data.NewReader(e.Apply(src), data.Config{InOrder: true})), data.Position{})[0].Arrays["label"]
	same(t, "labels", labels.String(), array.Must(array.FromSlice([]float32{-1, 1}, 2, 1)).String())
	same(t, "restored", must(e.Quantity().Restore(labels)).Float64s(), []float64{300000.5, 500000.5})
	same(t, "outputs and classes", [2]int{e.Outputs(), e.Classes().Len()}, [2]int{1, 0})
}

func TestEncoderChoosesColumns(t *testing.T) {
	content := "id,zip,size,junk\n"
	for i := range 20 {
		content += fmt.Sprintf("%d,%d,%d,0\n", 100+i, 7+i%2, i/2)
	}
	src := table(t, content)
	e := must(data.FitEncoder(t.Context(), src, data.EncoderOptions{Exclude: []string{"junk"}, Categorical: []string{"zip"}}))
	same(t, "features", e.Features(), []string{"zip", "size"})
	same(t, "notes", e.Notes(), []string{`column "id" is left out: it looks like a row number`, `column "zip" is one-hot, with 2 values`,
		`column "size" is a quantity, and is standardized`, `column "junk" is left out`})
	same(t, "served", must(throughJSON(e).Encode(map[string]string{"zip": "08.0", "size": ""})).Float64s(), []float64{0, 1, 0})
	same(t, "asked for", must(data.FitEncoder(t.Context(), src, data.EncoderOptions{Features: []string{"id"}})).Features(), []string{"id"})
}

func TestTextThatLooksLikeANumberIsNotLost(t *testing.T) {
	for _, code := range []string{"01234", "1.0", "?"} {
		fitted := data.FromArrays(array.Map{"z": array.Vector(code, "AB", "AB")})
		e := must(data.FitEncoder(t.Context(), fitted, data.EncoderOptions{}))
		v := must(data.FitVocabulary(t.Context(), fitted, "z", data.VocabularyOptions{Unknown: "other"}))
		content := "z,n\n" + code + ",1\n"
		wantError(t, indexError(e.Apply(table(t, content))), "fitted as text", "Types")
		wantError(t, indexError(v.Apply(table(t, content), "z")), "fitted as text", "Types")
		same(t, code, dump(t, e.Apply(must(openCSV(t, content, data.CSVOptions{Types: e.Types()})))), "features:float32=1,0")
	}
}
