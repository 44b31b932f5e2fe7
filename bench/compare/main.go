// Compare times Reprise and other frameworks on the same workloads, and prints
// the result as Markdown. Run it inside the repository, on a quiet machine:
//
//	go run ./bench/compare -python ENV/bin/python -openblas LIB/libopenblas.so.0 -chart speed.svg
//
// The Python needs torch, jax and numpy. The programs run in turn, several
// rounds over, and each keeps its best median. With -check it times nothing, and
// verifies that each workload gives PyTorch's losses from the same weights and
// batches (for resnet, its first loss); that needs safetensors too.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/bench/internal/workload"
)

type settings struct {
	python, openBLAS string
	device, bench    string
	workloads, peers []string
	seconds          float64
	rounds, threads  int
	chart            string
	check            bool
	precision        reprise.Precision
}

func main() {
	var s settings
	flag.StringVar(&s.python, "python", "python3", "the Python `program` that has the peers")
	flag.StringVar(&s.openBLAS, "openblas", "", "OpenMP build of the OpenBLAS `library`, which PyTorch needs to be fast on AMD; or none")
	flag.StringVar(&s.device, "device", "cpu", "cpu or cuda")
	flag.StringVar(&s.bench, "bench", "", "a built `binary` of bench, for a machine without Go")
	workloads := flag.String("workloads", "", "what to time (default all that suit the device)")
	peers := flag.String("peers", strings.Join(peerNames(), ","), "whom to compare with")
	flag.Float64Var(&s.seconds, "seconds", 3, "length of each timing")
	flag.IntVar(&s.rounds, "rounds", 3, "timings of each program")
	flag.IntVar(&s.threads, "threads", 2, "processors for each program")
	flag.StringVar(&s.chart, "chart", "", "write an SVG chart to `file`")
	flag.BoolVar(&s.check, "check", false, "compare ten steps' losses with PyTorch's")
	flag.Var(&s.precision, "precision", "f32, or bf16 to compare mixed precision with PyTorch's autocast")
	flag.Parse()
	s.workloads, s.peers = strings.Split(*workloads, ","), strings.Split(*peers, ",")
	if *workloads == "" {
		s.workloads = s.comparable()
	}
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func (s settings) onGPU() bool { return s.device == "cuda" }

func (s settings) comparable() []string {
	if s.onGPU() {
		return workload.ComparedOnGPU
	}
	return workload.Compared
}

func (s settings) validate() error {
	if s.device != "" && s.device != "cpu" && !s.onGPU() {
		return errors.New("-device is cpu or cuda")
	}
	if !(s.seconds > 0) || s.rounds < 1 || s.threads < 1 {
		return errors.New("-seconds, -rounds and -threads must be positive")
	}
	if s.check && (s.precision != reprise.FullPrecision || s.onGPU()) {
		return errors.New("-check compares float32 on the CPU only")
	}
	for _, name := range s.workloads {
		if !slices.Contains(s.comparable(), name) {
			return errors.Errorf("unknown workload %q: want some of %q", name, s.comparable())
		}
	}
	for _, name := range s.peers {
		if !slices.Contains(peerNames(), name) {
			return errors.Errorf("unknown peer %q: want some of %q", name, peerNames())
		}
	}
	return nil
}

func run(ctx context.Context, s settings, stdout, log io.Writer) error {
	if err := s.validate(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reprise-compare-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	if s.check {
		return checkLosses(ctx, s, dir, stdout)
	}
	runners, err := prepareAll(ctx, s, dir)
	if err != nil {
		return err
	}
	if err := pin(s.threads); err != nil {
		return err
	}
	results, err := compare(ctx, s, runners, log)
	if err != nil {
		return err
	}
	fmt.Fprint(stdout, results.markdown(s))
	if s.chart == "" {
		return nil
	}
	return errors.Wrap(os.WriteFile(s.chart, []byte(results.svg()), 0o644), "writing the chart")
}
