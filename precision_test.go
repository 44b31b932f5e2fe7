package reprise_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/nodes"
)

func compileSquare(precision reprise.Precision) error {
	x := graph.New().Input("x", array.Float32, 2, 2)
	_, err := reprise.Compile([]*graph.Node{nodes.MatMul(x, x)}, reprise.Options{Precision: precision})
	return err
}

func TestPrecisionIsAFlag(t *testing.T) {
	var p reprise.Precision
	if err := p.Set("bf16"); err != nil || p != reprise.MixedBFloat16 || p.String() != "bf16" {
		t.Errorf("got %v, %v", p, err)
	}
	if err := p.Set("fp8"); err == nil || !strings.Contains(err.Error(), `"f32" "bf16"`) {
		t.Errorf("an unknown name gave %v", err)
	}
	if err := compileSquare(7); err == nil || !strings.Contains(err.Error(), "Precision(7)") {
		t.Errorf("an unknown value gave %v", err)
	}
}

// A process is told once, so the test starts its own.
func TestSaysOnceThatMixedPrecisionGainsNoSpeed(t *testing.T) {
	const variable = "REPRISE_TEST_PRECISION"
	if name := os.Getenv(variable); name != "" {
		var p reprise.Precision
		for _, err := range []error{p.Set(name), compileSquare(p), compileSquare(p)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		return
	}
	for name, told := range map[string]bool{"f32": false, "bf16": !kernel.FastBFloat16()} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		out, err := child.CombinedOutput()
		if count := strings.Count(string(out), "gains no speed"); err != nil || count > 1 || (count == 1) != told {
			t.Errorf("%s gave %v and printed %q", name, err, out)
		}
	}
}
