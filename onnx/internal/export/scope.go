package export

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A scope encodes the main graph or a function, with its subgraphs. Its prologue
// makes each literal once. They are not initializers, which an importer would train.
type scope struct {
	*writer
	prologue []*proto.Message
	small    map[string]string       // the names of literals and formulas, by their contents
	large    map[*array.Array]string // and by their address
}

func (w *writer) newScope() *scope {
	return &scope{writer: w, small: map[string]string{}, large: map[*array.Array]string{}}
}

func (s *scope) encodeNodes(b *block) []*proto.Message { return lists.Map(b.nodes, s.encodeNode) }

func (s *scope) encodeNode(n *node) *proto.Message {
	op, in, attributes := n.op, n.in, slices.Clone(n.attributes)
	if op.Type == "Reshape" {
		in = []*value{in[0], s.inferred(in[1])}
	}
	inputs := lists.Map(in, s.name)
	if n.calls != nil {
		op, inputs = s.operatorOf(n.calls), append(inputs, s.lengthNames()...)
	}
	for _, inner := range n.subgraphs {
		describe := func(p *port) proto.Value { return s.describe(p, s.name(p.value)) }
		encoded := proto.EncodeGraph(inner.attribute, lists.Map(inner.params, describe), lists.Map(inner.results, describe), nil, s.encodeNodes(inner.block))
		attributes = append(attributes, proto.GraphAttribute(inner.attribute, encoded))
	}
	return proto.EncodeNode(op, inputs, lists.Map(n.out, s.name), attributes...)
}

// inferred puts −1 for the only free length of a Reshape, since runtimes plan better with a constant shape.
func (s *scope) inferred(shape *value) *value {
	lengths := slices.Clone(array.Data[int64](shape.literal))
	polynomials := s.formulas[shape].polynomials
	free := slices.IndexFunc(polynomials, polynomial.varies)
	if free < 0 || slices.ContainsFunc(polynomials[free+1:], polynomial.varies) || slices.Contains(lengths, 0) {
		return shape
	}
	lengths[free] = -1
	return &value{literal: array.Vector(lengths...)}
}

func (s *scope) portNames(ports []*port) []string {
	return lists.Map(ports, func(p *port) string { return s.name(p.value) })
}

func (s *scope) name(v *value) string {
	if f, varies := s.formulas[v]; varies {
		return s.compute(f, graph.TypeOf(v.literal))
	}
	switch {
	case v == nil:
		return ""
	case v.literal != nil:
		return s.constant(v.literal)
	case v.variable != nil:
		return s.names[v.variable]
	case v.input != "":
		return s.input(v.input)
	case s.renamed[v] != "":
		return s.renamed[v]
	}
	return s.prefix + strconv.Itoa(v.id)
}

func (s *scope) input(name string) string {
	in := s.source.Inputs[slices.IndexFunc(s.source.Inputs, func(in Input) bool { return in.Name == name })]
	if computed := proto.TypeOf(in.DType); in.Declared != 0 && in.Declared != computed {
		return s.once("", "Cast", []string{name}, proto.IntAttribute("to", int(computed)))
	}
	return name
}

// once adds a node to the prologue, unless it has one with this key, and names its output.
func (s *scope) once(key, operator string, inputs []string, attributes ...*proto.Message) string {
	key = fmt.Sprintf("%s %q %s", operator, inputs, key)
	if s.small[key] == "" {
		s.small[key] = s.emit(operator, inputs, attributes...)
	}
	return s.small[key]
}

func (s *scope) emit(operator string, inputs []string, attributes ...*proto.Message) string {
	name := fmt.Sprint(s.prefix, "c", len(s.prologue))
	s.prologue = append(s.prologue, proto.EncodeNode(proto.Operator{Type: operator}, inputs, []string{name}, attributes...))
	return name
}

func (s *scope) constant(a *array.Array) string {
	const longestCompared = 256
	if a.DType() != array.String && len(a.Bytes()) <= longestCompared {
		return s.once(graph.TypeOf(a).String()+string(a.Bytes()), "Constant", nil, proto.TensorAttribute("value", s.tensor("", a)))
	}
	if s.large[a] == "" {
		s.large[a] = s.emit("Constant", nil, proto.TensorAttribute("value", s.tensor("", a)))
	}
	return s.large[a]
}

// compute returns the name of a literal that depends on free lengths.
func (s *scope) compute(f formula, t graph.Type) string {
	if f.repeated != nil {
		return s.once("", "Expand", []string{s.constant(f.repeated), s.evaluate(f.polynomials, len(t.Shape))})
	}
	elements := s.evaluate(f.polynomials, t.Shape...)
	if t.DType == array.Int64 {
		return elements
	}
	return s.once(t.DType.String(), "Cast", []string{elements}, proto.IntAttribute("to", int(proto.TypeOf(t.DType))))
}

// evaluate returns the name of an int64 array with a polynomial in each element.
func (s *scope) evaluate(polynomials []polynomial, shape ...int) (sum string) {
	for subset := range polynomials[0] {
		coefficients := lists.Map(polynomials, func(p polynomial) int64 { return int64(p[subset]) })
		if !slices.ContainsFunc(coefficients, func(c int64) bool { return c != 0 }) {
			continue
		}
		term := s.constant(array.Must(array.FromSlice(coefficients, shape...)))
		for i, length := range s.lengthNames() {
			if subset>>i&1 == 1 {
				term = s.once("", "Mul", []string{term, length})
			}
		}
		if sum != "" {
			term = s.once("", "Add", []string{sum, term})
		}
		sum = term
	}
	return sum
}

// measureInputs reads each free length from the first input that has it.
func (s *scope) measureInputs() {
	for i, symbol := range s.symbols {
		for _, in := range s.source.Inputs {
			if axis := slices.IndexFunc(in.Shape, func(dim proto.Dim) bool { return dim.Symbol == symbol }); axis >= 0 {
				inputs := []string{s.once("", "Shape", []string{in.Name}), s.constant(array.Scalar(int64(axis)))}
				s.prologue = append(s.prologue, proto.EncodeNode(proto.Operator{Type: "Gather"}, inputs, s.lengthNames()[i:i+1]))
				break
			}
		}
	}
}
