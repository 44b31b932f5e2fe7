// Package passtest tests one step of the compiler by its text. Each case has a
// file in the package's testdata, which shows the program before and after.
// Read the difference, and then write the files again with
//
//	go test ./internal/compile/... ./internal/cpu -update
package passtest

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

var update = flag.Bool("update", false, "write the files of testdata again")

// A Function is the program of a case. It asks for its parameters as it goes.
type Function func(in *Inputs) []*graph.Node

// Cases are functions by the name of their file.
type Cases map[string]Function

// Inputs makes the inputs of a graph, and random values for them.
type Inputs struct {
	Graph  *graph.Graph
	Values array.Map
	rng    *rand.Rand
}

// NewInputs starts a graph.
func NewInputs() *Inputs { return &Inputs{graph.New(), array.Map{}, rand.New(rand.NewPCG(1, 2))} }

// Floats returns a float32 input.
func (in *Inputs) Floats(shape ...int) *graph.Node {
	return in.add(array.Float32, shape, func() float64 { return 2*in.rng.Float64() - 1 })
}

// IDs returns an int64 input of values below limit.
func (in *Inputs) IDs(limit int, shape ...int) *graph.Node {
	return in.add(array.Int64, shape, func() float64 { return float64(in.rng.IntN(limit)) })
}

func (in *Inputs) add(dtype array.DType, shape []int, next func() float64) *graph.Node {
	name, a := strconv.Itoa(len(in.Values)), array.Zeros(dtype, shape...)
	for i := range a.Size() {
		a.SetFloat(i, next())
	}
	in.Values[name] = a
	return in.Graph.Input(name, dtype, shape...)
}

// Run checks a pass on each case: that the result is well formed, that it computes
// what the function does, and that it reads as the case's file says.
func Run(t *testing.T, pass ir.Pass, cases Cases) {
	t.Helper()
	RunWithin(t, pass, 1, cases)
}

// RunWithin is Run for a pass that rounds, and so needs slack times the usual tolerance.
func RunWithin(t *testing.T, pass ir.Pass, slack float64, cases Cases) {
	t.Helper()
	for name, f := range cases {
		t.Run(name, func(t *testing.T) {
			in := NewInputs()
			before, leaves := in.Graph.Region(nil, func([]*graph.Node) []*graph.Node { return f(in) })
			check(t, in.Graph.Err())
			after, err := ir.NewRewriter().Everywhere(pass, before)
			check(t, err)
			check(t, sealed.Open(after).Verify())
			want, err := eval.Run(in.Graph.Inline(before, leaves...), in.Values)
			check(t, err)
			got, err := eval.Run(in.Graph.Inline(after, leaves...), in.Values)
			check(t, err)
			check(t, near.All(got, want, slack))
			Compare(t, name, ir.Text("main", before), ir.Text("main", after))
		})
	}
}

// Compare holds two texts to the file of a case.
func Compare(t *testing.T, name, before, after string) {
	t.Helper()
	if after == before {
		after = "(no change)\n"
	}
	path, got := filepath.Join("testdata", name+".txt"), "== before ==\n"+before+"\n== after ==\n"+after
	if *update {
		check(t, os.MkdirAll("testdata", 0o777))
		check(t, os.WriteFile(path, []byte(got), 0o666))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// GraphText prints the outputs of a graph, and then what it assigns, as one region.
func GraphText(g *graph.Graph, outputs []*graph.Node) string {
	results := slices.Clone(outputs)
	for _, a := range g.Assignments() {
		results = append(results, a.Value)
	}
	r, _ := g.Region(nil, func([]*graph.Node) []*graph.Node {
		made := map[*graph.Node]*graph.Node{}
		for _, n := range graph.Ancestors(results...) {
			if made[n] = n; len(n.Inputs()) > 0 {
				made[n] = sealed.Open(g).Copy(n, lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node { return made[in] })...).Outputs()[n.Index()]
			}
		}
		return lists.Map(results, func(n *graph.Node) *graph.Node { return made[n] })
	})
	return ir.Text("main", r)
}
