// Bench times one workload and prints a line of JSON.
//
//	go run ./bench -workload lstm
//
// A step is the forward pass, the backward pass and Adam, in float32 unless
// -precision says otherwise. With -forward or -weights it is the forward pass alone.
// For unroll it reports the time to compile, and takes steps only if -seconds is given.
//
// gemm_share is the rate of the step's products as a share of the float32 gemm's. For
// matvec, bandwidth_share is the rate at which it reads its weights as a share of a
// plain read's. Both yardsticks are timed in the same run.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/bench/internal/measure"
	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/xla"
)

type settings struct {
	workload.Config
	seconds    float64
	threads    int
	split      int
	cpuProfile string
	report     bool
	share      bool
}

// line is the result with what only Reprise can tell.
type line struct {
	measure.Result
	ISA          string  `json:"isa"`
	CompileS     float64 `json:"compile_s"` // from the first node built
	Nodes        int     `json:"nodes"`
	Instructions int     `json:"instructions"`
	Bodies       int     `json:"bodies"`
	ArenaMB      float64 `json:"arena_mb"`
	VariablesMB  float64 `json:"variables_mb"`
	DataMB       float64 `json:"data_mb"`

	Weights        string  `json:"weights,omitempty"` // only of a forward pass
	GemmGFLOPS     float64 `json:"gemm_gflops,omitempty"`
	WeightsGBPS    float64 `json:"weights_gb_per_s,omitempty"`
	BandwidthGBPS  float64 `json:"bandwidth_gb_per_s,omitempty"`
	BandwidthShare float64 `json:"bandwidth_share,omitempty"`
}

func main() {
	var s settings
	flag.StringVar(&s.Name, "workload", "", "one of "+strings.Join(workload.Names, ", "))
	flag.Float64Var(&s.seconds, "seconds", 0, "how long to take timed steps (default 3)")
	flag.IntVar(&s.Steps, "steps", 0, "length of the sequences (default 64; 128 for gpt, 1000 for unroll)")
	flag.IntVar(&s.Options.MemoryBudget, "budget", 0, "limit on the arena, in `bytes`")
	flag.IntVar(&s.threads, "threads", 0, "threads to use (default GOMAXPROCS)")
	flag.IntVar(&s.split, "split", 0, "print how a step's tasks would fill this many `threads` to standard error")
	flag.StringVar(&s.cpuProfile, "cpuprofile", "", "write a profile of the timed steps, or else of compiling, to `file`")
	flag.BoolVar(&s.Options.Profile, "profile", false, "print the time per op to standard error")
	flag.BoolVar(&s.report, "report", false, "print the program's report to standard error")
	flag.Var(&s.Options.Precision, "precision", "of the products: f32 or bf16")
	xla.AddFlag(flag.CommandLine, &s.Options.Device)
	flag.BoolVar(&s.Forward, "forward", false, "time only the forward pass")
	flag.Var(&s.Weights, "weights", "time the forward pass on weights of this `type`: f32, bf16, f16, int8 or int4")
	flag.BoolVar(&s.share, "share", true, "also time gemm, or for matvec the memory, as a yardstick")
	flag.Parse()
	flag.Visit(func(f *flag.Flag) { s.Forward = s.Forward || f.Name == "weights" })
	if s.Name == "" || flag.NArg() > 0 || !(s.seconds >= 0) || s.threads < 0 || s.split < 0 {
		flag.Usage()
		os.Exit(2)
	}
	if s.seconds == 0 && s.Name != "unroll" {
		s.seconds = 3
	}
	runtime.GOMAXPROCS(s.threads)
	if err := run(context.Background(), s, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, stdout, stderr io.Writer) error {
	var job *workload.Job
	compileProfile, stepProfile := "", s.cpuProfile
	if s.seconds == 0 {
		compileProfile, stepProfile = stepProfile, compileProfile
	}
	err := profiled(compileProfile, func() (err error) {
		job, err = workload.New(s.Config)
		return err
	})
	if err != nil {
		return err
	}
	if s.report {
		if err := job.Program.WriteReport(stderr); err != nil {
			return err
		}
	}
	result := describe(s.Config, job)
	duration := time.Duration(s.seconds * float64(time.Second))
	if s.seconds > 0 {
		step := func() (float64, error) { return job.Step(ctx) }
		if err := timeSteps(&result.Result, step, duration, stepProfile); err != nil {
			return err
		}
		result.GFLOPS = measure.Round(gigaPerSecond(job.Program.Stats().ProductFLOPs, result.Result), 1)
	}
	if s.Name == "gemm" || s.Name == "matvec" {
		result.FirstLoss, result.LastLoss = 0, 0
	}
	if s.Options.Profile {
		printProfile(stderr, job.Program.Profile(), job.Steps())
	}
	if s.split > 0 {
		if err := printSplit(ctx, stderr, job, s.split); err != nil {
			return err
		}
	}
	result.PeakRSSMB = measure.PeakRSSMB() // before the yardstick adds to it
	if s.share && s.seconds > 0 && s.Options.Device == (reprise.Device{}) {
		if err := result.addShare(ctx, job, min(duration, time.Second)); err != nil {
			return err
		}
	}
	return errors.Wrap(json.NewEncoder(stdout).Encode(result), "printing the result")
}

func describe(config workload.Config, job *workload.Job) line {
	stats := job.Program.Stats()
	weights := ""
	if config.Forward || config.Name == "matvec" {
		weights = config.Weights.String()
	}
	return line{
		Result: measure.Result{
			Peer: "reprise", Version: runtime.Version(), Workload: config.Name, Precision: config.Options.Precision.String(),
			Threads: runtime.GOMAXPROCS(0), Params: job.Model.Size(),
		},
		Weights:      weights,
		ISA:          stats.ISA,
		CompileS:     measure.Round(job.BuildTime.Seconds(), 4),
		Nodes:        stats.Nodes,
		Instructions: stats.Instructions,
		Bodies:       stats.Bodies,
		ArenaMB:      measure.Megabytes(stats.ArenaBytes),
		VariablesMB:  measure.Megabytes(job.VariableBytes()),
		DataMB:       measure.Megabytes(job.DataBytes()),
	}
}

func timeSteps(result *measure.Result, step measure.Step, duration time.Duration, profile string) error {
	if err := result.Warm(step); err != nil {
		return err
	}
	if err := profiled(profile, func() error { return result.Time(step, duration) }); err != nil {
		return err
	}
	return result.CountAllocations(step)
}

// profiled runs work, and writes its CPU profile to path unless that is empty.
func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.WithStack(err)
	}
	defer pprof.StopCPUProfile()
	return work()
}

func printProfile(w io.Writer, ops []reprise.OpTime, steps int) {
	var total time.Duration
	for _, op := range ops {
		total += op.Time
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "share\tms/step\tcalls/step\top")
	for _, op := range ops {
		fmt.Fprintf(table, "%.1f%%\t%.4f\t%d\t%s\n",
			100*op.Time.Seconds()/total.Seconds(), 1e3*op.Time.Seconds()/float64(max(steps, 1)), op.Calls/max(steps, 1), op.Op)
	}
	table.Flush()
}
