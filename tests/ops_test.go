package tests

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/interop/gorgonia"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
	"github.com/reprise-ml/reprise/optim"
)

// beyondOptest says why optest cannot check an op, and what does.
var beyondOptest = map[string]string{
	"collect_gradients": "its whole result is an effect on the trainer's buckets: see TestAccumulationEqualsLargerBatches in train",
}

// The tests of package nodes account for the ops that it registers. This one does for all others.
func TestOpsOutsideNodesKeepTheirPromises(t *testing.T) {
	checkCompilerOps(t)
	checkLibraryOps(t)
	registered, unchecked := opsRegisteredOutsideNodes(t), optest.Unchecked("")
	for _, name := range registered {
		if checked := graph.Lookup(name) != nil && !slices.Contains(unchecked, name); !checked && beyondOptest[name] == "" {
			t.Errorf("no optest check reaches the op %s", name)
		}
	}
	for name := range beyondOptest {
		if !slices.Contains(registered, name) {
			t.Errorf("there is no op %s to excuse", name)
		}
	}
}

func checkCompilerOps(t *testing.T) {
	random := optest.NewRandom(1)
	x := random.Normal(3, 5)
	optest.CheckWith(t, func(x *graph.Node) *graph.Node {
		return graph.Apply(graph.Lookup("checkpoint"), nil, x)
	}, optest.Options{Want: []*array.Array{x}, Order: optest.NoGradient}, x)

	optest.CheckWith(t, func(a, b *graph.Node) *graph.Node {
		product := graph.Apply(graph.Lookup("packed_matmul"), b.Dim(1), a, graph.Apply(graph.Lookup("pack"), nil, b))
		return nodes.Sub(product, nodes.MatMul(a, b))
	}, optest.Options{Want: []*array.Array{array.Zeros(array.Float64, 3, 7)}, Order: optest.NoGradient}, x, random.Normal(5, 7))
}

func checkLibraryOps(t *testing.T) {
	random, valuesOnly := optest.NewRandom(1), optest.Options{Order: optest.NoGradient}

	exp := autodiff.Custom{
		Name:     "exp",
		Forward:  func(in []*graph.Node) []*graph.Node { return []*graph.Node{nodes.Exp(in[0])} },
		Backward: func(b *graph.Backward) []*graph.Node { return []*graph.Node{nodes.Mul(b.Grad[0], b.Out[0])} },
	}
	optest.Check(t, func(in []*graph.Node) []*graph.Node { return exp.Apply(in...) }, random.Normal(3))

	schedule := optim.StepDecay(2, 0.5)
	optest.CheckWith(t, func(step *graph.Node) *graph.Node {
		return graph.Apply(graph.Lookup("lr_schedule"), &schedule, step)
	}, optest.Options{Want: []*array.Array{array.Scalar(0.25)}}, array.Scalar[int64](4))

	stump := must(forest.New(2, forest.Tree{{Left: 1, Right: 2, Feature: 1}, {Value: -1}, {Value: 1}}))
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		return []*graph.Node{stump.Scores(in[0]), forest.NewDiscretizer(stump, forest.PathMode).Forward(in[0]).IDs}
	}, valuesOnly, random.Normal(4, 2))

	// Upsampling has no counterpart, and optest names its first input "0".
	image := gg.NewTensor(gg.NewGraph(), tensor.Float64, 4, gg.WithShape(1, 2, 2, 2), gg.WithName("0"))
	imported := must(gorgonia.Import(gg.Nodes{gg.Must(gg.Upsample2D(image, 2))}, gorgonia.Options{}))
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		return imported.Build(in[0].Graph().Inputs(nil))
	}, valuesOnly, random.Normal(1, 2, 2, 2))
}

// opsRegisteredOutsideNodes reads the source, so as to see packages that this test does not link.
func opsRegisteredOutsideNodes(t *testing.T) (names []string) {
	registration := regexp.MustCompile(`(?m)^[^/\n]*graph\.Register\((?:graph\.Op\{\s*Name:\s*"([^"]+)")?`)
	source := os.DirFS("..")
	err := fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "nodes", "examples", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(source, file)
		for _, match := range registration.FindAllSubmatch(text, -1) {
			if names = append(names, string(match[1])); len(match[1]) == 0 {
				t.Errorf("%s registers an op whose first field is not its name", file)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}
