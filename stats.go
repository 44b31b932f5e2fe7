package reprise

import (
	"fmt"
	"time"

	"github.com/reprise-ml/reprise/internal/room"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Stats sums up what the compiler did.
type Stats struct {
	_ sealed.Growable

	Nodes int // in the graph that was compiled
	// Instructions counts each body once, and like updates of variables as one.
	Instructions int
	Bodies       int // of loops, calls and branches
	ArenaBytes   int // the working memory of one run
	PeakBytes    int // the most of it that is live at once
	CompileTime  time.Duration
	ISA          string // the instruction set of the kernels, or the name of another device

	// ProductFLOPs counts the multiplications and additions of one run's matrix
	// products, convolutions and attention, as their definitions have them.
	ProductFLOPs float64
}

// Stats returns the figures of p.
func (p *Program) Stats() Stats {
	listing := p.code.Listing()
	s := Stats{
		Nodes: p.nodes, Bodies: len(listing.Bodies) - 1,
		ArenaBytes: p.code.ArenaBytes(), PeakBytes: listing.Peak.Bytes, CompileTime: p.compileTime, ISA: listing.Target,
		ProductFLOPs: p.flops,
	}
	for _, body := range listing.Bodies {
		s.Instructions += len(body)
	}
	return s
}

// String puts the figures on one line.
func (s Stats) String() string {
	return fmt.Sprintf("%d nodes became %d instructions with %d bodies; arena %s; compiled in %v for %s",
		s.Nodes, s.Instructions, s.Bodies, room.Format(s.ArenaBytes), s.CompileTime.Round(100*time.Microsecond), s.ISA)
}
