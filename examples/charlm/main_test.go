package main

import (
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/examples/shared/clitest"
)

func TestLearnsAndResumes(t *testing.T) {
	text := clitest.File(t, t.TempDir(), "text", strings.Repeat("añb\n", 500))
	for _, model := range []string{"lstm", "gpt"} {
		t.Run(model, func(t *testing.T) {
			flags := func(more ...string) []string {
				return append([]string{"-text", text, "-model", model, "-batch", "1", "-prompt", "añ", "-sample", "70"}, more...)
			}
			straight := clitest.Output(t, run, flags("-steps", "12")...)
			if loss := clitest.Figure(t, straight, "\nvalidation loss"); loss > 0.1 || strings.Count(straight, "añb\n") < 15 {
				t.Errorf("it did not learn the text:\n%s", straight)
			}
			dir := t.TempDir()
			clitest.Output(t, run, flags("-steps", "2", "-dir", dir, "-sample", "0")...)
			if resumed := clitest.Output(t, run, flags("-steps", "12", "-dir", dir)...); resumed != straight {
				t.Errorf("the resumed run gave %q, not %q", resumed, straight)
			}
		})
	}
}

func TestLearnsInMixedPrecisionAndQuantizes(t *testing.T) {
	text := clitest.File(t, t.TempDir(), "text", strings.Repeat("añb\n", 500))
	for model, bits := range map[string]string{"lstm": "8", "gpt": "4"} {
		out := clitest.Output(t, run, "-text", text, "-model", model, "-batch", "1", "-steps", "12", "-sample", "40", "-precision", "bf16", "-quantize", bits)
		before, _, _ := strings.Cut(out, "quantized loss")
		loss, quantized := clitest.Figure(t, before, "\nvalidation loss"), clitest.Figure(t, out, "\nquantized loss")
		if loss > 0.1 || math.Abs(quantized-loss) > 0.01 || strings.Count(out, "añb\n") < 8 {
			t.Errorf("%s did not learn the text, or lost it in %s bits:\n%s", model, bits, out)
		}
	}
}

func TestCommandLine(t *testing.T) {
	dir := t.TempDir()
	text := clitest.File(t, dir, "text", strings.Repeat("ab", 500))
	clitest.Helps(t, run)
	clitest.Refuses(t, run, "too short", "-text", clitest.File(t, dir, "short", strings.Repeat("ab", 100)))
	clitest.Refuses(t, run, "unknown model", "-text", text, "-model", "rnn")
	clitest.Refuses(t, run, "-prompt", "-text", text, "-prompt", "c")
	clitest.Refuses(t, run, "8 or 4", "-text", text, "-quantize", "2")
	clitest.Refuses(t, run, "want 0 arguments", text)
}
