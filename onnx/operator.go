package onnx

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// An operator is an importer, with what is known of the built-in ones.
type operator struct {
	Importer
	builtIn    bool
	since      int // the first opset whose meaning it has
	inputs     []input
	attributes []string
	discrete   bool     // no gradient passes through it
	cuts       bool     // the shapes of its results depend on its constant inputs, which are data and not settings
	blocks     []string // the attributes that are graphs
	// general stands in for Build if the operator takes or gives more than tensors.
	general func(n *Node) []operand
	// resultType, if it is set, gives the element type of each output, whose range the importer keeps to.
	resultType func(n *Node, output int) proto.DataType
}

// A table holds operators of one domain, by their type. See define for the notation.
type table map[string]*operator

// operators holds the built-in operators of all domains.
var operators = map[proto.Operator]*operator{}

// register adds a table to the built-in operators. It is for init functions.
func register(domain string, t table) {
	for name, op := range t {
		key := proto.Operator{Domain: domain, Type: name}
		if operators[key] != nil {
			panic("onnx: the operator " + key.String() + " is registered twice")
		}
		operators[key] = op
	}
}

// An input says how an operator uses one of its inputs.
type input struct {
	name                                           string
	optional, variadic, constant, typeOnly, frozen bool
}

// define describes a built-in operator. Inputs and attributes are lists of names.
// Marks after the name of an input say more:
//
//	?  it may be left out
//	*  it stands for one input or more
//	!  its elements must be known at import
//	~  only its type and shape are read
//	=  it is not trained
func define(inputs, attributes string, build func(n *Node) []*graph.Node) *operator {
	op := &operator{Importer: Importer{Build: build}, builtIn: true, since: 1, attributes: strings.Fields(attributes)}
	for word := range strings.FieldsSeq(inputs) {
		marked := func(mark string) bool { return strings.Contains(word, mark) }
		op.inputs = append(op.inputs, input{strings.TrimRight(word, "?*!~="), marked("?"), marked("*"), marked("!"), marked("~"), marked("=")})
	}
	return op
}

// one is define for an operator with one output.
func one(inputs, attributes string, build func(n *Node) *graph.Node) *operator {
	return define(inputs, attributes, func(n *Node) []*graph.Node { return []*graph.Node{build(n)} })
}

// general is define for an operator that also works on sequences and optionals.
func general(inputs, attributes string, build func(n *Node) []operand) *operator {
	op := define(inputs, attributes, nil)
	op.general = build
	return op
}

func generalOne(inputs, attributes string, build func(n *Node) operand) *operator {
	return general(inputs, attributes, func(n *Node) []operand { return []operand{build(n)} })
}

func unary(f func(x *graph.Node) *graph.Node) *operator {
	return one("X", "", func(n *Node) *graph.Node { return f(n.Input(0)) })
}

func binary(f func(a, b *graph.Node) *graph.Node) *operator {
	return one("A B", "", func(n *Node) *graph.Node { return f(n.Input(0), n.Input(1)) })
}

func variadic(f func(a, b *graph.Node) *graph.Node) *operator {
	return one("data*", "", func(n *Node) *graph.Node { return combine(f, n.in) })
}

func (o *operator) from(opset int) *operator {
	o.since = opset
	return o
}

func (o *operator) withoutGradient() *operator {
	o.discrete = true
	return o
}

func (o *operator) cutting() *operator {
	o.cuts = true
	return o
}

func (o *operator) running(blocks string) *operator {
	o.blocks = strings.Fields(blocks)
	return o
}

func (o *operator) giving(resultType func(n *Node, output int) proto.DataType) *operator {
	o.resultType = resultType
	return o
}

func (o *operator) input(i int) input {
	if !o.builtIn {
		return input{optional: true, constant: slices.Contains(o.Constants, i)}
	}
	return o.inputs[min(i, len(o.inputs)-1)]
}

// checkInputs returns an error unless a step has the inputs that the operator takes.
func (o *operator) checkInputs(given []int) error {
	if most := len(o.inputs); o.builtIn && len(given) > most && (most == 0 || !o.inputs[most-1].variadic) {
		return errors.Errorf("has %d inputs, and takes at most %d", len(given), most)
	}
	for i := range max(len(given), len(o.inputs)) {
		if in := o.input(i); !in.optional && (i >= len(given) || given[i] == absent) {
			return errors.Errorf("lacks its input %s", in.name)
		}
	}
	return nil
}
