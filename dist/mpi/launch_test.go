//go:build linux

package mpi_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/dist/mpi"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/files/runlog"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/testkit/mpitest"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

func TestMain(m *testing.M) {
	if !mpitest.IsRank() {
		m.Run()
		return
	}
	var s script
	flags := flag.NewFlagSet("rank", flag.ExitOnError)
	flags.StringVar(&s.dir, "dir", "", "")
	flags.StringVar(&s.library, "library", "", "")
	flags.StringVar(&s.mishap, "mishap", "", "")
	flags.IntVar(&s.steps, "steps", 0, "")
	_ = flags.Parse(os.Args[1:]) // it exits on a fault
	if err := s.runAsRank(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// A script is what a job does. Most mishaps befall rank 1 after step 5.
type script struct {
	dir, library, mishap string
	steps                int
}

// fit trains a network of two buckets for 12 steps. An epoch's last batch has
// one row, so some ranks then have none.
func (s script) fit(seed uint64, output io.Writer) (train.Result, error) {
	x := array.Zeros(array.Float32, 16, 2)
	nn.Normal(0, 1)(nn.NewRand(0), x)
	reader, err := data.NewReader(data.FromArrays(array.Map{"x": x}), data.Config{BatchSize: 5})
	if err != nil {
		return train.Result{}, err
	}
	rng := nn.NewRand(seed)
	model := nn.Sequential{nn.NewLinear(rng, 2, 256), nn.Func(nodes.Tanh), nn.NewLinear(rng, 256, 256), nn.NewLinear(rng, 256, 2)}
	loss := func(in graph.Inputs) nn.Loss { return nn.MSE(model.Forward(in.Get("x")), in.Get("x")) }
	return train.Fit(context.Background(), model, loss, reader, train.Config{
		Optimizer: optim.SGD{LR: 0.01, Momentum: 0.5}, ClipNorm: 1, Epochs: 3, Steps: s.steps, Validation: reader,
		Dir: s.dir, SaveEvery: 2, LogEvery: 1, Output: output, OnStep: s.befall,
		Cluster: mpi.World{Library: s.library},
	})
}

func (s script) befall(p train.Progress) error {
	if p.Rank != 1 || p.Steps != 5 {
		return nil
	}
	switch s.mishap {
	case "kill":
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "panic":
		panic("a mishap")
	case "error":
		return errors.New("a mishap")
	default:
		return nil
	}
}

func (s script) runAsRank() error {
	rank, err := strconv.ParseUint(os.Getenv("OMPI_COMM_WORLD_RANK")+os.Getenv("PMI_RANK"), 10, 64)
	switch {
	case err != nil:
		return err
	case s.mishap == "hold":
		return s.holdConnection()
	case s.mishap == "linger":
		return s.linger(rank)
	case s.mishap == "early" && rank == 1:
		return errors.New("a mishap")
	case s.mishap == "early":
		_, err := mpi.World{Timeout: time.Second}.Join(context.Background())
		return err
	}
	// Each rank starts from other weights, and only those of rank 0 may count.
	result, err := s.fit(rank, os.Stdout)
	if err == nil {
		fmt.Printf("one of %d ranks ends with %v on %d threads, and %s\n",
			result.Ranks, result.Validation["loss"], parallel.Threads(), followNil(nil))
	}
	return err
}

func followNil(p *string) (outcome string) {
	defer func() {
		if recover() != nil {
			outcome = "recovers"
		}
	}()
	return *p
}

// holdConnection trains twice in one process, and then tries once too often.
func (s script) holdConnection() error {
	world, err := mpi.World{}.Join(context.Background())
	for i := 0; i < 2 && err == nil; i++ {
		_, err = s.fit(0, io.Discard)
	}
	if err != nil {
		return err
	}
	from := array.Scalar(int64(world.Rank()))
	if err := world.Broadcast(from, 1); err != nil {
		return err
	}
	if err := world.Close(); err != nil {
		return err
	}
	_, err = s.fit(0, io.Discard)
	fmt.Println("heard from", from.Float(0), "and then:", err)
	return nil
}

// linger takes a signal while MPI runs, and has rank 0 work on after the others have gone.
func (s script) linger(rank uint64) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	world, err := mpi.World{Library: s.library}.Join(context.Background())
	if err != nil {
		return err
	}
	mapped, _ := os.ReadFile("/proc/self/maps")
	if _, err = s.fit(0, io.Discard); err == nil {
		err = syscall.Kill(os.Getpid(), syscall.SIGUSR1)
	}
	if err != nil {
		return err
	}
	<-signals
	if err = world.Close(); err == nil && rank == 0 {
		time.Sleep(time.Second)
		fmt.Printf("finished, with %s\n", regexp.MustCompile(`/\S*libmpi(ch|_abi)?\.so`).Find(mapped))
	}
	return err
}

func run(t *testing.T, job *exec.Cmd, succeeds bool) string {
	t.Helper()
	output, err := job.CombinedOutput()
	if (err == nil) != succeeds {
		t.Fatalf("%v:\n%s", err, output)
	}
	return string(output)
}

func lossesIn(t *testing.T, dir string) (losses []float64) {
	t.Helper()
	if err := runlog.Read(t.Context(), dir, func(r runlog.Record) { losses = append(losses, float64(r.Metrics["loss"])) }); err != nil {
		t.Fatal(err)
	}
	return losses
}

// checkFollows compares the loss of every step and validation with one process's.
func checkFollows(t *testing.T, dir string) {
	t.Helper()
	alone := script{dir: t.TempDir()}
	if _, err := alone.fit(0, io.Discard); err != nil {
		t.Fatal(err)
	}
	got, want := lossesIn(t, dir), lossesIn(t, alone.dir)
	if len(want) != 15 || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4*b }) {
		t.Errorf("the losses are\n%v, want\n%v", got, want)
	}
}

func TestRanksFollowOneProcess(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		dir := t.TempDir()
		job := l.Command(t, 2, "-dir", dir)
		job.Env = append(job.Env, "GOMAXPROCS=")
		output := run(t, job, true)
		checkFollows(t, dir)
		losses := lossesIn(t, dir)
		end := fmt.Sprintf("one of 2 ranks ends with %v on ", losses[len(losses)-1])
		if strings.Count(output, end) != 2 || strings.Count(output, "recovers") != 2 || strings.Count(output, "epoch 3 done") != 1 {
			t.Errorf("want both ranks to say %q and recover, and one to print progress:\n%s", end, output)
		}
		var threads int
		_, rest, _ := strings.Cut(output, end)
		if _, err := fmt.Sscan(rest, &threads); err != nil || threads > max(runtime.NumCPU()/2, 1) {
			t.Errorf("a rank takes %d of %d cores: %v", threads, runtime.NumCPU(), err)
		}
	})
}

func TestKilledJobResumesOnOtherRanks(t *testing.T) {
	mpitest.Slow(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		onThree, onOne := t.TempDir(), t.TempDir()
		began := time.Now()
		run(t, l.Command(t, 2, "-dir", onThree, "-mishap", "kill"), false)
		t.Logf("the job ended after %v", time.Since(began))
		if err := os.CopyFS(onOne, os.DirFS(onThree)); err != nil {
			t.Fatal(err)
		}
		for ranks, dir := range map[int]string{3: onThree, 1: onOne} {
			if output := run(t, l.Command(t, ranks, "-dir", dir), true); !strings.Contains(output, "resuming from step 4") {
				t.Errorf("on %d ranks:\n%s", ranks, output)
			}
			checkFollows(t, dir)
		}
	})
}

func TestOneRanksFaultEndsTheJob(t *testing.T) {
	mpitest.Slow(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		if output := run(t, l.Command(t, 2, "-dir", t.TempDir(), "-mishap", "error"), false); !strings.Contains(output, "saved step 5") {
			t.Errorf("after an error:\n%s", output)
		}
		if output := run(t, l.Command(t, 2, "-mishap", "panic"), false); !strings.Contains(output, "panic: a mishap") {
			t.Errorf("after a panic:\n%s", output)
		}
		if output := run(t, l.Command(t, 2, "-mishap", "early"), false); !strings.Contains(output, "a mishap") {
			t.Errorf("after a fault before Join:\n%s", output)
		}
	})
}

func TestTrainingTwice(t *testing.T) {
	mpitest.Slow(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		output := run(t, l.Command(t, 2, "-mishap", "hold", "-steps", "1"), true)
		if strings.Count(output, "heard from 1 and then: train: mpi: MPI has ended") != 2 {
			t.Error(output)
		}
	})
}

func TestRankZeroOutlivesTheOthersOnTheLaunchersLibrary(t *testing.T) {
	mpitest.Slow(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		standard, _ := filepath.Glob(l.Prefix + "/lib/libmpi_abi.so")
		for _, library := range append(standard, "") {
			output := run(t, l.Command(t, 2, "-mishap", "linger", "-steps", "2", "-library", library), true)
			if want := "finished, with " + cmp.Or(library, l.Prefix); !strings.Contains(output, want) {
				t.Errorf("want %q in\n%s", want, output)
			}
		}
	})
}

func TestWrongLibrarySaysWhatToInstall(t *testing.T) {
	mpitest.Slow(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for library, want := range map[string]string{
			"libabsent.so":    "cannot load",
			"libm.so.6":       "neither Open MPI nor MPICH",
			l.Other().Library: "does not match the launcher",
		} {
			output := run(t, l.Command(t, 2, "-library", library), false)
			if !strings.Contains(output, want) || !strings.Contains(output, "apt install "+l.Family) {
				t.Errorf("%s: want %q in\n%s", library, want, output)
			}
		}
	})
}

// Under srun, only the number of ranks shows that a library does not match.
// Here Open MPI's mpirun, in disguise, starts MPICH's library.
func TestLibraryThatRunsAloneIsCaught(t *testing.T) {
	mpitest.Slow(t)
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		if l.Name != "openmpi" {
			t.Skip("one launcher is enough")
		}
		job := l.Command(t, 2, "-library", l.Other().Library)
		job.Args = slices.Insert(job.Args, len(job.Args)-3, "env", "-u", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS=2", "UCX_TLS=self,sm")
		if output := run(t, job, false); !strings.Contains(output, "sees 1 of the 2 processes") {
			t.Error(output)
		}
	})
}
