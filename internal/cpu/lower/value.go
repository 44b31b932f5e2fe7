package lower

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// buffer is memory that one step writes, or that comes from outside the body.
type buffer struct {
	compile.Buffer
	id           int
	slot, offset int
	kept         bool    // until the commit
	heir         *buffer // the buffer that overwrites this one in place
}

// value is where a node's elements lie.
type value struct {
	graph.View
	buffer *buffer
	offset int // in elements
}

func (b *builder) newBuffer(n *graph.Node, slot, bytes int) *buffer {
	buf := &buffer{Buffer: compile.Buffer{Node: n, Bytes: bytes}, id: len(b.buffers), slot: slot}
	b.buffers = append(b.buffers, buf)
	return buf
}

// outside returns a value that a slot points at.
func (b *builder) outside(n *graph.Node, slot int, strides []int) value {
	return value{View: graph.View{Type: n.Type(), Strides: strides}, buffer: b.newBuffer(n, slot, n.Type().Bytes())}
}

func (b *builder) constant(n *graph.Node) value {
	slot := b.body.ResultSlot(b.body.Results) + len(b.body.Constants)
	b.body.Constants = append(b.body.Constants, n.Constant())
	return b.outside(n, slot, n.Shape().Strides())
}

// fresh returns a value in new memory, on behalf of n. The strides must be dense.
func (b *builder) fresh(n *graph.Node, t graph.Type, strides []int) value {
	slot := vm.ArenaSlot
	if t.DType == array.String {
		slot = vm.StringSlot
	}
	return value{View: graph.View{Type: t, Strides: strides}, buffer: b.newBuffer(n, slot, t.Bytes())}
}

// define makes new memory the home of n.
func (b *builder) define(n *graph.Node, strides []int) value {
	b.values[n.ID()] = b.fresh(n, n.Type(), strides)
	return b.values[n.ID()]
}

// contiguous returns n in row-major order, copying it at most once.
func (b *builder) contiguous(n *graph.Node) value {
	v, ok := b.packed[n]
	if !ok {
		v = b.inLayout(n, b.values[n.ID()], n.Shape().Strides())
		b.packed[n] = v
	}
	return v
}

// inLayout returns v with the given dense strides, copied if it has others.
func (b *builder) inLayout(n *graph.Node, v value, strides []int) value {
	if !v.hasStrides(strides) {
		return b.copyOf(n, v, strides)
	}
	v.Strides = strides
	return v
}

func (b *builder) copyOf(n *graph.Node, v value, strides []int) value {
	out := b.fresh(n, v.Type, strides)
	instr := vm.Instr{Name: "copy", Node: n, Run: copying(out, v)}
	b.steps = append(b.steps, &step{instr: instr, in: []value{v}, out: []value{out}})
	return out
}

// copying returns a kernel that copies its first input to its first output.
func copying(dst, src value) func(*graph.Call) error {
	plan := strided.Copy(dst.DType, dst.Shape, dst.Strides, src.Strides)
	return func(c *graph.Call) error {
		plan.Run(c.Worker, c.Out[0].Base, 0, c.In[0].Base, 0)
		return nil
	}
}

// hasStrides reports whether v is laid out by strides, on every axis where they matter.
func (v value) hasStrides(strides []int) bool {
	for axis, length := range v.Shape {
		if length > 1 && v.Strides[axis] != strides[axis] {
			return v.Shape.Size() == 0
		}
	}
	return true
}

// denseStrides returns strides without gaps that keep v's order of axes in
// memory. If v is broadcast, they are row-major.
func (v value) denseStrides() []int {
	strides := v.Shape.Strides()
	if v.hasStrides(strides) || v.isBroadcast() {
		return strides
	}
	axes := mathx.Below(len(strides))
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(v.Strides[a], v.Strides[b]) })
	step := 1
	for _, axis := range axes {
		strides[axis], step = step, step*v.Shape[axis]
	}
	return strides
}

func (v value) isBroadcast() bool {
	for axis, length := range v.Shape {
		if length > 1 && v.Strides[axis] == 0 {
			return true
		}
	}
	return false
}

// isWhole reports whether v is every element of its buffer, once each.
func (v value) isWhole() bool {
	return v.offset == 0 && v.Bytes() == v.buffer.Bytes && v.hasStrides(v.denseStrides())
}

// liesInside reports whether v is well formed, and reaches no memory before or after outer.
func (v value) liesInside(outer value) bool {
	if len(v.Strides) != len(v.Shape) || v.DType.Size() != outer.DType.Size() {
		return false
	}
	return v.Shape.Size() == 0 || outer.Shape.Size() > 0 && v.offset >= outer.offset && v.lastOffset() <= outer.lastOffset() &&
		!slices.ContainsFunc(v.Strides, func(stride int) bool { return stride < 0 })
}

// lastOffset returns where the last element of v lies, if it has any.
func (v value) lastOffset() int { return v.offset + strided.Last(v.Shape, v.Strides) }

func (v value) broadcast(shape array.Shape) value {
	v.Strides, v.Shape = strided.Broadcast(v.Shape, v.Strides, len(shape)), shape
	return v
}

// ref returns the address of v once memory is planned. An empty value points
// at the start of its slot, never past the end of an allocation.
func (v value) ref() vm.Ref {
	if v.Shape.Size() == 0 {
		return vm.Ref{Slot: v.buffer.slot}
	}
	return vm.Ref{Slot: v.buffer.slot, Offset: v.buffer.offset + v.offset*v.DType.Size()}
}

func viewsOf(values []value) []graph.View {
	views := make([]graph.View, len(values))
	for i, v := range values {
		views[i] = v.View
	}
	return views
}

func refsOf(in, out []value) []vm.Ref {
	refs := make([]vm.Ref, 0, len(in)+len(out))
	for _, v := range slices.Concat(in, out) {
		refs = append(refs, v.ref())
	}
	return refs
}
