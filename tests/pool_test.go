package tests

import (
	"math"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// pooledReLU returns a ReLU, and the result and the gradient of pooling it. The input has many ties.
func pooledReLU(m *model, options nodes.PoolOptions) (relu *graph.Node, outputs []*graph.Node) {
	values := m.random(2, 2, 12, 12, 16)
	for i := range values.Size() {
		values.SetFloat(i, math.Round(values.Float(i)-0.8))
	}
	x := m.feed(values)
	relu = nodes.ReLU(nodes.MoveAxis(x, -1, 1))
	outputs = []*graph.Node{nodes.MaxPool(relu, options)}
	return relu, append(outputs, autodiff.VJP(outputs, []*graph.Node{m.input(outputs[0].Shape()...)}, []*graph.Node{x})...)
}

func TestPoolingBeforeReLUKeepsTheBits(t *testing.T) {
	for _, options := range []nodes.PoolOptions{{Size: []int{2}}, {Size: []int{3}, Stride: []int{2}, Padding: []int{1}}} {
		m := newModel(1, array.Float32)
		relu, outputs := pooledReLU(m, options)
		m.check(t, outputs...)
		m.check(t, outputs[0])
		m.check(t, append(outputs, relu)...)
		m.check(t, autodiff.Grad(nodes.Sum(nodes.Square(outputs[0])), relu)...)
	}
}

func TestPoolingBeforeReLUSavesItsMemory(t *testing.T) {
	m := newModel(1, array.Float32)
	relu, outputs := pooledReLU(m, nodes.PoolOptions{Size: []int{4}})
	if program := compiled(t, outputs[:1], reprise.Options{}); program.Stats().ArenaBytes >= relu.Type().Bytes() {
		t.Errorf("the whole ReLU is stored:\n%s", report(t, program))
	}
}
