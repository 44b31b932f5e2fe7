// Package golden compares values and gradients with those that PyTorch gave.
//
// Each module in families/ lists the cases of one family of ops, and
//
//	python internal/testkit/golden/generate.py [FAMILY...]
//
// writes their results to testdata/FAMILY.json, which is committed. A test then
// gives Run a builder for each case.
package golden

import (
	"embed"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

//go:embed testdata/*.json
var files embed.FS

// Builder builds the outputs of a case from its inputs.
type Builder = func(in []*graph.Node) []*graph.Node

// One makes a Builder of a function with one output.
func One(build func(in []*graph.Node) *graph.Node) Builder {
	return func(in []*graph.Node) []*graph.Node { return []*graph.Node{build(in)} }
}

// Unary makes a Builder of a function of one node.
func Unary(build func(x *graph.Node) *graph.Node) Builder {
	return One(func(in []*graph.Node) *graph.Node { return build(in[0]) })
}

// Binary makes a Builder of a function of two nodes.
func Binary(build func(a, b *graph.Node) *graph.Node) Builder {
	return One(func(in []*graph.Node) *graph.Node { return build(in[0], in[1]) })
}

// record is one case. Cotangents has one entry per output and Gradients one per
// input; both are null where there is no gradient.
type record struct {
	Name                                   string
	Smooth                                 bool
	Inputs, Outputs, Cotangents, Gradients []*tensor
}

// Run checks each case of a family in float64 and float32, under Vmap, and with optest. A
// case named "a/b" uses the builder "a/b", or else "a". Every builder must be used.
func Run(t *testing.T, family string, builders map[string]Builder) {
	t.Helper()
	records, err := load(family)
	if err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	for _, r := range records {
		name := r.Name
		if builders[name] == nil {
			name, _, _ = strings.Cut(name, "/")
		}
		used[name] = true
		t.Run(r.Name, func(t *testing.T) { r.check(t, builders[name]) })
	}
	for name := range builders {
		if !used[name] {
			t.Errorf("family %s has no case %q", family, name)
		}
	}
}

func load(family string) (records []record, err error) {
	text, err := files.ReadFile("testdata/" + family + ".json")
	if err == nil {
		err = json.Unmarshal(text, &records)
	}
	return records, errors.Wrapf(err, "golden family %s", family)
}

func (r record) check(t *testing.T, build Builder) {
	if build == nil {
		t.Fatal("the case has no builder")
	}
	for _, dtype := range []array.DType{array.Float64, array.Float32} {
		if err := r.compare(build, dtype); err != nil {
			t.Errorf("against PyTorch, in %v: %v", dtype, err)
		}
	}
	if err := r.checkMapped(build); err != nil {
		t.Errorf("under Vmap: %v", err)
	}
	var options optest.Options
	if !r.Smooth {
		options.Order = optest.NoGradient
	}
	for i := range r.Inputs {
		if r.Gradients[i] == nil {
			options.Fixed = append(options.Fixed, i)
		}
	}
	optest.CheckWith(t, build, options, arrays(r.Inputs, array.Float64)...)
}

func (r record) compare(build Builder, dtype array.DType) error {
	g, feed := graph.New(), array.Map{}
	var in []*graph.Node
	for i, a := range arrays(r.Inputs, dtype) {
		in, feed[strconv.Itoa(i)] = append(in, g.Input(strconv.Itoa(i), a.DType(), a.Shape()...)), a
	}
	outputs := build(in)
	if len(outputs) != len(r.Outputs) {
		return errors.Errorf("got %d outputs, want %d", len(outputs), len(r.Outputs))
	}
	got, err := eval.Run(slices.Concat(outputs, r.gradients(in, outputs, dtype)), feed)
	if err != nil {
		return err
	}
	if err := near.All(got[:len(outputs)], arrays(r.Outputs, dtype), 1); err != nil {
		return err
	}
	return errors.Wrap(near.All(got[len(outputs):], arrays(r.Gradients, dtype), 1), "among the gradients")
}

func (r record) gradients(in, outputs []*graph.Node, dtype array.DType) []*graph.Node {
	outputs, cotangents := present(outputs, r.Cotangents), lists.Map(arrays(r.Cotangents, dtype), in[0].Graph().Const)
	for i, out := range outputs {
		cotangents[i] = nodes.BroadcastTo(cotangents[i], out.Shape()...)
	}
	targets := present(in, r.Gradients)
	if len(targets) == 0 {
		return nil
	}
	grads := autodiff.VJPOrNil(outputs, cotangents, targets)
	for i, grad := range grads {
		if grad == nil {
			grads[i] = nodes.ZerosLike(targets[i])
		}
	}
	return grads
}

// present returns the nodes whose tensor is not null.
func present(all []*graph.Node, tensors []*tensor) (kept []*graph.Node) {
	for i, t := range tensors {
		if t != nil {
			kept = append(kept, all[i])
		}
	}
	return kept
}
