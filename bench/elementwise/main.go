// Elementwise times every elementwise op and its gradient, in Reprise and in
// PyTorch, on one thread, and prints the result as Markdown:
//
//	go run ./bench/elementwise -python ENV/bin/python
//
// The Python needs torch. The two sides run in turn, several rounds over, and
// each keeps its best time. A gradient's time includes that of the op.
//
// The ratio is PyTorch's time over ours. On arrays that fit the second-level
// cache, much of a time can be the cost of the call. So the last two columns
// give what each side takes for a few elements.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// fewElements take next to no time beyond that of the call.
const fewElements = 64

type settings struct {
	ops            string
	length, rounds int
	duration       time.Duration
}

// A side returns its best time for a trial.
type side func(ctx context.Context, t trial) (time.Duration, error)

func main() {
	var s settings
	python := flag.String("python", "python3", "the Python `program` that has PyTorch")
	flag.StringVar(&s.ops, "ops", "", "time only the ops whose names match a `pattern`")
	flag.IntVar(&s.length, "length", 1<<14, "elements in each array")
	flag.IntVar(&s.rounds, "rounds", 5, "timings of each side")
	flag.DurationVar(&s.duration, "time", 10*time.Millisecond, "length of each timing")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := withPyTorch(ctx, *python, func(peer side) error { return run(ctx, s, peer, os.Stdout) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "elementwise:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, peer side, w io.Writer) error {
	if s.duration <= 0 || s.rounds < 1 || s.length <= fewElements {
		return errors.Errorf("-time and -rounds must be positive, and -length over %d", fewElements)
	}
	wanted, err := regexp.Compile(s.ops)
	if err != nil {
		return errors.Wrap(err, "-ops")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	fmt.Fprintln(w, "| op | type | Reprise, µs | PyTorch, µs | ratio | Reprise's call, µs | PyTorch's call, µs |")
	fmt.Fprintln(w, "| --- | --- | ---: | ---: | ---: | ---: | ---: |")
	for _, o := range ops {
		if !wanted.MatchString(o.name) {
			continue
		}
		for _, t := range o.trials(s.length, s.duration) {
			if err := s.printComparison(ctx, w, t, peer); err != nil {
				return errors.WithMessage(err, t.title())
			}
		}
	}
	return nil
}

func (s settings) printComparison(ctx context.Context, w io.Writer, t trial, peer side) error {
	whole, err := s.bestMicroseconds(ctx, t, timeReprise, peer)
	if err != nil {
		return err
	}
	t.length = fewElements
	call, err := s.bestMicroseconds(ctx, t, timeReprise, peer)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "| %s | %v | %.2f | %.2f | %.2f | %.2f | %.2f |\n",
		t.title(), t.dtype, whole[0], whole[1], whole[1]/whole[0], call[0], call[1])
	return nil
}

func (s settings) bestMicroseconds(ctx context.Context, t trial, ours, theirs side) ([2]float64, error) {
	best := [2]float64{math.Inf(1), math.Inf(1)}
	for range s.rounds {
		for i, measure := range []side{ours, theirs} {
			took, err := measure(ctx, t)
			if err != nil {
				return best, err
			}
			best[i] = min(best[i], took.Seconds()*1e6)
		}
	}
	return best, nil
}

// A trial is one op on arrays of one length.
type trial struct {
	op
	dtype    array.DType
	gradient bool
	length   int
	duration time.Duration
}

func (t trial) title() string {
	if t.gradient {
		return t.name + ", with its gradient"
	}
	return t.name
}

func (o op) trials(length int, duration time.Duration) (trials []trial) {
	for _, dtype := range o.dtypes {
		trials = append(trials, trial{o, dtype, false, length, duration})
		if o.differentiable {
			trials = append(trials, trial{o, dtype, true, length, duration})
		}
	}
	return trials
}
