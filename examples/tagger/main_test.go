package main

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/clitest"
)

func TestScanLines(t *testing.T) {
	lines := scanLines([]byte("if f(x, 1) {\n\n\treturn \"é\" // done\n}"), "p")
	if len(lines) != 3 ||
		!lines[0]["kind"].Equal(array.Vector[int64](keyword, call, operator, name, operator, number, operator, operator)) ||
		!lines[1]["kind"].Equal(array.Vector[int64](keyword, text, comment)) ||
		!lines[1]["token"].Equal(array.Vector("return", `"é"`, "// done")) {
		t.Errorf("got %v", lines)
	}
}

func TestLearnsFromGosOwnSources(t *testing.T) {
	// Calling every token an operator would be right about half of the time.
	if accuracy := clitest.Figure(t, clitest.Output(t, run, "-lines", "1500", "-epochs", "1"), "validation accuracy"); accuracy < 0.85 {
		t.Errorf("the accuracy is %v", accuracy)
	}
}

func TestCommandLine(t *testing.T) {
	clitest.Helps(t, run)
	clitest.Refuses(t, run, "read 0 lines", "-src", t.TempDir())
}
