// Distributed trains the model of charlm on all the processes of an MPI job:
//
//	go build ./examples/distributed
//	mpirun -n 2 ./distributed
//
// Without a launcher it runs alone. The Cluster line is all that it adds.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/dist/mpi"
	"github.com/reprise-ml/reprise/examples/internal/charmodel"
	"github.com/reprise-ml/reprise/examples/internal/cli"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("mpirun -n RANKS distributed [flags]\n\nTrains a character-level language model on all ranks, or alone without mpirun.", stderr)
	var (
		path   = flags.String("text", "", "the text `file` to learn (default Newton's Opticks, which ships with Go)")
		kind   = flags.String("model", "lstm", "lstm or gpt")
		dir    = flags.String("dir", "", "a `folder` to save to every 100 steps, and to resume from")
		epochs = flags.Int("epochs", 3, "passes over the text")
		steps  = flags.Int("steps", 0, "stop after this many steps")
		batch  = flags.Int("batch", 32, "sequences in a step, over all ranks")
		seed   = flags.Uint64("seed", 1, "chooses the first weights and the order")
	)
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	corpus, err := charmodel.Open(ctx, *path, data.Config{BatchSize: *batch, Seed: *seed}, io.Discard)
	if err != nil {
		return err
	}
	defer corpus.Close()
	model, err := charmodel.New(*kind, corpus.Vocabulary().Len(), *seed)
	if err != nil {
		return err
	}
	vocabulary, err := json.Marshal(corpus.Vocabulary())
	if err != nil {
		return errors.WithStack(err)
	}

	result, err := train.Fit(ctx, model, charmodel.Loss(model), corpus.Train, train.Config{
		Cluster:    mpi.World{},
		Optimizer:  optim.Adam{LR: 3e-3},
		Epochs:     *epochs,
		Steps:      *steps,
		Validation: corpus.Validation,
		Dir:        *dir,
		SaveEvery:  100,
		Metadata:   map[string]string{"model": *kind, "vocabulary": string(vocabulary)},
		Output:     stderr,
	})
	if err == nil && result.Rank == 0 {
		fmt.Fprintf(stdout, "ranks: %d\nvalidation loss %.4f\n", result.Ranks, result.Validation["loss"])
	}
	return err
}
