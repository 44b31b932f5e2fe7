package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Alignment is the number of bytes that divides every offset in an arena, and its size.
const Alignment = 64

// An Arena places buffers in one allocation, so that those that are live together do not overlap.
type Arena struct {
	_ sealed.Growable

	Offsets []int64 // of each buffer; 0 for an empty one
	Size    int64
}

const (
	// goodEnough is the share of the peak that may be wasted before more heuristics are tried.
	goodEnough = 0.02
	// First-fit is quadratic, so it gets a number of passes that keeps their total steps bounded.
	firstFitSteps     = 1 << 24
	maxFirstFitPasses = 24
)

// Plan lays the buffers out in an arena whose size is close to their peak. The best layout is
// NP-hard to find: Plan tries heuristics until one is within 2% of the peak, or within a byte for
// each buffer, and keeps the best.
//
// It stacks buffers on a skyline, longest-lived, largest in area or largest first, and
// on up to 4,096 buffers also tries first fit. The tests hold it within 10% of the peak
// on synthetic training steps.
func Plan(buffers []Buffer) (Arena, error) {
	blocks, err := alignedBlocks(buffers)
	if err != nil {
		return Arena{}, err
	}
	peak := float64(peakOf(blocks))
	target := peak + max(goodEnough*peak, float64(len(blocks))) // A byte for each is not worth another pass.
	best := Arena{Offsets: make([]int64, len(buffers)), Size: math.MaxInt64}
	// keep records the blocks' present offsets if they are the best yet, and says whether to stop.
	keep := func() bool {
		var size int64
		for _, b := range blocks {
			size = max(size, b.end())
		}
		if size < best.Size {
			best.Size = size
			for _, b := range blocks {
				best.Offsets[b.index] = b.offset
			}
		}
		return float64(best.Size) <= target
	}
	for _, rank := range [...]func(Buffer) float64{Buffer.duration, Buffer.area, Buffer.bytes} {
		if stackOnSkyline(blocks, rank); keep() {
			return best, nil
		}
	}
	passes := min(maxFirstFitPasses, firstFitSteps/len(blocks)/len(blocks))
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(b.Size, a.Size) })
	for range passes {
		if firstFit(blocks); keep() {
			break
		}
		promoteOverflow(blocks, target)
	}
	return best, nil
}

func (b Buffer) bytes() float64    { return float64(b.Size) }
func (b Buffer) duration() float64 { return float64(b.Last-b.First) + 1 }
func (b Buffer) area() float64     { return b.bytes() * b.duration() }

// A block is a buffer that takes space, with its size rounded up.
type block struct {
	Buffer
	index  int // among the caller's buffers
	offset int64
}

func (b block) end() int64 { return b.offset + b.Size }

// alignedBlocks checks the buffers and returns their blocks, sorted by First.
func alignedBlocks(buffers []Buffer) ([]block, error) {
	blocks := make([]block, 0, len(buffers))
	var total int64
	for i, b := range buffers {
		switch {
		case b.Size < 0:
			return nil, errors.Errorf("schedule: buffer %d has the negative size %d", i, b.Size)
		case b.Size == 0:
			continue
		case b.First < 0 || b.Last < b.First:
			return nil, errors.Errorf("schedule: buffer %d lives from %d through %d; want 0 ≤ First ≤ Last", i, b.First, b.Last)
		case b.Size > math.MaxInt64-Alignment-total:
			return nil, errors.Errorf("schedule: the sizes up to buffer %d overflow 63 bits", i)
		}
		b.Size = (b.Size + Alignment - 1) / Alignment * Alignment
		total += b.Size
		blocks = append(blocks, block{Buffer: b, index: i})
	}
	slices.SortFunc(blocks, func(a, b block) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.index, b.index))
	})
	return blocks, nil
}

// peakOf returns the most bytes live at once among blocks that are sorted by First.
func peakOf(blocks []block) int64 {
	dying := slices.Clone(blocks)
	slices.SortFunc(dying, func(a, b block) int { return cmp.Compare(a.Last, b.Last) })
	var live, peak int64
	for _, b := range blocks {
		for ; dying[0].Last < b.First; dying = dying[1:] {
			live -= dying[0].Size
		}
		live += b.Size
		peak = max(peak, live)
	}
	return peak
}

// firstFit gives each block in turn the lowest offset that is free for its whole life.
func firstFit(blocks []block) {
	placed := make([]block, 0, len(blocks)) // sorted by offset
	for i := range blocks {
		b := &blocks[i]
		b.offset = 0
		for j := 0; j < len(placed) && placed[j].offset < b.end(); j++ {
			if other := &placed[j]; other.First <= b.Last && b.First <= other.Last {
				b.offset = max(b.offset, other.end())
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b.offset, func(other block, offset int64) int {
			return cmp.Compare(other.offset, offset)
		})
		placed = slices.Insert(placed, at, *b)
	}
}

// promoteOverflow moves the blocks that end above the target to the front, where the next pass
// of firstFit places them before the space is cut up.
func promoteOverflow(blocks []block, target float64) {
	var over, under []block
	for _, b := range blocks {
		if float64(b.end()) > target {
			over = append(over, b)
		} else {
			under = append(under, b)
		}
	}
	copy(blocks, append(over, under...))
}
