package fuse

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/raw"
)

const (
	tileElements = 1024
	// shortRow is the length below which a tile spans several rows, at the
	// price of gathering the operands whose rows are not back to back.
	shortRow = 96
	// partWork is the additions that are worth handing to another thread.
	partWork = 1 << 13
	// Threads share a row in pieces of so many elements.
	piece = 64
	// pollTiles is how many tiles run between two looks at whether the run is cancelled.
	pollTiles = 256
)

// Kernel is a Chain that is ready to run. It sees its operands as lines, each of which is a matrix.
type Kernel struct {
	steps    []step
	operands []operand // the inputs, then the outputs
	inputs   int
	temps    []temp
	scratch  int // bytes
	product  *Product
	sums     []sum
	banded   bool // whether threads may share the sums by columns
	oneTile  bool // whether each operand is one contiguous tile, and the steps are all the work

	outer      []int // the lengths of the axes that count the lines
	rows, cols int
	allRows    int
	cost       float64
	parts      int // the most that are worth making
}

type step struct {
	run  func(n int, dst, a, b, c unsafe.Pointer)
	wide WideLoop
	dst  int
	in   [MaxOperands]uint8
}

type operand struct {
	value    int
	size     int   // of an element
	outer    []int // strides
	row, col int   // strides
	// move copies a tile that is not contiguous to or from the scratch memory at offset.
	move   strided.Tile
	offset int
}

// temp is a value whose tile lies in scratch memory.
type temp struct{ value, offset int }

// New prepares a chain.
func New(chain Chain) *Kernel {
	for _, pair := range chain.Shared {
		if !chain.MayOverwrite(pair[0], pair[1]) {
			chain.storeLate(pair[0])
		}
	}
	k := &Kernel{inputs: len(chain.In), product: chain.Product, cost: chain.Cost}
	for i, s := range chain.Steps {
		ready := step{run: s.Run, wide: s.Wide, dst: k.inputs + i}
		for j, value := range s.Operands {
			ready.in[j] = uint8(value)
		}
		if s.Run != nil || s.Wide != nil {
			k.steps = append(k.steps, ready)
		}
	}
	size := chain.In[0].Shape.Size()
	if size == 0 {
		return k
	}
	k.layOut(&chain)
	k.placeTemps(&chain)
	k.parts = int(min(chain.Cost*float64(size)/partWork, float64(k.allRows*mathx.CeilDiv(k.cols, piece))))
	k.oneTile = k.product == nil && chain.Sums == nil && k.allRows == 1 && k.cols <= tileElements && k.parts <= 1 &&
		lists.Every(k.operands, func(o operand) bool { return o.col == 1 || k.cols == 1 })
	k.banded = bandedWidth(chain.Sums) == k.cols
	for _, s := range chain.Sums {
		k.sums = append(k.sums, sum{s, chain.dtype(s.Value), size / s.Cols})
	}
	return k
}

// reserve sets scratch memory aside for a tile.
func (k *Kernel) reserve(elementSize int) (offset int) {
	offset = k.scratch
	k.scratch += mathx.CeilDiv(min(tileElements, k.rows*k.cols)*elementSize, raw.CacheLine) * raw.CacheLine
	return offset
}

func (k *Kernel) layOut(chain *Chain) {
	views, u := slices.Concat(chain.In, chain.Out), chain.uses()
	lengths, strides := joinedAxes(chain, views)
	row := len(lengths) - 2
	k.outer, k.rows, k.cols = lengths[:row], lengths[row], lengths[row+1]
	k.allRows = array.Shape(k.outer).Size() * k.rows
	for i, v := range views {
		o := operand{value: i, size: v.DType.Size(), outer: strides[i][:row], row: strides[i][row], col: strides[i][row+1]}
		if i >= k.inputs {
			o.value = chain.Results[i-k.inputs]
		}
		if i >= k.inputs || u.lastRead[i] >= 0 {
			o.move, o.offset = strided.CopyTile(v.DType), k.reserve(o.size)
		}
		k.operands = append(k.operands, o)
	}
}

// joinedAxes returns two lengths or more, and the strides of each view along
// them. Axes are in the order of the visit, and joined wherever every view
// allows, except that the rows of a product or of banded sums stay rows.
func joinedAxes(chain *Chain, views []graph.View) (lengths []int, strides [][]int) {
	shape := views[0].Shape
	axes := slices.DeleteFunc(mathx.Below(len(shape)), func(axis int) bool { return shape[axis] == 1 })
	slices.SortFunc(axes, func(a, b int) int { return cmp.Compare(chain.Strides[b], chain.Strides[a]) })
	strides = make([][]int, len(views))
	rowLength := bandedWidth(chain.Sums)
	if chain.Product != nil && chain.Product.Convolve == nil {
		rowLength = shape[len(shape)-1]
	}
	for _, axis := range axes {
		last := len(lengths) - 1
		joins := last >= 0 && shape[axis:].Size() != rowLength
		for i, v := range views {
			joins = joins && strides[i][last] == v.Strides[axis]*shape[axis]
		}
		if !joins {
			lengths = append(lengths, 1)
			last++
		}
		lengths[last] *= shape[axis]
		for i, v := range views {
			strides[i] = append(strides[i][:last], v.Strides[axis])
		}
	}
	for len(lengths) < 2 {
		lengths = slices.Insert(lengths, 0, 1)
		for i := range strides {
			strides[i] = slices.Insert(strides[i], 0, 0)
		}
	}
	return lengths, strides
}

// placeTemps gives scratch memory to the steps that are not outputs. They reuse the tiles of values that are dead.
func (k *Kernel) placeTemps(chain *Chain) {
	u := chain.uses()
	holder := map[int]int{} // by offset, the latest step to use it
	var offsets []int
	for i, s := range chain.Steps {
		if slices.Contains(chain.Results, k.inputs+i) {
			continue
		}
		free := slices.IndexFunc(offsets, func(offset int) bool {
			earlier := holder[offset]
			return u.lastRead[k.inputs+earlier] <= i && chain.Steps[earlier].DType.Size() == s.DType.Size()
		})
		if free < 0 {
			free, offsets = len(offsets), append(offsets, k.reserve(s.DType.Size()))
		}
		holder[offsets[free]] = i
		k.temps = append(k.temps, temp{k.inputs + i, offsets[free]})
	}
}
