package export

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

const (
	ownDomain = "reprise" // of the functions
	mlDomain  = "ai.onnx.ml"
)

var versions = proto.Opsets{"": 20, ownDomain: 1, mlDomain: 2}

// Write writes the model to a file. If external is set, or the file would be past
// the format's limit, large tensors go to a second one whose name ends in ".data".
func (m *Model) Write(path string, metadata map[string]string, external bool) error {
	w, err := newWriter(m)
	if err != nil {
		return err
	}
	return WriteModel(path, external, func(tensor proto.TensorEncoder) *proto.Message { return w.encode(tensor, metadata) })
}

// WriteModel is Write for the model that encode gives, which it may call twice.
func WriteModel(path string, external bool, encode func(proto.TensorEncoder) *proto.Message) error {
	if !external {
		if encoded := encode(proto.EncodeTensor); encoded.Len() <= proto.MaxFileBytes {
			return writeFile(path, encoded)
		}
	}
	data := &proto.DataFile{Name: filepath.Base(path) + ".data"}
	encoded := encode(data.EncodeTensor)
	if err := proto.CheckLength(encoded.Len()); err != nil {
		return err
	}
	if data.Len() > 0 {
		if err := writeFile(path+".data", &data.Message); err != nil {
			return err
		}
	}
	return writeFile(path, encoded)
}

func writeFile(path string, m *proto.Message) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}

// A writer names the values of a model, and encodes it.
type writer struct {
	*Model
	outputs   []proto.Value
	variables []*graph.Variable
	weights   []*array.Array
	names     map[*graph.Variable]string
	renamed   map[*value]string // the results of the main graph
	prefix    string            // of made-up names; no other starts with it
	tensor    func(name string, a *array.Array) *proto.Message
	opsets    proto.Opsets
}

func newWriter(m *Model) (*writer, error) {
	w := &writer{Model: m, names: map[*graph.Variable]string{}, renamed: map[*value]string{}, prefix: "_", opsets: proto.Opsets{"": versions[""]}}
	taken := map[string]bool{}
	for _, in := range m.source.Inputs {
		taken[in.Name] = true
	}
	if err := w.nameOutputs(taken); err != nil {
		return nil, err
	}
	for _, n := range m.outline().nodes {
		w.opsets[n.op.Domain] = versions[n.op.Domain]
		for _, in := range n.in {
			if in != nil && in.variable != nil && w.names[in.variable] == "" {
				w.names[in.variable] = Unique(cmp.Or(in.variable.Name(), "weight"), taken)
				w.variables = append(w.variables, in.variable)
			}
		}
	}
	for name := range taken {
		for strings.HasPrefix(name, w.prefix) {
			w.prefix += "_"
		}
	}
	w.weights = graph.Snapshot(w.variables...)
	return w, nil
}

// Unique takes a name, or else one like it that is free.
func Unique(name string, taken map[string]bool) string {
	// Counting from the number of names finds a free one at once.
	for i, stem := len(taken), name; taken[name]; i++ {
		name = stem + "_" + strconv.Itoa(i)
	}
	taken[name] = true
	return name
}

func (w *writer) nameOutputs(taken map[string]bool) error {
	for i, result := range w.main.results {
		var declared proto.Value
		if len(w.source.Outputs) > 0 {
			declared = w.source.Outputs[i]
		}
		out := w.describe(result, cmp.Or(declared.Name, "output_"+strconv.Itoa(i)))
		for axis, dim := range out.Shape {
			if dim.Length < 0 && dim.Symbol == "" && len(declared.Shape) == len(out.Shape) {
				out.Shape[axis].Symbol = declared.Shape[axis].Symbol
			}
		}
		if declared.Type != 0 && declared.Type != out.Type {
			out.Type, result.producer.op.Type = declared.Type, "Cast"
			result.with(proto.IntAttribute("to", int(out.Type)))
		}
		w.outputs = append(w.outputs, out)
		switch {
		case !taken[out.Name]:
			taken[out.Name], w.renamed[result.value] = true, out.Name
		case result.producer.in[0].input != out.Name:
			return errors.Errorf("the name %q of output %d is also that of an input or another output", out.Name, i)
		}
	}
	return nil
}

func (w *writer) describe(p *port, name string) proto.Value {
	return proto.Value{Name: name, Type: proto.TypeOf(p.DType), HasShape: true, Shape: lists.Map(w.shapes[p], func(length polynomial) proto.Dim {
		if length != nil && !length.varies() {
			return proto.Dim{Length: length[0]}
		}
		for i, symbol := range w.symbols {
			if length != nil && length.is(i) {
				return proto.Dim{Length: -1, Symbol: symbol}
			}
		}
		return proto.Dim{Length: -1}
	})}
}

func (w *writer) encode(tensor proto.TensorEncoder, metadata map[string]string) *proto.Message {
	w.tensor = func(name string, a *array.Array) *proto.Message { return tensor(name, a, proto.TypeOf(a.DType())) }
	var initializers, functions []*proto.Message
	for i, v := range w.variables {
		initializers = append(initializers, w.tensor(w.names[v], w.weights[i]))
	}
	for _, f := range w.functions {
		s := w.newScope()
		nodes := s.encodeNodes(f)
		functions = append(functions, proto.EncodeFunction(w.operatorOf(f),
			slices.Concat(s.portNames(f.params), w.lengthNames()), s.portNames(f.results), slices.Concat(s.prologue, nodes), w.opsets))
	}
	s := w.newScope()
	s.measureInputs()
	nodes := s.encodeNodes(w.main)
	inputs := lists.Map(w.source.Inputs, func(in Input) proto.Value {
		return proto.Value{Name: in.Name, Type: cmp.Or(in.Declared, proto.TypeOf(in.DType)), HasShape: true, Shape: lists.Map(in.Shape, func(dim proto.Dim) proto.Dim {
			if dim.Symbol != "" {
				dim.Length = -1
			}
			return dim
		})}
	})
	main := proto.EncodeGraph("main", inputs, w.outputs, initializers, slices.Concat(s.prologue, nodes))
	const irVersion = 9 // the first that has opset 20
	return proto.EncodeModel(irVersion, main, functions, w.opsets, metadata)
}

func (w *writer) operatorOf(function *block) proto.Operator {
	return proto.Operator{Domain: ownDomain, Type: fmt.Sprint("Body", slices.Index(w.functions, function))}
}

// lengthNames names the free lengths: int64 scalars, which every function is given after its own inputs.
func (w *writer) lengthNames() []string {
	return lists.Map(w.symbols, func(symbol string) string { return fmt.Sprint(w.prefix, "length", slices.Index(w.symbols, symbol)) })
}
