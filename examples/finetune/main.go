// Finetune imports a convnet that PyTorch trained to tell the slope of a stroke,
// replaces its head, and teaches it to tell circles, squares and diamonds apart:
// first the new head alone, and then every weight.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/xla"
)

//go:embed strokes.onnx
var pretrained []byte // written by pretrain.py

// The value that the old head reads, and its width.
const (
	features     = "/features/Flatten_output_0"
	featureWidth = 32
)

type classifier struct {
	Body *onnx.Model
	Head *nn.Linear
}

func (c *classifier) loss(in graph.Inputs) nn.Loss {
	logits, labels := c.Head.Forward(c.Body.Forward(in.Get("image"))), in.Get("label")
	return nn.CrossEntropy(logits, labels, nn.CrossEntropyOptions{}).WithMetric("accuracy", nn.Accuracy(logits, labels, nil))
}

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("finetune [flags]\n\nGives a pretrained ONNX model a new head, and trains it for a new task.", stderr)
	var (
		images  = flags.Int("images", 512, "the images to train on")
		epochs  = flags.Int("epochs", 10, "the passes over them in each of the two phases")
		seed    = flags.Uint64("seed", 1, "chooses the images and the first weights of the head")
		save    = flags.String("save", "", "a safetensors `file` for the trained weights")
		options reprise.Options
	)
	xla.AddFlag(flags, &options.Device)
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	if *images < 1 || *epochs < 1 {
		return cli.Misuse(flags, "-images and -epochs must be positive")
	}

	// Asking for an inner value drops the old head, with its weights.
	body, err := onnx.Parse(ctx, pretrained, onnx.Options{Outputs: []string{features}})
	if err != nil {
		return err
	}
	rng := nn.NewRand(*seed)
	model := &classifier{Body: body, Head: nn.NewLinear(rng, featureWidth, len(figures))}

	training, err := data.NewReader(drawFigures(rng, *images), data.Config{BatchSize: 32, Seed: *seed})
	if err != nil {
		return err
	}
	validation, err := data.NewReader(drawFigures(rng, 256), data.Config{BatchSize: 256, InOrder: true})
	if err != nil {
		return err
	}
	for _, phase := range []struct {
		name    string
		prepare func(part any) error
		rate    float64
	}{{"the head alone", nn.Freeze, 2e-2}, {"every weight", nn.Unfreeze, 2e-3}} {
		if err := phase.prepare(model.Body); err != nil {
			return err
		}
		config := train.Config{Optimizer: optim.AdamW{LR: phase.rate}, Epochs: *epochs, Validation: validation, Output: stderr, Compile: options}
		result, err := train.Fit(ctx, model, model.loss, training, config)
		if err != nil {
			return err
		}
		fmt.Fprintf(stdout, "after training %s: accuracy %.3f\n", phase.name, result.Validation["accuracy"])
	}
	if *save == "" {
		return nil
	}
	return train.Save(*save, model, train.SaveOptions{})
}
