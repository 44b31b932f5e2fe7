package weights_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/weights"
)

func npyFile(descr, fortran, shape, elements string) string {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + elements
}

// npyCases maps files to their arrays, or to "!" and part of their error.
var npyCases = map[string]string{
	npyFile("'>f4'", "False", "(2,)", "\x3f\xc0\x00\x00\xc0\x00\x00\x00"):                    "float32[2] [1.5 -2]",
	npyFile("'<f2'", "False", "(4,)", "\x00\x3e\x01\x00\x00\xfc\x00\x7e"):                    "float32[4] [1.5 5.9604645e-08 -Inf NaN]",
	npyFile("'|i1'", "True", "(2L, 3L)", "\x01\x04\x02\x05\x03\xfa"):                         "int32[2 3] [1 2 3 4 5 -6]",
	npyFile("'>u2'", "False", "()", "\xff\xfe"):                                              "int32[] [65534]",
	npyFile("'<u4'", "False", "(1,)", "\xff\xff\xff\xff"):                                    "int64[1] [4294967295]",
	npyFile("'|b1'", "False", "(2,)", "\x00\x07"):                                            "bool[2] [false true]",
	npyFile("'|S2'", "False", "(2,)", "a\x00bc"):                                             `string[2] ["a" "bc"]`,
	npyFile("'>U1'", "False", "(1,)", "\x00\x00\x00\xe9"):                                    `string[1] ["é"]`,
	"\x93NUMPY\x02\x00\x35\x00\x00\x00{'shape':(0,3),'descr':'<f8','fortran_order':True}   ": "float64[0 3] []",
	npyFile("'<u8'", "False", "(1,)", strings.Repeat("\xff", 8)):                             "!too large",
	npyFile("'<f8'", "False", "(1000000000,)", "12345678"):                                   "!claims 8000000000 bytes",
	npyFile("'<f8'", "False", "(9999999999, 9999999999)", ""):                                "!limit",
	npyFile("'|u1'", "False", "(-1,)", ""):                                                   "!negative",
	npyFile("'|u1'", "False", "(1,)", "ab"):                                                  "!more than one array",
	npyFile("'|O'", "False", "(1,)", ""):                                                     "!pickled",
	npyFile("'<c8'", "False", "(0,)", ""):                                                    "!not supported",
	npyFile("[('a', '<f4')]", "False", "(0,)", ""):                                           "!structured",
	"\x93NUMPY\x02\x00\xff\xff\xff\xff":                                                      "!header claims",
	"\x93NUMPY\x01":                                                                          "!truncated",
	"PK\x03\x04":                                                                             "!.npz",
}

func TestReadNPY(t *testing.T) {
	for content, want := range npyCases {
		a, err := weights.ReadNPY(strings.NewReader(content), int64(len(content)))
		if fault, ok := strings.CutPrefix(want, "!"); ok {
			if !errors.Is(err, weights.ErrFormat) || !strings.Contains(err.Error(), fault) {
				t.Errorf("%q: got %v, want an ErrFormat with %q", content, err, fault)
			}
		} else if err != nil || a.String() != want {
			t.Errorf("%q: got %v (%v), want %s", content, a, err, want)
		}
	}
}

func TestWriteNPY(t *testing.T) {
	var b bytes.Buffer
	want := "\x93NUMPY\x01\x00\x76\x00{'descr': '<i4', 'fortran_order': False, 'shape': (2,), }" + strings.Repeat(" ", 60) + "\n\x01\x00\x00\x00\xfe\xff\xff\xff"
	if err := weights.WriteNPY(&b, array.Vector[int32](1, -2)); err != nil || b.String() != want {
		t.Errorf("got %q (%v), want %q", &b, err, want)
	}
	path := filepath.Join(t.TempDir(), "a.npy")
	for _, a := range []*array.Array{
		array.Scalar(float32(math.NaN())), array.Vector(1.5, math.Inf(-1)), array.Vector[int64](math.MinInt64), array.Vector[uint8](255),
		array.Vector(true, false), array.Vector("", "世界", "a\x00b"), array.Zeros(array.Int32, 2, 0, 3),
	} {
		if err := weights.WriteNPYFile(path, a); err != nil {
			t.Fatal(err)
		}
		if got, err := weights.ReadNPYFile(path); err != nil || !got.Equal(a) {
			t.Errorf("got %v (%v), want %v", got, err, a)
		}
	}
	if err := weights.WriteNPY(&b, array.Vector("\xff")); err == nil {
		t.Error("a string that is not UTF-8 was written")
	}
}

// Whatever is read can be written and read again.
func FuzzReadNPY(f *testing.F) {
	for content := range npyCases {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		a, err := weights.ReadNPY(bytes.NewReader(content), int64(len(content)))
		var b bytes.Buffer
		if err != nil || a.DType() == array.String && weights.WriteNPY(&b, a) != nil {
			return
		}
		b.Reset()
		if err := weights.WriteNPY(&b, a); err != nil {
			t.Fatal(err)
		}
		if again, err := weights.ReadNPY(&b, int64(b.Len())); err != nil || !again.Equal(a) {
			t.Fatalf("got %v (%v), want %v", again, err, a)
		}
	})
}

func TestWritesTheStorageTypesThatNumPyHas(t *testing.T) {
	for dtype, want := range map[array.DType]struct {
		descr, elements string
		read            *array.Array
	}{
		array.Float16: {"'<f2'", "\x00\x3c\x00\xc0", array.Vector[float32](1, -2)},
		array.Int8:    {"'|i1'", "\x01\xfe", array.Vector[int32](1, -2)},
	} {
		var file bytes.Buffer
		if err := weights.WriteNPY(&file, want.read.As(dtype)); err != nil {
			t.Fatal(err)
		}
		if text := file.String(); !strings.Contains(text, want.descr) || !strings.HasSuffix(text, "\n"+want.elements) {
			t.Errorf("%v is written as %q", dtype, text)
		}
		if got, err := weights.ReadNPY(&file, int64(file.Len())); err != nil || !got.Equal(want.read) {
			t.Errorf("%v is read as %v, %v", dtype, got, err)
		}
	}
	if err := weights.WriteNPY(io.Discard, array.Zeros(array.BFloat16, 2)); err == nil || !strings.Contains(err.Error(), "use safetensors") {
		t.Errorf("bfloat16 gave %v", err)
	}
}
