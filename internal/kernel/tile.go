package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// A tile is the argument of the routines at the heart of the product. Each
// routine keeps a tile of c of one shape in registers, and computes down×across
// such tiles. Strides are in bytes, and all counts but tail are positive.
//
// Every routine sums an element's products in order, from zero, and then adds
// the old value if asked. So the bits do not depend on how c is cut into tiles.
type tile struct {
	c, a, b      unsafe.Pointer
	cRow, aRow   int // from one row to the next
	aStep, bStep int // from one term of the sum to the next
	bPanel       int // from one panel of b to the next
	depth        int // terms in each sum
	down, across int
	tail         int // lanes of c in a tile's last vector, or 0 for all; b has them all
	accumulate   bool

	// These come after the old value. Only the tiles that can read a packed b heed them.
	bias    unsafe.Pointer // of the first column, or nil
	ceiling ceilingBits

	// The next aheadTiles tiles that can do so prefetch the addresses in a list, and move on in it.
	// The narrowest dots prefetch the memory from ahead on, as much as they read.
	ahead      uintptr
	aheadTiles int
}

const goLanes = 4

func goEngine[T array.Number]() engine {
	return engine{
		lanes: goLanes, panel: goLanes,
		tiles: [][]func(*tile){
			{func(t *tile) { tileGo[T](t, 1) }},
			{func(t *tile) { tileGo[T](t, 2) }},
		},
	}.withBlocks(256, 128)
}

// tileGo is the twin of the assembly tiles, for one or two rows.
func tileGo[T array.Number](t *tile, rows int) {
	cols := goLanes
	if t.tail != 0 {
		cols = t.tail
	}
	for i := 0; i < t.down*rows; i += rows {
		for j := range t.across {
			sums := sumsGo[T](t, unsafe.Add(t.a, i*t.aRow), unsafe.Add(t.a, (i+rows-1)*t.aRow), unsafe.Add(t.b, j*t.bPanel))
			for r := range rows {
				c := unsafe.Slice((*T)(unsafe.Add(t.c, (i+r)*t.cRow+j*goLanes*sizeOf[T]())), cols)
				if t.accumulate {
					addGo(c, c, sums[r][:cols])
				} else {
					copy(c, sums[r][:])
				}
				if t.bias != nil {
					addGo(c, c, unsafe.Slice((*T)(t.bias), j*goLanes+cols)[j*goLanes:])
				}
				rectifyGo(c, t.ceiling)
			}
		}
	}
}

// sumsGo multiplies two rows of a by a panel of b.
func sumsGo[T array.Number](t *tile, upper, lower, b unsafe.Pointer) [2][goLanes]T {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	for k := range t.depth {
		u, l := *(*T)(unsafe.Add(upper, k*t.aStep)), *(*T)(unsafe.Add(lower, k*t.aStep))
		row := (*[goLanes]T)(unsafe.Add(b, k*t.bStep))
		u0, l0 = u0+u*row[0], l0+l*row[0]
		u1, l1 = u1+u*row[1], l1+l*row[1]
		u2, l2 = u2+u*row[2], l2+l*row[2]
		u3, l3 = u3+u*row[3], l3+l*row[3]
	}
	return [2][goLanes]T{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}
