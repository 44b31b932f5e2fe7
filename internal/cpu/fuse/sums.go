package fuse

import (
	"math/bits"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Each part of a kernel has partial sums of its own, in float64, which are added
// in order at the end. The shape alone decides the parts, so that the bits do not
// depend on the threads. Sums down a few long rows make few parts, so threads share
// those in bands of columns, which changes no column's order.

// MaxSummedColumns bounds the width of a Sum down the columns, since each part keeps a row.
const MaxSummedColumns = 1 << 13

const (
	maxSumParts = 64
	// sumPartElements is the least that a part adds up. The ops' Cost has no say, since it must not change a result.
	sumPartElements = 1 << 11
	// A part adds up this many rows in the value's own type, before they go to its float64 row.
	stripRows = 64
	// minBand is the fewest columns of a band. It exceeds shortRow, so a band's tiles are single rows.
	minBand = 4 * piece
)

type sum struct {
	Sum
	dtype array.DType
	rows  int
}

// bandedWidth returns the columns that all the sums go down, if they are enough for two bands, or else 0.
func bandedWidth(sums []Sum) int {
	if len(sums) == 0 || !lists.Every(sums, func(s Sum) bool { return !s.AlongRows && s.Cols == sums[0].Cols && s.Cols >= 2*minBand }) {
		return 0
	}
	return sums[0].Cols
}

func (s *sum) mostParts() int {
	if s.AlongRows {
		return maxSumParts
	}
	return min(s.rows/stripRows, maxSumParts)
}

// Along the rows, a part writes the rows that lie inside it. Its partial sums are
// these: the current row so far, and its share of the row that an earlier part has begun.
const (
	currentRow = iota
	firstRow
)

// partials returns how many float64s a part needs. Down the columns, they are a row and then a strip.
func (s *sum) partials() int {
	const line = raw.CacheLine / 8 // Parts do not share one.
	if s.AlongRows {
		return line
	}
	return mathx.CeilDiv(2*s.Cols, line) * line
}

func (t task) partialsOf(index, part int) []float64 {
	start := 0
	for i := range index {
		start += t.kernel.sums[i].partials() * t.cut.Parts
	}
	size := t.kernel.sums[index].partials()
	return t.partials[start+part*size:][:size]
}

// start returns the first element of a part, counted in the order of the visit.
func (t task) start(part int) int {
	across := mathx.CeilDiv(t.kernel.cols, piece)
	from, _ := t.cut.Part(part)
	return from/across*t.kernel.cols + from%across*piece
}

func (t task) output(index int) graph.View {
	return t.call.Out[len(t.call.Out)-len(t.kernel.sums)+index]
}

// cutForSums returns the number of parts, and of the bands of each that keep so many threads busy.
func (k *Kernel) cutForSums(threads int) (parts, bands int) {
	parts = k.allRows * k.cols / sumPartElements
	for i := range k.sums {
		parts = min(parts, k.sums[i].mostParts())
	}
	parts = 1 << (bits.Len(uint(max(parts, 1))) - 1)
	if !k.banded {
		return parts, 1
	}
	return parts, max(min(mathx.CeilDiv(min(threads, k.parts), parts), k.cols/minBand), 1)
}

func (t task) runWithSums(w *parallel.Worker) {
	k, size := t.kernel, 0
	t.cut.Parts, t.bands = k.cutForSums(parallel.Width(w))
	for i := range k.sums {
		size += k.sums[i].partials() * t.cut.Parts
	}
	t.partials = parallel.Scratch[float64](w, size)
	clear(t.partials)
	t.runParts(w)
	for i := range k.sums {
		if k.sums[i].dtype == array.Float32 {
			finishSum[float32](t, i)
		} else {
			finishSum[float64](t, i)
		}
	}
}

// addTile adds the n elements from position on to each sum.
func (t task) addTile(tiles *[maxValues]unsafe.Pointer, part, position, n int) {
	for i := range t.kernel.sums {
		if s := &t.kernel.sums[i]; s.dtype == array.Float32 {
			addToSum(t, i, part, position, unsafe.Slice((*float32)(tiles[s.Value]), n))
		} else {
			addToSum(t, i, part, position, unsafe.Slice((*float64)(tiles[s.Value]), n))
		}
	}
}

func addToSum[T array.Float](t task, index, part, position int, x []T) {
	s, partials := &t.kernel.sums[index], t.partialsOf(index, part)
	row, col := position/s.Cols, position%s.Cols
	if !s.AlongRows {
		addDownColumns(partials[:s.Cols], raw.As[T](partials[s.Cols:])[:s.Cols], row, col, x)
		return
	}
	dst, start := unsafe.Slice((*T)(t.output(index).Base), s.rows), t.start(part)
	for ; len(x) > 0; row, col = row+1, 0 {
		n := min(len(x), s.Cols-col)
		partials[currentRow] += float64(kernel.Sum(x[:n]))
		switch x = x[n:]; {
		case col+n < s.Cols:
		case row*s.Cols < start:
			partials[firstRow], partials[currentRow] = partials[currentRow], 0
		default:
			dst[row], partials[currentRow] = T(partials[currentRow]), 0
		}
	}
}

func addDownColumns[T array.Float](totals []float64, strip []T, row, col int, x []T) {
	for cols := len(strip); len(x) > 0; col = 0 {
		rows, n := 1, min(len(x), cols-col)
		if n == cols {
			rows = min(len(x)/cols, stripRows-row%stripRows)
		}
		kernel.AddRows(kernel.RowsOf(strip[col:], 0), kernel.RowsOf(x, n), rows, n)
		if x, row = x[rows*n:], row+rows; row%stripRows == 0 {
			emptyStrip(totals[col:], strip[col:][:n])
		}
	}
}

func emptyStrip[T array.Float](totals []float64, strip []T) {
	for i, v := range strip {
		totals[i] += float64(v)
	}
	clear(strip)
}

func finishSum[T array.Float](t task, index int) {
	s, dst := &t.kernel.sums[index], graph.Data[T](t.output(index))
	if !s.AlongRows {
		totals := t.partialsOf(index, 0)[:s.Cols]
		for part := range t.cut.Parts {
			own := t.partialsOf(index, part)
			if emptyStrip(totals, raw.As[T](own[s.Cols:])[:s.Cols]); part > 0 {
				kernel.Add(totals, totals, own[:s.Cols])
			}
		}
		for i, total := range totals {
			dst[i] = T(total)
		}
		return
	}
	begun := 0.0 // the sum so far of a row that spans parts
	for part := range t.cut.Parts {
		own, start := t.partialsOf(index, part), t.start(part)
		if row := start / s.Cols; start%s.Cols != 0 && t.start(part+1) >= (row+1)*s.Cols {
			dst[row], begun = T(begun+own[firstRow]), 0
		}
		begun += own[currentRow]
	}
}
