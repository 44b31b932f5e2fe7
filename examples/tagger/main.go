// Tagger learns the kind of each token in lines of Go, from the tokens' raw text.
// Go's own scanner supplies the right answers.
//
// The inputs are strings in rows of uneven length. Substr and HashBucket make features
// of their prefixes, MergeFixedIntoSequence adds the package's name to every step, and
// a bidirectional GRU reads the line.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/examples/shared/goroot"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/xla"
)

type tagger struct {
	Prefixes []*nn.Embedding // of one, two and three characters
	Package  *nn.Embedding
	GRU      *nn.Recurrent
	Head     *nn.Linear
}

const prefixes, buckets, width, hidden = 3, 1024, 16, 32

func newTagger(seed uint64) *tagger {
	rng := nn.NewRand(seed)
	m := &tagger{
		Package: nn.NewEmbedding(rng, buckets, width),
		GRU:     nn.NewGRU(rng, (prefixes+1)*width, hidden, nn.RecurrentOptions{Bidirectional: true}),
		Head:    nn.NewLinear(rng, 2*hidden, kinds),
	}
	for range prefixes {
		m.Prefixes = append(m.Prefixes, nn.NewEmbedding(rng, buckets, width))
	}
	return m
}

// forward maps strings [B, T], and the name of each line's package, to logits [B, T, kinds].
func (m *tagger) forward(tokens, pkg, lengths *graph.Node) *graph.Node {
	ids := make([]*graph.Node, prefixes)
	for i := range ids {
		ids[i] = nodes.HashBucket(nodes.Substr(tokens, nodes.Like(lengths, 0), nodes.Like(lengths, float64(i+1)), nodes.Characters), buckets)
	}
	return m.tag(ids, nodes.HashBucket(pkg, buckets), lengths)
}

// tag takes the bucket of each prefix, and that of the package.
func (m *tagger) tag(ids []*graph.Node, pkg, lengths *graph.Node) *graph.Node {
	var features []*graph.Node
	for i, embedding := range m.Prefixes {
		features = append(features, embedding.Forward(ids[i]))
	}
	x := nodes.MergeFixedIntoSequence(m.Package.Forward(pkg), nodes.Concat(2, features...), lengths)
	x, _ = m.GRU.Run(x, nn.RunOptions{Lengths: lengths})
	return m.Head.Forward(x)
}

func (m *tagger) loss(in graph.Inputs) nn.Loss {
	logits := m.forward(in.Get("token"), in.Get("package"), in.Get("token.lengths"))
	labels, mask := in.Get("kind"), in.Get("kind.mask")
	return nn.CrossEntropy(logits, labels, nn.CrossEntropyOptions{Mask: mask}).WithMetric("accuracy", nn.Accuracy(logits, labels, mask))
}

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("tagger [flags]\n\nLearns to tell keywords, names, calls, numbers, text, comments and operators apart in Go source.", stderr)
	var (
		src     = flags.String("src", "", "a `folder` of Go code (default the go/... packages of the standard library)")
		most    = flags.Int("lines", 30000, "the most lines to read")
		epochs  = flags.Int("epochs", 2, "passes over the lines")
		seed    = flags.Uint64("seed", 1, "chooses the first weights, the lines held out and the order")
		options reprise.Options
	)
	xla.AddFlag(flags, &options.Device)
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	if *src == "" {
		*src = goroot.Src(ctx, "go")
	}
	lines, err := readLines(*src, *most)
	if err != nil {
		return err
	}
	if len(lines) < 10 {
		return errors.Errorf("read %d lines of Go under %s: want at least 10", len(lines), *src)
	}
	trainLines, validationLines := data.Split(data.FromSequences(lines, "token", "kind"), 0.1, *seed)
	// Lines are padded to a few lengths, so a few programs serve them all.
	config := data.Config{Buckets: []int{4, 8, 16, 32}, Seed: *seed}
	training, err := data.NewReader(trainLines, config)
	if err != nil {
		return err
	}
	validation, err := data.NewReader(validationLines, config)
	if err != nil {
		return err
	}
	model := newTagger(*seed)
	result, err := train.Fit(ctx, model, model.loss, training, train.Config{
		Optimizer: optim.Adam{LR: 1e-2}, Epochs: *epochs, Validation: validation, Output: stderr, Compile: options,
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "validation accuracy %.4f\n", result.Validation["accuracy"])
	return nil
}
