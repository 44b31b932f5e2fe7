package nn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Values returns copies of the variables as they all were at one moment, under
// the names of PyTorch's state_dict. The names of a tied variable share one array.
func (vars Vars) Values() array.Map {
	state := make(array.Map, len(vars))
	for i, value := range graph.Snapshot(vars.All()...) {
		for _, name := range vars[i].Names() {
			state[name] = value
		}
	}
	return state
}

// Load sets all the variables from state at one moment, or returns an error
// and changes none. Names and types that do not fit give a [*MismatchError].
//
// A tied variable needs one of its names; if it has several, their values must
// be equal. Carried state that is absent is set to zero.
func (vars Vars) Load(state array.Map) error {
	var mismatch MismatchError
	values := make([]*array.Array, len(vars))
	unused := maps.Clone(state)
	for i, v := range vars {
		value, err := v.valueIn(state)
		if err != nil {
			return err
		}
		for _, name := range v.Names() {
			delete(unused, name)
		}
		switch want := v.Variable.Type(); {
		case value == nil && v.Kind == Carried:
			value = array.Zeros(want.DType, want.Shape...)
		case value == nil:
			mismatch.Missing = append(mismatch.Missing, v.Name)
		case !graph.TypeOf(value).Equal(want):
			mismatch.Misshapen = append(mismatch.Misshapen, Misshapen{v.Name, graph.TypeOf(value), want})
		}
		values[i] = value
	}
	mismatch.Extra = slices.Sorted(maps.Keys(unused))
	if len(mismatch.Missing)+len(mismatch.Extra)+len(mismatch.Misshapen) > 0 {
		return here.Wrap(&mismatch)
	}
	return graph.Restore(vars.All(), values)
}

// valueIn returns the value under any name of v, or nil.
func (v Var) valueIn(state array.Map) (*array.Array, error) {
	var value *array.Array
	var first string
	for _, name := range v.Names() {
		switch other := state[name]; {
		case other == nil:
		case value == nil:
			value, first = other, name
		case !value.Equal(other):
			return nil, here.Errorf("%q and %q are tied in the model, but their values differ: untie them, or leave one out", first, name)
		}
	}
	return value, nil
}

// MismatchError lists the ways in which values do not fit a model.
type MismatchError struct {
	Missing   []string // in the model only
	Extra     []string // among the values only
	Misshapen []Misshapen
}

// Misshapen is a value of the wrong shape or element type.
type Misshapen struct {
	Name      string
	Got, Want graph.Type
}

// Error lists every name.
func (e *MismatchError) Error() string {
	var faults []string
	if len(e.Missing) > 0 {
		faults = append(faults, fmt.Sprintf("missing %q", e.Missing))
	}
	if len(e.Extra) > 0 {
		faults = append(faults, fmt.Sprintf("extra %q", e.Extra))
	}
	for _, m := range e.Misshapen {
		faults = append(faults, fmt.Sprintf("%q is %v, not %v", m.Name, m.Got, m.Want))
	}
	return "the values do not fit the model: " + strings.Join(faults, "; ")
}
