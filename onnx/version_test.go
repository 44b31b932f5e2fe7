package onnx_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/onnx"
)

func TestNewVersionsAreWarnedOf(t *testing.T) {
	relu := message(7, input("x", floatType, "1"), output("y"), node("y = Relu x"))
	for _, test := range []struct {
		ir, opset int
		want      string
	}{{13, 28, ""}, {13, 99, "opset=99"}, {99, 18, "version=99"}} {
		var log strings.Builder
		file := slices.Concat(integer(1, test.ir), relu, message(8, integer(2, test.opset)))
		model, err := onnx.Parse(t.Context(), file, onnx.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		check(t, err)
		wantOutput(t, model, array.Map{"x": floats(-1)}, floats(0))
		if got := log.String(); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("IR version %d and opset %d: the log is %q", test.ir, test.opset, got)
		}
	}
}

func TestCacheSizeBoundsThePrograms(t *testing.T) {
	file := modelOf(input("x", floatType, "n"), output("y"), node("y = Relu x"))
	for size, kept := range map[int]bool{0: false, 40: true} {
		model, err := onnx.Parse(t.Context(), file, onnx.Options{CacheSize: size})
		check(t, err)
		first, _ := model.Program(array.Map{"x": floats()})
		for length := range 40 {
			_, err := model.Program(array.Map{"x": array.Zeros(array.Float32, length)})
			check(t, err)
		}
		if again, _ := model.Program(array.Map{"x": floats()}); (again == first) != kept {
			t.Errorf("with a CacheSize of %d, that the first of 40 programs is kept is %v", size, !kept)
		}
	}
}
