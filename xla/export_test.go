package xla_test

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/xla"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
)

// exported looks up a row of a variable and scales it, unless the factor is 0. It has an input that it does not read.
func exported(t *testing.T) string {
	g, table := graph.New(), graph.NewVariable(array.Must(array.FromSlice([]float32{1, 2, 3, 4}, 2, 2)))
	row, factor, spare := g.Input("row", array.Int64), g.Input("factor", array.Float32), g.Input("spare", array.Bool, 3)
	nodes.Assert(nodes.NotEqual(factor, nodes.Like(factor, 0)), "zero")
	g.Assign(table, nodes.Neg(g.Read(table)))
	var text strings.Builder
	outputs := []*graph.Node{nodes.Mul(nodes.Gather(g.Read(table), 0, row), factor), row}
	if err := xla.Export(&text, outputs, xla.ExportOptions{Inputs: []*graph.Node{spare, factor, row}}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestExportKeepsTheOrderOfInputsAndOutputs(t *testing.T) {
	const main = "@main(%1: tensor<3xi1>, %2: tensor<f32>, %3: tensor<i64>) -> (tensor<2xf32>, tensor<i64>)"
	if text := exported(t); !strings.Contains(text, main) {
		t.Errorf("want %s in\n%s", main, text)
	}
}

func TestExportedTextRunsAndShowsAFailedCheck(t *testing.T) {
	d, flags := hardware(t)
	program := must(d.Compile(exported(t), flags))
	run := func(factor float32, row int64) *array.Array {
		args := lists.Map([]*array.Array{array.Zeros(array.Bool, 3), array.Scalar(factor), array.Scalar(row)},
			func(a *array.Array) *pjrt.Buffer { return must(d.Upload(a)) })
		got := array.Zeros(array.Float32, 2)
		if err := must(program.Start(args, 2))[0].Fetch(got); err != nil {
			t.Fatal(err)
		}
		return got
	}
	wantValues(t, run(10, 1), 30, 40)
	if badRow, zero := run(10, 2), run(0, 1); !math.IsNaN(badRow.Float(0)) || !math.IsNaN(zero.Float(1)) {
		t.Errorf("got %v and %v, want NaN", badRow, zero)
	}
}

func TestExportRefusesByName(t *testing.T) {
	g := graph.New()
	x, text := g.Input("x", array.Float32, 1), g.Input("text", array.String, 1)
	for want, c := range map[string][2][]*graph.Node{
		"test.host":       {{x}, {graph.Apply(hostOp, nil, x)}},
		`the input "x"`:   {{}, {nodes.Neg(x)}},
		"inputs once":     {{x, x}, {x}},
		"input 0":         {{nodes.Neg(x)}, {x}},
		"no strings":      {{text}, {text}},
		"needs an output": {{x}, {}},
	} {
		if err := xla.Export(io.Discard, c[1], xla.ExportOptions{Inputs: c[0]}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
