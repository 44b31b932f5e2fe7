package compile_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

// recorder is a back end that keeps what it is given.
type recorder struct {
	compile.Executable
	program compile.Program
}

func (r *recorder) Build(_ *compile.Compiler, p compile.Program) (compile.Executable, error) {
	r.program = p
	return r, nil
}

var cube = graph.Register(graph.Op{
	Name:  "test.cube",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
		return []*graph.Node{nodes.Mul(nodes.Square(in[0]), in[0])}
	},
})

func TestExtract(t *testing.T) {
	for name, f := range (passtest.Cases{
		"extract_decomposes_and_drops_markers": func(in *passtest.Inputs) []*graph.Node {
			return []*graph.Node{nodes.StopGradient(graph.Apply(cube, nil, in.Floats(3)))}
		},
		"extract_defers_an_update": func(in *passtest.Inputs) []*graph.Node {
			v, x := graph.NewVariable(array.Zeros(array.Float32, 3)), in.Floats(2, 3)
			in.Graph.Assign(v, nodes.Sub(in.Graph.Read(v), nodes.Scale(nodes.Sum(x, 0), 0.5)))
			return []*graph.Node{nodes.Sum(x)}
		},
	}) {
		t.Run(name, func(t *testing.T) {
			in, backend := passtest.NewInputs(), &recorder{}
			if _, err := compile.Compile(in.Graph, f(in), backend, compile.Options{Fuse: true, Verify: true}); err != nil {
				t.Fatal(err)
			}
			in = passtest.NewInputs()
			passtest.Compare(t, name, passtest.GraphText(in.Graph, f(in)), backend.program.String())
		})
	}
}
