package onnx_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A nodeTest holds the files of one of ONNX's node tests, by their paths within it.
type nodeTest map[string][]byte

// readNodeTests returns the tests in an archive by name. The files beside them are in the test "".
func readNodeTests(t testing.TB, path string) map[string]nodeTest {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	tests := map[string]nodeTest{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return tests
		}
		check(t, err)
		if header.Typeflag != tar.TypeReg {
			continue
		}
		name, within, found := strings.Cut(strings.TrimPrefix(header.Name, "node/"), "/")
		if !found {
			name, within = "", name
		}
		if tests[name] == nil {
			tests[name] = nodeTest{}
		}
		tests[name][within], err = io.ReadAll(archive)
		check(t, err)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// arrays returns the inputs or the outputs of a test.
func (files nodeTest) arrays(t testing.TB, kind string) []*array.Array {
	t.Helper()
	var arrays []*array.Array
	for {
		data, found := files[fmt.Sprintf("test_data_set_0/%s_%d.pb", kind, len(arrays))]
		if !found {
			return arrays
		}
		tensor, err := proto.DecodeTensor(withoutOptional(data))
		check(t, err)
		a, err := tensor.Array(nil)
		check(t, err)
		if a.DType() == array.Int8 {
			a = a.As(tensor.Type.DType())
		}
		arrays = append(arrays, a)
	}
}

// withoutOptional returns the tensor in an OptionalProto, which is in a field that no tensor of the tests has.
func withoutOptional(data []byte) []byte {
	for rest := data; len(rest) > 0; {
		number, _, length := protowire.ConsumeField(rest)
		if number == 3 {
			tensor, _ := protowire.ConsumeBytes(rest[1:])
			return tensor
		}
		rest = rest[length:]
	}
	return data
}

func (files nodeTest) inputs(t testing.TB) array.Map {
	t.Helper()
	declared, err := proto.DecodeModel(files["model.onnx"])
	check(t, err)
	inputs := array.Map{}
	for i, a := range files.arrays(t, "input") {
		inputs[declared.Graph.Inputs[i].Name] = a
	}
	return inputs
}

// run returns the error that refuses the model, or fails the test on a wrong answer.
func (files nodeTest) run(t *testing.T, absolute float64) error {
	t.Helper()
	model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{})
	if err != nil {
		return err
	}
	got, err := model.Run(t.Context(), files.inputs(t))
	if err != nil {
		return err
	}
	want := files.arrays(t, "output")
	if len(got) != len(want) {
		t.Fatalf("got %d outputs, want %d", len(got), len(want))
	}
	for i := range want {
		if !allClose(got[i], want[i], absolute) {
			t.Errorf("output %d is %v, want %v", i, got[i], want[i])
		}
	}
	return nil
}

// allClose compares as ONNX's own runner does, whose absolute tolerance is 1e-7.
func allClose(got, want *array.Array, absolute float64) bool {
	if !want.DType().IsFloat() || got.DType() != want.DType() || !got.Shape().Equal(want.Shape()) {
		return got.Equal(want)
	}
	return slices.EqualFunc(got.Float64s(), want.Float64s(), func(g, w float64) bool {
		return g == w || math.IsNaN(g) && math.IsNaN(w) || !math.IsInf(w, 0) && math.Abs(g-w) <= absolute+1e-3*math.Abs(w)
	})
}

// noise holds what a test expects where the exact answer is 0, because NumPy computed it in float32.
var noise = map[string]float64{"test_dft_inverse": 1.9073487e-7}

func TestConformance(t *testing.T) {
	dir := os.Getenv("REPRISE_CONFORMANCE")
	if dir == "" {
		t.Skip("REPRISE_CONFORMANCE is not set")
	}
	tests := readNodeTests(t, filepath.Join(dir, "onnx", "node.tar.gz"))
	required := strings.Fields(string(tests[""]["required.txt"]))
	delete(tests, "")
	if len(required) == 0 || slices.ContainsFunc(required, func(name string) bool { return tests[name] == nil }) {
		t.Fatal("the archive lacks required tests")
	}
	refused := 0
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			err := tests[name].run(t, 1e-7+noise[name])
			if _, isRefusal := errors.AsType[*onnx.UnsupportedError](err); isRefusal && !slices.Contains(required, name) {
				refused++
			} else if err != nil {
				t.Error(err)
			}
		})
	}
	t.Logf("of %d tests, %d are required and %d were refused", len(tests), len(required), refused)

	listed, err := os.ReadFile(filepath.Join(dir, "onnx", "operators.txt"))
	check(t, err)
	for name := range strings.FieldsSeq(string(listed)) {
		if !slices.Contains(onnx.OperatorNames(), name) {
			t.Errorf("the operator %s is missing", name)
		}
	}
}
