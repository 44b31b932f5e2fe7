package data_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// checkTable compares a file with its dump, and its warnings with a part of their text, or "" for none.
func checkTable(t *testing.T, name string, file *data.File, want, warning string) {
	t.Helper()
	same(t, name, dump(t, file), want)
	if got := fmt.Sprint(file.Warnings()); !strings.Contains(got, warning) || warning == "" && got != "[]" {
		t.Errorf("%s: the warnings are %s, want %q", name, got, warning)
	}
}

func TestCSVFromSpreadsheets(t *testing.T) {
	type options = data.CSVOptions
	drop := data.Missing{Policy: data.DropMissing}
	for _, c := range []struct {
		content       string
		opts          options
		want, warning string
	}{
		{"p\n\"$1,200\"\n-$2.5\n$-3\n($4)\n$ (5)\n $ -  \n7\n", options{}, "p:float64=1200 -2.5 -3 -4 -5 0 7", ""},
		{"p;q\n1.200,50 €;USD 3\n-2 €;4 USD\n-  €;5\n", options{}, "p:float64=1200.5 -2 0; q:int64=3 4 5", ""},
		{"p\tq\n$1,200\t12.5%\n$3\t-4 %\n", options{}, "p:int64=1200 3; q:float64=12.5 -4", ""},
		{"a,$1\nb,$2\n", options{}, `column1:string="a" "b"; column2:int64=1 2`, "set Header"},
		{"k,10%\na,1\n", options{}, `k:string="a"; 10%:int64=1`, ""},
		{"p,q\nCAD1,$\nCAD2,$$\n", options{}, `p:string="CAD1" "CAD2"; q:string="$" "$$"`, ""},
		{"p\n$1\n€2\n", options{}, `p:string="$1" "€2"`, "units differ"},
		{"p\n$1\n€2\n", options{Types: map[string]array.DType{"p": array.Float64}}, "p:float64=1 2", ""},
		{"p\n$1\n$2\n", options{Types: map[string]array.DType{"p": array.String}}, `p:string="$1" "$2"`, ""},
		{"p\n5%\n0.3\n", options{}, "p:float64=5 0.3", "without %"},

		{"a\n#DIV/0!\n#WERT!\nErr:502\n#NAME?\n####\n2\n", options{}, "a:float64=NaN NaN NaN NaN NaN 2", ""},
		{"a\n#go\n#WOW!\n", options{}, `a:string="#go" "#WOW!"`, ""},

		{"k,n,m\na,1,2\nb,3,4\nTotal,4,3\n,,\n", options{}, `k:string="a" "b"; n:int64=1 3; m:int64=2 4`, "line 4, is the total"},
		{"id,n\n1,$1.5\n2,$3\nGrand total:,$4.50\n", options{}, "id:int64=1 2; n:float64=1.5 3", "is the total"},
		{"k,n,m\na,1,x\nb,3,y\nTOTAL,4", options{}, `k:string="a" "b"; n:int64=1 3; m:string="x" "y"`, "is the total"},
		{"k,n\na,1\nb,3\n,4\n", options{}, `k:string="a" "b"; n:int64=1 3`, "is the total"},
		{"k,n\n,1\nb,3\nTotal,4\n", options{Missing: drop}, `k:string="b"; n:int64=3`, "is the total"},
		{"k,n\na,1\nb,3\nTotal,4\n", options{Total: data.NoTotal}, `k:string="a" "b" "Total"; n:int64=1 3 4`, ""},
		{"k,n\na,1\nb,3\nTotal,9\n", options{}, `k:string="a" "b" "Total"; n:int64=1 3 9`, "WithTotal"},
		{"k,n\na,1\nb,3\nMean,2\n", options{Total: data.WithTotal}, `k:string="a" "b"; n:int64=1 3`, ""},
		{"k,n,m\na,1,1\nb,3,1\nTotal Recall,4,7\n", options{}, `k:string="a" "b" "Total Recall"; n:int64=1 3 4; m:int64=1 1 7`, ""},

		{"a,b\r1,2\r3,4\n", options{}, "a:int64=1 3; b:int64=2 4", ""},
		{"a,b\r1,\"x\ny\"\r3,z\r\n", options{}, `a:int64=1 3; b:string="x\ny" "z"`, ""},
		{"a,b\r\r\n1,2\r\r\n", options{}, "a:int64=1; b:int64=2", ""},

		{"land,2022\nx,7\ny,90000\n", options{}, `land:string="x" "y"; 2022:int64=7 90000`, "set Header"},
		{"x,2022\ny,1999\n", options{}, `column1:string="x" "y"; column2:int64=2022 1999`, "set Header"},

		{"r,n\nEU,NA\nNA,1\nAPAC,2\n", options{}, `r:string="EU" "" "APAC"; n:float64=NaN 1 2`, "Verbatim"},
		{"r,n\nEU,NA\nNA,1\n,2\n", options{Verbatim: []string{"R"}}, `r:string="EU" "NA" ""; n:float64=NaN 1 2`, ""},
		{"r,n\nEU,3\nNA,1\nNULL,2\n,4\n", options{}, `r:string="EU" "NA" "" ""; n:int64=3 1 2 4`, "read as a code"},
		{"r,n\nEU,3\nNA,1\n,2\n", options{Missing: drop}, `r:string="EU" "NA"; n:int64=3 1`, "Missing.Spellings"},
		{"r,n\nCA,3\nNA,1\n", options{Missing: data.Missing{Spellings: []string{"NA"}}}, `r:string="CA" ""; n:int64=3 1`, ""},
		{"r,n\n\"CA\",3\nNA,1\n", options{}, `r:string="CA" ""; n:int64=3 1`, ""},
		{"r,n\n\"ZA\",NA\n\"NA\",1\nNA,2\n", options{}, `r:string="ZA" "NA" ""; n:float64=NaN 1 2`, "read as a code"},
		{"r,n\n\"ZA\",\"NA\"\n\"NA\",\"1\"\n", options{}, `r:string="ZA" ""; n:float64=NaN 1`, "Verbatim"},
		{"r,n\nNA,1\nNA,2\n", options{}, `r:float64=NaN NaN; n:int64=1 2`, "Verbatim"},
		{"r,n\neast,1\nNA,1\n", options{}, `r:string="east" ""; n:int64=1 1`, ""},

		{"id,n\n9007199254740993,1\n?,2\n5,3\n", options{}, `id:string="9007199254740993" "" "5"; n:int64=1 2 3`, "2^53"},
		{"id,n\n9007199254740993,1\n,2\n", options{Missing: drop}, "id:int64=9007199254740993; n:int64=1", ""},
		{"id\n18446744073709551557\n" + strings.Repeat("1\n", 30), options{}, `id:string="18446744073709551557"` + strings.Repeat(` "1"`, 30), "2^53"},
		{"n\n100000000000000000000\n1\n", options{}, "n:float64=100000000000000000000 1", ""},

		{"n\nask\nask\n1\n", options{}, `n:string="ask" "ask" "1"`, `2 of its 3 values are not numbers ("ask")`},
	} {
		c.opts.IndexCache = t.TempDir()
		path := writeFile(t, "t.csv", c.content)
		for range 2 { // the second time from the cache
			file, err := data.OpenCSV(t.Context(), path, c.opts)
			if err != nil {
				t.Errorf("%q: %v", c.content, err)
				break
			}
			checkTable(t, fmt.Sprintf("%q", c.content), file, c.want, c.warning)
		}
	}
}

func TestAVocabularyThatTookNAForMissingStillDoes(t *testing.T) {
	codes := must(openCSV(t, "r,n\nEU,1\nNA,2\n", data.CSVOptions{}))
	for want, tokens := range map[string][]string{"[1 0]": {"", "EU"}, "[1 2]": {"", "EU", "NA"}} {
		chunk := must(must(data.NewVocabulary(tokens, "")).Apply(codes, "r").Load(t.Context(), 0))
		same(t, "ids", fmt.Sprint(array.Data[int64](chunk[0].Values)), want)
	}
}

func TestWholeColumnSettlesItsType(t *testing.T) {
	const rows = 90_000 // several blocks
	start := "part,n\n" + strings.Repeat("007,1\n", rows)
	var codes strings.Builder
	for i := range rows / 4 {
		fmt.Fprintf(&codes, "A%d,2\n", i)
	}
	content := start + "-,3\n" + codes.String()
	declared := must(openCSV(t, content, data.CSVOptions{Types: map[string]array.DType{"part": array.String}}))
	inferred := must(openCSV(t, content, data.CSVOptions{}))
	same(t, "index", must(inferred.Index()), must(declared.Index()))
	same(t, "equal cells", dump(t, inferred) == dump(t, declared), true)

	_, err := openCSV(t, start+"ask,1\n"+start[7:]+"ask,x\n<5,1\n", data.CSVOptions{})
	wantError(t, err, `line 90002, column "part"`, `3 of 180003 values are text (2 of "ask", 1 of "<5")`, `odd cells in "n" too`)

	_, err = openCSV(t, "k,n\na,1\nTotal\nb,2\nTotal,3\n", data.CSVOptions{})
	wantError(t, err, "line 3", "the row ends")
}

func TestJSONTables(t *testing.T) {
	const table = `a:float64=1 NaN; b:string="x,]}\"" "y"`
	for content, want := range map[string]string{
		`[{"a":1,"b":"x,]}\""},{"b":"y"}]`: table,
		"\ufeff[\r\n {\r\n  \"a\": 1\r\n ,\"b\":\"x,]}\\\"\"\r\n },\r\n {\"b\":\"y\"}\r\n]\r\n": table,
		`{"a":{"0":1,"7":null},"b":{"0":"x,]}\"","7":"y"}}`:                                     table,
		"{\n\"0\":{\"a\":\n1,\"b\":\"x,]}\\\"\"},\n\"1\":{\"a\":NaN,\"b\":\"y\"}}\n":            table,
		`{"a":{"0":1}}` + "\n" + `{"a":{"0":2}}`:                                                "a.0:int64=1 2",
		`{"a":{"x":1},"b":{"x":2}}`:                                                             "a.x:int64=1; b.x:int64=2",
		`[{"id":9007199254740993},{}]`:                                                          `id:string="9007199254740993" ""`,
		`[{"a":1},`:                                                                             "!never ends",
		`[{"a":1}`:                                                                              "!never ends",
		"[{\"a\":1}]\n[{\"a\":2}]":                                                              "!line 2: the file goes on",
		"[{\"a\":1},\n\n{\"a\":\"ask\"}]":                                                       `!line 3, column "a": the value is text, but earlier lines have a number, unlike "ask"`,
	} {
		checkFormat(t, content, want, func(path string, chunkBytes int) (*data.File, error) {
			return data.OpenJSONL(t.Context(), path, data.JSONLOptions{FileOptions: data.FileOptions{ChunkBytes: chunkBytes}})
		})
	}
	split := must(data.OpenJSONL(t.Context(), writeFile(t, "t.json", `{"index":[0],"data":[[5]]}`), data.JSONLOptions{}))
	checkTable(t, "split", split, "index:int64=[0]; data:int64=[5]", `orient="records"`)

	// An array on one line may be longer than a line, or a block.
	const item, n = `{"a":[1,2],"b":"},{"}`, 30_000
	opts := data.JSONLOptions{FileOptions: data.FileOptions{Limits: data.Limits{LineBytes: 1000}}}
	items := must(data.OpenJSONL(t.Context(), writeFile(t, "t.json", "["+strings.Repeat(item+",", n)+item+"]"), opts))
	lines := must(data.OpenJSONL(t.Context(), writeFile(t, "t.jsonl", strings.Repeat(item+"\n", n+1)), opts))
	same(t, "chunks", must(items.Index()).Chunks, must(lines.Index()).Chunks)
	same(t, "equal cells", dump(t, items) == dump(t, lines), true)
}

func TestShardsWithEmptyColumns(t *testing.T) {
	glob := func(shards ...string) *data.File {
		dir := t.TempDir()
		for i, content := range shards {
			must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(content), 0o600))
		}
		return must(data.Glob(t.Context(), filepath.Join(dir, "*"), func(ctx context.Context, path string) (*data.File, error) {
			if shards[0][0] == '{' {
				return data.OpenJSONL(ctx, path, data.JSONLOptions{})
			}
			return data.OpenCSV(ctx, path, data.CSVOptions{})
		}))
	}
	checkTable(t, "CSV", glob("n,w\n1,\n", "n,w\n2,EU\n3,NA\n", "w,n\nNA,4\n"), `n:int64=1 2 3 4; w:string="" "EU" "NA" ""`, "2: NA is read as missing")
	same(t, "JSON", dump(t, glob(`{"n":1,"w":null,"l":null}`, `{"n":2,"w":"x","l":["y"],"k":5}`, `{"n":3,"l":[],"z":null}`)),
		`n:int64=1 2 3; w:string="" "x" ""; l:string=[] ["y"] []; k:float64=NaN 5 NaN; z:float64=NaN NaN NaN`)

	_, err := glob("id,n\n9007199254740993,1\n", "id,n\n,2\n").Load(t.Context(), 0)
	wantError(t, err, "would round 9007199254740993")
}
