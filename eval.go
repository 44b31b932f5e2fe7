package reprise

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Eval returns the value of one node, for a debugger or a test. It needs only the
// inputs that the node depends on, changes no variable, and leaves the graph open
// for more nodes. It compiles on each call.
func Eval(n *graph.Node, inputs array.Map) (*array.Array, error) {
	program, err := Compile([]*graph.Node{n}, Options{OutputsOnly: true})
	if err != nil {
		return nil, err
	}
	values, err := program.Run(context.Background(), inputs)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// warnIfTrainsUnasked tells the logger of a program that takes an optimizer's
// step although its outputs only look at inner nodes.
func warnIfTrainsUnasked(g *graph.Graph, outputs []*graph.Node) {
	results := sealed.Open(g).StepResults()
	trains := slices.ContainsFunc(g.Assignments(), func(a graph.Assignment) bool { return a.Variable.Trainable() })
	if !trains || len(results) == 0 || len(outputs) == 0 ||
		slices.ContainsFunc(graph.Ancestors(outputs...), func(n *graph.Node) bool { return slices.Contains(results, n) }) {
		return
	}
	file, line := outputs[0].Source()
	where := fmt.Sprintf("%s:%d", file, line)
	if _, told := warned.LoadOrStore(where, true); !told {
		slog.Warn("reprise: each run of this program trains the model, although the loss is not among its outputs; "+
			"to only look, use reprise.Eval or Options.OutputsOnly", "output", where)
	}
}
