package xlatest

import (
	"context"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Eval is eval.Run. With a device, it also gives [Run] the graph to compare, with
// inputs in the place of its constants, since those would be folded on the host.
func Eval(outputs []*graph.Node, inputs array.Map) ([]*array.Array, error) {
	if from := graph.Of(outputs...); os.Getenv(variable) != "" && from.Err() == nil {
		g, lifted := graph.NewWithMode(from.Mode()), array.Map{}
		maps.Copy(lifted, inputs)
		all := graph.Ancestors(slices.Concat(outputs, from.Effects())...)
		made := make([]*graph.Node, all[len(all)-1].ID()+len(all[len(all)-1].Outputs()))
		for _, n := range all {
			if c, name := n.Constant(), "constant "+strconv.Itoa(n.ID()); c != nil {
				made[n.ID()], lifted[name] = g.Input(name, c.DType(), c.Shape()...), c
			} else if n.Index() == 0 {
				copy(made[n.ID():], sealed.Open(g).Copy(n, ir.LookUp(made, n.Inputs())...).Outputs())
			}
		}
		program, err := reprise.Compile(ir.LookUp(made, outputs), reprise.Options{})
		if err != nil {
			return nil, err
		}
		_, _ = program.Run(context.Background(), lifted) // Its error is compared too.
	}
	return eval.Run(outputs, inputs)
}
