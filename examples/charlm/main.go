// Charlm trains a character-level language model, and prints a sample of its text.
// The models are in examples/internal/charmodel.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/internal/charmodel"
	"github.com/reprise-ml/reprise/examples/internal/cli"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

const longestSample = 4096

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("charlm [flags]\n\nTrains a character-level language model, and prints a sample of its text.", stderr)
	var (
		path   = flags.String("text", "", "the text `file` to learn (default Newton's Opticks, which ships with Go)")
		kind   = flags.String("model", "lstm", "lstm or gpt")
		dir    = flags.String("dir", "", "a `folder` to save to every 100 steps, and to resume from")
		epochs = flags.Int("epochs", 3, "passes over the text")
		steps  = flags.Int("steps", 0, "stop after this many steps")
		batch  = flags.Int("batch", 32, "sequences in a step")
		seed   = flags.Uint64("seed", 1, "chooses the first weights, the order and the sample")
		prompt = flags.String("prompt", "", "`text` for the sample to continue")
		length = flags.Int("sample", 400, "characters to write")
	)
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	if *length < 0 || *length > longestSample {
		return cli.Misuse(flags, "-sample must be 0 to %d", longestSample)
	}
	corpus, err := charmodel.Open(ctx, *path, data.Config{BatchSize: *batch, Seed: *seed}, stderr)
	if err != nil {
		return err
	}
	defer corpus.Close()
	vocabulary := corpus.Vocabulary()
	start, err := vocabulary.Encode(*prompt)
	if err != nil {
		return errors.Wrap(err, "-prompt")
	}
	model, err := charmodel.New(*kind, vocabulary.Len(), *seed)
	if err != nil {
		return err
	}
	saved, err := json.Marshal(vocabulary)
	if err != nil {
		return errors.WithStack(err)
	}

	result, err := train.Fit(ctx, model, charmodel.Loss(model), corpus.Train, train.Config{
		Optimizer:  optim.Adam{LR: 3e-3},
		Epochs:     *epochs,
		Steps:      *steps,
		Validation: corpus.Validation,
		Dir:        *dir,
		SaveEvery:  100,
		Metadata:   map[string]string{"model": *kind, "vocabulary": string(saved)},
		Output:     stderr,
	})
	if err != nil {
		return err
	}

	if len(start) == 0 {
		lineBreak, _ := vocabulary.ID("\n") // without one, any character will do
		start = append(start, lineBreak)
	}
	sample, err := charmodel.Sample(ctx, model, start, *length, *seed)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s\n\nvalidation loss %.4f\n", vocabulary.Decode(sample), result.Validation["loss"])
	return nil
}
