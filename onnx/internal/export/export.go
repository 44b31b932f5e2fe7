package export

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Source is a function to export.
type Source struct {
	Build  func(in graph.Inputs) []*graph.Node
	Inputs []Input
	// Outputs give names. They may give types to cast to, and symbols for the axes whose length is not that of a free one.
	Outputs []proto.Value
	// LongerProbes, unless it is nil, gives further lengths to check, once the function has been built.
	LongerProbes func(longestTried int) []int
}

// Input has a symbol for each free axis. The length of that, if positive, is one that the model must take.
type Input struct {
	Name  string
	DType array.DType
	Shape []proto.Dim
	// Declared is the type in the file, which is cast to DType. Zero means DType.
	Declared proto.DataType
}

// MaxSymbols bounds the free lengths. The function is built for each subset of them.
const MaxSymbols = 4

// Model is a translated function.
type Model struct {
	*program
	source   Source
	symbols  []string
	formulas map[*value]formula     // of the literals that depend on free lengths
	shapes   map[*port][]polynomial // with nil for a length that follows no polynomial
}

// A ladder holds the lengths that each symbol is sampled at: two that fix a polynomial, and one to check it.
type ladder [3][MaxSymbols]int

// ladders has lengths that are seldom those of other axes, and then ones for a model that takes only short inputs.
var ladders = []ladder{
	{{13, 17, 19, 23}, {22, 26, 34, 38}, {29, 31, 37, 41}},
	{{2, 2, 2, 2}, {3, 3, 3, 3}, {4, 4, 4, 4}},
}

// probes are further lengths to check, if the function takes them: it may treat short or long inputs apart.
var probes = []int{3, 1031}

// Translate translates the function, with its repeats as loops and functions where it can.
func Translate(ctx context.Context, source Source) (*Model, error) {
	s := sampler{ctx: ctx, Source: source, probes: probes}
	if err := s.findSymbols(); err != nil {
		return nil, err
	}
	if len(s.symbols) == 0 {
		if m, err := s.fit(ladder{}, true); err == nil {
			return m, nil
		}
		return s.fit(ladder{}, false)
	}
	var firstErr error
	for _, l := range ladders {
		// Repeats may be found differently at each length, so the plain form is the one to judge by.
		plain, err := s.fit(l, false)
		if err == nil && s.addLongerProbes() {
			plain, err = s.fit(l, false)
		}
		if err == nil {
			if outlined, err := s.fit(l, true); err == nil {
				return outlined, nil
			}
			return plain, ctx.Err()
		}
		if !errors.As(err, new(rejection)) {
			return nil, err
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return nil, firstErr
}

// A rejection is the fault of a function at some lengths.
type rejection struct{ error }

func (r rejection) Unwrap() error { return r.error }

// A sampler translates a function at any lengths of its symbols.
type sampler struct {
	Source
	ctx     context.Context
	symbols []string
	probes  []int
	given   []int // the length that each must take, or 0
}

// addLongerProbes reports whether there are any.
func (s *sampler) addLongerProbes() bool {
	if s.LongerProbes != nil {
		s.probes = slices.Concat(probes, s.LongerProbes(slices.Max(probes)))
	}
	return len(s.probes) > len(probes)
}

func (s *sampler) findSymbols() error {
	for _, in := range s.Inputs {
		for _, dim := range in.Shape {
			if dim.Symbol == "" {
				continue
			}
			if !slices.Contains(s.symbols, dim.Symbol) {
				s.symbols, s.given = append(s.symbols, dim.Symbol), append(s.given, max(dim.Length, 0))
			}
		}
	}
	if len(s.symbols) > MaxSymbols {
		return errors.Errorf("the inputs have the free lengths %q, and the limit is %d", s.symbols, MaxSymbols)
	}
	return nil
}

func (s *sampler) build(lengths []int) (_ *graph.Graph, outputs []*graph.Node, err error) {
	g, types := graph.NewWithMode(graph.Evaluation), map[string]graph.Type{}
	for _, in := range s.Inputs {
		types[in.Name] = graph.Type{DType: in.DType, Shape: lists.Map(in.Shape, func(dim proto.Dim) int {
			if dim.Symbol != "" {
				return lengths[slices.Index(s.symbols, dim.Symbol)]
			}
			return dim.Length
		})}
	}
	func() {
		defer func() {
			if r := recover(); r != nil {
				g.Fail("", errors.Errorf("the function that builds the graph panicked: %v", r))
			}
		}()
		outputs = s.Build(g.Inputs(types))
	}()
	switch assignments := g.Assignments(); {
	case g.Err() != nil && len(lengths) > 0:
		return nil, nil, rejection{errors.WithMessagef(g.Err(), "with the lengths %v for %q", lengths, s.symbols)}
	case g.Err() != nil:
		return nil, nil, errors.WithStack(g.Err())
	case len(outputs) == 0 || slices.ContainsFunc(outputs, func(n *graph.Node) bool { return !n.Valid() || n.Graph() != g }):
		return nil, nil, errors.New("the function must return one node or more, all of the graph that it is given")
	case len(s.Outputs) > 0 && len(s.Outputs) != len(outputs):
		return nil, nil, errors.Errorf("there are %d names for %d outputs", len(s.Outputs), len(outputs))
	case len(assignments) > 0:
		return nil, nil, errors.Errorf("the graph assigns the variable %v, and an ONNX model has no state: take it as an input, and return its next value", assignments[0].Variable)
	}
	return g, outputs, s.ctx.Err()
}

func (s *sampler) translate(lengths []int, outline bool) (*program, error) {
	g, outputs, err := s.build(lengths)
	if err != nil {
		return nil, err
	}
	var b backend
	// Only our kernels read quantized weights as they are stored.
	_, err = compile.Compile(g, outputs, &b, compile.Options{Outline: outline, OutputsOnly: true, Without: "read stored"})
	return b.program, err
}

// A backend keeps the translation of what the compiler gives it, and runs nothing.
type backend struct{ program *program }

func (b *backend) Build(_ *compile.Compiler, p compile.Program) (_ compile.Executable, err error) {
	b.program, err = translate(p.Main, p.Leaves)
	return nil, err
}
