package proto

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Model is a ModelProto.
type Model struct {
	IRVersion int
	Opsets    Opsets
	Graph     *Graph
	Functions []*Function
	Metadata  map[string]string
}

// Opsets holds the version of each domain. The default domain is "".
type Opsets map[string]int

// Graph is a GraphProto.
type Graph struct {
	Nodes           []*Node
	Initializers    []*Tensor
	Inputs, Outputs []Value
}

// Function is a FunctionProto.
type Function struct {
	Operator
	Inputs, Outputs []string
	Defaults        []*Attribute
	Nodes           []*Node
	Opsets          Opsets
}

// Operator names what a node applies: a standard operator or a function.
type Operator struct{ Domain, Type, Overload string }

// String returns the type, after its domain if that is not the default.
func (o Operator) String() string {
	if o.Domain == "" {
		return o.Type
	}
	return o.Domain + "." + o.Type
}

// Node is a NodeProto. An input or output that is left out has the name "".
type Node struct {
	Operator
	Name            string
	Inputs, Outputs []string
	Attributes      []*Attribute
}

// Attribute is an AttributeProto. A single value is a list of one.
type Attribute struct {
	Name      string
	Reference string // an attribute of the enclosing function, which gives the value
	Floats    []float64
	Ints      []int
	Texts     []string
	Tensor    *Tensor
	Graphs    []*Graph

	kind      int // AttributeProto.AttributeType
	typeProto []byte
}

// Value is a ValueInfoProto.
type Value struct {
	Name     string
	Kind     string   // "" for a tensor; else "sequence", "map", "sparse tensor", or "optional" for a tensor that may be absent
	Type     DataType // also of the tensors in a sequence
	HasShape bool
	Shape    []Dim
}

// Dim is the length of an axis. One that is not fixed is negative, and may have a symbol.
type Dim struct {
	Length int
	Symbol string
}

// CheckLength returns an error if a file is too long to be a model.
func CheckLength(bytes int64) error {
	if bytes > MaxFileBytes {
		return TooLargef("a file holds at most 2 GiB; keep the weights as external data")
	}
	return nil
}

// DecodeModel decodes a ModelProto.
func DecodeModel(data []byte) (*Model, error) {
	if err := CheckLength(int64(len(data))); err != nil {
		return nil, err
	}
	var d decoder
	m := &Model{Opsets: Opsets{}, Metadata: map[string]string{}}
	for f := range d.fields(data) {
		switch f.number {
		case 1:
			m.IRVersion = d.int(f)
		case 7:
			if m.Graph != nil {
				d.fail(Invalidf("it has two graphs"))
			}
			m.Graph = d.graph(f)
		case 8:
			d.opset(m.Opsets, f)
		case 14:
			d.entry(m.Metadata, f)
		case 25:
			m.Functions = append(m.Functions, d.function(f))
		}
	}
	if m.Graph == nil || len(m.Opsets) == 0 {
		d.fail(Invalidf("it lacks a graph or its opsets: the file is truncated, or of another format"))
	}
	return m, d.err
}

func (d *decoder) domain(f field) string {
	if name := d.text(f); name != "ai.onnx" {
		return name
	}
	return ""
}

func (d *decoder) opset(opsets Opsets, message field) {
	domain, version := "", 0
	for f := range d.message(message) {
		switch f.number {
		case 1:
			domain = d.domain(f)
		case 2:
			version = d.int(f)
		}
	}
	opsets[domain] = version
}

func (d *decoder) graph(message field) *Graph {
	if d.nesting++; d.nesting > maxNesting {
		d.fail(TooLargef("its graphs are nested more than %d deep", maxNesting))
	}
	g := &Graph{}
	for f := range d.message(message) {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f))
		case 5:
			g.Initializers = append(g.Initializers, d.tensor(d.bytes(f)))
		case 11:
			g.Inputs = append(g.Inputs, d.valueInfo(f))
		case 12:
			g.Outputs = append(g.Outputs, d.valueInfo(f))
		case 15:
			g.Initializers = append(g.Initializers, d.sparseTensor(f))
		}
	}
	d.nesting--
	return g
}

func (d *decoder) function(message field) *Function {
	fn := &Function{Opsets: Opsets{}}
	for f := range d.message(message) {
		switch f.number {
		case 1:
			fn.Type = d.text(f)
		case 4:
			fn.Inputs = append(fn.Inputs, d.text(f))
		case 5:
			fn.Outputs = append(fn.Outputs, d.text(f))
		case 7:
			fn.Nodes = append(fn.Nodes, d.node(f))
		case 9:
			d.opset(fn.Opsets, f)
		case 10:
			fn.Domain = d.domain(f)
		case 11:
			fn.Defaults = append(fn.Defaults, d.attribute(f))
		case 13:
			fn.Overload = d.text(f)
		}
	}
	return fn
}

func (d *decoder) node(message field) *Node {
	n := &Node{}
	for f := range d.message(message) {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, d.text(f))
		case 2:
			n.Outputs = append(n.Outputs, d.text(f))
		case 3:
			n.Name = d.text(f)
		case 4:
			n.Type = d.text(f)
		case 5:
			n.Attributes = append(n.Attributes, d.attribute(f))
		case 7:
			n.Domain = d.domain(f)
		case 8:
			n.Overload = d.text(f)
		}
	}
	return n
}

// The attribute types that hold one value, which a writer may leave out if it is zero.
const (
	floatAttribute = 1
	intAttribute   = 2
	textAttribute  = 3
)

// kindsByField gives the type of numbers and texts in an attribute that does not state it, as in the oldest files.
var kindsByField = map[protowire.Number]int{2: floatAttribute, 3: intAttribute, 4: textAttribute, 7: 6, 8: 7, 9: 8}

func (d *decoder) attribute(message field) *Attribute {
	a := &Attribute{}
	for f := range d.message(message) {
		a.kind = cmp.Or(a.kind, kindsByField[f.number])
		switch f.number {
		case 1:
			a.Name = d.text(f)
		case 2:
			a.Floats = []float64{float32Of(d.expect(f, protowire.Fixed32Type).bits)}
		case 3:
			a.Ints = []int{d.int(f)}
		case 4, 9:
			a.Texts = append(a.Texts, d.text(f))
		case 5:
			a.Tensor = d.tensor(d.bytes(f))
		case 6, 11:
			a.Graphs = append(a.Graphs, d.graph(f))
		case 7:
			a.Floats = d.appendFloats(a.Floats, f)
		case 8:
			a.Ints = d.appendInts(a.Ints, f)
		case 14:
			a.typeProto = slices.Clone(d.bytes(f))
		case 20:
			a.kind = d.int(f)
		case 21:
			a.Reference = d.text(f)
		case 22:
			a.Tensor = d.sparseTensor(f)
		}
	}
	switch {
	case a.kind == floatAttribute && a.Floats == nil:
		a.Floats = []float64{0}
	case a.kind == intAttribute && a.Ints == nil:
		a.Ints = []int{0}
	case a.kind == textAttribute && a.Texts == nil:
		a.Texts = []string{""}
	}
	return a
}

func (d *decoder) valueInfo(message field) Value {
	var v Value
	for f := range d.message(message) {
		switch f.number {
		case 1:
			v.Name = d.text(f)
		case 2:
			d.valueType(&v, f)
		}
	}
	return v
}

func (d *decoder) valueType(v *Value, message field) {
	for f := range d.message(message) {
		switch f.number {
		case 1:
			d.tensorType(v, f)
		case 4:
			v.Kind = "sequence"
			d.elementType(v, f)
		case 5:
			v.Kind = "map"
		case 8:
			v.Kind = "sparse tensor"
		case 9:
			v.Kind = "optional"
			if !d.elementType(v, f) {
				v.Kind = "optional sequence"
			}
		}
	}
}

// elementType reads what a sequence or an optional holds, and reports whether that is a tensor.
func (d *decoder) elementType(v *Value, message field) (isTensor bool) {
	for element := range d.message(message) {
		if element.number != 1 {
			continue
		}
		for f := range d.message(element) {
			if f.number == 1 {
				d.tensorType(v, f)
				isTensor = true
			}
		}
	}
	return isTensor
}

func (d *decoder) tensorType(v *Value, message field) {
	for f := range d.message(message) {
		switch f.number {
		case 1:
			v.Type = DataType(d.int(f))
		case 2:
			v.HasShape = true
			for dim := range d.message(f) {
				if dim.number == 1 {
					v.Shape = append(v.Shape, d.dim(dim))
				}
			}
		}
	}
	if len(v.Shape) > MaxRank {
		d.fail(TooLargef("a value has %d axes, and the limit is %d", len(v.Shape), MaxRank))
	}
}

func (d *decoder) dim(message field) Dim {
	dim := Dim{Length: -1}
	for f := range d.message(message) {
		switch f.number {
		case 1:
			dim.Length = max(d.int(f), -1)
		case 2:
			dim.Symbol = d.text(f)
		}
	}
	return dim
}
