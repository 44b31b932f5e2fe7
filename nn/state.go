package nn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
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
// be equal. Carried state that is absent is set to zero. Values are converted
// between float32, bfloat16 and float16, and from int8 to int32.
func (vars Vars) Load(state array.Map) error {
	state = vars.migrated(state)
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
		case value.Shape().Equal(want.Shape) && converts(value.DType(), want.DType):
			value = value.As(want.DType)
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

// converts reports whether Load takes a value of one type for a variable of another.
func converts(from, to array.DType) bool {
	isFloat32OrLess := func(d array.DType) bool { return attr.IsReal(d) && d != array.Float64 }
	return from != to && isFloat32OrLess(from) && isFloat32OrLess(to) || from == array.Int8 && to == array.Int32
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
	isScale := func(name string) bool { return strings.HasSuffix(name, "_scale") }
	isQuantized := func(m Misshapen) bool {
		return isScale(m.Name) || m.Got.DType == array.Int8 && m.Want.DType == array.Uint8 || m.Got.DType == array.Uint8 && m.Want.DType == array.Int8
	}
	switch {
	case len(e.Misshapen) == 0:
	case slices.ContainsFunc(e.Extra, isScale):
		faults = append(faults, "the values look quantized: call nn.Quantize on the model before loading them")
	case slices.ContainsFunc(e.Missing, isScale):
		faults = append(faults, "the model is quantized: load these values before calling nn.Quantize")
	case slices.ContainsFunc(e.Misshapen, isQuantized):
		faults = append(faults, "were the values quantized with other options?")
	}
	return "the values do not fit the model: " + strings.Join(faults, "; ")
}
