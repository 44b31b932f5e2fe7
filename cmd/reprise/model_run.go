package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"io"
	"iter"
	"runtime/debug"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/hub"
	"github.com/reprise-ml/reprise/pretrained"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/xla"
)

// networkFlags are the flags of a command that runs a pretrained network.
type networkFlags struct {
	hubFlags
	options pretrained.Options
}

func (f *networkFlags) register(flags *flag.FlagSet) {
	f.hubFlags.register(flags)
	flags.Var(&f.options.Compile.Precision, "precision", "the `type` that products round their operands to: f32 or bf16")
	xla.AddFlag(flags, &f.options.Compile.Device)
	choiceFlag(flags, "quantize", "hold the matrices in this `type`", []string{"int8"}, func(int) { f.options.Network.Storage = arch.Int8 })
}

// parse returns the model's name and the other arguments.
func (f *networkFlags) parse(flags *flag.FlagSet, args []string, stdout, stderr io.Writer) (name string, rest []string, err error) {
	if args, err = parseArgs(flags, args, stdout); err != nil {
		return "", nil, err
	}
	if len(args) == 0 {
		return "", nil, errNoModel
	}
	f.options.Hub = hub.Options{Revision: f.revision, Progress: stderr}
	return args[0], args[1:], nil
}

// load is for inference, in about the memory of the files: it widens no weight and copies none.
func (f *networkFlags) load(ctx context.Context, name string, task arch.Task) (*pretrained.Model, error) {
	f.options.Network.Task, f.options.Network.Storage = task, cmp.Or(f.options.Network.Storage, arch.AsSaved)
	f.options.Compile.NoWeightCopies = true
	debug.SetGCPercent(10) // The heap is nearly all weights, and garbage would grow as large.
	return pretrained.Load(ctx, name, f.options)
}

// maxBatch is the most texts that are given to a model at once.
const maxBatch = 512

// printEach prints a line of JSON for each text. It gives run the texts that have come so far,
// and few at first, so that no result waits long.
func printEach[T any](stdout io.Writer, texts iter.Seq2[inputText, error], run func(texts []string) ([]T, error)) error {
	lines, done := make(chan string, maxBatch), make(chan struct{})
	defer close(done)
	var fault error // to be read once lines is closed
	go func() {
		defer close(lines)
		for line, err := range texts {
			if fault = err; err != nil {
				return
			}
			select {
			case lines <- line.text:
			case <-done:
				return
			}
		}
	}()
	w, limit := bufio.NewWriter(stdout), 1
	for first := range lines {
		batch := []string{first}
		for len(batch) < limit && len(lines) > 0 {
			batch = append(batch, <-lines)
		}
		limit = min(64*limit, maxBatch)
		results, err := run(batch)
		if err != nil {
			return err
		}
		for _, result := range results {
			err = cmp.Or(err, printJSONLine(w, result))
		}
		if err = cmp.Or(err, errors.WithStack(w.Flush())); err != nil {
			return err
		}
	}
	return fault
}

func printJSONLine[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return errors.WithStack(encoder.Encode(value))
}
