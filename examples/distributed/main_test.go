package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/internal/testkit/mpitest"
)

func TestMain(m *testing.M) {
	if mpitest.IsRank() {
		main()
		return
	}
	m.Run()
}

func lossIn(t *testing.T, output string, ranks int) (loss float64) {
	t.Helper()
	_, err := fmt.Sscanf(output, fmt.Sprintf("ranks: %d\nvalidation loss %%f\n", ranks), &loss)
	if err != nil || strings.Count(output, "\n") != 2 {
		t.Fatalf("%v in %q", err, output)
	}
	return loss
}

func TestRanksGiveTheLossOfOneProcess(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(text, []byte(strings.Repeat("light is refracted. ", 40)), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{"-text", text, "-batch", "2", "-steps", "3"}
	var alone strings.Builder
	if err := run(t.Context(), args, &alone, io.Discard); err != nil {
		t.Fatal(err)
	}
	want := lossIn(t, alone.String(), 1)
	if guessing := math.Log(15); want >= guessing {
		t.Errorf("the loss is %v, and guessing gives %v", want, guessing)
	}
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		mpitest.Slow(t)
		output, err := l.Command(t, 2, args...).Output()
		if got := lossIn(t, string(output), 2); err != nil || math.Abs(got-want) > 1e-3 {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
