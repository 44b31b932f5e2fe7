// Scaling times training steps on two MPI ranks of one thread each against one
// process of one thread, and projects from that to a cluster.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// A network is what a projection assumes.
type network struct {
	hosts            int
	gigabits, micros float64
}

func main() {
	var (
		name   = flag.String("workload", "gpt", "a workload of ./bench that trains")
		steps  = flag.Int("steps", 30, "steps to time in each job")
		mpirun = flag.String("mpirun", "mpirun", "the launcher, with any flags")
		scale  = flag.Int("child", 0, "be one rank, with this many times the workload's batch")
		net    network
	)
	flag.IntVar(&net.hosts, "hosts", 64, "hosts to project to")
	flag.Float64Var(&net.gigabits, "gbps", 10, "the projected network's gigabits a second")
	flag.Float64Var(&net.micros, "latency", 50, "the projected network's microseconds a message")
	flag.Parse()
	log.SetFlags(0)
	var err error
	switch {
	case *steps < 1 || net.hosts < 1 || net.gigabits <= 0 || net.micros < 0 || strings.TrimSpace(*mpirun) == "":
		err = errors.New("-steps, -hosts and -gbps must be positive, -latency not negative, and -mpirun not empty")
	case *scale > 0:
		err = measure(context.Background(), *name, *scale, *steps, os.Stdout)
	default:
		err = compare(*name, *steps, append(strings.Fields(*mpirun), "-n", "2"), net)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(name string, steps int, launcher []string, net network) error {
	var timings []timing
	for _, job := range []struct {
		launcher []string
		scale    int
	}{{nil, 1}, {launcher, 1}, {launcher, 2}} {
		t, err := start(job.launcher, "-workload", name, "-steps", strconv.Itoa(steps), "-child", strconv.Itoa(job.scale))
		if err != nil {
			return err
		}
		timings = append(timings, t)
	}
	printResults(os.Stdout, timings[0], timings[1], timings[2], net)
	return nil
}

// start runs this program as a job with one thread a rank.
func start(launcher []string, args ...string) (t timing, err error) {
	self, err := os.Executable()
	if err != nil {
		return t, errors.WithStack(err)
	}
	args = slices.Concat(launcher, []string{self}, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &t)
	}
	return t, errors.Wrapf(err, "%s", cmd)
}

func printResults(w io.Writer, alone, shared, doubled timing, net network) {
	fmt.Fprintln(w, "measured, median ms a step, one thread a rank:")
	for _, t := range []timing{alone, shared, doubled} {
		fmt.Fprintf(w, "  ranks %d, global batch %3d: %8.2f  (%.2f× the rows a second)\n", t.Ranks, t.Rows, t.Millis, t.rate()/alone.rate())
	}
	exchange := net.exchangeMillis(doubled.Messages)
	step := doubled.Millis + exchange
	fmt.Fprintf(w, "inputs of the projection:\n  compute %.2f ms a step at %d rows a rank\n  allreduces of a step, in bytes: %v\n",
		doubled.Millis, alone.Rows, doubled.Messages)
	fmt.Fprintf(w, "projected, not measured: %d hosts of one such rank, %v Gb/s, %v µs, no overlap:\n", net.hosts, net.gigabits, net.micros)
	fmt.Fprintf(w, "  exchange %.2f ms, step %.2f ms, %.1f× the rows a second\n", exchange, step, float64(net.hosts)*alone.Millis/step)
}

// exchangeMillis models each allreduce as a barrier, a reduce-scatter and an
// allgather. Each takes log₂ N rounds, and the last two move (N-1)/N of the bytes.
func (n network) exchangeMillis(messages []int) (millis float64) {
	hosts := float64(n.hosts)
	for _, bytes := range messages {
		millis += 3*math.Ceil(math.Log2(hosts))*n.micros/1e3 + 2*(hosts-1)/hosts*float64(bytes)*8/(n.gigabits*1e6)
	}
	return millis
}
