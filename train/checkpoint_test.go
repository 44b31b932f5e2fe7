package train_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/files/runlog"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

func checkpoints(dir string) []string {
	return must(filepath.Glob(filepath.Join(dir, "checkpoint-*.safetensors")))
}

func fitFollower(ctx context.Context, cfg train.Config) (train.Result, error) {
	m := newFollower(1, 0.2)
	return train.Fit(ctx, m, m.loss, signals(1, 9), cfg)
}

// checkSameRun compares all that two folders hold, apart from time and memory.
func checkSameRun(t *testing.T, got, want string) {
	t.Helper()
	if !bytes.Equal(must(os.ReadFile(filepath.Join(got, train.ModelFile))), must(os.ReadFile(filepath.Join(want, train.ModelFile)))) {
		t.Error("the models differ")
	}
	a, b := newestCheckpoint(got), newestCheckpoint(want)
	if !same(a.Arrays, b.Arrays) {
		t.Error("the arrays of the last checkpoints differ")
	}
	if a, b := timeless(a), timeless(b); !reflect.DeepEqual(a, b) {
		t.Errorf("the last state is\n%v, want\n%v", a, b)
	}
	if a, b := logOf(got), logOf(want); !reflect.DeepEqual(a, b) {
		t.Errorf("the log is\n%v, want\n%v", a, b)
	}
}

func newestCheckpoint(dir string) weights.File {
	paths := checkpoints(dir)
	return must(weights.ReadFile(paths[len(paths)-1]))
}

func timeless(checkpoint weights.File) (state map[string]any) {
	if err := json.Unmarshal([]byte(checkpoint.Metadata["reprise/state"]), &state); err != nil {
		panic(err)
	}
	delete(state, "elapsed_ns")
	delete(state, "log_bytes")
	return state
}

func logOf(dir string) (lines []string) {
	err := runlog.Read(context.Background(), dir, func(r runlog.Record) {
		r.Seconds, r.MemoryBytes = 0, 0
		lines = append(lines, string(must(json.Marshal(r))))
	})
	return must(lines, err)
}

func TestCancelAfterAnyStepResumesExactly(t *testing.T) {
	for _, accumulate := range []int{1, 2} {
		whole, cfg := thorough(t.TempDir()), thorough(t.TempDir())
		whole.Accumulate, cfg.Accumulate, whole.Epochs, cfg.Epochs = accumulate, accumulate, 2, 2
		want := must(fitFollower(t.Context(), whole))
		for runs := 1; ; runs++ {
			ctx, cancel := context.WithCancel(t.Context())
			cfg.OnStep = func(train.Progress) error { cancel(); return nil }
			got, err := fitFollower(ctx, cfg)
			if cancel(); err == nil {
				if !reflect.DeepEqual(got, want) || runs != want.Steps+1 {
					t.Errorf("%d runs gave %+v, want %+v", runs, got, want)
				}
				break
			}
			if !errors.Is(err, context.Canceled) || got.Steps != runs {
				t.Fatalf("run %d: got %+v, %v", runs, got, err)
			}
			cfg.Seed++ // the checkpoint's counts
		}
		checkSameRun(t, cfg.Dir, whole.Dir)
		if n := len(checkpoints(cfg.Dir)); n != 3 {
			t.Errorf("%d checkpoints are kept", n)
		}
	}
}

// A run that ends by Steps saves twice: after its last step, and after its last validation.
func TestResumeWithNoStepLeft(t *testing.T) {
	whole, cfg := thorough(t.TempDir()), thorough(t.TempDir())
	whole.Steps, cfg.Steps = 5, 5
	must(fitFollower(t.Context(), whole))
	cfg.OnValidation = func(p train.Progress) error {
		if p.Steps == cfg.Steps {
			runtime.Goexit() // as if killed
		}
		return nil
	}
	var run sync.WaitGroup
	run.Go(func() { t.Error(fitFollower(t.Context(), cfg)) })
	run.Wait()
	cfg.OnValidation = nil
	must(fitFollower(t.Context(), cfg))
	checkSameRun(t, cfg.Dir, whole.Dir)
}

func TestFinishedRunGoesOnWithMoreEpochs(t *testing.T) {
	whole, cfg := thorough(t.TempDir()), thorough(t.TempDir())
	whole.ValidateEvery, cfg.ValidateEvery = 0, 0
	must(fitFollower(t.Context(), whole))
	for cfg.Epochs = 1; cfg.Epochs <= whole.Epochs; cfg.Epochs++ {
		must(fitFollower(t.Context(), cfg))
	}
	checkSameRun(t, cfg.Dir, whole.Dir)
	if err := train.Load(checkpoints(cfg.Dir)[0], newFollower(2, 0)); err != nil {
		t.Errorf("a checkpoint does not load as a model: %v", err)
	}
}

func TestOnlyTheNewestCheckpointsAreKept(t *testing.T) {
	check := func(dir string, keep, steps int, want ...int) {
		t.Helper()
		m, cfg := newPoint(0), plain()
		cfg.Dir, cfg.SaveEvery, cfg.Keep, cfg.Steps = dir, 1, keep, steps
		must(train.Fit(t.Context(), m, m.loss, rowsOf(1, 1), cfg))
		var got []int
		for _, path := range checkpoints(dir) {
			got = append(got, must(strconv.Atoi(strings.TrimFunc(filepath.Base(path), func(r rune) bool { return !unicode.IsDigit(r) }))))
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("Keep %d left the checkpoints of steps %v, want %v", keep, got, want)
		}
	}
	check(t.TempDir(), 0, 5, 3, 4, 5)
	check(t.TempDir(), 1, 3, 3)
	dir := t.TempDir()
	check(dir, 4, 5, 2, 3, 4, 5)
	check(dir, 2, 6, 5, 6) // those of the earlier run count too
}

func TestDamagedCheckpointLosesNothingOlder(t *testing.T) {
	whole := thorough(t.TempDir())
	must(fitFollower(t.Context(), whole))
	for name, damage := range map[string]func([]byte) []byte{
		"empty":   func([]byte) []byte { return nil },
		"cut":     func(b []byte) []byte { return b[:len(b)-1] },
		"flipped": func(b []byte) []byte { b[len(b)-1] ^= 1; return b },
		"version": func(b []byte) []byte { return bytes.Replace(b, []byte(`/version":"1"`), []byte(`/version":"3"`), 1) },
		"state":   func(b []byte) []byte { return bytes.Replace(b, []byte(`seed\":7`), []byte(`seed\":8`), 1) },
	} {
		var output bytes.Buffer
		cfg := thorough(t.TempDir())
		if err := os.CopyFS(cfg.Dir, os.DirFS(whole.Dir)); err != nil {
			t.Fatal(err)
		}
		newest := checkpoints(cfg.Dir)[2]
		if err := os.WriteFile(newest, damage(must(os.ReadFile(newest))), 0o666); err != nil {
			t.Fatal(err)
		}
		cfg.Output = &output
		must(fitFollower(t.Context(), cfg))
		checkSameRun(t, cfg.Dir, whole.Dir)
		if _, err := os.Stat(newest + ".damaged"); err != nil || !strings.Contains(output.String(), "damaged checkpoint") {
			t.Errorf("%s: %v, after\n%s", name, err, &output)
		}
	}
}

// A later release may change the checksum, and add element types.
func TestCheckpointOfALaterReleaseIsRefusedAndKept(t *testing.T) {
	for _, change := range [][2]string{{`seed\":7`, `seed\":8`}, {`"F64"`, `"Q64"`}} {
		cfg := thorough(t.TempDir())
		cfg.Steps, cfg.SaveEvery = 2, 1
		must(fitFollower(t.Context(), cfg))
		newest := checkpoints(cfg.Dir)[1]
		later := strings.NewReplacer(`/version":"1"`, `/version":"3"`, change[0], change[1]).Replace(string(must(os.ReadFile(newest))))
		if err := os.WriteFile(newest, []byte(later), 0o666); err != nil {
			t.Fatal(err)
		}
		_, resumed := fitFollower(t.Context(), cfg)
		for _, err := range []error{resumed, train.Load(newest, newFollower(1, 0))} {
			if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "version 3") {
				t.Errorf("%s: got %v", change[1], err)
			}
		}
		if string(must(os.ReadFile(newest))) != later {
			t.Errorf("%s: the checkpoint has changed", change[1])
		}
	}
}

func TestFolderIsNeverOverwritten(t *testing.T) {
	finished := thorough(t.TempDir())
	finished.Steps, finished.SaveEvery = 2, 1
	must(fitFollower(t.Context(), finished))
	write := func(name string) func(*train.Config) {
		return func(c *train.Config) {
			c.Dir = t.TempDir()
			if err := os.WriteFile(filepath.Join(c.Dir, name), []byte("somebody's work"), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	for want, change := range map[string]func(*train.Config){
		"another optimizer":    func(c *train.Config) { c.Optimizer = optim.SGD{LR: 1} },
		"every checkpoint":     write("checkpoint-000000001.safetensors"),
		"and no checkpoint":    write(train.ModelFile),
		"not the log of a run": write("metrics.jsonl"),
	} {
		cfg := finished
		change(&cfg)
		before := contentsOf(cfg.Dir)
		if _, err := fitFollower(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) || contentsOf(cfg.Dir) != before {
			t.Errorf("got %v, want %q and the folder as it was", err, want)
		}
	}
	m, other := newFollower(1, 0), newRegressor(1)
	if _, err := train.Fit(t.Context(), m, m.loss, signals(1, 10), finished); err == nil || !strings.Contains(err.Error(), "other data") {
		t.Errorf("with other data: %v", err)
	}
	var mismatch *nn.MismatchError
	if _, err := train.Fit(t.Context(), other, other.loss, signals(1, 9), finished); !errors.As(err, &mismatch) {
		t.Errorf("with another model: %v", err)
	}
}

func contentsOf(dir string) (all string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.*"))) {
		all += fmt.Sprintln(path, string(must(os.ReadFile(path))))
	}
	return all
}

func TestTwoRunsCannotShareAFolder(t *testing.T) {
	m, first, second := newPoint(0), plain(), plain()
	first.Dir = t.TempDir()
	second.Dir = first.Dir
	first.OnStep = func(train.Progress) error {
		_, err := train.Fit(t.Context(), m, m.loss, rowsOf(1, 1), second)
		return err
	}
	if _, err := train.Fit(t.Context(), m, m.loss, rowsOf(1, 1), first); !errors.Is(err, train.ErrLocked) {
		t.Errorf("got %v", err)
	}
	if result, err := train.Fit(t.Context(), m, m.loss, rowsOf(1, 1), second); err != nil || m.value() != -1 {
		t.Errorf("after the first run: %+v, %v, w = %v", result, err, m.value())
	}
}

func TestMetricsThatAreNotFiniteAreKept(t *testing.T) {
	m, cfg := newPoint(0), plain()
	cfg.Dir = t.TempDir()
	loss := func(in graph.Inputs) nn.Loss {
		return m.loss(in).WithMetric("log", nn.Average(nodes.Log(in.Get("x")), nil).Metric())
	}
	for range 2 {
		if got := must(train.Fit(t.Context(), m, loss, rowsOf(1, 0), cfg)); got.Train.String() != "loss 0.000, log -Inf" {
			t.Errorf("got %v", got.Train)
		}
	}
}

func TestFinishedRunSaysSo(t *testing.T) {
	cfg, m := plain(), newPoint(0)
	cfg.Dir = t.TempDir()
	for _, finished := range []bool{false, true} {
		var output strings.Builder
		cfg.Output = &output
		must(train.Fit(t.Context(), m, m.loss, rowsOf(1, 1), cfg))
		if strings.Contains(output.String(), "has already ended") != finished {
			t.Errorf("finished is %v, and the output:\n%s", finished, &output)
		}
	}
}
