package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/weights"
)

func TestExportWritesAModelThatRuns(t *testing.T) {
	input, answers := exportedInput(t, "convnet")
	dir := t.TempDir()
	written := filepath.Join(dir, "again.onnx")
	if code, _, stderr := invoke(t, "export", modelsDir+"convnet.onnx", "-in", "x="+input, "-out", written); code != exitOK || stderr != "" {
		t.Fatalf("exit %d, stderr %q", code, stderr)
	}
	if code, stdout, stderr := invoke(t, "run", written, "-in", "x="+input, "-out", dir); code != exitOK || !strings.Contains(stdout, `"y" float32[3 3]`) {
		t.Fatalf("exit %d, stdout %q, stderr %q", code, stdout, stderr)
	}
	y, err := weights.ReadNPYFile(filepath.Join(dir, "output_0.npy"))
	if err == nil {
		err = near.Array(y, answers["y"], 1)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestExportNamesWhatIsWrong(t *testing.T) {
	input, _ := exportedInput(t, "convnet")
	for _, test := range []struct{ in, out, want string }{
		{"x", "again.pb", "ends in "},
		{"z", "again.onnx", `has no input "z"`},
		{"x", "again.onnx", "the model takes x float32"},
	} {
		code, _, stderr := invoke(t, "export", modelsDir+"mlp.onnx", "-in", test.in+"="+input, "-out", filepath.Join(t.TempDir(), test.out))
		if code == exitOK || !strings.Contains(stderr, test.want) {
			t.Errorf("%+v: exit %d, stderr %q", test, code, stderr)
		}
	}
}

func TestExportWritesStableHLO(t *testing.T) {
	input, _ := exportedInput(t, "convnet")
	written := filepath.Join(t.TempDir(), "model.mlir")
	if code, _, stderr := invoke(t, "export", modelsDir+"convnet.onnx", "-in", "x="+input, "-out", written); code != exitOK || stderr != "" {
		t.Fatalf("exit %d, stderr %q", code, stderr)
	}
	text, err := os.ReadFile(written)
	if !regexp.MustCompile(`@main\(%1: tensor<3x[0-9x]+f32>\) -> \(tensor<3x3xf32>\)`).Match(text) || !bytes.Contains(text, []byte("stablehlo.convolution")) {
		t.Errorf("got %.300s: %v", text, err)
	}
	if code, _, stderr := invoke(t, "export", modelsDir+"convnet.onnx", "-out", written); code == exitOK || !strings.Contains(stderr, `"x"`) {
		t.Errorf("without an example: exit %d, stderr %q", code, stderr)
	}
}

func TestStableHLOTakesTheInputsInTheFilesOrder(t *testing.T) {
	const int64Type = 7
	dir := t.TempDir()
	model, written := filepath.Join(dir, "model.onnx"), filepath.Join(dir, "model.mlir")
	args, err := []string{"export", model, "-out", written}, os.WriteFile(model, oneNodeModel(int64Type, "Reshape", "x", "shape", "x", "unread", "shape"), 0o666)
	for name, a := range (array.Map{"x": array.Zeros(array.Int64, 4), "unread": array.Zeros(array.Int64, 3), "shape": array.Vector[int64](2, 2)}) {
		file := filepath.Join(dir, name+".npy")
		args, err = append(args, "-in", name+"="+file), errors.Join(err, weights.WriteNPYFile(file, a))
	}
	if err != nil {
		t.Fatal(err)
	}
	if code, _, stderr := invoke(t, args...); code != exitOK || !strings.Contains(stderr, "input=shape") {
		t.Fatalf("exit %d, stderr %q", code, stderr)
	}
	if text, err := os.ReadFile(written); !regexp.MustCompile(`@main\(%\w+: tensor<4xi64>, %\w+: tensor<3xi64>, %\w+: tensor<2xi64>\)`).Match(text) {
		t.Errorf("got %.300s: %v", text, err)
	}
}
