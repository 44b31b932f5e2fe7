package onnx

import (
	"slices"
	"sync"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lease"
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
			m.constants[id] = a
			continue
		}
		variable := graph.ZeroVariable(a.DType())
		sealed.Open(variable).Value = a // NewVariable would copy it.
		variable.SetName(v.name)
		sealed.Open(variable).Past = lease.Past{Name: v.name, Origin: v.origin, Trained: derived[id] && !v.statistic}
		if v.statistic || derived[id] {
			variable.SetTrainable(false)
			m.Buffers[v.name] = variable
		} else {
			m.Parameters[v.name] = variable
		}
		if len(readers[id]) > 1 && !derived[id] && isUniform(a) {
			merged = append(merged, shown(v.name))
		}
	}
	m.warnOfMerged = sync.OnceFunc(func() {
		if len(merged) > 0 && m.options.Untie == nil {
			m.options.logger().Warn("onnx: several nodes read one fresh weight, which the exporter may have merged from equal ones, "+
				"and it will train as one; set Options.Untie to give each a copy, or to keep them so", "weights", merged)
		}
	})
}

func (m *Model) isVariable(v value, a *array.Array) bool {
	switch {
	case v.decides || !a.DType().IsFloat():
		return false
	case m.options.IsVariable != nil:
		return m.options.IsVariable(v.name)
	}
	// Exporters store the numbers of formulas, such as an epsilon, as scalars.
	return v.learns && a.Rank() > 0 && !isMask(a)
}

// isMask reports whether floats hide scores from a softmax. Training would turn a −Inf into NaN.
func isMask(a *array.Array) bool {
	if a.DType() == array.Float32 {
		return slices.ContainsFunc(array.Data[float32](a), hides)
	}
	return slices.ContainsFunc(array.Data[float64](a), hides)
}

func hides[T array.Float](score T) bool { return score <= hidingScore }
