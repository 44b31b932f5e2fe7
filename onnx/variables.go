package onnx

import (
	"math"
	"slices"
	"sync"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/narrow"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// adopt makes each initializer a constant, a buffer or a parameter. The arrays are by value, and nil for others.
func (m *Model) adopt(initial []*array.Array) {
	var derived map[int]bool
	if m.options.IsVariable == nil {
		derived = m.plan.derivedValues(initial)
	}
	readers := m.plan.readersIn(m.plan.allSteps)
	var merged []string
	for id, a := range initial {
		v := m.plan.values[id]
		switch {
		case a == nil:
			continue
		case !m.isVariable(v, a):
			m.constants[id] = computable(a)
			continue
		case v.statistic || derived[id] || a.Rank() < 2:
			a = computable(a)
		}
		variable := variableOf(a)
		variable.SetName(v.name)
		sealed.Open(variable).Past = lease.Past{Name: v.name, Origin: v.origin, Trained: derived[id] && !v.statistic}
		if v.statistic || derived[id] {
			variable.SetTrainable(false)
			m.Buffers[v.name] = variable
		} else {
			m.Parameters[v.name] = variable
		}
		if len(readers[id]) > 1 && variable.Trainable() && isUniform(a) {
			merged = append(merged, shown(v.name))
		}
	}
	m.warnOfTraining = sync.OnceFunc(func() {
		if len(merged) > 0 && m.options.Untie == nil {
			m.options.logger().Warn("onnx: several nodes read one fresh weight, which the exporter may have merged from equal ones, "+
				"and it will train as one; set Options.Untie to give each a copy, or to keep them so", "weights", merged)
		}
		if count := m.countFrozenByLoading(); count > 0 {
			m.options.logger().Warn("onnx: weights that the file has in 16 bits stay so, and will not be trained; "+
				"to train them, call nn.Convert(model, array.Float32) and nn.Unfreeze(model) first", "weights", count)
		}
	})
}

// computable widens floats of 16 bits.
func computable(a *array.Array) *array.Array {
	if a.DType() == array.Float16 || a.DType() == array.BFloat16 {
		return a.As(array.Float32)
	}
	return a
}

// variableOf returns a variable that owns a, and that graphs read in a type that has arithmetic.
func variableOf(a *array.Array) *graph.Variable {
	variable := graph.ZeroVariable(a.DType())
	if a.DType().IsStorage() {
		variable = graph.NewEncodedVariable(array.Zeros(a.DType()), nil, func(stored, _ *graph.Node) *graph.Node { return cast(stored, array.Float32) })
	}
	sealed.Open(variable).Value = a // The constructors would copy it.
	return variable
}

func (m *Model) countFrozenByLoading() (count int) {
	for _, v := range m.plan.values {
		if p := m.Parameters[v.name]; v.initializer != nil && v.initializer.Type.Bits() == 16 && p.Type().DType.Size() == 2 {
			count++
		}
	}
	return count
}

func (m *Model) isVariable(v value, a *array.Array) bool {
	switch {
	case v.decides || !attr.IsReal(a.DType()):
		return false
	case m.options.IsVariable != nil:
		return m.options.IsVariable(v.name)
	}
	// Exporters store the numbers of formulas, such as an epsilon, as scalars.
	return v.learns && a.Rank() > 0 && !isMask(a)
}

// isMask reports whether floats hide scores from a softmax. Training would turn a −Inf into NaN.
func isMask(a *array.Array) bool {
	// The bits of negative floats grow with their magnitude, up to those of −Inf.
	hasBits := func(from, to uint16) bool {
		return slices.ContainsFunc(raw.As[uint16](a.Bytes()), func(bits uint16) bool { return bits >= from && bits <= to })
	}
	switch infinite := float32(math.Inf(-1)); a.DType() {
	case array.Float16: // Its least number stands for hidingScore.
		return hasBits(narrow.ToFloat16(infinite)-1, narrow.ToFloat16(infinite))
	case array.BFloat16:
		return hasBits(narrow.ToBFloat16(hidingScore), narrow.ToBFloat16(infinite))
	case array.Float32:
		return slices.ContainsFunc(array.Data[float32](a), hides)
	default:
		return slices.ContainsFunc(array.Data[float64](a), hides)
	}
}

func hides[T array.Float](score T) bool { return score <= hidingScore }
