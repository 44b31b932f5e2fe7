//go:build unix

package train_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/train"
)

// With these variables set, the test binary is a program that trains.
const (
	childDir  = "TRAIN_TEST_DIR"
	childMode = "TRAIN_TEST_MODE"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		os.Exit(childMain(dir, os.Getenv(childMode)))
	}
	m.Run()
}

// eager saves so often that a kill is likely to land in a save.
func eager(dir string) train.Config {
	cfg := thorough(dir)
	cfg.Epochs, cfg.SaveEvery = 6, 2
	return cfg
}

func childMain(dir, mode string) int {
	cfg := eager(dir)
	cfg.Output = os.Stdout
	cfg.OnStep = func(p train.Progress) error {
		fmt.Println("stepped")
		switch {
		case mode == "slow":
			time.Sleep(50 * time.Millisecond)
		case mode == "full" && p.Steps == 7:
			// The system then cuts writes short, as it does when a disk fills up.
			return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 3000, Max: 3000})
		}
		return nil
	}
	if _, err := fitFollower(context.Background(), cfg); err != nil {
		fmt.Println(err, errors.Is(err, context.Canceled))
		return 1
	}
	return 0
}

type child struct {
	*exec.Cmd
	output *bufio.Reader
}

// startChild returns once the child has taken some steps, or has ended.
func startChild(t *testing.T, dir, mode string, steps int) child {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), childDir+"="+dir, childMode+"="+mode), os.Stderr
	c := child{cmd, bufio.NewReader(must(cmd.StdoutPipe()))}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for steps > 0 {
		switch line, err := c.output.ReadString('\n'); {
		case err != nil:
			return c
		case line == "stepped\n":
			steps--
		case strings.Contains(line, "damaged") || strings.HasPrefix(line, "train:"):
			t.Error(line)
		}
	}
	return c
}

func (c child) wait() (output string, code int) {
	output = string(must(io.ReadAll(c.output)))
	_ = c.Wait() // the code tells
	return output, c.ProcessState.ExitCode()
}

// finishAndCompare ends the run in dir, and compares it with one that never stopped.
func finishAndCompare(t *testing.T, dir string) {
	t.Helper()
	whole := eager(t.TempDir())
	must(fitFollower(t.Context(), whole))
	must(fitFollower(t.Context(), eager(dir)))
	checkSameRun(t, dir, whole.Dir)
	if left := must(filepath.Glob(filepath.Join(dir, "*.partial"))); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestKilledAtAnyMomentEndsWithTheSameBits(t *testing.T) {
	dir, rng, kills := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	for range 25 {
		c := startChild(t, dir, "", rng.IntN(5))
		time.Sleep(time.Duration(rng.IntN(1500)) * time.Microsecond)
		_ = c.Process.Kill() // it may have finished
		output, code := c.wait()
		if code == 0 {
			break
		}
		if kills++; code != -1 {
			t.Fatalf("exit %d:\n%s", code, output)
		}
	}
	if kills == 0 {
		t.Fatal("the run finished before it could be killed")
	}
	t.Logf("killed %d times", kills)
	finishAndCompare(t, dir)
}

func TestSignalSavesAndExits(t *testing.T) {
	dir := t.TempDir()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		c := startChild(t, dir, "slow", 1)
		if _, err := fitFollower(t.Context(), eager(dir)); !errors.Is(err, train.ErrLocked) {
			t.Errorf("a second process got %v", err)
		}
		if err := c.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		output, code := c.wait()
		saved := fmt.Sprintf("saved step %v ", timeless(newestCheckpoint(dir))["steps"])
		if code != 1 || !strings.Contains(output, saved) || !strings.HasSuffix(output, "true\n") {
			t.Errorf("%v: exit %d, want %q in\n%s", signal, code, saved, output)
		}
	}
	finishAndCompare(t, dir)
}

func TestFullDiskLosesNothingOlder(t *testing.T) {
	dir := t.TempDir()
	output, code := startChild(t, dir, "full", 0).wait()
	if code != 1 || !strings.Contains(output, "cannot save step 8") || !strings.Contains(output, "checkpoint-000000006.safetensors is intact") {
		t.Errorf("exit %d:\n%s", code, output)
	}
	if kept := checkpoints(dir); len(kept) != 3 {
		t.Errorf("kept %v", kept)
	}
	finishAndCompare(t, dir)
}
