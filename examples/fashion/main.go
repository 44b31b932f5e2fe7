// Fashion classifies the pictures of clothes in Fashion-MNIST, a data set by Han
// Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).
//
// It trains the benchmark's mlp or cnn with Adam and a cosine schedule. The data comes
// from -data, else from Debian's dataset-fashion-mnist, else from a 30 MB download into
// the user's cache folder, checked against SHA-256 sums.
package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/xla"
)

type recipe struct {
	model         func(rng *rand.Rand) nn.Sequential
	batch, epochs int
}

var recipes = map[string]recipe{"mlp": {mlp, 128, 5}, "cnn": {cnn, 64, 4}}

var relu = nn.Func(nodes.ReLU)

func mlp(rng *rand.Rand) nn.Sequential {
	return nn.Sequential{nn.Flatten{}, nn.NewLinear(rng, 784, 512), relu, nn.NewLinear(rng, 512, 256), relu, nn.NewLinear(rng, 256, 10)}
}

func cnn(rng *rand.Rand) nn.Sequential {
	return nn.Sequential{
		nn.NewConv(rng, 1, 32, []int{3, 3}, nodes.ConvOptions{Padding: []int{1}}), relu, nn.MaxPool{Size: 2},
		nn.NewConv(rng, 32, 64, []int{3, 3}, nodes.ConvOptions{Padding: []int{1}}), relu, nn.MaxPool{Size: 2},
		nn.Flatten{}, nn.NewLinear(rng, 3136, 128), relu, nn.NewLinear(rng, 128, 10),
	}
}

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("fashion [flags]\n\nTrains a classifier on Fashion-MNIST.", stderr)
	var (
		dataDir = flags.String("data", "", "the `folder` of the four IDX files (default Debian's dataset-fashion-mnist, or else a download)")
		kind    = flags.String("model", "mlp", "mlp or cnn")
		epochs  = flags.Int("epochs", 0, "passes over the pictures (default 5 for mlp, 4 for cnn)")
		dir     = flags.String("dir", "", "a `folder` to save to, and to resume from")
		seed    = flags.Uint64("seed", 1, "chooses the first weights and the order")
		options reprise.Options
	)
	flags.Var(&options.Precision, "precision", "f32, or bf16 for mixed precision")
	xla.AddFlag(flags, &options.Device)
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	plan, ok := recipes[*kind]
	if !ok {
		return cli.Misuse(flags, "unknown model %q", *kind)
	}
	if *epochs != 0 {
		plan.epochs = *epochs
	}
	folder, err := locate(ctx, *dataDir, stderr)
	if err != nil {
		return err
	}
	training, err := openSplit(ctx, folder, "train", data.Config{BatchSize: plan.batch, Seed: *seed})
	if err != nil {
		return err
	}
	defer training.close()
	test, err := openSplit(ctx, folder, "t10k", data.Config{BatchSize: plan.batch, InOrder: true})
	if err != nil {
		return err
	}
	defer test.close()

	model := plan.model(nn.NewRand(*seed))
	loss := func(in graph.Inputs) nn.Loss {
		pixels := nodes.Scale(nodes.Cast(in.Get("image"), array.Float32), 1.0/255)
		logits, labels := model.Forward(nodes.Unsqueeze(pixels, 1)), in.Get("label")
		return nn.CrossEntropy(logits, labels, nn.CrossEntropyOptions{}).WithMetric("accuracy", nn.Accuracy(logits, labels, nil))
	}
	_, err = train.Fit(ctx, model, loss, training.Reader, train.Config{
		Optimizer: optim.Adam{LR: 1e-3},
		Schedule:  optim.Cosine(max(plan.epochs*int(training.Count(0)), 1), 0.1),
		Epochs:    plan.epochs,
		Dir:       *dir,
		Output:    stderr,
		Compile:   options,
	})
	if err != nil {
		return err
	}
	metrics, err := train.Evaluate(ctx, loss, test.Reader, train.EvaluateOptions{Compile: options})
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "test accuracy %.4f\n", metrics["accuracy"])
	return nil
}

// split reads the images and labels of one part of the data set.
type split struct {
	*data.Reader
	images, labels *data.File
}

func openSplit(ctx context.Context, folder, name string, config data.Config) (s split, err error) {
	s.images, err = data.OpenIDX(ctx, plainOrGzip(filepath.Join(folder, name+"-images-idx3-ubyte")), "image", data.FileOptions{})
	if err == nil {
		s.labels, err = data.OpenIDX(ctx, plainOrGzip(filepath.Join(folder, name+"-labels-idx1-ubyte")), "label", data.FileOptions{})
	}
	if err == nil {
		s.Reader, err = data.NewReader(data.Zip(s.images, s.labels), config)
	}
	if err != nil {
		s.close()
	}
	return s, err
}

func (s split) close() {
	for _, file := range []*data.File{s.images, s.labels} {
		if file != nil {
			file.Close()
		}
	}
}
