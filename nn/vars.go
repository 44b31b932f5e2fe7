package nn

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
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
	_ sealed.Growable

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
			size += readType(v.Variable).Shape.Size()
		}
	}
	return size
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
