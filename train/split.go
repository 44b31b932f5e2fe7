package train

import (
	"context"
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sparse"
)

// A splitStep sums gradients over batches and ranks with one program, and then
// divides and applies them with another.
type splitStep struct {
	*learner
	team *team
	undo undo
	lazy bool // whether any optimizer tells rows that were looked up from others

	// Each gradient is summed as rows or in the buckets. Both are nil until the first step.
	tables  []*tableSum // by variable; nil for the others
	buckets *buckets

	backward, update *stage
	sums             array.Map   // the inputs of update
	names            [][2]string // by variable: the inputs for its gradient, and for the ids of a table
}

// The inputs of the update, besides the gradients.
const (
	sumInput    = "sum"
	weightInput = "weight"
)

// A table with fewer rows is as cheap to sum whole.
const minTableRows = 4096

func newSplitStep(l *learner, team *team, lazy bool) *splitStep {
	s := &splitStep{learner: l, team: team, lazy: lazy}
	s.sums = array.Map{sumInput: array.Scalar(0.0), weightInput: array.Scalar(0.0)}
	for i := range l.updater.Variables() {
		s.names = append(s.names, [2]string{strconv.Itoa(i), strconv.Itoa(i) + " ids"})
	}
	s.backward = newStage("gradients", graph.Training, l.options, s.buildBackward)
	s.update = newStage("update", graph.Training, l.options, s.buildUpdate)
	return s
}

// layOut has the ranks agree on which gradients are rows: those that are so on
// every rank that has a batch. A rank without one passes no gradients.
func (s *splitStep) layOut(grads []*graph.Node) {
	variables := s.updater.Variables()
	// For each variable the ranks that need it whole, and last those that have a say.
	votes := array.Zeros(array.Float64, len(variables)+1)
	for i, grad := range grads {
		if attr.RowTerms(grad) == nil && !attr.IsZeros(grad) || grad.Rank() == 0 || !s.lazy && grad.Dim(0) < minTableRows {
			votes.SetFloat(i, 1)
		}
		votes.SetFloat(len(variables), 1)
	}
	s.team.allReduce(votes)
	s.tables = make([]*tableSum, len(variables))
	for i, v := range variables {
		if votes.Float(i) == 0 && votes.Float(len(variables)) > 0 {
			s.tables[i] = newTableSum(v.Type())
		}
	}
	s.buckets = newBuckets(whole(s.tables, variables), s.team)
	for i, names := range whole(s.tables, s.names) {
		s.sums[names[0]] = s.buckets.gradients[i]
	}
}

// whole takes a list by variable, and leaves out the tables.
func whole[T any](tables []*tableSum, all []T) (others []T) {
	for i, table := range tables {
		if table == nil {
			others = append(others, all[i])
		}
	}
	return others
}

func (s *splitStep) buildBackward(in graph.Inputs) []*graph.Node {
	_, fetched, grads := s.gradients(in)
	if in.Graph().Err() != nil {
		return fetched
	}
	if s.buckets == nil {
		s.layOut(grads)
	}
	s.undo.watch(in.Graph())
	s.buckets.collect(whole(s.tables, grads))
	for i, table := range s.tables {
		if table != nil && !attr.IsZeros(grads[i]) {
			table.collect(grads[i])
		}
	}
	return fetched
}

func (s *splitStep) buildUpdate(in graph.Inputs) []*graph.Node {
	grads := make([]*graph.Node, len(s.tables))
	for i, table := range s.tables {
		if grads[i] = in.Get(s.names[i][0]); table != nil {
			grads[i] = sparse.Rows{IDs: in.Get(s.names[i][1]), Values: grads[i]}.Dense(table.table)
		}
	}
	return []*graph.Node{s.descend(grads, in.Get(sumInput), in.Get(weightInput))}
}

// start lays out the sums at the first step, also on a rank that has no batch or has failed.
func (s *splitStep) start(batches []*data.Batch, fault error) error {
	if s.buckets != nil {
		return fault
	}
	if i := slices.IndexFunc(batches, func(b *data.Batch) bool { return b.Rows > 0 }); i >= 0 && fault == nil {
		fault = s.backward.compile(batches[i].Arrays)
	}
	if s.buckets == nil {
		s.layOut(nil)
	}
	return fault
}

func (s *splitStep) stages() []*stage { return []*stage{s.backward, s.update} }

func (s *splitStep) step(ctx context.Context, batches []*data.Batch, now moment, fault error) error {
	s.totals.reset()
	clear(s.fetched)
	s.undo.mark()
	fault = s.start(batches, fault)
	s.buckets.begin()
	if fault == nil {
		fault = s.accumulate(ctx, batches, now)
	}
	s.buckets.finish()
	for i, table := range s.tables {
		if table != nil {
			s.sums[s.names[i][1]], s.sums[s.names[i][0]] = table.finish(s.team)
			table.reset()
		}
	}
	if fault == nil {
		fault = s.update.compile(s.sums)
	}
	err := s.team.settle(&s.totals, fault)
	if err == nil {
		// All ranks have agreed to commit, so none may now back out.
		err = s.commit(context.WithoutCancel(ctx), now)
	}
	if err == nil {
		return nil
	}
	if s.undo.revert(); refused(err) {
		return s.trace(ctx, batches, now)
	}
	return err
}

// accumulate adds up the gradients and the metrics of this rank's batches.
func (s *splitStep) accumulate(ctx context.Context, batches []*data.Batch, now moment) error {
	for i, b := range batches {
		if b.Rows == 0 {
			continue
		}
		s.buckets.final = i == len(batches)-1
		results, err := s.backward.runBatch(ctx, b, now.after(i))
		if err != nil {
			return err
		}
		s.record(results, &s.totals, s.fetched)
	}
	return ctx.Err()
}

func (s *splitStep) commit(ctx context.Context, now moment) error {
	loss := s.totals.get(lossName)
	s.sums[sumInput].SetFloat(0, float64(loss.Sum))
	s.sums[weightInput].SetFloat(0, float64(loss.Weight))
	// An optimizer that adds noise needs the same key on every rank, and not that of a batch.
	results, err := s.update.run(ctx, s.sums, moment{^(now.seed - s.team.seedOffset()), now.counter, now.steps})
	if err == nil {
		s.gradNorm = results[0].Float(0)
	}
	return err
}
