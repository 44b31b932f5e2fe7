package arch

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// A lowRank is what a saved adapter does to a weight, seen as a matrix of its first axis by the
// rest: it adds left·right, and for DoRA then scales each output.
type lowRank struct {
	left, right      []float32
	rows, rank, cols int
	flipped          bool      // the outputs are the columns
	gains            []float32 // nil without DoRA
}

// A factor is one of an adapter's two matrices.
type factor struct {
	*tensor
	flipped bool // the file holds its transpose
}

func (f factor) read(rows, cols int) ([]float32, error) {
	var stored []float32
	if err := f.readAt(floatsIn(&stored, f.shape...), 0); err != nil || !f.flipped {
		return stored, err
	}
	values := make([]float32, len(stored))
	kernel.Transpose(values, stored, cols, rows, cols, rows)
	return values, nil
}

// newLowRank reads the change scale·up·down to a weight of out × in, or to a flipped one.
func newLowRank(weight, down, up *tensor, flipped bool, scale func(rank int) float64) (c *lowRank, err error) {
	misfit := errors.Errorf("the adapter's %q is %v and its %q is %v, which does not fit a weight of %v", down.name, down.shape, up.name, up.shape, weight.shape)
	if min(len(weight.shape), len(down.shape), len(up.shape)) < 2 || min(down.shape.Size(), up.shape.Size()) == 0 {
		return nil, misfit
	}
	c = &lowRank{rows: weight.shape[0], rank: down.shape[0], cols: weight.shape[1:].Size(), flipped: flipped}
	left, right, out, in := factor{up, false}, factor{down, false}, c.rows, c.cols
	if flipped {
		left, right, out, in = factor{down, true}, factor{up, true}, in, out
	}
	if down.shape[1:].Size() != in || up.shape[0] != out || up.shape[1:].Size() != c.rank {
		return nil, misfit
	}
	if c.left, err = left.read(c.rows, c.rank); err != nil {
		return nil, err
	}
	kernel.Scale(c.left, c.left, float32(scale(c.rank)))
	c.right, err = right.read(c.rank, c.cols)
	return c, err
}

// apply changes the weight's elements from the given one on.
func (c *lowRank) apply(values []float32, first int) {
	for at := 0; at < len(values); {
		row, col := (first+at)/c.cols, (first+at)%c.cols
		part := values[at:min(at+c.cols-col, len(values))]
		for k, by := range c.left[row*c.rank:][:c.rank] {
			kernel.Axpy(part, c.right[k*c.cols+col:][:len(part)], by)
		}
		for i := 0; c.gains != nil && i < len(part); i++ {
			part[i] *= c.gains[c.output(row, col+i)]
		}
		at += len(part)
	}
}

func (c *lowRank) output(row, col int) int {
	if c.flipped {
		return col
	}
	return row
}

// rescale gives the weights of each output of t, which has the change c, the norm in magnitudes.
func (c *lowRank) rescale(t, magnitudes *tensor) error {
	squares := make([]float64, c.output(c.rows, c.cols))
	if magnitudes.shape.Size() != len(squares) {
		return errors.Errorf("the adapter's %q is %v, and the layer has %d outputs", magnitudes.name, magnitudes.shape, len(squares))
	}
	var scratch, gains []float32
	for row, step := 0, max(pieceElements/c.cols, 1); row < c.rows; row += step {
		piece := floatsIn(&scratch, min(step, c.rows-row), c.cols)
		if err := t.readAt(piece, row*c.cols); err != nil {
			return err
		}
		for i := range piece.Shape()[0] {
			for col, value := range array.Data[float32](piece)[i*c.cols:][:c.cols] {
				squares[c.output(row+i, col)] += float64(value) * float64(value)
			}
		}
	}
	if err := magnitudes.readAt(floatsIn(&gains, len(squares)), 0); err != nil {
		return err
	}
	for i, square := range squares {
		gains[i] /= float32(math.Sqrt(square))
	}
	c.gains = gains
	return nil
}
