package nn

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Kind is the part that a variable plays in a model.
type Kind uint8

// The kinds.
const (
	Parameter Kind = iota // trained, unless frozen
	Buffer                // saved but never trained, such as a running mean
	Carried               // state that passes from one batch to the next; see Carry
)

// Var is a variable with its name in a model.
type Var struct {
	Name     string
	Aliases  []string // the other names of a tied variable
	Kind     Kind
	Variable *graph.Variable
}

// Names returns the name and then the aliases.
func (v Var) Names() []string { return append([]string{v.Name}, v.Aliases...) }

// Vars lists variables, each once. [Variables] makes the list for a model.
type Vars []Var

// All returns the variables.
func (vars Vars) All() []*graph.Variable {
	all := make([]*graph.Variable, len(vars))
	for i, v := range vars {
		all[i] = v.Variable
	}
	return all
}

// Trainable returns the variables that an optimizer should update.
func (vars Vars) Trainable() []*graph.Variable {
	var trainable []*graph.Variable
	for _, v := range vars {
		if v.Variable.Trainable() {
			trainable = append(trainable, v.Variable)
		}
	}
	return trainable
}

// Size returns the number of elements in the parameters, frozen or not.
func (vars Vars) Size() int {
	size := 0
	for _, v := range vars {
		if v.Kind == Parameter {
			size += v.Variable.Type().Shape.Size()
		}
	}
	return size
}

// Check returns an error if loss depends on a trainable variable that is not
// listed. Such a variable would be neither trained nor saved.
func (vars Vars) Check(loss *graph.Node) error {
	listed := make(map[*graph.Variable]bool, len(vars))
	for _, v := range vars {
		listed[v.Variable] = true
	}
	for _, n := range graph.Ancestors(loss) {
		if v := n.Variable(); v != nil && v.Trainable() && !listed[v] {
			return n.Wrap(errors.Errorf("the loss reads the trainable variable %s, which is not in the model: "+
				"export the field that holds it, or freeze it", v))
		}
	}
	return nil
}

// ResetCarried sets the carried state to zero, as at the start of a sequence.
func (vars Vars) ResetCarried() {
	for _, v := range vars {
		if t := v.Variable.Type(); v.Kind == Carried {
			_ = v.Variable.Set(array.Zeros(t.DType, t.Shape...)) // the type is the variable's own
		}
	}
}

// String returns a table of the variables, and their totals.
func (vars Vars) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "name\ttype\telements\trole")
	trainable, bytes := 0, 0
	for _, v := range vars {
		t := v.Variable.Type()
		fmt.Fprintf(table, "%s\t%v\t%d\t%s\n", v.Name, t, t.Shape.Size(), v.role())
		bytes += t.Bytes()
		if v.Variable.Trainable() {
			trainable += t.Shape.Size()
		}
	}
	table.Flush()
	fmt.Fprintf(&b, "%d parameters, %d trainable, %.2f MB", vars.Size(), trainable, float64(bytes)/1e6)
	return b.String()
}

func (v Var) role() string {
	role := "frozen"
	switch {
	case v.Kind == Buffer:
		role = "buffer"
	case v.Kind == Carried:
		role = "carried"
	case v.Variable.Trainable():
		role = "trainable"
	}
	if len(v.Aliases) > 0 {
		role += ", tied to " + strings.Join(v.Aliases, ", ")
	}
	return role
}

// Freeze keeps optimizers that are made afterwards from updating the variables
// of a model, or of any part of one.
func Freeze(part any) error { return setTrainable(part, false) }

// Unfreeze undoes [Freeze]. Buffers stay as they are.
func Unfreeze(part any) error { return setTrainable(part, true) }

func setTrainable(part any, trainable bool) error {
	return walk(part, false, func(at place, v *graph.Variable) (*graph.Variable, error) {
		if at.kind == Parameter {
			v.SetTrainable(trainable)
		}
		return v, nil
	})
}

// Convert replaces each floating-point variable of a model with a copy of
// another floating-point type. Ties are kept. Call it before the model is used.
func Convert(model any, dtype array.DType) error {
	if !dtype.IsFloat() {
		return errors.Errorf("nn: cannot convert a model to %v: want float32 or float64", dtype)
	}
	converted := map[*graph.Variable]*graph.Variable{}
	return walk(model, false, func(_ place, v *graph.Variable) (*graph.Variable, error) {
		if t := v.Type(); !t.DType.IsFloat() || t.DType == dtype {
			return v, nil
		}
		if converted[v] == nil {
			converted[v] = convertVariable(v, dtype)
		}
		return converted[v], nil
	})
}

func convertVariable(v *graph.Variable, dtype array.DType) *graph.Variable {
	old := v.Value()
	value := array.Zeros(dtype, old.Shape()...)
	for i := range value.Size() {
		value.SetFloat(i, old.Float(i))
	}
	converted := graph.NewVariable(value)
	converted.SetName(v.Name())
	converted.SetTrainable(v.Trainable())
	return converted
}
