package main

import (
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/examples/shared/clitest"
)

func TestLearnsWithoutALauncher(t *testing.T) {
	text := clitest.File(t, t.TempDir(), "text", strings.Repeat("light is refracted. ", 40))
	output := clitest.Output(t, run, "-text", text, "-batch", "2", "-steps", "3")
	if loss, guessing := clitest.Figure(t, output, "ranks: 1\nvalidation loss"), math.Log(15); loss >= guessing || strings.Count(output, "\n") != 2 {
		t.Errorf("guessing gives a loss of %v, and the output is %q", guessing, output)
	}
}
