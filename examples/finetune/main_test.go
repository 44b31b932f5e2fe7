package main

import (
	"path/filepath"
	"testing"

	"github.com/reprise-ml/reprise/examples/shared/clitest"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/weights"
)

func TestLearnsTheNewTask(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.safetensors")
	output := clitest.Output(t, run, "-epochs", "3", "-save", path)
	if accuracy := clitest.Figure(t, output, "every weight: accuracy"); accuracy < 0.9 {
		t.Errorf("the accuracy is %v", accuracy)
	}
	original, err := onnx.Parse(t.Context(), pretrained, onnx.Options{})
	if err != nil {
		t.Fatal(err)
	}
	saved, err := weights.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	const weight, statistic = "stage1.0.weight", "stage1.1.running_mean"
	if got := saved.Arrays["body."+weight]; got == nil || got.Equal(original.Parameters[weight].Value()) {
		t.Errorf("%s was not trained: %v", weight, got)
	}
	if got := saved.Arrays["body."+statistic]; !got.Equal(original.Buffers[statistic].Value()) {
		t.Errorf("%s has changed to %v", statistic, got)
	}
	if saved.Arrays["body.head.weight"] != nil {
		t.Error("the old head was saved")
	}
}

func TestCommandLine(t *testing.T) {
	clitest.Helps(t, run)
	clitest.Refuses(t, run, "must be positive", "-images", "0")
}
