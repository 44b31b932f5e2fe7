package window

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// A picture is one image, or a copy of a part of one.
type picture[T array.Float] struct {
	Input[T]
	rows, cols, channels int
}

// A frame is a rectangle of positions, which may reach outside a picture.
type frame struct{ row, col, rows, cols int }

func (p picture[T]) holds(f frame) bool {
	return f.row >= 0 && f.col >= 0 && f.row+f.rows <= p.rows && f.col+f.cols <= p.cols
}

// grids returns the tiles that start at a position, two columns apart.
func (p picture[T]) grids(row, col int) kernel.Grids[T] {
	return kernel.Grids[T]{Data: p.Data[(row*p.cols+col)*p.channels:], Stride: 2 * p.channels, Down: p.cols * p.channels, Across: p.channels}
}

func (p picture[T]) line(row, from, to int) []T {
	return p.Data[(row*p.cols+from)*p.channels : (row*p.cols+to)*p.channels]
}

func (p picture[T]) blank(w *parallel.Worker, f frame) picture[T] {
	return picture[T]{Input[T]{Data: parallel.Scratch[T](w, f.rows*f.cols*p.channels)}, f.rows, f.cols, p.channels}
}

// readFor is read for a transform into some planes. If both are narrow, pairs of channels move as one.
func (p picture[T]) readFor(w *parallel.Worker, f frame, dst planes[T]) kernel.Grids[T] {
	if !p.isNarrow() || !dst.rounded {
		return p.read(w, f)
	}
	tiles := picture[T]{Input[T]{Data: raw.As[T](p.BFloat16)}, p.rows, p.cols, p.channels / 2}.read(w, f)
	tiles.Rounded = true
	return tiles
}

// read returns the tiles of a frame, with zeros outside the picture.
func (p picture[T]) read(w *parallel.Worker, f frame) kernel.Grids[T] {
	if p.holds(f) && !p.isNarrow() {
		return p.grids(f.row, f.col)
	}
	part := p.blank(w, f)
	from, to := within(f.col, 1, f.cols, 0, p.cols)
	for i := range f.rows {
		if row := f.row + i; row < 0 || row >= p.rows || from == to {
			clear(part.line(i, 0, f.cols))
		} else {
			clear(part.line(i, 0, from))
			p.copyTo(part.line(i, from, to), (row*p.cols+f.col+from)*p.channels)
			clear(part.line(i, to, f.cols))
		}
	}
	return part.grids(0, 0)
}

// write copies the part of a frame that lies within p.
func (p picture[T]) write(f frame, part picture[T]) {
	for i := range min(f.rows, p.rows-f.row) {
		copy(p.line(f.row+i, f.col, min(f.col+f.cols, p.cols)), part.line(i, 0, f.cols))
	}
}
