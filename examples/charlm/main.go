// Charlm trains a character-level language model, and prints a sample of its text.
// The models and the settings of the training are in package charmodel, in this folder.
//
// It learns Newton's Opticks, which ships with Go, or the file given to -text. It holds
// out the last tenth, and ends with the validation loss in nats per character.
//
//   - -model lstm is an embedding of 64, an LSTM of 256 written as a plain Go loop over
//     64 steps, and a linear head.
//   - -model gpt is four causal transformer blocks of width 128, with rotary positions.
//     It samples from a key-value cache, with one compiled program.
//
// With -dir it saves every 100 steps and on Ctrl-C, and the same command resumes. After
// a finished run, that command only samples.
//
// -precision bf16 trains in mixed precision. -quantize 8 or 4 quantizes the trained model
// to that many bits, samples from it, and adds its validation loss.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/examples/charlm/charmodel"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/train"
)

const longestSample = 4096

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("charlm [flags]\n\nTrains a character-level language model, and prints a sample of its text.", stderr)
	var settings charmodel.Settings
	settings.Register(flags)
	prompt := flags.String("prompt", "", "`text` for the sample to continue")
	length := flags.Int("sample", 400, "characters to write")
	bits := flags.Int("quantize", 0, "after training, quantize the weights to 8 or 4 `bits`")
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	if *length < 0 || *length > longestSample {
		return cli.Misuse(flags, "-sample must be 0 to %d", longestSample)
	}
	if *bits != 0 && *bits != 8 && *bits != 4 {
		return cli.Misuse(flags, "-quantize must be 8 or 4")
	}
	job, err := charmodel.NewJob(ctx, settings, stderr)
	if err != nil {
		return err
	}
	defer job.Corpus.Close()
	vocabulary := job.Corpus.Vocabulary()
	start, err := vocabulary.Encode(*prompt)
	if err != nil {
		return errors.Wrap(err, "-prompt")
	}

	job.Config.Output = stderr
	result, err := train.Fit(ctx, job.Model, job.Loss, job.Corpus.Train, job.Config)
	if err != nil {
		return err
	}
	losses := fmt.Sprintf("validation loss %.4f\n", result.Validation["loss"])
	if *bits != 0 {
		if err := nn.Quantize(job.Model, nn.QuantizeOptions{Bits: *bits}); err != nil {
			return err
		}
		metrics, err := train.Evaluate(ctx, job.Loss, job.Corpus.Validation, train.EvaluateOptions{Compile: reprise.Options{Device: settings.Compile.Device}})
		if err != nil {
			return err
		}
		losses += fmt.Sprintf("quantized loss %.4f\n", metrics["loss"])
	}

	if len(start) == 0 {
		lineBreak, _ := vocabulary.ID("\n") // without one, any character will do
		start = append(start, lineBreak)
	}
	sample, err := charmodel.Sample(ctx, job.Model, start, *length, settings.Seed)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s\n\n%s", vocabulary.Decode(sample), losses)
	return nil
}
