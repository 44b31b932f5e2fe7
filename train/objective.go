package train

import (
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/files/runlog"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// LossFunc builds the loss of one batch, whose arrays are its inputs. It is
// called only to compile: once for each shape of batch, for training and for
// evaluation. So a Go value that it reads is fixed from then on. For one that
// changes from step to step, use [Value].
type LossFunc func(in graph.Inputs) nn.Loss

// An objective turns a LossFunc into the outputs of a program, and those back
// into numbers. The outputs are a sum and a weight for each metric, and then
// the loss's own outputs, if anybody wants them.
type objective struct {
	loss        LossFunc
	wantOutputs bool

	metrics, outputs []string // the same in every graph
}

func (o *objective) build(in graph.Inputs) (nn.Loss, []*graph.Node) {
	g := in.Graph()
	loss := o.loss(in)
	if g.Err() != nil {
		return loss, nil
	}
	if err := o.checkNames(loss); err != nil {
		return loss, []*graph.Node{g.Fail("loss", err)}
	}
	var fetched []*graph.Node
	for _, name := range o.metrics {
		m := loss.Metrics[name]
		if name == lossName {
			m = loss.Metric()
		}
		if !isScalar(m.Sum) || !isScalar(m.Weight) {
			g.Fail("loss", errors.Errorf("%q needs a Sum and a Weight that are floating-point scalars, and has %v and %v", name, m.Sum, m.Weight))
		}
		fetched = append(fetched, nodes.Cast(m.Sum, array.Float64), nodes.Cast(m.Weight, array.Float64))
	}
	for _, name := range o.outputs {
		fetched = append(fetched, loss.Outputs[name])
	}
	return loss, fetched
}

func isScalar(n *graph.Node) bool { return n.Rank() == 0 && n.DType().IsFloat() }

func (o *objective) checkNames(loss nn.Loss) error {
	if _, taken := loss.Metrics[lossName]; taken {
		return errors.Errorf("a metric cannot be named %q", lossName)
	}
	metrics := append([]string{lossName}, slices.Sorted(maps.Keys(loss.Metrics))...)
	var outputs []string
	if o.wantOutputs {
		outputs = slices.Sorted(maps.Keys(loss.Outputs))
	}
	if o.metrics != nil && (!slices.Equal(metrics, o.metrics) || !slices.Equal(outputs, o.outputs)) {
		return errors.Errorf("every batch needs the same metrics and outputs: an earlier one had %q and %q, and this has %q and %q",
			o.metrics, o.outputs, metrics, outputs)
	}
	o.metrics, o.outputs = metrics, outputs
	return nil
}

// record adds the metrics among a program's results to ts, and puts the loss's outputs in outputs.
func (o *objective) record(results []*array.Array, ts *totals, outputs array.Map) {
	for i, name := range o.metrics {
		ts.add(total{name, runlog.Number(results[2*i].Float(0)), runlog.Number(results[2*i+1].Float(0))})
	}
	for i, name := range o.outputs {
		outputs[name] = results[2*len(o.metrics)+i]
	}
}
