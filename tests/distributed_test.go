package tests

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/internal/testkit/mpitest"
)

// The example cannot hold this test, since a copy of it could not import mpitest.
func TestDistributedExampleGivesTheLossOfOneProcess(t *testing.T) {
	mpitest.Slow(t)
	dir := t.TempDir()
	program, text := filepath.Join(dir, "distributed"), filepath.Join(dir, "text")
	output(t, "", "go", "build", "-o", program, module+"/examples/distributed")
	if err := os.WriteFile(text, []byte(strings.Repeat("light is refracted. ", 40)), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{"-text", text, "-batch", "2", "-steps", "3"}
	want := printedLoss(t, output(t, "", program, args...), 1)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		printed, err := l.Job(t, program, 2, args...).Output()
		if got := printedLoss(t, string(printed), 2); err != nil || math.Abs(got-want) > 1e-3 {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}

func printedLoss(t *testing.T, printed string, ranks int) (loss float64) {
	t.Helper()
	_, err := fmt.Sscanf(printed, fmt.Sprintf("ranks: %d\nvalidation loss %%f\n", ranks), &loss)
	if err != nil || strings.Count(printed, "\n") != 2 {
		t.Fatalf("%v in %q", err, printed)
	}
	return loss
}
