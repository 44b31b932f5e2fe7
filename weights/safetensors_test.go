package weights_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/weights"
)

func sampleFile() weights.File {
	return weights.File{
		Arrays: array.Map{
			"a.weight": array.Must(array.FromSlice([]float32{1, -2, float32(math.Inf(1)), float32(math.NaN()), 5, 6}, 2, 3)),
			"bytes":    array.Vector[uint8](1, 2, 255),
			"double":   array.Scalar(math.Pi),
			"empty":    array.Zeros(array.Int32, 0, 4),
			"flags":    array.Vector(true, false),
			"é\"<":     array.Vector[int64](math.MinInt64, math.MaxInt64),
		},
		Metadata: map[string]string{"vocabulary": "a\n\"b\" 語\x00"},
	}
}

func encoded(t testing.TB, f weights.File) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := weights.Write(&b, f); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func decoded(b []byte) (weights.File, error) { return weights.Read(bytes.NewReader(b), int64(len(b))) }

func withHeader(header, elements string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+elements...)
}

func sameFile(a, b weights.File) bool {
	return maps.EqualFunc(a.Arrays, b.Arrays, (*array.Array).Equal) && maps.Equal(a.Metadata, b.Metadata)
}

func TestSafetensorsRoundTrip(t *testing.T) {
	for _, want := range []weights.File{sampleFile(), {}} {
		path := filepath.Join(t.TempDir(), "f")
		if err := weights.WriteFile(path, want); err != nil {
			t.Fatal(err)
		}
		if got, err := weights.ReadFile(path); err != nil || !sameFile(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
		if got, err := weights.ReadMetadata(path); err != nil || !maps.Equal(got, want.Metadata) {
			t.Errorf("metadata is %v, %v", got, err)
		}
	}
}

// The file was written by safetensors.torch.save_file.
func TestReadsPythonsFile(t *testing.T) {
	got, err := weights.ReadFile("testdata/python.safetensors")
	inf := float32(math.Inf(1))
	want := weights.File{Metadata: map[string]string{"format": "pt"}, Arrays: array.Map{
		"float16":  array.Vector(1, -2.5, 65504, 0x1p-24, 0x1p-14, float32(math.Copysign(0, -1)), -inf),
		"bfloat16": array.Vector(1, -2.5, 0x1p100, inf),
		"float32":  array.Must(array.FromSlice([]float32{0, 1, 2, 3, 4, 5}, 2, 3)),
		"int8":     array.Vector[int32](-128, 127),
		"int16":    array.Vector[int32](-32768, 32767),
		"int64":    array.Scalar[int64](7),
		"bool":     array.Vector(true, false),
		"empty":    array.Zeros(array.Float32, 0, 2),
	}}
	if err != nil || !sameFile(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestKeepsTheNarrowTypesOfPythonsFile(t *testing.T) {
	const path = "testdata/python.safetensors"
	wide, errWide := weights.ReadFile(path)
	kept, err := weights.ReadFileNarrow(path)
	if err = errors.Join(err, errWide); err != nil {
		t.Fatal(err)
	}
	want := weights.File{Arrays: maps.Clone(wide.Arrays), Metadata: wide.Metadata}
	for _, dtype := range []array.DType{array.BFloat16, array.Float16, array.Int8} {
		want.Arrays[dtype.String()] = wide.Arrays[dtype.String()].As(dtype)
	}
	if !sameFile(kept, want) {
		t.Errorf("got %v\nwant %v", kept, want)
	}
	written := encoded(t, kept)
	if again, err := weights.ReadNarrow(bytes.NewReader(written), int64(len(written))); err != nil || !sameFile(again, want) {
		t.Errorf("written and read again, it is %v, %v", again, err)
	}
	if again, err := decoded(written); err != nil || !sameFile(again, wide) {
		t.Errorf("written and widened, it is %v, %v", again, err)
	}
}

func TestEveryFloat16IsWidenedExactly(t *testing.T) {
	var elements []byte
	for bits := range 1 << 16 {
		elements = binary.LittleEndian.AppendUint16(elements, uint16(bits))
	}
	f, err := decoded(withHeader(`{"x":{"dtype":"F16","shape":[65536],"data_offsets":[0,131072]}}`, string(elements)))
	if err != nil {
		t.Fatal(err)
	}
	for bits, got := range f.Arrays["x"].Float64s() {
		exponent, fraction := bits>>10&31, float64(bits&1023)
		want := math.Ldexp(1024+fraction, exponent-25)
		switch {
		case exponent == 0:
			want = math.Ldexp(fraction, -24)
		case exponent == 31 && fraction == 0:
			want = math.Inf(1)
		case exponent == 31:
			want = math.NaN()
		}
		if bits>>15 == 1 {
			want = -want
		}
		if got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%#04x is read as %v, want %v", bits, got, want)
		}
	}
}

var badFiles = []struct {
	file []byte
	want string
}{
	{nil, "only 0 bytes"},
	{bytes.Repeat([]byte{0xff}, 64), "header claims"},
	{binary.LittleEndian.AppendUint64(nil, 99_000_000), "header claims"},
	{[]byte("PK\x03\x04\x00\x00\x08\x08 zip"), "torch.save"},
	{[]byte("version https://git-lfs.github.com/spec/v1"), "git lfs pull"},
	{withHeader(`[]`, ""), "not a JSON object"},
	{withHeader(`{"x":`+strings.Repeat("[", 1<<14), ""), "not a JSON object"},
	{withHeader(`{"__metadata__":{"a":1}}`, ""), "map of strings"},
	{withHeader(`{"x":null}`, ""), "needs a dtype"},
	{withHeader(`{"x":{"dtype":"U8","data_offsets":[0,1]}}`, "a"), "needs a dtype"},
	{withHeader(`{"x":{"dtype":"U8","shape":[-1],"data_offsets":[0,1]}}`, "a"), "negative"},
	{withHeader(`{"x":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`, ""), "limit"},
	{withHeader(`{"x":{"dtype":"U8","shape":[`+strings.Repeat("1,", 5000)+`1],"data_offsets":[0,1]}}`, "a"), "limit"},
	{withHeader(`{"x":{"dtype":"F32","shape":[100000000000],"data_offsets":[0,400000000000]}}`, "abcd"), "cut short"},
	{withHeader(`{"x":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}}`, "abcd"), "takes 8 bytes"},
	{withHeader(`{"x":{"dtype":"U8","shape":[1],"data_offsets":[-1,0]}}`, "a"), "offsets"},
	{withHeader(`{"x":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}}`, "ab"), "starts at 1"},
	{withHeader(`{"x":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`, "ab"), "follow"},
	{withHeader(`{"x":{"dtype":"BOOL","shape":[1],"data_offsets":[0,1]}}`, "\x02"), "neither 0 nor 1"},
	{withHeader(`{"x":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"y":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`, "a"), "starts at 0"},
	{withHeader(`{"x":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"x":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}}`, "ab"), "twice"},
}

func TestBadSafetensorsAreRefusedCheaply(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, c := range badFiles {
		if _, err := decoded(c.file); !errors.Is(err, weights.ErrFormat) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.90q: got %v, want %q", c.file, err, c.want)
		}
	}
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; spent > 4<<20 {
		t.Errorf("refusing took %d bytes", spent)
	}
	whole := encoded(t, sampleFile())
	for n := range whole {
		for _, claimed := range []int{n, len(whole)} {
			if _, err := weights.Read(bytes.NewReader(whole[:n]), int64(claimed)); !errors.Is(err, weights.ErrFormat) {
				t.Fatalf("the first %d bytes of %d: got %v", n, claimed, err)
			}
		}
	}
	_, err := decoded(withHeader(`{"x":{"dtype":"F4","shape":[2],"data_offsets":[0,1]}}`, "a"))
	if err == nil || !strings.Contains(err.Error(), `"F4" is not supported`) {
		t.Errorf("got %v", err)
	}
}

func TestWriteRefusesWhatWouldNotComeBack(t *testing.T) {
	for _, f := range []weights.File{
		{Arrays: array.Map{"x": nil}},
		{Arrays: array.Map{"x": array.Vector("text")}},
		{Arrays: array.Map{"__metadata__": array.Scalar(1.0)}},
		{Arrays: array.Map{"\xff": array.Scalar(1.0)}},
		{Metadata: map[string]string{"bytes": "\xff"}},
	} {
		var b bytes.Buffer
		if err := weights.Write(&b, f); err == nil || b.Len() > 0 {
			t.Errorf("%v: got %v after %d bytes", f, err, b.Len())
		}
	}
}

func FuzzSafetensors(f *testing.F) {
	f.Add(encoded(f, sampleFile()))
	f.Add(withHeader(`{"x":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}`, "abcd"))
	for _, c := range badFiles {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		first, err := decoded(b)
		if err != nil {
			return
		}
		if second, err := decoded(encoded(t, first)); err != nil || !sameFile(first, second) {
			t.Errorf("%v comes back as %v, %v", first, second, err)
		}
	})
}
