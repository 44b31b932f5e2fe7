package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// An engine is the routines of one instruction set for one element type. All
// but tiles are optional; plain Go stands in for those that are nil.
type engine struct {
	lanes int // elements in a vector; a power of two
	panel int // columns in the widest tile; a power of two

	// A product works on blocks of b of at most this size.
	blockDepth, blockCols int

	// wordTerms is how many terms of a sum a tile takes in one step; see words.go.
	// An engine for quads has quantize, which makes the lines of a, and may want b unsigned.
	// If its tiles take all the values of int8, takeWhole makes the lines of an a that has only those.
	wordTerms           int
	quantize, takeWhole func(*sheet)
	unsigned            bool

	// These are like storedDots, but multiply integers; see nibbles.go. The second takes several scales in a turn.
	nibbleDots, spreadNibbleDots []func(*storedTile)

	// tiles[r-1][v-1] computes tiles of r rows and v vectors.
	tiles [][]func(*tile)

	// The largest tile takes an address from the list of ahead.go once in so many steps, or never if that is 0.
	aheadSteps int

	// wideTile computes tiles of one row and widePanels panels.
	wideTile   func(*tile)
	widePanels int

	// dots[r-1][v-1] computes one tile of r rows and v×dotLanes columns, from a b
	// whose columns are contiguous and bStep apart.
	dots     [][]func(*tile)
	dotLanes int

	// storedDots[s][r-1] computes r rows from a b in storage type s. widenNibbles decodes a column of such a b to c.
	storedDots   [storageCount][]func(*storedTile)
	widenNibbles func(*storedTile)

	// wideningTiles[s][r-1] computes one tile of r rows and wideningCols columns, from a b with contiguous rows.
	wideningTiles [storageCount][]func(*tile)
	wideningCols  int

	// shortDots is like storedDots for int8, with rows of a that roundToShorts has made 16-bit integers.
	shortDots     []func(*storedTile)
	roundToShorts func(*sheet)

	// sparseTile skips the terms that markNonzeros has not marked: that sets a
	// bit of dst for each element of src that is not zero.
	sparseTile   func(*sparseTile)
	markNonzeros func(dst *uint64, src *byte, words int)

	copyWords copier
	transpose func(*transfer) // needs a multiple of stripBytes in each row of dst

	// An engine for pairs has these. halveRows rounds the rows of operand 1 to those of
	// operand 0. The copiers make each row of words from two of float32, or of bfloat16.
	halveRows              func(*sheet)
	pairFloats, pairHalves copier
	toBFloat16             loop // if it is faster than the instruction set's

	adam         func(operands *adamOperands, n int)
	rowLoops     [rowOpCount]func(*sheet) // Those of an engine for pairs write bfloat16.
	halfRowLoops [rowOpCount]func(*sheet) // These read bfloat16 too.
}

// A copier packs a matrix with contiguous rows. panels deals each row out to whole panels that
// are dstStride apart. edge lays the rows end to end, each padded with zeros to whole vectors.
type copier struct{ panels, edge func(*transfer) }

// A transfer describes a copy of a matrix. Strides are in bytes, and rows and
// cols, which count the source's elements, or its pairs of rows, are positive.
type transfer struct {
	dst, src             unsafe.Pointer
	dstStride, srcStride int
	rows, cols           int
}

func (e engine) withBlocks(depth, cols int) engine {
	e.blockDepth, e.blockCols, e.wordTerms = depth, cols, max(e.wordTerms, 1)
	return e
}

var (
	int32Engine = goEngine[int32]()
	int64Engine = goEngine[int64]()
	uint8Engine = goEngine[uint8]()
)

// engineFor returns the active engine for T. Its tests fold to constants.
func engineFor[T array.Number]() *engine {
	size, isFloat := unsafe.Sizeof(T(0)), T(1)/2 != 0
	switch {
	case isFloat && size == 4:
		return &active.float32
	case isFloat:
		return &active.float64
	case size == 4:
		return &int32Engine
	case size == 8:
		return &int64Engine
	default:
		return &uint8Engine
	}
}

func sizeOf[T array.Element]() int {
	var element T
	return int(unsafe.Sizeof(element))
}

// noEscape returns p, hidden from escape analysis. An engine's routines keep no
// pointers, but the compiler cannot see that through a function value, and would
// move their arguments to the heap. A pointer check here could move the stack
// while the address is only a number.
//
//go:nocheckptr
func noEscape[T any](p *T) *T {
	address := uintptr(unsafe.Pointer(p))
	return *(**T)(unsafe.Pointer(&address))
}

// roundUp rounds n up to a multiple of a power of two.
func roundUp(n, powerOfTwo int) int { return (n + powerOfTwo - 1) &^ (powerOfTwo - 1) }
