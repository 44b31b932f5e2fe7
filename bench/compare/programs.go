package main

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
)

// program is one side of the comparison. It takes the flags --workload,
// --seconds and --threads, and prints a measure.Result.
type program struct {
	name  string // for -peers
	title string
	// only lists the workloads that it can express. Nil means all.
	only []string
	// mixes says that it also takes --precision.
	mixes bool
	// cpuOnly says that it takes no --device.
	cpuOnly bool
	// prepare puts what it needs in dir, and says how to start it.
	prepare func(ctx context.Context, s settings, dir string) (command, error)
}

// programs lists Reprise, and then the peers.
var programs = []program{
	{name: "reprise", title: "Reprise", mixes: true, prepare: repriseProgram},
	{name: "torch", title: "PyTorch", mixes: true, prepare: torchProgram},
	{name: "jax", title: "JAX", prepare: pythonProgram("jax_peer.py")},
	{name: "gorgonia", title: "Gorgonia", cpuOnly: true, only: []string{"mlp-small", "mlp", "cnn", "lstm"}, prepare: goProgram("bench/gorgonia")},
}

func peerNames() []string {
	var names []string
	for _, p := range programs[1:] {
		names = append(names, p.name)
	}
	return names
}

// command is the start of a command line, and what it adds to the environment.
type command struct{ args, env []string }

// output runs the command with further arguments, and returns what it printed.
func (c command) output(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.args[0], slices.Concat(c.args[1:], args)...)
	// A setting that forces one of OpenBLAS's kernels would handicap the peers.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") })
	cmd.Env = append(cmd.Env, c.env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return out, errors.Wrapf(err, "running %s\n%s", cmd, stderr.String())
}

// runner is a program that is ready to start.
type runner struct {
	program
	command
}

func prepareAll(ctx context.Context, s settings, dir string) ([]runner, error) {
	var runners []runner
	for i, p := range programs {
		if i > 0 && !slices.Contains(s.peers, p.name) || !p.mixes && s.precision != reprise.FullPrecision || p.cpuOnly && s.onGPU() {
			continue
		}
		own := filepath.Join(dir, p.name)
		c, err := p.prepare(ctx, s, own)
		if err != nil {
			return nil, errors.Wrapf(err, "preparing %s", p.title)
		}
		if p.mixes {
			c.args = append(c.args, "--precision", s.precision.String())
		}
		if s.onGPU() {
			c.args = append(c.args, "--device", s.device)
		}
		runners = append(runners, runner{p, c})
	}
	return runners, nil
}

func repriseProgram(ctx context.Context, s settings, dir string) (command, error) {
	if s.bench != "" {
		return command{args: []string{s.bench}}, nil
	}
	return goProgram("bench")(ctx, s, dir)
}

// goProgram builds the command in a folder of this module.
func goProgram(folder string) func(context.Context, settings, string) (command, error) {
	return func(ctx context.Context, _ settings, dir string) (command, error) {
		binary := filepath.Join(dir, "program.exe")
		build := command{args: []string{"go", "build", "-o", binary}}
		_, err := build.output(ctx, "github.com/reprise-ml/reprise/"+folder)
		return command{args: []string{binary}}, err
	}
}

//go:embed peers/*.py
var scripts embed.FS

func pythonProgram(script string) func(context.Context, settings, string) (command, error) {
	return func(_ context.Context, s settings, dir string) (command, error) {
		return command{
			args: []string{s.python, filepath.Join(dir, "peers", script)},
			// Otherwise glibc returns large blocks to the system, and each step faults them in again.
			env: []string{"MALLOC_TRIM_THRESHOLD_=2000000000", "MALLOC_MMAP_THRESHOLD_=33554432"},
		}, errors.WithStack(os.CopyFS(dir, scripts))
	}
}

func torchProgram(ctx context.Context, s settings, dir string) (command, error) {
	c, err := pythonProgram("torch_peer.py")(ctx, s, dir)
	if err != nil || !mklIsSlow() || s.onGPU() || s.openBLAS == "none" {
		return c, err
	}
	if s.openBLAS == "" {
		return c, errors.New("MKL takes a slow path on this processor: give -openblas LIBRARY for a fair comparison, or -openblas none")
	}
	if _, err := os.Stat(s.openBLAS); err != nil {
		return c, errors.Wrap(err, "-openblas")
	}
	preload := s.openBLAS
	// OpenBLAS must share PyTorch's OpenMP threads, or the two pools fight.
	if python, err := exec.LookPath(s.python); err == nil {
		openMP := filepath.Join(filepath.Dir(python), "..", "lib", "libomp.so")
		if _, err := os.Stat(openMP); !errors.Is(err, fs.ErrNotExist) {
			preload = openMP + ":" + preload
		}
	}
	c.env = append(c.env, "LD_PRELOAD="+preload)
	return c, nil
}

// mklIsSlow reports whether this is an x86 processor that is not Intel's.
func mklIsSlow() bool {
	vendor := cpuInfo("vendor_id")
	return runtime.GOARCH == "amd64" && vendor != "" && vendor != "GenuineIntel"
}

// cpuInfo returns a field of Linux's description of the processor, or "".
func cpuInfo(field string) string {
	text, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == field {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
