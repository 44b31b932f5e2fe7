package xla

import (
	"fmt"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/xla/internal/translate"
)

// ExportOptions describe a program that is written.
type ExportOptions struct {
	_ sealed.Growable

	// Inputs are those of the graph, in the order in which main takes them.
	Inputs []*graph.Node
}

// Format implements fmt.Formatter.
func (o ExportOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Export writes StableHLO text whose main takes the inputs and returns the outputs, in order. Variables
// become constants with their present values, and assignments and printing are left out.
//
// StableHLO has no errors. So if an index is out of range or an assertion fails, main
// returns NaN for every float, the least value for every integer, and false.
func Export(w io.Writer, outputs []*graph.Node, options ExportOptions) error {
	text, err := export(options.Inputs, outputs)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return errors.Wrap(err, "xla: export")
}

func export(inputs, outputs []*graph.Node) (string, error) {
	all := slices.Concat(outputs, inputs)
	if len(outputs) == 0 || slices.Contains(all, nil) {
		return "", errors.New("it needs an output, and no node may be nil")
	}
	g := graph.Of(all...)
	if graph.Check("Export", all...); g.Err() != nil {
		return "", g.Err()
	}
	b := &textBackend{inputs: inputs, outputs: len(outputs), positions: map[string]int{}}
	for i, in := range inputs {
		name, isInput := in.InputName()
		if _, repeated := b.positions[name]; !isInput || repeated || in.DType() == array.String {
			return "", errors.Errorf("input %d is %v; want each of the graph's inputs once, and no strings", i, in)
		}
		b.positions[name] = i
	}
	assertions := slices.DeleteFunc(slices.Clone(g.Effects()), func(n *graph.Node) bool { return n.Op().Name != "assert" })
	options := compile.Options{Outline: true, Batch: true, Fuse: true, OutputsOnly: true, OnDevice: true}
	_, err := compile.Compile(g, slices.Concat(outputs, assertions), b, options)
	return b.text, err
}

// A textBackend keeps the text of a program, and builds nothing that runs.
type textBackend struct {
	inputs    []*graph.Node
	positions map[string]int // of the inputs, by name
	outputs   int
	text      string
}

func (b *textBackend) Build(_ *compile.Compiler, p compile.Program) (compile.Executable, error) {
	arguments := make([]translate.Argument, len(p.Leaves))
	for i, leaf := range p.Leaves {
		name, _ := leaf.InputName()
		switch position, listed := b.positions[name]; {
		case leaf.DType() == array.String:
			return nil, errors.Errorf("%v holds strings, which StableHLO lacks", leaf)
		case leaf.Variable() != nil:
			arguments[i].Constant = leaf.Variable().Value()
		case listed:
			arguments[i].Input = position
		default:
			return nil, errors.Errorf("the graph reads the input %q, which is not among those given", name)
		}
	}
	if n := (translate.Obstacles{}).In(p.Main); n != nil {
		return nil, n.Wrap(errors.New("it runs only on the host; an op of your own needs a Decompose rule, and StableHLO has no strings"))
	}
	b.text = translate.Model(p.Main, ir.TypesOf(b.inputs), arguments, b.outputs)
	return nil, nil //nolint:nilnil // Nothing runs it.
}
