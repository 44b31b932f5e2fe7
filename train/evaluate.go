package train

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// EvaluateOptions adjust [Evaluate].
type EvaluateOptions struct {
	_ sealed.Growable

	// Compile is given to the compiler.
	Compile reprise.Options

	// Steps is what the functions of [Value] are given.
	Steps int
}

// Evaluate returns the means of a loss and its metrics over one sweep of a
// reader, in evaluation mode. It leaves every variable as it found it.
func Evaluate(ctx context.Context, loss LossFunc, reader *data.Reader, options EvaluateOptions) (Metrics, error) {
	if loss == nil || reader == nil {
		return nil, errors.New("train: Evaluate needs a loss and a reader")
	}
	results, err := newEvaluator(loss, options.Compile, &team{size: 1}).sweep(ctx, reader, options.Steps)
	if err != nil {
		return nil, errors.Wrap(err, "train")
	}
	return results.means(), nil
}

type evaluator struct {
	objective
	team  *team
	stage *stage
	undo  undo
}

func newEvaluator(loss LossFunc, options reprise.Options, team *team) *evaluator {
	e := &evaluator{objective: objective{loss: loss}, team: team}
	e.stage = newStage("evaluation", graph.Evaluation, options, func(in graph.Inputs) []*graph.Node {
		_, fetched := e.build(in)
		e.undo.watch(in.Graph())
		return fetched
	})
	return e
}

// sweep returns the totals of all ranks.
func (e *evaluator) sweep(ctx context.Context, reader *data.Reader, steps int) (totals, error) {
	e.undo.mark()
	defer e.undo.revert()
	var sums totals
	err := e.stage.sweep(ctx, reader, steps, func(_ *data.Batch, results []*array.Array) error {
		e.record(results, &sums, nil)
		return nil
	})
	if err = e.team.settle(&sums, err); err == nil && len(sums) == 0 {
		err = errNoBatches
	}
	return sums, err
}

var errNoBatches = errors.New("the reader has no batches: is its BatchSize more than the data, with DropLast?")

// sweep runs s on each batch that has rows. The sweep and the random numbers
// are the same each time, so that results can be compared.
func (s *stage) sweep(ctx context.Context, reader *data.Reader, steps int, visit func(*data.Batch, []*array.Array) error) error {
	key := moment{steps: int64(steps)}
	for b, err := range reader.Sweep(ctx, 0) {
		if err != nil {
			return origin.Drop(err)
		}
		if b.Rows > 0 {
			results, err := s.runBatch(ctx, b, key)
			if err != nil {
				return err
			}
			if err := visit(b, results); err != nil {
				return err
			}
		}
		b.Release()
		key = key.after(1)
	}
	return nil
}
