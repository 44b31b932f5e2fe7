// Distributed trains the model of charlm on all the processes of an MPI job:
//
//	go build ./examples/distributed
//	mpirun -n 2 ./distributed
//
// Without a launcher it runs alone. The Cluster line is all that it adds.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/reprise-ml/reprise/dist/mpi"
	"github.com/reprise-ml/reprise/examples/charlm/charmodel"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/train"
)

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("mpirun -n RANKS distributed [flags]\n\nTrains a character-level language model on all ranks, or alone without mpirun.\nThe ranks share each batch.", stderr)
	var settings charmodel.Settings
	settings.Register(flags)
	if _, err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	job, err := charmodel.NewJob(ctx, settings, io.Discard) // or every rank would describe the text
	if err != nil {
		return err
	}
	defer job.Corpus.Close()

	job.Config.Output = stderr
	job.Config.Cluster = mpi.World{}
	result, err := train.Fit(ctx, job.Model, job.Loss, job.Corpus.Train, job.Config)
	if err == nil && result.Rank == 0 {
		fmt.Fprintf(stdout, "ranks: %d\nvalidation loss %.4f\n", result.Ranks, result.Validation["loss"])
	}
	return err
}
