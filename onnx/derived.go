package onnx

import (
	"bytes"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
)

// Exporters store the numbers of formulas as initializers, beside the weights, and under
// names that tell nothing. These are known by how they are used, or by their elements.

// derivedValues finds the scales of attentions, and the frequencies and tables of positions.
func (p *plan) derivedValues(initial []*array.Array) map[int]bool {
	readers, derived := p.readersIn(p.allSteps), map[int]bool{}
	for _, id := range p.frequencies(initial, readers) {
		derived[id] = true
	}
	var tables []int
	for id, a := range initial {
		switch {
		case a == nil || !attr.IsReal(a.DType()) || a.Size() == 0:
		case a.Size() == 1:
			derived[id] = derived[id] || slices.ContainsFunc(readers[id], func(r reading) bool { return scalesScores(r, readers) })
		case slices.ContainsFunc(readers[id], takesWaves) || isSinusoidal(a):
			derived[id] = true
		case a.Rank() > 1 && (a.Float(0) == 0 || a.Float(0) == 1) && !isUniform(a): // A table starts at the angle 0.
			tables = append(tables, id)
		}
	}
	const mostTables = 64
	for _, cos := range tables[:min(len(tables), mostTables)] {
		for _, sin := range tables {
			if areCosAndSin(initial[cos], initial[sin]) {
				derived[cos], derived[sin] = true, true
			}
		}
	}
	return derived
}

// scalesScores reports whether a factor goes into a softmax through one product, or is applied to one on its way there.
func scalesScores(r reading, readers [][]reading) bool {
	const longestPath = 8
	if !r.step.is("Mul") && !r.step.is("Div") {
		return false
	}
	s, products := r.step, 0
	for range longestPath {
		if len(s.out) == 0 || s.out[0] == absent || len(readers[s.out[0]]) != 1 {
			return false
		}
		switch s = readers[s.out[0]][0].step; {
		case s.is("Softmax"):
			return true
		case s.is("MatMul") && products == 0:
			products++
		case !slices.ContainsFunc([]string{"Add", "Cast", "Div", "Mul", "Reshape", "Transpose", "Where"}, s.is):
			return false
		}
	}
	return false
}

// frequencies lists the vectors that are the only weights behind an angle of which both Sin and Cos are taken.
func (p *plan) frequencies(initial []*array.Array, readers [][]reading) (ids []int) {
	const none, several = -1, -2
	weight := slices.Repeat([]int{none}, len(p.values))
	for id, a := range initial {
		if a != nil && attr.IsReal(a.DType()) && a.Size() > 1 {
			weight[id] = id
		}
	}
	for _, s := range p.allSteps {
		behind := none
		for i, id := range s.reads() {
			switch {
			case id == absent || weight[id] == none || i < len(s.in) && s.operator.input(i).typeOnly || !s.passesGradients():
			case behind == none || behind == weight[id]:
				behind = weight[id]
			default:
				behind = several
			}
		}
		for _, id := range s.out {
			if id != absent {
				weight[id] = behind
			}
		}
	}
	for angle, id := range weight {
		takes := func(operator string) bool {
			return slices.ContainsFunc(readers[angle], func(r reading) bool { return r.step.is(operator) })
		}
		if id >= 0 && takes("Sin") && takes("Cos") && slices.Max(initial[id].Shape()) == initial[id].Size() {
			ids = append(ids, id)
		}
	}
	return ids
}

func takesWaves(r reading) bool {
	name := r.step.operator.input(r.input).name
	return name == "cos_cache" || name == "sin_cache"
}

// waveTolerance allows for tables that are stored as float16.
const waveTolerance = 2e-3

func areCosAndSin(cos, sin *array.Array) bool {
	if !cos.Shape().Equal(sin.Shape()) {
		return false
	}
	for i := range cos.Size() {
		if !(math.Abs(math.Hypot(cos.Float(i), sin.Float(i))-1) < waveTolerance) {
			return false
		}
	}
	return true
}

// isSinusoidal reports whether each row holds the sines and cosines of some angles, which are 0 in the first.
func isSinusoidal(a *array.Array) bool {
	if a.Rank() < 2 || a.Size() == a.Shape()[a.Rank()-1] {
		return false
	}
	width, squares, isFractional := a.Shape()[a.Rank()-1], 0.0, false
	for i := range a.Size() {
		v := a.Float(i)
		if isFractional = isFractional || v != 0 && v != 1; isFractional && i < width {
			return false
		}
		if squares += v * v; (i+1)%width == 0 {
			if !(math.Abs(2*squares/float64(width)-1) < waveTolerance) {
				return false
			}
			squares = 0
		}
	}
	return isFractional
}

// isUniform reports whether all elements are the same, as in a fresh bias or gain.
func isUniform(a *array.Array) bool {
	data, size := a.Bytes(), a.DType().Size()
	return len(data) > 0 && bytes.Equal(data[size:], data[:len(data)-size])
}
