// Package fuse runs elementwise ops in one pass over memory, together with the
// product or convolution that feeds them or the sums that read them.
//
// A [Chain] is its small IR. Each step calls an op's own loop on a tile that fits
// the first-level cache, so a chain gives the same bits as its ops do one by one.
package fuse

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lists"
)

// MaxSteps is the longest chain that a Kernel takes.
const MaxSteps = 40

// maxValues covers three new inputs, a result and a copy of it per step.
const maxValues = 5 * MaxSteps

// The limits of a WideLoop.
const (
	MaxOperands = 6
	MaxResults  = 3
)

// WideLoop computes several results at once, any of which may be the same
// memory as an operand.
type WideLoop = func(n int, results [MaxResults]unsafe.Pointer, operands [MaxOperands]unsafe.Pointer)

// Chain describes the work of a Kernel. No value is a string. Values are
// numbered: first the inputs, then the steps.
//
// The call that runs it has the operands In, and then those of the Product. Its
// outputs are Out, and then one for each of the Sums.
type Chain struct {
	// In and Out all have one shape. Elements are visited in the order in which
	// Strides, which are dense, would lay them out.
	In, Out []graph.View
	Strides []int

	Product *Product
	Steps   []Step
	Results []int // the step's value that each output takes; all differ
	Sums    []Sum // none with a Product

	// Cost is how long the steps take for one element, in additions.
	Cost float64
	// Shared lists the pairs of an output and an input that are the same memory.
	Shared [][2]int
}

// Step computes one value. It has a Run or a Wide, unless it follows a Wide and
// stands for one of its further results.
type Step struct {
	Name     string
	Run      func(n int, dst, a, b, c unsafe.Pointer)
	Wide     WideLoop
	DType    array.DType
	Operands []int
}

// A Product computes an input, whose last axis is its columns. The steps run on
// each piece as soon as it is done, on the thread that has it in its cache.
type Product struct {
	attr.Product
	Input int
	// Convolve, if it is set, computes the input in place of a product, in the order of the visit.
	Convolve attr.Convolver
	// Ceiling, unless it is 0, does all that the steps would do to a convolution.
	Ceiling kernel.Ceiling
}

// A Sum adds up a value of floats that is seen as a matrix of Cols columns, in
// the order of the visit: along each row, or else down each column.
type Sum struct {
	Value, Cols int
	AlongRows   bool
}

func (c *Chain) dtype(value int) array.DType {
	if value < len(c.In) {
		return c.In[value].DType
	}
	return c.Steps[value-len(c.In)].DType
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
	if c.Product != nil && c.Product.Convolve != nil {
		fmt.Fprintf(&text, "%s = convolution\n", name(c.Product.Input))
	} else if c.Product != nil {
		fmt.Fprintf(&text, "%s = product\n", name(c.Product.Input))
	}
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
	for i, sum := range c.Sums {
		what := map[bool]string{true: "rows", false: "columns"}[sum.AlongRows]
		fmt.Fprintf(&text, "y%d = sums of the %s of %s, %d wide\n", len(c.Out)+i, what, name(sum.Value), sum.Cols)
	}
	return text.String()
}

// uses tells, by value and in steps, when each is written and last read. The
// sums read after all steps, and a value that nothing reads has -1.
type uses struct{ written, lastRead []int }

func (c *Chain) uses() uses {
	count := len(c.In) + len(c.Steps)
	u := uses{make([]int, count), slices.Repeat([]int{-1}, count)}
	for i, s := range c.Steps {
		u.written[len(c.In)+i] = i
		for _, value := range s.Operands {
			u.lastRead[value] = i
		}
	}
	for _, sum := range c.Sums {
		u.lastRead[sum.Value] = len(c.Steps)
	}
	return u
}

// MayOverwrite reports whether an output may be the same memory as an input of its layout.
func (c *Chain) MayOverwrite(output, input int) bool {
	u := c.uses()
	return u.lastRead[input] <= u.written[c.Results[output]]
}

// storeLate delays writing an output until every step has read its inputs.
func (c *Chain) storeLate(output int) {
	dtype := c.Out[output].DType
	size := dtype.Size()
	store := func(n int, dst, a, _, _ unsafe.Pointer) {
		copy(unsafe.Slice((*byte)(dst), n*size), unsafe.Slice((*byte)(a), n*size))
	}
	c.Steps = append(slices.Clip(c.Steps), Step{Run: store, DType: dtype, Operands: []int{c.Results[output]}})
	c.Results = slices.Clone(c.Results)
	c.Results[output] = len(c.In) + len(c.Steps) - 1
}
