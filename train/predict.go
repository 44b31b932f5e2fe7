package train

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// PredictOptions adjust [Predict].
type PredictOptions struct {
	_ sealed.Growable

	// Compile is given to the compiler.
	Compile reprise.Options
}

// Predict runs forward on one sweep of a reader, in evaluation mode. It returns
// an array for each output, with a row for each sequence in the order of the
// source, however the reader shuffles. It leaves every variable as it found it.
//
// Each output needs a row for each row of the batch. Its second axis may differ
// from batch to batch, and is then padded with zeros to the longest. The
// reader's layout must be [data.Padded].
func Predict(ctx context.Context, forward func(in graph.Inputs) []*graph.Node, reader *data.Reader, options PredictOptions) ([]*array.Array, error) {
	if forward == nil || reader == nil {
		return nil, errors.New("train: Predict needs a function and a reader")
	}
	var undo undo
	defer undo.revert()
	stage := newStage("prediction", graph.Evaluation, options.Compile, func(in graph.Inputs) []*graph.Node {
		defer undo.watch(in.Graph())
		return forward(in)
	})
	p := predictions{streams: reader.Streams(), rows: int(reader.Sequences())}
	if err := stage.sweep(ctx, reader, 0, p.add); err != nil {
		return nil, errors.Wrap(err, "train")
	}
	if p.filled != p.rows {
		return nil, errors.Errorf("train: the reader gave %d of its %d sequences: Predict needs one without DropLast or Shard", p.filled, p.rows)
	}
	return p.outputs, nil
}

type predictions struct {
	streams      []data.Stream
	rows, filled int
	outputs      []*array.Array
}

func (p *predictions) add(b *data.Batch, results []*array.Array) (err error) {
	if slices.ContainsFunc(p.streams, func(s data.Stream) bool { return s.Timed && b.Arrays[s.Name+".starts"] != nil }) {
		return errors.New("Predict needs a row per sequence: use the Padded layout")
	}
	if p.outputs == nil {
		p.outputs = make([]*array.Array, len(results))
	}
	if len(results) != len(p.outputs) {
		return errors.Errorf("one batch has %d outputs, and another %d", len(p.outputs), len(results))
	}
	for i, result := range results {
		if result.Rank() == 0 || result.Shape()[0] != b.Rows {
			return errors.Errorf("output %d is %v, and needs a row for each of the batch's %d", i, graph.TypeOf(result), b.Rows)
		}
		if p.outputs[i], err = p.withRoom(p.outputs[i], result); err != nil {
			return errors.Wrapf(err, "output %d", i)
		}
		for row, id := range b.IDs {
			copyRow(p.outputs[i], int(id), result, row)
		}
	}
	p.filled += b.Rows
	return nil
}

// withRoom returns all, or a copy of it with a longer second axis, so that the rows of part fit.
func (p *predictions) withRoom(all, part *array.Array) (*array.Array, error) {
	shape := slices.Concat([]int{p.rows}, part.Shape()[1:])
	if all == nil {
		return array.New(part.DType(), shape...)
	}
	if all.DType() != part.DType() || all.Rank() != part.Rank() || all.Rank() > 2 && !all.Shape()[2:].Equal(shape[2:]) {
		return nil, errors.Errorf("a batch gives %v, which does not fit the earlier rows, %v", graph.TypeOf(part), graph.TypeOf(all))
	}
	if all.Rank() == 1 || all.Shape()[1] >= shape[1] {
		return all, nil
	}
	longer, err := array.New(part.DType(), shape...)
	for row := 0; err == nil && row < p.rows; row++ {
		copyRow(longer, row, all, row)
	}
	return longer, err
}

// copyRow copies a row of src to the start of a row of dst.
func copyRow(dst *array.Array, to int, src *array.Array, from int) {
	wide, narrow := dst.Shape()[1:].Size(), src.Shape()[1:].Size()
	if dst.DType() == array.String {
		copy(array.Data[string](dst)[to*wide:], array.Data[string](src)[from*narrow:][:narrow])
		return
	}
	size := dst.DType().Size()
	copy(dst.Bytes()[to*wide*size:], src.Bytes()[from*narrow*size:][:narrow*size])
}
