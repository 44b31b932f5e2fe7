package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/weights"
)

func TestChecksTheOutputAndThenProfiles(t *testing.T) {
	const exported = "../../onnx/testdata/mlp"
	model, errModel := os.ReadFile(exported + ".onnx")
	answers, errAnswers := weights.ReadFile(exported + ".safetensors")
	if err := cmp.Or(errModel, errAnswers); err != nil {
		t.Fatal(err)
	}
	for output, want := range map[string]string{"y": "matmul", "dy": "differs from ONNX Runtime's"} {
		s := settings{dir: t.TempDir(), models: []string{"mlp"}, duration: time.Millisecond, rounds: 1, threads: 1, profile: true}
		stem := filepath.Join(s.dir, "mlp")
		if err := cmp.Or(
			os.WriteFile(stem+".onnx", model, 0o666),
			weights.WriteNPYFile(stem+".x.npy", answers.Arrays["x"]),
			weights.WriteNPYFile(stem+".y.npy", answers.Arrays[output]),
		); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := run(t.Context(), s, &out); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("with %s as the peer's output: got %q, want %q", output, out.String(), want)
		}
	}
}
