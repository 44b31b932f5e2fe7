package weights_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/weights"
)

func TestShardsAreReadThroughTheirIndex(t *testing.T) {
	dir := t.TempDir()
	for name, arrays := range map[string]array.Map{"1": {"a": array.Scalar(1.0)}, "2": {"a": array.Scalar(9.0), "b": array.Scalar(2.0)}} {
		if err := weights.WriteFile(filepath.Join(dir, name), weights.File{Arrays: arrays}); err != nil {
			t.Fatal(err)
		}
	}
	for index, want := range map[string]string{
		"\ufeff" + `{"metadata": {"total_size": 16}, "weight_map": {"a": "1", "b": "2"}}`: "map[a:float64[] [1] b:float64[] [2]] <nil>",

		`{"weight_map": {"b": "1"}}`:    `"b" in "1", which lacks it`,
		`{"weight_map": {"a": "3"}}`:    "no such file",
		`{"weight_map": {"a": "../1"}}`: "outside the index's folder",
		`{}`:                            `no "weight_map"`,
	} {
		path := filepath.Join(dir, "model.safetensors.index.json")
		if err := os.WriteFile(path, []byte(index), 0o600); err != nil {
			t.Fatal(err)
		}
		if f, err := weights.ReadFile(path); !strings.Contains(fmt.Sprint(f.Arrays, err), want) {
			t.Errorf("%s gives %v, %v; want %s", index, f.Arrays, err, want)
		}
	}
}

// The values are PyTorch's for the same bytes.
func TestRareTypesAreWidened(t *testing.T) {
	for _, c := range []struct{ dtype, bytes, want string }{
		{"F8_E4M3", "\x01\xbe\x7e\x7f", "float32[4] [0.001953125 -1.75 448 NaN]"},
		{"F8_E5M2", "\x01\xbf\x7b\x7c", "float32[4] [1.5258789e-05 -1.75 57344 +Inf]"},
		{"F8_E4M3FNUZ", "\x01\xc0\x7f\x80", "float32[4] [0.0009765625 -1 240 NaN]"},
		{"F8_E5M2FNUZ", "\x01\xc0\x7f\x80", "float32[4] [7.6293945e-06 -1 57344 NaN]"},
		{"F8_E8M0", "\x7d\x7f\x89\xff", "float32[4] [0.25 1 1024 NaN]"},
		{"U64", strings.Repeat("\x01\x00\x00\x00\x00\x00\x00\x40", 4), "int64[4] [4611686018427387905 "},
		{"U64", strings.Repeat("\xff", 32), "which int64 cannot"},
	} {
		f, err := decoded(withHeader(fmt.Sprintf(`{"x":{"dtype":%q,"shape":[4],"data_offsets":[0,%d]}}`, c.dtype, len(c.bytes)), c.bytes))
		if !strings.Contains(fmt.Sprint(f.Arrays, err), c.want) {
			t.Errorf("%s: got %v, %v; want %s", c.dtype, f.Arrays, err, c.want)
		}
	}
}
