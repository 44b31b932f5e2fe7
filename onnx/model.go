package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Model is an imported model. It is safe to share. As a model of package nn, or
// as a field of one, its variables have the names of its initializers.
type Model struct {
	// Parameters are the initializers that can be trained, by name. A variable that is put in
	// another's place is read by later calls of Run, and by the graphs that are built afterwards.
	Parameters map[string]*graph.Variable `nn:",inline"`
	// Buffers are the statistics of batch norms and the numbers of formulas, by name. They are saved but not trained.
	Buffers map[string]*graph.Variable `nn:",inline,buffer"`

	inputNames
	options   Options
	file      proto.Model // without its graph and its functions
	plan      *plan
	constants map[int]*array.Array // the initializers that are not variables, by value
	arrays    map[*proto.Tensor]*array.Array

	routes         routes
	warnOfTraining func() // at most once
	stages         stages
	prepared       preparations
}

// inputNames holds those of all inputs that a model accepts, in the file's order.
type inputNames = sealed.Box[[]string]

// Value describes an input or an output, as the file declares it.
type Value struct {
	_ sealed.Growable

	Name string
	// DType is the type that the value is computed in, or array.Invalid if none is declared.
	DType array.DType
	// Declared names the file's type if that is not DType. Floats such as "float16" are computed in
	// float32, integers of up to 16 bits in int32, and "uint32" and the bits of "uint64" in int64.
	// An input may also be given as the array.Float16, BFloat16 or Int8 that it is declared as.
	Declared string
	Shape    []Dim // nil if it is not declared
	// DecidesShape says that the importer needs the elements of this input, and
	// not only its type. The model is built anew for each value of it.
	DecidesShape bool
}

// String formats the value as in "x float32[batch 3]".
func (v Value) String() string {
	if v.DType == array.Invalid {
		return v.Name
	}
	typed := v.Name + " " + cmp.Or(v.Declared, v.DType.String())
	if v.Shape == nil {
		return typed
	}
	return fmt.Sprint(typed, v.Shape)
}

// Dim is the declared length of an axis.
type Dim struct {
	Length int    // -1 if the axis is free
	Symbol string // the name of a free axis, if it has one; axes of one name have one length
}

// String returns the length, or else the symbol, or else "?".
func (d Dim) String() string {
	switch {
	case d.Length >= 0:
		return strconv.Itoa(d.Length)
	case d.Symbol != "":
		return d.Symbol
	}
	return "?"
}

// Inputs returns the inputs that must be given, in the file's order. The model
// also accepts those that no output needs, and those that have a default.
func (m *Model) Inputs() []Value {
	return slices.DeleteFunc(lists.Map(m.plan.inputs, m.describe), func(in Value) bool {
		v := m.plan.values[m.plan.inputByName[in.Name].value]
		return !v.needed || v.initializer != nil
	})
}

// Outputs returns the outputs, in order.
func (m *Model) Outputs() []Value {
	outputs := make([]Value, len(m.plan.outputs))
	for i, out := range m.plan.outputs {
		outputs[i] = m.describe(out)
		outputs[i].DecidesShape = false
	}
	return outputs
}

// Metadata returns the model's metadata properties, such as the names of its classes.
func (m *Model) Metadata() map[string]string { return maps.Clone(m.file.Metadata) }

func (m *Model) describe(p port) Value {
	v := Value{Name: p.Name, DType: p.Type.DType(), DecidesShape: m.plan.values[p.value].decides}
	if p.Type.IsWidened() {
		v.Declared = p.Type.String()
	}
	if p.HasShape {
		v.Shape = make([]Dim, len(p.Shape))
	}
	for i, dim := range p.Shape {
		v.Shape[i] = Dim(dim)
	}
	return v
}

// inputsText lists the inputs for a message.
func (m *Model) inputsText() string {
	const most = 10
	var texts []string
	for _, in := range m.Inputs() {
		texts = append(texts, shown(in.String()))
	}
	if len(texts) > most {
		texts = slices.Replace(texts, most, len(texts), "…")
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// shown makes text from a file short and safe enough for a message.
func shown(text string) string {
	const longest = 200
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
