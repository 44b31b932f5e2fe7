package data_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/weights"
)

// checkFormat opens content with small and large chunks. want is a dump, or "!" and part of an error.
func checkFormat(t *testing.T, content, want string, open func(path string, chunkBytes int) (*data.File, error)) {
	t.Helper()
	for _, chunkBytes := range []int{0, 1} {
		file, err := open(writeFile(t, "file", content), chunkBytes)
		if fault, ok := strings.CutPrefix(want, "!"); ok {
			wantError(t, err, fault)
			continue
		}
		if err != nil {
			t.Fatalf("%q: %v", content, err)
		}
		same(t, fmt.Sprintf("%q", content), dump(t, file), want)
		collect(t, must(data.NewReader(file, data.Config{})), data.Position{}) // checks the chunks against the index
	}
}

type ctfCase struct {
	content  string
	streams  []data.CTFStream
	badLines int
	want     string
}

var ctfCases = []ctfCase{
	{"7 |w 3:1 |y 1 |# note\n|w 0:2 5:.5\n\n9\t|y 0|w", nil, 0, "w:float32=[3:1|0:2,5:0.5] []; y:float32=1 0"},
	{"|a 1 2\n5 |a 3\n5 |a nan 2e+001\r\n", nil, 0, "a:float32=1,2 3,0 NaN,20"},
	{"0 |a 1\n1 |b 2\n", nil, 0, "a:float32=[1] []; b:float32=[] [2]"},
	{"0 |a 1\n1 |# only a comment |# and |#another\n|a 2\n1 |a 3\n", nil, 0, "a:float32=[1] [2|3]"},
	{"0 |f 1 |junk x y\n", []data.CTFStream{{Name: "x", Alias: "f", Dim: 3, Timed: true}}, 0, "x:float32=[1,0,0]"},
	{"0 |a 1\n1 |a x\n|a 2\n0 |a 3\n2 |a 4\n", nil, 2, "a:float32=1 2 4"},
	{"0 |a 1 |b 1\n1 |a 2\n|a 3\n2 |b 5 |a 4\n", []data.CTFStream{{Name: "a"}, {Name: "b"}}, 1, "a:float32=1 4; b:float32=1 5"},
	{"0 |a 1\n1 |a 1..2\n", nil, 0, `!line 2, column "a": "1..2" is not a number`},
	{"0 |a 1e39\n", nil, 0, "!out of range"},
	{"0 |a 1 2 3\n", []data.CTFStream{{Name: "a", Dim: 2}}, 0, "!3 values are too many"},
	{"0 |a 2:1\n", []data.CTFStream{{Name: "a", Sparse: true, Dim: 2}}, 0, "!index 2 is past the dimension 2"},
	{"0 |a 1 |a 2\n", nil, 0, "!twice on the line"},
	{"5 |a 1\n3 |a 1\n4 |a 1\n3 |a 1\n", nil, 0, "!line 4: the sequence id 3 comes back"},
	{"0 |a 1 |b 1\n\n1 |a 1\n", []data.CTFStream{{Name: "a"}, {Name: "b"}}, 0, `!line 3, column "b": the sequence that starts here lacks`},
	{"0 |a 1\n0 |a 1:1\n", nil, 0, "!the stream is dense"},
	{"0 |a 1:1 2\n", nil, 0, `!"2" is not index:value`},
	{"0 |a 99999999999999999999:1\n", nil, 5, "!Limits.Dimension"},
	{"0 |a 1\n1", nil, 0, "!truncated"},
	{"0 |a x\n1 |a y\n", nil, 1, "!line 2, column \"a\": after 1 bad lines"},
}

func TestCTF(t *testing.T) {
	for _, c := range ctfCases {
		checkFormat(t, c.content, c.want, func(path string, chunkBytes int) (*data.File, error) {
			return data.OpenCTF(t.Context(), path, data.CTFOptions{Streams: c.streams, FileOptions: data.FileOptions{ChunkBytes: chunkBytes, BadLines: c.badLines}})
		})
	}
	// Short samples are padded to the longest, which could blow a small file up.
	content := strings.Repeat("|a 1\n", 50_000) + "|a" + strings.Repeat(" 1", 50_000)
	if _, err := data.OpenCTF(t.Context(), writeFile(t, "a.ctf", content), data.CTFOptions{}); !errors.Is(err, data.ErrLimit) {
		t.Errorf("got %v, want a limit", err)
	}
}

func TestCTFConformance(t *testing.T) {
	root := os.Getenv("REPRISE_CONFORMANCE")
	if root == "" {
		t.Skip("REPRISE_CONFORMANCE is not set")
	}
	var files map[string]struct {
		Note      string
		Sequences int64
		Streams   map[string]struct {
			Format  string
			MinDim  int `json:"min_dim"`
			Values  int
			Sum     float64
			Lengths []float64
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(root, "ctf", "expected.json"))), &files))
	for name, want := range files {
		file, err := data.OpenCTF(t.Context(), filepath.Join(root, "ctf", name), data.CTFOptions{DType: array.Float64})
		if strings.HasPrefix(want.Note, "error") {
			wantError(t, err, "line 1", "twice")
			continue
		}
		index := must(must(file, err).Index())
		chunk, batch := must(file.Load(t.Context(), 0)), collect(t, must(data.NewReader(file, data.Config{InOrder: true})), data.Position{})[0]
		same(t, name, []int64{index.Sequences(), int64(len(index.Streams))}, []int64{want.Sequences, int64(len(want.Streams))})
		for i, s := range index.Streams {
			w, sum := want.Streams[s.Name], 0.0
			for _, v := range chunk[i].Values.Float64s() {
				sum += v
			}
			for seq, length := range w.Lengths {
				if s.Timed && batch.Arrays[s.Name+".lengths"].Float(seq) != length || !s.Timed && length != 1 {
					t.Errorf("%s: %v: sequence %d does not have %v samples", name, s, seq, length)
				}
			}
			if s.Sparse != (w.Format == "sparse") || s.Shape[0] != w.MinDim || chunk[i].Values.Size() != w.Values || math.Abs(sum-w.Sum) > 1e-12*math.Abs(w.Sum) {
				t.Errorf("%s: %v has %d values that sum to %v, want %+v", name, s, chunk[i].Values.Size(), sum, w)
			}
		}
	}
}

var jsonlCases = []struct {
	content string
	opts    data.JSONLOptions
	want    string
}{
	{`{"t":[1,2],"y":"a\n\u00e9","m":{"ok":true}}` + "\n\n" + `{"m":{"ok":false},"T":[],"y":null}`, data.JSONLOptions{},
		`t:int64=[1|2] []; y:string="a\né" ""; m.ok:bool=1 0`},
	{`{"a":1}` + "\n" + `{"b":[[1,2.5],[NaN,-Infinity]]}` + "\n{}", data.JSONLOptions{}, "a:float64=1 NaN NaN; b:float64=[] [1,2.5|NaN,-Inf] []"},
	{`{"x":1,"X":2}`, data.JSONLOptions{}, "x:int64=1; X:int64=2"},
	{`{"id":9007199254740993,"junk":[{"a":[1,"x"]}]}`, data.JSONLOptions{Columns: []string{"ID"}}, "ID:int64=9007199254740993"},
	{`{"e":null}` + "\n" + `{"e":[1,2]}`, data.JSONLOptions{Vectors: []string{"e"}, Missing: data.Missing{Policy: data.FillMissing}}, "e:int64=0,0 1,2"},
	{`{"a":1}` + "\n" + `{"a":2,"b":3}` + "\n" + `{"a":null,"b":4}`, data.JSONLOptions{Missing: data.Missing{Policy: data.DropMissing}}, "a:int64=2; b:int64=3"},
	{`{"a":1}` + "\n" + `{"a":"x","b":1}` + "\n" + `{"a":2}`, data.JSONLOptions{FileOptions: data.FileOptions{BadLines: 1}}, "a:int64=1 2"},
	{`{"a":1}` + "\n" + `{"a":2,"b":3}`, data.JSONLOptions{Missing: data.Missing{Policy: data.RefuseMissing}}, `!line 1, column "b": the value is missing`},
	{`{"a":1}` + "\n" + `{"a":"x"}`, data.JSONLOptions{}, `!line 2, column "a": the value is text, but earlier lines have a number`},
	{`{"a":1}` + "\n" + `{"a":[1]}`, data.JSONLOptions{}, "!a list on some lines"},
	{`{"a":[[1],[2,3]]}`, data.JSONLOptions{}, "!inner lists have 1 and 2 items"},
	{`{"a":[1,[2]]}`, data.JSONLOptions{}, "!unevenly"},
	{`{"a":[{"b":1}]}`, data.JSONLOptions{}, "!list of objects"},
	{`{"a":1,"a":2}`, data.JSONLOptions{}, "!twice"},
	{`{"a":[1,2`, data.JSONLOptions{}, "!truncated"},
	{`[{"a":1}]`, data.JSONLOptions{}, "a:int64=1"},
	{"[1,2]\n[3,4]", data.JSONLOptions{}, "!one object on each line"},
	{`{"a":` + strings.Repeat("[", 1000), data.JSONLOptions{}, "!nested more than"},
	{`{"a":1}`, data.JSONLOptions{Columns: []string{"b"}}, `!no line has the key "b"`},
}

func TestJSONL(t *testing.T) {
	for _, c := range jsonlCases {
		checkFormat(t, c.content, c.want, func(path string, chunkBytes int) (*data.File, error) {
			c.opts.ChunkBytes = chunkBytes
			return data.OpenJSONL(t.Context(), path, c.opts)
		})
	}
}

var idxCases = map[string]string{
	"\x00\x00\x08\x02\x00\x00\x00\x02\x00\x00\x00\x02\x01\x02\x03\xff": "x:uint8=1,2 3,255",
	"\x00\x00\x0b\x01\x00\x00\x00\x02\x01\x00\xff\xfe":                 "x:int32=256 -2",
	gzipped("\x00\x00\x0d\x01\x00\x00\x00\x01\x3f\xc0\x00\x00"):        "x:float32=1.5",
	"\x00\x00\x08\x01\x7f\xff\xff\xff\x01":                             "!claims 2147483647 bytes",
	"\x00\x00\x08\x03" + strings.Repeat("\xff", 12):                    "!corrupt",
	"\x00\x00\x08\x02\x7f\xff\xff\xff\x00\x00\x00\x00":                 "!no rows of data",
	"\x00\x00\x08\x01\x00\x00":                                         "!truncated",
	"a,b\n":                                                            "!not an IDX file",
}

func TestIDX(t *testing.T) {
	for content, want := range idxCases {
		checkFormat(t, content, want, func(path string, chunkBytes int) (*data.File, error) {
			return data.OpenIDX(t.Context(), path, "x", data.FileOptions{ChunkBytes: chunkBytes})
		})
	}
}

func npyOf(a *array.Array) string {
	var b bytes.Buffer
	must(0, weights.WriteNPY(&b, a))
	return b.String()
}

func TestNPY(t *testing.T) {
	content := npyOf(array.Must(array.FromSlice([]int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 3, 2, 2)))
	for content, want := range map[string]string{
		content: "x:int32=0,1,2,3 4,5,6,7 8,9,10,11",
		strings.Replace(content, "False", "True ", 1): "x:int32=0,6,3,9 1,7,4,10 2,8,5,11",
		npyOf(array.Vector("a", "héé")):               `x:string="a" "héé"`,
		content[:len(content)-1]:                      "!truncated",
		npyOf(array.Scalar(1.0)):                      "!no rows",
		npyOf(array.Zeros(array.Uint8, 1, 101)):       "!Limits.Dimension",
	} {
		checkFormat(t, content, want, func(path string, chunkBytes int) (*data.File, error) {
			return data.OpenNPY(t.Context(), path, "x", data.FileOptions{ChunkBytes: chunkBytes, Limits: data.Limits{Dimension: 100}})
		})
	}
}

// fuzzFormat checks that a file either fails to open, or reads to its end with
// the same content whatever its chunks.
func fuzzFormat(f *testing.F, open func(t *testing.T, path string, opts data.FileOptions, mode uint8) (data.Source, error)) {
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, mode uint8) {
		path := filepath.Join(dir, "file")
		must(0, os.WriteFile(path, content, 0o600))
		var dumps []string
		for _, chunkBytes := range []int{0, 1} {
			opts := data.FileOptions{ChunkBytes: chunkBytes, BadLines: int(mode & 3), Limits: data.Limits{Dimension: 1 << 12, DecodedBytes: 1 << 22, SpoolBytes: 1 << 16}}
			src, err := open(t, path, opts, mode>>2)
			if err != nil {
				return
			}
			// The only fault left is a name such as "x.mask" beside "x", or a value of a binary file.
			if r, err := data.NewReader(src, data.Config{}); err == nil {
				if err := sweepError(t, r, data.Position{}); err != nil {
					if !strings.Contains(err.Error(), "uint64") && !strings.Contains(err.Error(), "invalid character") {
						t.Fatal(err)
					}
					return
				}
			}
			dumps = append(dumps, dump(t, src))
		}
		same(t, "content", dumps[1], dumps[0])
	})
}

func FuzzCSV(f *testing.F) {
	for i, seed := range []string{
		cleanCSV, "T\n\na;b\n1.234,5;\"x\"\"\n\"\n", "1 2\n3 4", "\xff\xfea\x00\n\x001\x00", "a,b\n\"", "a\tb\r1\t\xe9\r", gzipped(cleanCSV),
		"a,b\n" + strings.Repeat("1.5,2\n-3e2,\n", 9),
	} {
		f.Add([]byte(seed), uint8(5*i))
	}
	fuzzFormat(f, func(t *testing.T, path string, opts data.FileOptions, mode uint8) (data.Source, error) {
		return data.OpenCSV(t.Context(), path, data.CSVOptions{FileOptions: opts, Missing: data.Missing{Policy: data.MissingPolicy(mode % 4)}, NoQuotes: mode > 50})
	})
}

func FuzzCTF(f *testing.F) {
	for i, c := range ctfCases {
		f.Add([]byte(c.content), uint8(i))
	}
	fuzzFormat(f, func(t *testing.T, path string, opts data.FileOptions, mode uint8) (data.Source, error) {
		streams := []data.CTFStream{{Name: "a", Dim: 2}, {Name: "b", Sparse: true}}[:mode%3]
		return data.OpenCTF(t.Context(), path, data.CTFOptions{FileOptions: opts, Streams: streams})
	})
}

func FuzzJSONL(f *testing.F) {
	for i, c := range jsonlCases {
		f.Add([]byte(c.content), uint8(i))
	}
	fuzzFormat(f, func(t *testing.T, path string, opts data.FileOptions, mode uint8) (data.Source, error) {
		return data.OpenJSONL(t.Context(), path, data.JSONLOptions{
			FileOptions: opts, Missing: data.Missing{Policy: data.MissingPolicy(mode % 4)}, Vectors: []string{"a"}[:mode/32],
		})
	})
}

func FuzzText(f *testing.F) {
	for i, seed := range []string{"ab\r\n\r\né\r\r\nz", "\xfe\xff\x00a\x00b\x00c", "caf\xe9\n\n", "a\rb\rc"} {
		f.Add([]byte(seed), uint8(20*i))
	}
	fuzzFormat(f, func(t *testing.T, path string, opts data.FileOptions, mode uint8) (data.Source, error) {
		return data.OpenText(t.Context(), path, data.TextOptions{FileOptions: opts, Length: int(mode % 4), Bytes: mode&4 != 0, Timed: mode&8 != 0})
	})
}

func FuzzIDX(f *testing.F) {
	for content := range idxCases {
		f.Add([]byte(content), uint8(0))
	}
	fuzzFormat(f, func(t *testing.T, path string, opts data.FileOptions, _ uint8) (data.Source, error) {
		return data.OpenIDX(t.Context(), path, "x", opts)
	})
}
