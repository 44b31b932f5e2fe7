// Bench times one workload and prints a line of JSON.
//
//	go run ./bench -workload lstm
//
// A step is the forward pass, the backward pass and Adam, in float32. For
// unroll it reports the time to compile, and takes steps only if -seconds is given.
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
)

type settings struct {
	workload.Config
	seconds    float64
	threads    int
	cpuProfile string
	report     bool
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
}

func main() {
	var s settings
	flag.StringVar(&s.Name, "workload", "", "one of "+strings.Join(workload.Names, ", "))
	flag.Float64Var(&s.seconds, "seconds", 0, "how long to take timed steps (default 3)")
	flag.IntVar(&s.Steps, "steps", 0, "length of the sequences (default 64; 128 for gpt, 1000 for unroll)")
	flag.IntVar(&s.Options.MemoryBudget, "budget", 0, "limit on the arena, in `bytes`")
	flag.IntVar(&s.threads, "threads", 0, "threads to use (default GOMAXPROCS)")
	flag.StringVar(&s.cpuProfile, "cpuprofile", "", "write a profile of the timed steps, or else of compiling, to `file`")
	flag.BoolVar(&s.Options.Profile, "profile", false, "print the time per op to standard error")
	flag.BoolVar(&s.report, "report", false, "print the program's report to standard error")
	flag.Parse()
	if s.Name == "" || flag.NArg() > 0 || !(s.seconds >= 0) || s.threads < 0 {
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
	result := describe(s.Name, job)
	if s.seconds > 0 {
		step := func() (float64, error) { return job.Step(ctx) }
		if err := timeSteps(&result.Result, step, time.Duration(s.seconds*float64(time.Second)), stepProfile); err != nil {
			return err
		}
	}
	if s.Name == "gemm" {
		const n = workload.GemmSize
		result.GFLOPS, result.FirstLoss, result.LastLoss = measure.Round(2*n*n*n/result.MedianMS/1e6, 1), 0, 0
	}
	if s.Options.Profile {
		printProfile(stderr, job.Program.Profile(), job.Steps())
	}
	result.PeakRSSMB = measure.PeakRSSMB()
	return errors.Wrap(json.NewEncoder(stdout).Encode(result), "printing the result")
}

func describe(name string, job *workload.Job) line {
	stats := job.Program.Stats()
	return line{
		Result: measure.Result{
			Peer: "reprise", Version: runtime.Version(), Workload: name, Threads: runtime.GOMAXPROCS(0), Params: job.Model.Size(),
		},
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
