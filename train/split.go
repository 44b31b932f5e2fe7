package train

import (
	"context"
	"strconv"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
)

// A splitStep sums gradients over batches and ranks with one program, and then
// divides and applies them with another.
type splitStep struct {
	*learner
	team    *team
	buckets *buckets
	undo    undo

	backward, update *stage
	sums             array.Map // the inputs of update
}

// The inputs of the update, besides the gradients, which go by their numbers.
const (
	sumInput    = "sum"
	weightInput = "weight"
)

func newSplitStep(l *learner, team *team) *splitStep {
	s := &splitStep{learner: l, team: team, buckets: newBuckets(l.updater.Variables(), team)}
	s.sums = array.Map{sumInput: array.Scalar(0.0), weightInput: array.Scalar(0.0)}
	for i, grad := range s.buckets.gradients {
		s.sums[strconv.Itoa(i)] = grad
	}
	s.backward = newStage("gradients", graph.Training, l.options, s.buildBackward)
	s.update = newStage("update", graph.Training, l.options, s.buildUpdate)
	return s
}

func (s *splitStep) buildBackward(in graph.Inputs) []*graph.Node {
	_, fetched, grads := s.gradients(in)
	if g := in.Graph(); g.Err() == nil {
		s.undo.watch(g)
		s.buckets.collect(grads)
	}
	return fetched
}

func (s *splitStep) buildUpdate(in graph.Inputs) []*graph.Node {
	grads := make([]*graph.Node, len(s.buckets.gradients))
	for i := range grads {
		grads[i] = in.Get(strconv.Itoa(i))
	}
	return []*graph.Node{s.descend(grads, in.Get(sumInput), in.Get(weightInput))}
}

func (s *splitStep) stages() []*stage { return []*stage{s.backward, s.update} }

func (s *splitStep) step(ctx context.Context, batches []*data.Batch, key randomKey, fault error) error {
	s.totals.reset()
	clear(s.fetched)
	s.undo.mark()
	s.buckets.begin()
	if fault == nil {
		fault = s.accumulate(ctx, batches, key)
	}
	if fault == nil {
		fault = s.update.compile(s.sums)
	}
	s.buckets.finish()
	err := s.team.settle(&s.totals, fault)
	if err == nil {
		// All ranks have agreed to commit, so none may now back out.
		err = s.commit(context.WithoutCancel(ctx), key)
	}
	if err == nil {
		return nil
	}
	if s.undo.revert(); refused(err) {
		return s.trace(ctx, batches, key)
	}
	return err
}

// accumulate adds up the gradients and the metrics of this rank's batches.
func (s *splitStep) accumulate(ctx context.Context, batches []*data.Batch, key randomKey) error {
	for i, b := range batches {
		if b.Rows == 0 {
			continue
		}
		s.buckets.final = i == len(batches)-1
		results, err := s.backward.runBatch(ctx, b, key.after(i))
		if err != nil {
			return err
		}
		s.record(results, &s.totals, s.fetched)
	}
	return ctx.Err()
}

func (s *splitStep) commit(ctx context.Context, key randomKey) error {
	loss := s.totals.get(lossName)
	s.sums[sumInput].SetFloat(0, float64(loss.Sum))
	s.sums[weightInput].SetFloat(0, float64(loss.Weight))
	// An optimizer that adds noise needs the same key on every rank, and not that of a batch.
	results, err := s.update.run(ctx, s.sums, randomKey{^(key.seed - s.team.seedOffset()), key.counter})
	if err == nil {
		s.gradNorm = results[0].Float(0)
	}
	return err
}
