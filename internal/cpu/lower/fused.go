package lower

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
)

// fusedStep is a unit on its way to becoming one kernel.
type fusedStep struct {
	*builder
	unit
	*step
	chain  fuse.Chain
	inputs []*graph.Node // of the chain
	shape  array.Shape
}

func (b *builder) emitFused(u unit) error {
	last := u.nodes[len(u.nodes)-1]
	f := fusedStep{builder: b, unit: u, step: b.newStep(last), inputs: inputsOf(u.nodes), shape: last.Shape()}
	f.readInputs()
	fused, apart := f.sortTails()
	// A value is stored for a tail, unless that is a sum in this kernel.
	for _, tail := range u.tails {
		for _, in := range tail.Inputs() {
			if (tail.Op() != ir.Sum || slices.Contains(apart, tail)) && !slices.Contains(f.results, in) {
				f.results = append(slices.Clip(f.results), in)
			}
		}
	}
	values, err := chainOf(&f.chain, f.inputs, u.nodes, f.results, lists.Map(fused, func(tail *graph.Node) *graph.Node { return tail.Inputs()[0] }))
	if err != nil {
		return err
	}
	f.defineResults(fused)
	if u.product != nil {
		f.addProduct()
	} else if !slices.ContainsFunc(fused, func(tail *graph.Node) bool { return tail.Op() == ir.Concat }) {
		f.mayOverwrite = f.overwrites
	}
	f.chain.In, f.chain.Out = viewsOf(f.in[:len(f.inputs)]), viewsOf(f.out[:len(f.results)])
	f.addSums(fused, values)
	f.instr.Name, f.instr.Detail = chainName(slices.Concat(u.product[:min(len(u.product), 1)], u.nodes, fused)), f.chain
	b.addKernel(f.step, fuse.New(f.chain).Run)
	for _, tail := range apart {
		if err := b.emitKernel(tail); err != nil {
			return err
		}
	}
	return nil
}

func (f *fusedStep) overwrites(output, input int) bool {
	return output < len(f.chain.Results) && f.shape.Size() > 0 && f.chain.MayOverwrite(output, input)
}

// readInputs also chooses the order of the visit. Results keep the memory order
// of a full-size operand, so a transposed array passes through elementwise ops
// without being moved.
func (f *fusedStep) readInputs() {
	for _, in := range f.inputs {
		if slices.Contains(f.unit.product, in) {
			f.in = append(f.in, value{}) // addProduct finds it a place.
		} else {
			f.in = append(f.in, f.values[in.ID()].broadcast(f.shape))
		}
	}
	f.chain.Strides = f.shape.Strides()
	if path := f.unit.product; path != nil {
		if path[0].Op() == ir.Conv {
			layout := graph.Layout{Strides: path[0].Shape().Strides()}
			for _, transpose := range path[1:] {
				layout, _ = transpose.Op().View(transpose, layout)
			}
			f.chain.Strides = layout.Strides
		}
		return
	}
	if i := slices.IndexFunc(f.in, func(v value) bool { return !v.isBroadcast() }); i >= 0 {
		f.chain.Strides = f.in[i].denseStrides()
	}
}

// sortTails sets apart the tails that need an order other than that of the visit.
func (f *fusedStep) sortTails() (fused, apart []*graph.Node) {
	rowMajor := value{View: graph.View{Type: graph.Type{Shape: f.shape}, Strides: f.chain.Strides}}.hasStrides(f.shape.Strides())
	for _, tail := range f.tails {
		if rowMajor || tail.Op() == ir.Sum && tail.Shape().Size() == 1 {
			fused = append(fused, tail)
		} else {
			apart = append(apart, tail)
		}
	}
	return fused, apart
}

// defineResults gives each result memory of its own, or its place in a concatenation.
func (f *fusedStep) defineResults(tails []*graph.Node) {
	placed := map[*graph.Node]bool{}
	for _, tail := range tails {
		joined, ok := tail.Attrs().(attr.Concat)
		if !ok {
			continue
		}
		whole := f.define(tail, tail.Shape().Strides())
		strides, distance := whole.Strides, whole.Strides[joined.Axis]
		if joined.NewAxis {
			strides = slices.Delete(slices.Clone(strides), joined.Axis, joined.Axis+1)
		} else {
			distance *= f.shape[joined.Axis]
		}
		for i, part := range tail.Inputs() {
			f.values[part.ID()], placed[part] = value{graph.View{Type: part.Type(), Strides: strides}, whole.buffer, i * distance}, true
		}
	}
	for _, n := range f.results {
		if !placed[n] {
			f.define(n, f.chain.Strides)
		}
		f.out = append(f.out, f.values[n.ID()])
	}
}

// addProduct has the product written where a result will overwrite it, or else to memory of its own.
func (f *fusedStep) addProduct() {
	n := f.unit.product[0]
	product := &fuse.Product{Input: slices.Index(f.inputs, f.unit.product[len(f.unit.product)-1])}
	if n.Op() == ir.Conv {
		product.Convolve = n.Attrs().(attr.Convolution).Convolver(ir.TypesOf(n.Inputs()))
	} else {
		product.Product = n.Attrs().(attr.Product)
	}
	f.step.product, f.chain.Product, f.chain.In = product, product, make([]graph.View, len(f.inputs))
	t := graph.Type{DType: n.DType(), Shape: f.shape}
	for output, out := range f.out {
		if out.Equal(t) && out.isWhole() && out.hasStrides(f.chain.Strides) && f.chain.MayOverwrite(output, product.Input) {
			if f.in[product.Input] = out; len(f.nodes) == 1 && len(f.tails) == 0 {
				product.Ceiling = ceilingOf(f.nodes[0])
			}
			break
		}
	}
	if f.in[product.Input].buffer == nil {
		f.in[product.Input] = f.fresh(n, t, f.chain.Strides)
		f.out = append(f.out, f.in[product.Input])
	}
	for _, in := range n.Inputs() {
		f.in = append(f.in, f.operandOf(n, in))
	}
}

func (f *fusedStep) addSums(tails, values []*graph.Node) {
	for _, tail := range tails {
		if tail.Op() == ir.Sum {
			sum, _ := sumOf(tail)
			sum.Value = slices.Index(values, tail.Inputs()[0])
			f.chain.Sums, f.out = append(f.chain.Sums, sum), append(f.out, f.define(tail, tail.Shape().Strides()))
			f.chain.Cost++
		}
	}
}

// sumOf describes a sum to package fuse, if that can do it.
func sumOf(n *graph.Node) (sum fuse.Sum, ok bool) {
	outer, length, inner := n.Attrs().(attr.Reduction).Split(n.Inputs()[0].Shape())
	if inner == 1 {
		return fuse.Sum{Cols: length, AlongRows: true}, n.DType().IsFloat() && outer*length > 0
	}
	return fuse.Sum{Cols: inner}, n.DType().IsFloat() && outer == 1 && length*inner > 0 && inner <= fuse.MaxSummedColumns
}
