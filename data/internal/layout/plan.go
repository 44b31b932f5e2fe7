package layout

import (
	"slices"

	"github.com/reprise-ml/reprise/data/internal/order"
)

// Piece is a run of one sequence's steps in one row of a batch.
type Piece struct {
	order.Ref
	Row, At int // where it goes
	From, N int // which steps
}

// Plan is a batch before any data is read. Its pieces are in the order of their rows.
type Plan struct {
	Rows, Steps int
	Pieces      []Piece
}

// Share returns one worker's rows of the plan, renumbered from 0 in place.
func (p Plan) Share(rank, workers int) Plan {
	from, to := int(int64(p.Rows)*int64(rank)/int64(workers)), int(int64(p.Rows)*int64(rank+1)/int64(workers))
	firstOf := func(row int) int {
		i, _ := slices.BinarySearchFunc(p.Pieces, row, func(pc Piece, row int) int { return pc.Row - row })
		return i
	}
	p.Rows, p.Pieces = to-from, p.Pieces[firstOf(from):firstOf(to)]
	for i := range p.Pieces {
		p.Pieces[i].Row -= from
	}
	return p
}
