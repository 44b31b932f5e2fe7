package onnx_test

import (
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

const (
	operatorCases  = "testdata/operators.tar.gz"
	quantizedCases = "testdata/operators_quantized.tar.gz"
)

// countOps counts, by name, the ops that some nodes need.
func countOps(outputs ...*graph.Node) map[string]int {
	counts := map[string]int{}
	for _, n := range graph.Ancestors(outputs...) {
		if n.Index() == 0 {
			counts[n.Op().Name]++
		}
	}
	return counts
}

func TestOperatorsAgreeWithONNXRuntime(t *testing.T) {
	// Each family of operators has an archive, written by the script of the same name.
	archives, err := filepath.Glob("testdata/operators*.tar.gz")
	check(t, err)
	tests, untested := map[string]nodeTest{}, onnx.OperatorNames()
	untested = slices.DeleteFunc(untested, func(operator string) bool { return randomCases[operator] != nil })
	for _, archive := range archives {
		maps.Copy(tests, readNodeTests(t, archive))
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		file, err := proto.DecodeModel(tests[name]["model.onnx"])
		check(t, err)
		for _, n := range file.Graph.Nodes {
			untested = slices.DeleteFunc(untested, func(operator string) bool { return operator == n.String() })
		}
		t.Run(name, func(t *testing.T) { check(t, tests[name].run(t, 1e-5)) })
	}
	if len(untested) > 0 {
		t.Errorf("testdata/operators*.tar.gz have no case for %v", untested)
	}
}

// These operators are composed of other ops in ways that could lose a gradient.
func TestComposedGradientsMatchDifferences(t *testing.T) {
	composed := regexp.MustCompile(`^(if_|loop_[cgbnl]|scan_|sequence_|scatter|attention\+|.*bidirectional1$|loss|resize[01]$|roi0|window|signal[1-5]$|rotary|small(8|14|15|2[3-5])$|reference_(deform|attention|state))`)
	tests := readNodeTests(t, operatorCases)
	maps.Copy(tests, readNodeTests(t, "testdata/operators_rare.tar.gz"))
	maps.Copy(tests, readNodeTests(t, flowCases))
	for name, files := range tests {
		if !composed.MatchString(name) {
			continue
		}
		model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{})
		check(t, err)
		g, inputs := graph.New(), files.inputs(t)
		given := model.Placeholders(g, inputs)
		// Every input moves along a direction of its own, by one step.
		step := g.Input("step", array.Float32)
		for name, x := range given {
			if x.DType().IsFloat() {
				direction := nodes.Sin(nodes.Range(g, array.Float32, 1, float64(x.Shape().Size()+1), 1))
				given[name] = nodes.Add(x, nodes.Mul(step, nodes.Reshape(direction, x.Shape()...)))
			}
		}
		sum := nodes.Sum(model.Build(g, given)[0])
		outputs := []*graph.Node{sum, autodiff.Grad(sum, step)[0]}
		at := func(step float32) []*array.Array {
			inputs["step"] = array.Scalar(step)
			results, err := eval.Run(outputs, inputs)
			check(t, err)
			return results
		}
		const h = 1e-3
		if got, want := at(0)[1].Float(0), (at(h)[0].Float(0)-at(-h)[0].Float(0))/(2*h); !(math.Abs(got-want) < 0.01*(1+math.Abs(want))) {
			t.Errorf("%s: the derivative is %v, and the difference quotient %v", name, got, want)
		}
	}
}

func TestPiecesAreFusedAndLookalikesAreNot(t *testing.T) {
	tests := readNodeTests(t, operatorCases)
	maps.Copy(tests, readNodeTests(t, quantizedCases))
	for name, files := range tests {
		sign := strings.IndexAny(name, "+-")
		if sign < 0 {
			continue
		}
		model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{})
		check(t, err)
		g := graph.New()
		ops := countOps(model.Build(g, model.Placeholders(g, files.inputs(t)))...)
		check(t, g.Err())
		if fused := name[:sign]; graph.Lookup(fused) == nil || (ops[fused] == 1) != (name[sign] == '+') {
			t.Errorf("%s became %v", name, ops)
		}
	}
}
