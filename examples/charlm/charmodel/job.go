package charmodel

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/xla"
)

// Settings are what a command line says about a training job.
type Settings struct {
	Text, Model, Dir     string
	Epochs, Steps, Batch int
	Seed                 uint64
	Compile              reprise.Options
}

// Register adds a flag for each setting.
func (s *Settings) Register(flags *flag.FlagSet) {
	flags.StringVar(&s.Text, "text", "", "the text `file` to learn (default Newton's Opticks, which ships with Go)")
	flags.StringVar(&s.Model, "model", "lstm", "lstm or gpt")
	flags.StringVar(&s.Dir, "dir", "", "a `folder` to save to every 100 steps, and to resume from")
	flags.IntVar(&s.Epochs, "epochs", 3, "passes over the text")
	flags.IntVar(&s.Steps, "steps", 0, "stop after this many steps")
	flags.IntVar(&s.Batch, "batch", 32, "sequences in a step")
	flags.Uint64Var(&s.Seed, "seed", 1, "chooses the first weights, and all else that is random")
	flags.Var(&s.Compile.Precision, "precision", "f32, or bf16 for mixed precision")
	xla.AddFlag(flags, &s.Compile.Device)
}

// Job is all that train.Fit takes. Close its Corpus after use.
type Job struct {
	Corpus *Corpus
	Model  Model
	Config train.Config
}

// NewJob opens the text, and tells log about it.
func NewJob(ctx context.Context, s Settings, log io.Writer) (*Job, error) {
	corpus, err := openCorpus(ctx, s.Text, data.Config{BatchSize: s.Batch, Seed: s.Seed}, log)
	if err != nil {
		return nil, err
	}
	model, badModel := newModel(s.Model, corpus.Vocabulary().Len(), s.Seed)
	vocabulary, err := json.Marshal(corpus.Vocabulary())
	if err = cmp.Or(badModel, errors.WithStack(err)); err != nil {
		corpus.Close()
		return nil, err
	}
	return &Job{corpus, model, train.Config{
		Optimizer:  optim.Adam{LR: 3e-3},
		Epochs:     s.Epochs,
		Steps:      s.Steps,
		Validation: corpus.Validation,
		Dir:        s.Dir,
		SaveEvery:  100,
		Compile:    s.Compile,
		Metadata:   map[string]string{"model": s.Model, "vocabulary": string(vocabulary)},
	}}, nil
}

// Loss is that of the model on a batch of the corpus, in nats per character.
func (j *Job) Loss(in graph.Inputs) nn.Loss {
	return nn.CrossEntropy(j.Model.Forward(in.Get("input")), in.Get("target"), nn.CrossEntropyOptions{})
}
