package data_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// dump formats all of a source as `name:dtype=sequence sequence ...; name:...`.
// A sequence of several values is in brackets, and a sparse entry is id:value.
func dump(t testing.TB, src data.Source) string {
	t.Helper()
	index, err := src.Index()
	if err != nil {
		t.Fatal(err)
	}
	streams := make([][]string, len(index.Streams))
	for i, info := range index.Chunks {
		chunk, err := src.Load(t.Context(), i)
		if err != nil {
			t.Fatal(err)
		}
		for j, s := range index.Streams {
			for seq := range info.Sequences {
				streams[j] = append(streams[j], dumpSequence(s, chunk[j], seq))
			}
		}
	}
	var parts []string
	for j, s := range index.Streams {
		parts = append(parts, fmt.Sprintf("%s:%v=%s", s.Name, s.DType, strings.Join(streams[j], " ")))
	}
	return strings.Join(parts, "; ")
}

func dumpSequence(s data.Stream, c data.Column, seq int) string {
	from, to := int32(seq), int32(seq+1)
	if s.Timed {
		from, to = c.Starts[from], c.Starts[to]
	}
	var samples []string
	for sample := from; sample < to; sample++ {
		first, end := int(sample)*s.Shape.Size(), int(sample+1)*s.Shape.Size()
		if s.Sparse {
			first, end = int(c.Entries[sample]), int(c.Entries[sample+1])
		}
		var values []string
		for i := first; i < end; i++ {
			switch {
			case s.DType == array.String:
				values = append(values, strconv.Quote(array.Data[string](c.Values)[i]))
			case s.DType == array.Int64:
				values = append(values, fmt.Sprint(array.Data[int64](c.Values)[i]))
			case s.Sparse:
				values = append(values, fmt.Sprint(c.IDs[i], ":", c.Values.Float(i)))
			default:
				values = append(values, strconv.FormatFloat(c.Values.Float(i), 'f', -1, 64))
			}
		}
		samples = append(samples, strings.Join(values, ","))
	}
	if s.Timed {
		return "[" + strings.Join(samples, "|") + "]"
	}
	return samples[0]
}

func openCSV(t testing.TB, content string, opts data.CSVOptions) (*data.File, error) {
	return data.OpenCSV(t.Context(), writeFile(t, "t.csv", content), opts)
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(content)))
	must(0, w.Close())
	return b.String()
}

const cleanCSV = "name,price,count\nCafé,1234.5,3\n\"a,b\nc\",-0.25,12000\nZoë,,7\n"

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const want = `name:string="Café" "a,b\nc" "Zoë"; price:float64=1234.5 -0.25 NaN; count:int64=3 12000 7`
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	rows := strings.SplitN(cleanCSV, "\n", 2)[1]
	for name, content := range map[string]string{
		"clean":            cleanCSV,
		"mark":             "\ufeff" + cleanCSV,
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"no final newline": strings.TrimSuffix(cleanCSV, "\n"),
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanCSV)),
		"UTF-16 unmarked":  must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(cleanCSV)),
		"Windows-1252":     must(charmap.Windows1252.NewEncoder().String(cleanCSV)),
		"gzip":             gzipped(cleanCSV),
		"tabs":             replace("a,b", "a,b", ",", "\t"),
		"pipes":            replace("a,b", "a,b", ",", "|"),
		"semicolons":       replace("a,b", "a,b", ",", ";"),
		"decimal commas":   replace("a,b", "a,b", ",", ";", ".", ","),
		"quoted commas":    replace("1234.5", `"1234,5"`, "-0.25", `"-0,25"`),
		"thousands":        replace("1234.5", `"1,234.5"`, "12000", `"12,000"`),
		"thousands dots":   replace("a,b", "a,b", ",", ";", "1234.5", "1.234,5", ".", ",", "12000", "12.000"),
		"thousands spaces": replace("1234.5", "1\u202f234.5", "12000", "12'000", "-", "−"),
		"blank rows":       "\n" + replace("3\n", "3\n\n,,\n  \n") + "\n,,\n",
		"title":            "Stock report\nMarch, 2024\n\n" + cleanCSV,
		"padded title":     "Stock report,,\n,,\n" + cleanCSV,
		"sep line":         "sep=;\n" + replace("a,b", "a,b", ",", ";"),
		"dashes":           replace("count\n", "count\n---,---,---\n"),
		"names":            " NAME ,Price,\" count\"\n" + rows,
		"spaces":           replace("a,b", "a,b", ",", " , "),
		"trailing commas":  replace("3\n", "3,\n", "0\n", "0,\n", "7\n", "7,\n"),
		"N/A":              replace(",,", ",N/A,"),
		"null":             replace(",,", ",Null,"),
		"question mark":    replace(",,", ",?,"),
	} {
		t.Run(name, func(t *testing.T) {
			file, err := openCSV(t, content, data.CSVOptions{Columns: []string{"name", "price", "count"}, FileOptions: data.FileOptions{ChunkBytes: 50}})
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			same(t, "table", dump(t, file), want)
			same(t, "missing", file.Missing(), map[string]int64{"price": 1})
			same(t, "chunks", must(file.Index()).Chunks, []data.ChunkInfo{{Sequences: 2, Bytes: 74}, {Sequences: 1, Bytes: 36}})
		})
	}
}

func TestCSVInference(t *testing.T) {
	late := "a,b\n" + strings.Repeat("1,\n", 1001)
	for _, c := range []struct {
		content string
		opts    data.CSVOptions
		want    string
	}{
		{"1,2\n3,4\n", data.CSVOptions{}, "column1:int64=1 3; column2:int64=2 4"},
		{"1,5;2\n3,25;4\n", data.CSVOptions{}, "column1:float64=1.5 3.25; column2:int64=2 4"},
		{"5.1,cat\n4.9,dog\n", data.CSVOptions{Names: []string{"x", "y"}}, `x:float64=5.1 4.9; y:string="cat" "dog"`},
		{" 1.5  2e3\n-1    4\n", data.CSVOptions{}, "column1:float64=1.5 -1; column2:float64=2000 4"},
		{"land,2019,2020\nNO,5,6\n", data.CSVOptions{}, `land:string="NO"; 2019:int64=5; 2020:int64=6`},
		{"0,1,2\n7,5,9\n", data.CSVOptions{Header: data.WithHeader}, "0:int64=7; 1:int64=5; 2:int64=9"},
		{",a,a\n0,1,2\n", data.CSVOptions{}, "column1:int64=0; a:int64=1; a.2:int64=2"},
		{"x\n1\n\"\"\n\n3\n", data.CSVOptions{}, "x:float64=1 NaN 3"},
		{"id\n9007199254740993\n", data.CSVOptions{}, "id:int64=9007199254740993"},
		{"a;b\n1.234;2\n", data.CSVOptions{Decimal: ','}, "a:int64=1234; b:int64=2"},
		{"a;b,c\nx;y,1\n", data.CSVOptions{Delimiter: ','}, `a;b:string="x;y"; c:int64=1`},
		{"a:b\n\"x:y\":1.5\nz,w:2\n", data.CSVOptions{Delimiter: ':'}, `a:string="x:y" "z,w"; b:float64=1.5 2`},
		{"a  b\nx,y   1\n z 2\n", data.CSVOptions{Delimiter: ' '}, `a:string="x,y" "z"; b:int64=1 2`},
		{"sep=;\na|b\n1|2\n", data.CSVOptions{Delimiter: '|'}, "a:int64=1; b:int64=2"},
		{"x,y\n8,9\n\na,b\n1,2\n", data.CSVOptions{SkipLines: 3}, "a:int64=1; b:int64=2"},
		{"a,b\r\n1,2\r\n3,4\r\n", data.CSVOptions{SkipLines: 2}, "column1:int64=3; column2:int64=4"},
		{"\"never closed\na,b\n1,2\n", data.CSVOptions{SkipLines: 1}, "a:int64=1; b:int64=2"},
		{strings.Repeat("a long preamble\n", 20_000) + "a;b\n1;2\n", data.CSVOptions{SkipLines: 20_000}, "a:int64=1; b:int64=2"},
		{"a\tb\n\"x\t1\n", data.CSVOptions{NoQuotes: true}, `a:string="\"x"; b:int64=1`},
		{"zip,n,f\n007,2.0,0.1\n", data.CSVOptions{Types: map[string]array.DType{"ZIP": array.String, "n": array.Int64, "f": array.Float32}},
			`zip:string="007"; n:int64=2; f:float32=0.10000000149011612`},
		{"t\n1\n2\n3\n4\n5\nA1\nB2\nC3\nD4\nE5\n", data.CSVOptions{}, `t:string="1" "2" "3" "4" "5" "A1" "B2" "C3" "D4" "E5"`},
		{"w,n\n-,1\nnone,2\nNA,3\nsome,4\n", data.CSVOptions{}, `w:string="-" "none" "" "some"; n:int64=1 2 3 4`},
		{"w,n\nNA,-99\nb,2\n", data.CSVOptions{Missing: data.Missing{Spellings: []string{"-99"}, NoDefaults: true}}, `w:string="NA" "b"; n:float64=NaN 2`},
		{"w,n\nNA,-99\nb,2\n", data.CSVOptions{Missing: data.Missing{Spellings: []string{"-99"}}}, `w:string="" "b"; n:float64=NaN 2`},
		{"w,n\na,1\nb,ask\nc,3\n", data.CSVOptions{Missing: data.Missing{NotNumbers: true}}, `w:string="a" "b" "c"; n:float64=1 NaN 3`},
		{"a,b\n1,\n2,3\n", data.CSVOptions{Missing: data.Missing{Policy: data.FillMissing, Fill: -1}}, "a:int64=1 2; b:int64=-1 3"},
		{late + "2,x\n", data.CSVOptions{Missing: data.Missing{Policy: data.DropMissing}}, `a:int64=2; b:string="x"`},
		{"a,b\n1,2\n3\n4,x\n5,6\n7,8\n", data.CSVOptions{FileOptions: data.FileOptions{BadLines: 2}}, "a:int64=1 5 7; b:int64=2 6 8"},
	} {
		file, err := openCSV(t, c.content, c.opts)
		if err != nil {
			t.Fatalf("%.40q: %v", c.content, err)
		}
		same(t, fmt.Sprintf("%.40q", c.content), dump(t, file), c.want)
		same(t, "bad lines", len(file.BadLines()), c.opts.BadLines)
	}
}

func TestCSVFaults(t *testing.T) {
	limit := func(l data.Limits) data.CSVOptions { return data.CSVOptions{FileOptions: data.FileOptions{Limits: l}} }
	for _, c := range []struct {
		content string
		opts    data.CSVOptions
		want    string
	}{
		{"", data.CSVOptions{}, "has no data"},
		{"a,b\n", data.CSVOptions{}, "has no data"},
		{"a,b\n1,2\n3", data.CSVOptions{}, `line 3, column "b": the row ends after 1 of 2 fields`},
		{"a,b\n1,2\n3,4\n5,6,7\n", data.CSVOptions{}, "line 4: the row has more than 2 fields"},
		{"a,b\n\"x\ny\",2\n\"z,3\n", data.CSVOptions{}, `line 4, column "a": a quoted field never ends`},
		{"a,b\n\"x\"y,2\n", data.CSVOptions{}, "after its closing quote"},
		{"a,b\n1,2\n1,1e999\n", data.CSVOptions{}, `"1e999" is out of range`},
		{"a;b\n1.234;2\n", data.CSVOptions{}, `line 2, column "a": "1.234" could have a decimal mark or a thousands separator`},
		{"a\tb\n1,234\t2\n", data.CSVOptions{}, "could have a decimal mark"},
		{"a;b\n1.5;2\n2,5;3\n", data.CSVOptions{}, `line 3, column "a": "2,5" is not a number with the decimal mark '.'`},
		{"x\n1,5\n2,25\n", data.CSVOptions{}, "either a title or a short header"},
		{"0,1,2\n7,5,9\n", data.CSVOptions{}, "could be a header or data"},
		{"spam,buy\nham,hi\nspam,now\n", data.CSVOptions{}, "could be a header or data"},
		{"a,b\n" + strings.Repeat("1,\n", 1001) + "1,2\n1,x\n", data.CSVOptions{}, `line 1004, column "b": "x" is not a number`},
		{"a,b\n1,\n", data.CSVOptions{Missing: data.Missing{Policy: data.RefuseMissing}}, `line 2, column "b": the value is missing`},
		{"a,b\n1,2\n", data.CSVOptions{Columns: []string{"c"}}, `there is no "c"`},
		{"a,b\né,1\n\xe9,2\n", data.CSVOptions{}, "line 3: byte 0xe9 is not UTF-8"},
		{"a,b\n1,2\n\x00\x00", data.CSVOptions{}, "line 3: a NUL byte"},
		{"PK\x03\x04...", data.CSVOptions{}, "Excel workbook"},
		{gzipped(cleanCSV)[:40], data.CSVOptions{}, "gzip data is truncated"},
		{gzipped(cleanCSV), limit(data.Limits{SpoolBytes: 20}), "Limits.SpoolBytes"},
		{"a,b\n1,2\n1," + strings.Repeat("2", 30) + "\n3,4\n", limit(data.Limits{LineBytes: 20}), "line 3: a line has more than 20 bytes"},
		{"a,b,c\n1,2,3\n", limit(data.Limits{Streams: 2}), "Limits.Streams"},
	} {
		_, err := openCSV(t, c.content, c.opts)
		wantError(t, err, "t.csv", c.want)
		same(t, "is ErrLimit", errors.Is(err, data.ErrLimit), !reflect.ValueOf(c.opts.Limits).IsZero())
	}
}

func TestBadDelimiterOrSkipLines(t *testing.T) {
	for want, opts := range map[string]data.CSVOptions{
		`'"' cannot be the Delimiter`: {Delimiter: '"'},
		`'.' cannot be the Delimiter`: {Delimiter: '.'},
		"SkipLines":                   {SkipLines: -1},
		"t.csv":                       {SkipLines: 9}, // nothing is left
		"line 5":                      {SkipLines: 1}, // skipped lines count
	} {
		_, err := openCSV(t, "title\na,b\n1,2\n3,4\n5,6,7\n8,9\n", opts)
		wantError(t, err, want)
	}
}

func TestColumnStopsBeingNumericLate(t *testing.T) {
	_, err := openCSV(t, "a,b\n"+strings.Repeat("1,2\n", 899_999)+"3,four\n5,6\n", data.CSVOptions{})
	var fault *data.ParseError
	if !errors.As(err, &fault) || fault.Line != 900_001 || fault.Column != "b" || filepath.Base(fault.Path) != "t.csv" {
		t.Fatalf("got %v", err)
	}
}

// Random tables of several blocks, written by encoding/csv, take both the quick
// and the general parser.
func TestCSVRoundTrip(t *testing.T) {
	for _, withText := range []bool{false, true} {
		rng := rand.New(rand.NewPCG(3, 4))
		var content bytes.Buffer
		w := csv.NewWriter(&content)
		w.UseCRLF = withText
		var floats []float64
		var ints []int64
		var texts []string
		record := []string{"f", "i", "t"}
		if !withText {
			record = record[:2]
		}
		for must(0, w.Write(record)); content.Len() < 600_000; must(0, w.Write(record)) {
			record[0] = strconv.FormatFloat(rng.NormFloat64()*100, "fge"[rng.IntN(3)], 1+rng.IntN(18), 64)
			floats, ints = append(floats, must(strconv.ParseFloat(record[0], 64))), append(ints, rng.Int64()>>rng.IntN(64)-5)
			record[1] = fmt.Sprint(ints[len(ints)-1])
			texts = append(texts, "x"+[]string{"", ",", "\n", `"`, "\",\n\"", " y"}[rng.IntN(6)]+"é")
			copy(record[2:], texts[len(texts)-1:])
		}
		w.Flush()
		want := array.Map{"f": array.Vector(floats...), "i": array.Vector(ints...)}
		if withText {
			want["t"] = array.Vector(texts...)
		}
		file := must(openCSV(t, content.String(), data.CSVOptions{FileOptions: data.FileOptions{ChunkBytes: 70_000}}))
		got := collect(t, must(data.NewReader(file, data.Config{BatchSize: len(ints) + 1, InOrder: true})), data.Position{})[0].Arrays
		for name, a := range want {
			if !a.Equal(got[name]) {
				t.Errorf("column %s is %v, want %v", name, got[name], a)
			}
		}
	}
}

func TestChangedFileIsNoticed(t *testing.T) {
	for name, content := range map[string]string{"grown": "a\n1\n2\n3\n", "cut": "a\n1\n", "same size and time": "a\n1\n3\n"} {
		path := writeFile(t, "t.csv", "a\n1\n2\n")
		before := must(os.Stat(path)).ModTime()
		r := must(data.NewReader(must(data.OpenCSV(t.Context(), path, data.CSVOptions{})), data.Config{}))
		must(0, os.WriteFile(path, []byte(content), 0o600))
		must(0, os.Chtimes(path, time.Time{}, before))
		if err := sweepError(t, r, data.Position{}); !errors.Is(err, data.ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestIndexCache(t *testing.T) {
	opts := data.FileOptions{IndexCache: t.TempDir(), ChunkBytes: 1, BadLines: 1}
	for content, open := range map[string]func(path string) (data.Source, error){
		"a,b\n\xe9,1\nc\nd,2\n": func(p string) (data.Source, error) {
			return data.OpenCSV(t.Context(), p, data.CSVOptions{FileOptions: opts})
		},
		"0 |a 1\n|a 2\n1 |b 3:1\n": func(p string) (data.Source, error) {
			return data.OpenCTF(t.Context(), p, data.CTFOptions{FileOptions: opts})
		},
		"{\"a\":[1,2]}\n{\"b\":1}\n": func(p string) (data.Source, error) {
			return data.OpenJSONL(t.Context(), p, data.JSONLOptions{FileOptions: opts})
		},
		"abc1abc": func(p string) (data.Source, error) {
			return data.OpenText(t.Context(), p, data.TextOptions{FileOptions: opts, Length: 2})
		},
	} {
		must(0, os.RemoveAll(opts.IndexCache))
		path := writeFile(t, "file", content)
		want := dump(t, must(open(path)))
		same(t, "from the cache", dump(t, must(open(path))), want)
		must(0, os.WriteFile(must(filepath.Glob(opts.IndexCache + "/*"))[0], []byte(strings.Repeat("damaged", 9)), 0o600))
		same(t, "after damage", dump(t, must(open(path))), want)

		// An edit that leaves no trace proves that the pass is skipped, and is still caught.
		before := must(os.Stat(path)).ModTime()
		must(0, os.WriteFile(path, []byte(strings.Replace(content, "1", "7", 1)), 0o600))
		must(0, os.Chtimes(path, time.Time{}, before))
		wantError(t, sweepError(t, must(data.NewReader(must(open(path)), data.Config{})), data.Position{}), "changed")
	}
}
