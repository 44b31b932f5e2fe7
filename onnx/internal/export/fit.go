package export

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A formula gives a literal at any lengths: the polynomials are its elements,
// or else the shape to which an array is repeated.
type formula struct {
	polynomials []polynomial
	repeated    *array.Array
}

// samples holds the first translation of a function, and how the others differ.
type samples struct {
	grid
	first *program
	*outline
	arrays [][]*array.Array // by literal, and then by sample
	shapes [][]array.Shape  // by port, and then by sample
}

// fit translates the function at the lengths of a ladder, and finds one model that agrees with all those.
func (s *sampler) fit(l ladder, outlined bool) (*Model, error) {
	var all samples
	required, optional := s.lengthsOf(l)
	if outlined {
		optional = nil
	}
	for i, lengths := range slices.Concat(required, optional) {
		p, err := s.translate(lengths, outlined)
		if i >= len(required) && errors.As(err, new(rejection)) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if at, same := all.add(lengths, p); !same {
			return nil, errors.Errorf("the graph has other ops or variables for the lengths %v of %q than for %v%s: use Scan for a loop along a free axis, or fix its length",
				lengths, s.symbols, required[0], place(at))
		}
	}
	m := &Model{program: all.first, source: s.Source, symbols: s.symbols, formulas: map[*value]formula{}, shapes: all.fitShapes()}
	for i, literal := range all.literals {
		if lists.Every(all.arrays[i], func(a *array.Array) bool { return a == literal.literal }) {
			continue
		}
		f, ok := all.formulaFor(all.arrays[i])
		if !ok {
			return nil, errors.Errorf("a constant or a shape%s depends on %q, and not by sums and products alone: compute it with nodes, or fix the length",
				place(all.readers[i]), s.symbols)
		}
		m.formulas[literal] = f
	}
	return m, s.checkGiven(m, required[0])
}

// lengthsOf returns the samples that the function must take, and those that it may reject.
func (s *sampler) lengthsOf(l ladder) (required, optional grid) {
	count := len(s.symbols)
	for corner := range 1 << count {
		lengths := make([]int, count)
		for i := range lengths {
			lengths[i] = l[corner>>i&1][i]
		}
		required = append(required, lengths)
	}
	if count > 0 {
		required = append(required, l[2][:count])
	}
	for i := range count {
		// At a length of 1, ops that change nothing are left out.
		for _, length := range append(slices.Clone(s.probes), s.given[i]) {
			if length > 1 {
				optional = append(optional, slices.Replace(slices.Clone(required[0]), i, i+1, length))
			}
		}
	}
	return required, optional
}

// checkGiven compares the shapes of the outputs at the given lengths. A Squeeze of all axes treats a length of 1 apart.
func (s *sampler) checkGiven(m *Model, otherwise []int) error {
	if !slices.Contains(s.given, 1) {
		return nil
	}
	lengths := slices.Clone(s.given)
	for i := range lengths {
		if lengths[i] == 0 {
			lengths[i] = otherwise[i]
		}
	}
	_, outputs, err := s.build(lengths)
	for i, y := range outputs {
		agrees := func(p polynomial, length int) bool { return p == nil || p.at(lengths) == length }
		if !slices.EqualFunc(m.shapes[m.main.results[i]], y.Shape(), agrees) {
			return errors.Errorf("output %d has the shape %v for the lengths %v of %q, unlike for others", i, y.Shape(), lengths, s.symbols)
		}
	}
	return err
}

func place(n *graph.Node) string {
	if !n.Valid() {
		return ""
	}
	if scope := n.Scope(); scope != "" {
		return fmt.Sprintf(" (at %s in %s)", n.Op().Name, scope)
	}
	file, line := n.Source()
	return fmt.Sprintf(" (at %s in %s:%d)", n.Op().Name, file, line)
}

// add takes in a sample. If it differs from the first in more than literals and shapes, it says where.
func (s *samples) add(lengths []int, p *program) (at *graph.Node, same bool) {
	o := p.outline()
	if s.first == nil {
		s.first, s.outline = p, o
		s.arrays, s.shapes = make([][]*array.Array, len(o.literals)), make([][]array.Shape, len(o.ports))
	}
	for i, n := range s.nodes {
		if i == len(o.nodes) || !sameNode(n, o.nodes[i]) {
			return n.source, false
		}
	}
	if len(o.nodes) != len(s.nodes) || !slices.EqualFunc(o.ports, s.ports, samePort) {
		return nil, false
	}
	s.grid = append(s.grid, lengths)
	for i, literal := range o.literals {
		a := literal.literal
		if first := s.literals[i].literal; a == first || first.Equal(a) {
			a = first // lets go of the copy
		}
		s.arrays[i] = append(s.arrays[i], a)
	}
	for i, p := range o.ports {
		s.shapes[i] = append(s.shapes[i], p.Shape)
	}
	return nil, true
}

func sameNode(a, b *node) bool {
	return a.op == b.op && slices.EqualFunc(a.in, b.in, sameValue) && slices.EqualFunc(a.out, b.out, sameValue) &&
		slices.EqualFunc(a.attributes, b.attributes, (*proto.Message).Equal) && slices.Equal(a.relies, b.relies)
}

func sameValue(a, b *value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.id == b.id && a.variable == b.variable && a.input == b.input && (a.literal == nil) == (b.literal == nil)
}

func samePort(a, b *port) bool {
	return sameValue(a.value, b.value) && a.DType == b.DType && len(a.Shape) == len(b.Shape)
}

func (s *samples) fitShapes() map[*port][]polynomial {
	fitted := map[*port][]polynomial{}
	for i, p := range s.ports {
		fitted[p] = s.fitShape(s.shapes[i])
	}
	return fitted
}

func (g grid) fitShape(shapes []array.Shape) []polynomial {
	fitted := make([]polynomial, len(shapes[0]))
	for axis := range fitted {
		fitted[axis] = g.fit(lists.Map(shapes, func(shape array.Shape) float64 { return float64(shape[axis]) }))
	}
	return fitted
}

func isNil(p polynomial) bool { return p == nil }

// formulaFor takes a literal's value in each sample.
func (g grid) formulaFor(arrays []*array.Array) (f formula, ok bool) {
	first := arrays[0]
	if first.DType() == array.String || !lists.Every(arrays, func(a *array.Array) bool { return a.DType() == first.DType() && a.Rank() == first.Rank() }) {
		return f, false
	}
	if lists.Every(arrays, func(a *array.Array) bool { return a.Shape().Equal(first.Shape()) }) {
		for i := range first.Size() {
			f.polynomials = append(f.polynomials, g.fit(lists.Map(arrays, func(a *array.Array) float64 { return a.Float(i) })))
		}
		return f, first.DType().IsNumber() && !slices.ContainsFunc(f.polynomials, isNil)
	}
	if f.polynomials = g.fitShape(lists.Map(arrays, (*array.Array).Shape)); slices.ContainsFunc(f.polynomials, isNil) {
		return f, false
	}
	for _, a := range arrays {
		for axis, length := range f.polynomials {
			if length.varies() && a != nil {
				a = onceAlong(a, axis)
			}
		}
		if f.repeated == nil {
			f.repeated = a
		}
		if a == nil || !a.Equal(f.repeated) {
			return f, false
		}
	}
	return f, true
}

// onceAlong returns the first position of an axis if all the others repeat it, and else nil.
func onceAlong(a *array.Array, axis int) *array.Array {
	if a.Size() == 0 {
		return nil
	}
	once := array.Zeros(a.DType(), slices.Replace(slices.Clone(a.Shape()), axis, axis+1, 1)...)
	length, width := a.Shape()[axis], a.Shape()[axis+1:].Size()*a.DType().Size()
	for i := range len(a.Bytes()) / width {
		row, kept := a.Bytes()[i*width:][:width], once.Bytes()[i/length*width:][:width]
		if i%length == 0 {
			copy(kept, row)
		} else if string(kept) != string(row) {
			return nil
		}
	}
	return once
}
