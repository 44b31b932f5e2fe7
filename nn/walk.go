package nn

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/reprise-ml/reprise/graph"
)

// Variables finds the variables of a model, in the order of its fields. It
// gives each variable its name, and each layer its [Scope].
//
// It follows exported fields, pointers, interfaces, slices, arrays, and maps
// with string keys. A name is the dotted path of fields, in snake case, and of
// indices and keys: Blocks[2].OutProj.Weight is "blocks.2.out_proj.weight".
// An embedded struct adds nothing to the path. Struct tags change this:
//
//	W    *graph.Variable `nn:"weight"`        // another name
//	Mean *graph.Variable `nn:",buffer"`       // saved, but never trained
//	Body nn.Sequential   `nn:",inline"`       // adds nothing to the path
//	Old  *Model          `nn:"-"`             // left out
//
// A variable that is reached twice is tied: it is listed once, with aliases. The
// scales of a quantized one follow it, under its name plus "_scale".
//
// A [Vars], or the State of a [Stateful] such as an optimizer's updater, keeps
// its own names below the path that leads to it.
func Variables(model any) (Vars, error) {
	var vars Vars
	position := map[*graph.Variable]int{}
	taken := map[string]*graph.Variable{}
	err := walk(model, true, func(at place, v *graph.Variable) (*graph.Variable, error) {
		if other := taken[at.path]; other == v { // a struct that embeds a Stateful is one too
			return v, nil
		} else if other != nil {
			return nil, here.Errorf("two variables are named %q: rename one with a struct tag", at.path)
		}
		taken[at.path] = v
		if i, tied := position[v]; tied {
			vars[i].Aliases = append(vars[i].Aliases, at.path)
			return v, nil
		}
		position[v] = len(vars)
		vars = append(vars, Var{Name: at.path, Kind: at.kind, Variable: v})
		v.SetName(at.path)
		if at.kind != Parameter {
			v.SetTrainable(false)
		}
		return v, nil
	})
	if err != nil {
		return nil, err
	}
	return vars, nil
}

// Stateful is a part of a model that lists the variables in its unexported
// fields, so that [Variables] finds them and they are saved with the rest. The
// model holds it through a pointer.
type Stateful interface {
	State() Vars
}

// visitor is called for each variable, and returns the one to put in its place.
type visitor func(at place, v *graph.Variable) (*graph.Variable, error)

type walker struct {
	visit     visitor
	setScopes bool
	open      map[reference]bool // what is being walked, so that cycles end
	scoped    map[*Scope]bool
}

// reference identifies the target of a pointer, map or slice.
type reference struct {
	typ     reflect.Type
	address uintptr
}

var (
	variableType = reflect.TypeFor[*graph.Variable]()
	varsType     = reflect.TypeFor[Vars]()
	statefulType = reflect.TypeFor[Stateful]()
	scopeType    = reflect.TypeFor[Scope]()
	cellType     = reflect.TypeFor[CellWeights]()
)

// walk visits the variables of a model. Only a whole model sets its layers'
// scopes: paths from the top of a part would be wrong.
func walk(model any, setScopes bool, visit visitor) error {
	v := reflect.ValueOf(model)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return here.Errorf("the model is nil")
	}
	if v.Type() == variableType || !mayHoldVariables(v.Type()) {
		return here.Errorf("a %v is not a model: use a struct, slice or map that holds layers or variables", v.Type())
	}
	w := walker{visit: visit, setScopes: setScopes, open: map[reference]bool{}, scoped: map[*Scope]bool{}}
	return w.value(v, place{})
}

func mayHoldVariables(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct, reflect.Interface, reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return true
	}
	return false
}

func (w *walker) value(v reflect.Value, at place) error {
	switch v.Kind() {
	case reflect.Struct:
		return w.fields(v, at)
	case reflect.Interface:
		return w.value(v.Elem(), at)
	case reflect.Array:
		return w.elements(v, at)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return w.follow(v, at)
	}
	return nil
}

func (w *walker) follow(v reflect.Value, at place) error {
	target := reference{v.Type(), v.Pointer()}
	if v.IsNil() || w.open[target] {
		return nil
	}
	w.open[target] = true
	defer delete(w.open, target)
	if v.Type().Implements(statefulType) && v.CanInterface() {
		if err := w.listed(v.Interface().(Stateful).State(), at); err != nil {
			return err
		}
	}
	switch {
	case v.Type() == variableType:
		return w.variable(v, at)
	case v.Type() == varsType:
		return w.listed(v.Interface().(Vars), at)
	case v.Kind() == reflect.Slice:
		return w.elements(v, at)
	case v.Kind() == reflect.Map:
		return w.entries(v, at)
	}
	return w.value(v.Elem(), at)
}

func (w *walker) variable(field reflect.Value, at place) error {
	at.path += at.suffix
	old := field.Interface().(*graph.Variable)
	v, err := w.visit(at, old)
	if scales := v.Scales(); err == nil && scales != nil {
		_, err = w.visit(place{path: at.path + "_scale", kind: Buffer}, scales)
	}
	switch {
	case err != nil || v == old:
		return err
	case at.listed:
		return here.Errorf("variable %q cannot be replaced: an optimizer or a list of Vars holds it", at.path)
	case !field.CanSet():
		return here.Errorf("variable %q cannot be replaced: hold it in a struct that is reached through a pointer", at.path)
	}
	field.Set(reflect.ValueOf(v))
	return nil
}

// listed visits variables that have names and kinds already.
func (w *walker) listed(vars Vars, at place) error {
	for _, v := range vars {
		for _, name := range v.Names() {
			within := at.child(name)
			if at.kind == Parameter {
				within.kind = v.Kind
			}
			within.listed = true
			if err := w.value(reflect.ValueOf(v.Variable), within); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) elements(v reflect.Value, at place) error {
	if !mayHoldVariables(v.Type().Elem()) {
		return nil
	}
	for i := range v.Len() {
		element, within := v.Index(i), at.child(strconv.Itoa(i))
		if element.Type() == cellType { // PyTorch tells cells apart by a suffix, as in "weight_ih_l0"
			within = at
			within.suffix = element.Interface().(CellWeights).nameSuffix()
		}
		if err := w.value(element, within); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) entries(v reflect.Value, at place) error {
	if v.Type().Key().Kind() != reflect.String || !mayHoldVariables(v.Type().Elem()) {
		return nil
	}
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	for _, key := range keys {
		if err := w.entry(v, key, at.child(key.String())); err != nil {
			return err
		}
	}
	return nil
}

// entry lets a variable in a map be replaced, although an entry cannot be set in place.
func (w *walker) entry(m, key reflect.Value, at place) error {
	entry := m.MapIndex(key)
	if entry.Type() != variableType {
		return w.value(entry, at)
	}
	old := entry.Interface().(*graph.Variable)
	v := old
	err := w.value(reflect.ValueOf(&v).Elem(), at)
	if v != old {
		m.SetMapIndex(key, reflect.ValueOf(v))
	}
	return err
}

func (w *walker) fields(v reflect.Value, at place) error {
	if v.Type() == scopeType {
		return w.scope(v, at)
	}
	for i := range v.NumField() {
		field := v.Type().Field(i)
		// The exported fields of an embedded struct are visible, whatever its own name.
		promotes := field.Anonymous && isStruct(field.Type)
		if !field.IsExported() && !promotes || field.Tag.Get("nn") == "-" {
			continue
		}
		within, err := placeOf(field, at)
		if err != nil {
			return err
		}
		if err := w.value(v.Field(i), within); err != nil {
			return err
		}
	}
	return nil
}

func isStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
}

// scope tells a layer its path. A shared layer keeps the first.
func (w *walker) scope(v reflect.Value, at place) error {
	if !v.CanAddr() || !v.CanInterface() {
		return nil
	}
	s := v.Addr().Interface().(*Scope)
	switch {
	case s.fault != nil && at.path == "":
		return here.Wrap(s.fault)
	case s.fault != nil:
		return here.Wrapf(s.fault, "layer %q", at.path)
	}
	if w.setScopes && !w.scoped[s] {
		w.scoped[s] = true
		s.path.Store(&at.path)
	}
	return nil
}
