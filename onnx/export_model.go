package onnx

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/export"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Export writes the model again, as [Export] does, with the same inputs, outputs
// and metadata, and the present values of its variables.
//
// The examples are inputs that the model can run on. An axis that cannot be kept
// free gets their length, and an input that decides a shape their value: a run
// with another fails. Options.Logger is warned of both. Examples may be nil if
// neither happens.
//
// A model that Run has to cut, such as a detector, is written with the operators
// and the types of its own file, and all its axes stay free.
func (m *Model) Export(ctx context.Context, path string, examples array.Map) error {
	var translated *export.Model
	r, err := m.newRewriting(examples)
	if err == nil {
		translated, err = r.translate(ctx)
	}
	// Without examples, a detector may fail at the lengths that are tried, before it comes to its cut.
	if errors.Is(err, errNeedsRun) || err != nil && len(examples) == 0 && slices.ContainsFunc(m.plan.allSteps, func(s *step) bool { return s.operator.cuts }) {
		return m.exportSteps(ctx, path, examples)
	}
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(r.fixed) {
		m.options.logger().Warn("onnx: an input decides a shape, so the written model takes only the example's value", "input", name)
	}
	return translated.Write(path, m.file.Metadata, false)
}

// A rewriting is an imported model on its way out.
type rewriting struct {
	*Model
	inputs  []export.Input // free axes have a symbol, and the example's length or else −1
	symbols []string
	fixed   array.Map // the inputs that decide shapes
	bounds  bounds
}

func (m *Model) newRewriting(examples array.Map) (*rewriting, error) {
	r := &rewriting{Model: m, fixed: array.Map{}, bounds: bounds{}}
	for _, name := range sortedKeys(examples) {
		if err := m.checkName(name); err != nil {
			return nil, err
		}
	}
	lengths := map[string]int{}
	for _, in := range m.plan.inputs {
		declared, example, v := m.describe(in), examples[in.Name], m.plan.values[in.value]
		isDeclared := declared.DType != array.Invalid && declared.Shape != nil
		switch {
		case example != nil:
			if err := checkDeclared(declared, graph.TypeOf(example), lengths); err != nil {
				return nil, err
			}
		case v.initializer != nil || !v.needed && !isDeclared:
			continue
		case v.decides || !isDeclared:
			return nil, errors.Errorf("give an example of the input %q: it decides a shape, or its own is not declared", shown(in.Name))
		}
		if v.decides {
			r.fixed[in.Name] = example
		}
		r.addInput(in, example)
	}
	return r, nil
}

func (r *rewriting) addInput(in port, example *array.Array) {
	added := export.Input{Name: in.Name, DType: in.Type.DType(), Declared: in.Type, Shape: slices.Clone(in.Shape)}
	if example != nil {
		added.DType = example.DType()
		added.Shape = lists.Map(example.Shape(), func(length int) proto.Dim { return proto.Dim{Length: length} })
	}
	for axis, dim := range in.Shape {
		if dim.Length >= 0 || r.fixed[in.Name] != nil {
			continue
		}
		if dim.Symbol == "" || dim.Symbol == "?" {
			dim.Symbol = fmt.Sprintf("%s_%d", in.Name, axis)
		}
		if added.Shape[axis].Symbol = dim.Symbol; !slices.Contains(r.symbols, dim.Symbol) {
			r.symbols = append(r.symbols, dim.Symbol)
		}
	}
	r.inputs = append(r.inputs, added)
}

// translate keeps all axes free if it can, and else as many as it can, one by one.
func (r *rewriting) translate(ctx context.Context) (*export.Model, error) {
	free := map[string]string{}
	for _, symbol := range r.symbols {
		free[symbol] = symbol
	}
	best, err := translate(ctx, r.source(free))
	if err == nil || len(free) == 0 || errors.As(err, new(*UnsupportedError)) {
		return best, err
	}
	if slices.ContainsFunc(r.symbols, func(symbol string) bool { return r.lengthOf(symbol) < 0 }) {
		return nil, errors.WithMessage(err, "give examples of the inputs, since not all of their axes can be free")
	}
	clear(free)
	if best, err = translate(ctx, r.source(free)); err != nil {
		return nil, err
	}
	for _, symbol := range r.symbols {
		if free[symbol] != "" {
			continue
		}
		freer, err := r.free(ctx, free, symbol)
		if ctx.Err() != nil {
			return nil, errors.WithStack(ctx.Err())
		}
		if best = cmp.Or(freer, best); err != nil {
			r.options.logger().Warn("onnx: the written model takes only the example's length for an axis", "axis", symbol, "length", r.lengthOf(symbol), "cause", err.Error())
		}
	}
	return best, nil
}

// free adds a symbol to those that are free: alone, or else as the name of all later
// ones with its length, since exporters often give each input's batch a name of its own.
func (r *rewriting) free(ctx context.Context, free map[string]string, symbol string) (*export.Model, error) {
	free[symbol] = symbol
	alone, err := translate(ctx, r.source(free))
	if err == nil {
		return alone, nil
	}
	twins := slices.DeleteFunc(slices.Clone(r.symbols[slices.Index(r.symbols, symbol):]), func(other string) bool {
		return other != symbol && (free[other] != "" || r.lengthOf(other) != r.lengthOf(symbol) || r.axisOf(other) != r.axisOf(symbol))
	})
	for _, twin := range twins {
		free[twin] = symbol
	}
	if len(twins) > 1 {
		if together, err := translate(ctx, r.source(free)); err == nil {
			return together, nil
		}
	}
	for _, twin := range twins {
		delete(free, twin)
	}
	return nil, err
}

// lengthOf returns the examples' length for a symbol, or −1.
func (r *rewriting) lengthOf(symbol string) int {
	length := -1
	for _, in := range r.inputs {
		for _, dim := range in.Shape {
			if dim.Symbol == symbol {
				length = max(length, dim.Length)
			}
		}
	}
	return length
}

// axisOf returns the first axis that has a symbol.
func (r *rewriting) axisOf(symbol string) int {
	for _, in := range r.inputs {
		if axis := slices.IndexFunc(in.Shape, func(dim proto.Dim) bool { return dim.Symbol == symbol }); axis >= 0 {
			return axis
		}
	}
	return -1
}

// source takes the name in the written file of each symbol that is to be free.
func (r *rewriting) source(free map[string]string) export.Source {
	inputs := lists.Map(r.inputs, func(in export.Input) export.Input {
		in.Shape = lists.Map(in.Shape, func(dim proto.Dim) proto.Dim {
			if dim.Symbol == "" {
				return dim
			}
			return proto.Dim{Length: r.lengthOf(dim.Symbol), Symbol: free[dim.Symbol]}
		})
		return in
	})
	return export.Source{Build: r.build, LongerProbes: r.bounds.lengthsPast, Inputs: inputs, Outputs: lists.Map(r.plan.outputs, func(out port) proto.Value { return out.Value })}
}

func (r *rewriting) build(offered graph.Inputs) []*graph.Node {
	g := offered.Graph()
	given := r.Placeholders(g, r.fixed)
	var differs *graph.Node
	for _, in := range r.inputs {
		if x := offered.Get(in.Name); given[in.Name] == nil {
			given[in.Name] = x
		} else if other := nodes.Any(nodes.NotEqual(x, given[in.Name])); differs == nil {
			differs = other
		} else {
			differs = nodes.Or(differs, other)
		}
	}
	b := r.newBuilder(g)
	b.folder.sparing, b.bounds = true, r.bounds
	outputs := b.buildAll(&r.plan.block, given)
	if differs == nil {
		return outputs
	}
	// ONNX has no assertion, but an index out of range fails a run.
	return lists.Map(outputs, func(y *graph.Node) *graph.Node {
		return nodes.Gather(nodes.Unsqueeze(y, 0), 0, nodes.Cast(differs, array.Int64))
	})
}
