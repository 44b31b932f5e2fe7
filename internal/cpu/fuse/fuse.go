// Package fuse runs a chain of elementwise ops in one pass over memory. It
// calls each op's own loop on tiles that fit the first-level cache, so a fused
// chain gives the same bits as its ops do one by one.
package fuse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// MaxSteps is the longest chain that a Kernel takes.
const MaxSteps = 40

// maxValues covers three new inputs, a result and a copy of it per step.
const maxValues = 5 * MaxSteps

const (
	tileElements = 512
	// shortRow is the length below which a tile spans several rows, at the
	// price of gathering the operands whose rows are not back to back.
	shortRow = 96
	// partWork is the additions that are worth handing to another thread.
	partWork = 1 << 13
)

// The limits of a WideLoop.
const (
	MaxOperands = 6
	MaxResults  = 3
)

// WideLoop computes several results at once, any of which may be the same
// memory as an operand.
type WideLoop = func(n int, results [MaxResults]unsafe.Pointer, operands [MaxOperands]unsafe.Pointer)

// Step computes one value of a chain. Values are numbered: first the inputs,
// then the steps. A step has a Run or a Wide, unless it follows a Wide and
// stands for one of its further results.
type Step struct {
	Name     string
	Run      func(n int, dst, a, b, c unsafe.Pointer)
	Wide     WideLoop
	DType    array.DType
	Operands []int
}

// Chain describes the work of a Kernel. No value is a string.
type Chain struct {
	In      []graph.View // broadcast to the shape of the outputs
	Out     []graph.View // dense, and all in one layout
	Steps   []Step
	Results []int // the step's value that each output takes; all differ
	// Cost is how long the steps take for one element, in additions.
	Cost float64
	// Shared lists the pairs of an output and an input that are the same memory.
	Shared [][2]int
}

// Kernel is a Chain that is ready to run.
type Kernel struct {
	steps    []step
	operands []operand // the inputs, then the outputs
	inputs   int
	temps    []temp
	scratch  int // bytes

	outer               []int // lengths
	rows, cols          int
	tileRows, tileCols  int
	across, down, tiles int // counts of tiles
	parts               int // the most that are worth making

	lastRead, written []int // by value, in steps; lastRead is -1 for a value that none reads
}

type step struct {
	run  func(n int, dst, a, b, c unsafe.Pointer)
	wide WideLoop
	dst  int
	in   [MaxOperands]uint8
}

type operand struct {
	value    int
	size     int          // of an element
	outer    []int        // strides
	row, col int          // strides
	gather   strided.Tile // nil if a tile is contiguous where it lies
}

// temp is a value whose tile lies in scratch memory.
type temp struct{ value, offset int }

// New prepares a chain.
func New(chain Chain) *Kernel {
	k := &Kernel{inputs: len(chain.In)}
	k.traceUses(chain)
	for _, pair := range chain.Shared {
		if k.lastRead[pair[1]] > k.written[chain.Results[pair[0]]] {
			chain = withLateStore(chain, pair[0])
			k.traceUses(chain)
		}
	}
	for i, s := range chain.Steps {
		ready := step{run: s.Run, wide: s.Wide, dst: k.inputs + i}
		for j, value := range s.Operands {
			ready.in[j] = uint8(value)
		}
		if s.Run != nil || s.Wide != nil {
			k.steps = append(k.steps, ready)
		}
	}
	if chain.Out[0].Shape.Size() > 0 {
		k.cutTiles(chain)
		k.placeTemps(chain)
	}
	return k
}

func (k *Kernel) traceUses(chain Chain) {
	count := len(chain.In) + len(chain.Steps)
	k.lastRead, k.written = slices.Repeat([]int{-1}, count), make([]int, count)
	for i, s := range chain.Steps {
		k.written[len(chain.In)+i] = i
		for _, value := range s.Operands {
			k.lastRead[value] = i
		}
	}
}

// withLateStore delays writing an output until every step has read its inputs.
func withLateStore(chain Chain, output int) Chain {
	size := chain.Out[output].DType.Size()
	store := func(n int, dst, a, _, _ unsafe.Pointer) {
		copy(unsafe.Slice((*byte)(dst), n*size), unsafe.Slice((*byte)(a), n*size))
	}
	chain.Steps = append(slices.Clip(chain.Steps), Step{Run: store, DType: chain.Out[output].DType, Operands: []int{chain.Results[output]}})
	chain.Results = slices.Clone(chain.Results)
	chain.Results[output] = len(chain.In) + len(chain.Steps) - 1
	return chain
}

// MayOverwrite reports whether an output may be the same memory as an input of its layout.
func (k *Kernel) MayOverwrite(output, input int) bool {
	return k.tiles > 0 && k.lastRead[input] <= k.written[k.operands[k.inputs+output].value]
}

// cutTiles walks the axes in the outputs' order, joined wherever every operand allows.
func (k *Kernel) cutTiles(chain Chain) {
	views := slices.Concat(chain.In, chain.Out)
	lengths, strides := joinedAxes(chain.Out[0], views)
	row := len(lengths) - 2
	k.outer, k.rows, k.cols = lengths[:row], lengths[row], lengths[row+1]

	pieces := mathx.CeilDiv(k.cols, tileElements)
	k.tileRows, k.tileCols = 1, min(k.cols, mathx.CeilDiv(k.cols, 16*pieces)*16)
	if k.cols < shortRow {
		k.tileRows = min(k.rows, tileElements/k.cols)
	}
	k.across, k.down = mathx.CeilDiv(k.cols, k.tileCols), mathx.CeilDiv(k.rows, k.tileRows)
	k.tiles = array.Shape(k.outer).Size() * k.down * k.across
	k.parts = int(min(chain.Cost*float64(chain.Out[0].Shape.Size())/partWork, float64(k.tiles)))

	for i, v := range views {
		o := operand{value: i, size: v.DType.Size(), outer: strides[i][:row], row: strides[i][row], col: strides[i][row+1]}
		if i >= k.inputs {
			o.value = chain.Results[i-k.inputs]
		}
		if scattered := k.cols > 1 && o.col != 1 || k.tileRows > 1 && o.row != k.cols; scattered && k.lastRead[o.value] >= 0 {
			o.gather = strided.CopyTile(v.DType)
		}
		k.operands = append(k.operands, o)
	}
}

// joinedAxes returns two lengths or more, and the strides of each view along them.
func joinedAxes(out graph.View, views []graph.View) (lengths []int, strides [][]int) {
	var axes []int
	for axis, length := range out.Shape {
		if length > 1 {
			axes = append(axes, axis)
		}
	}
	slices.SortFunc(axes, func(a, b int) int { return cmp.Compare(out.Strides[b], out.Strides[a]) })
	strides = make([][]int, len(views))
	for _, axis := range axes {
		last := len(lengths) - 1
		joins := last >= 0
		for i, v := range views {
			joins = joins && strides[i][last] == v.Strides[axis]*out.Shape[axis]
		}
		if !joins {
			lengths = append(lengths, 1)
			last++
		}
		lengths[last] *= out.Shape[axis]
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

// placeTemps gives scratch memory to the gathered inputs and to the steps that
// are not outputs. Steps reuse the tiles of values that are dead.
func (k *Kernel) placeTemps(chain Chain) {
	reserve := func(size int) int {
		offset := k.scratch
		k.scratch += mathx.CeilDiv(k.tileRows*k.tileCols*size, 64) * 64
		return offset
	}
	for _, o := range k.operands[:k.inputs] {
		if o.gather != nil {
			k.temps = append(k.temps, temp{o.value, reserve(o.size)})
		}
	}
	holder := map[int]int{} // by offset, the latest step to use it
	var offsets []int
	for i, s := range chain.Steps {
		if slices.Contains(chain.Results, k.inputs+i) {
			continue
		}
		free := slices.IndexFunc(offsets, func(offset int) bool {
			earlier := holder[offset]
			return k.lastRead[k.inputs+earlier] <= i && chain.Steps[earlier].DType.Size() == s.DType.Size()
		})
		if free < 0 {
			free, offsets = len(offsets), append(offsets, reserve(s.DType.Size()))
		}
		holder[offsets[free]] = i
		k.temps = append(k.temps, temp{k.inputs + i, offsets[free]})
	}
}

// String gives a line to each loop. Inputs are numbered x0, x1…, outputs y0, y1…, and the rest t0, t1….
func (c Chain) String() string {
	name := func(value int) string {
		switch output := slices.Index(c.Results, value); {
		case value < len(c.In):
			return fmt.Sprint("x", value)
		case output >= 0:
			return fmt.Sprint("y", output)
		default:
			return fmt.Sprint("t", value-len(c.In))
		}
	}
	var text strings.Builder
	for i, s := range c.Steps {
		if s.Name == "" {
			continue
		}
		written := []int{len(c.In) + i}
		for j := i + 1; j < len(c.Steps) && c.Steps[j].Name == ""; j++ {
			written = append(written, len(c.In)+j)
		}
		fmt.Fprintf(&text, "%s = %s %s\n", strings.Join(lists.Map(written, name), " "), s.Name, strings.Join(lists.Map(s.Operands, name), " "))
	}
	return text.String()
}
