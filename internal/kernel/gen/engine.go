package main

import (
	"fmt"
	"slices"
	"strings"
)

// An engine collects the routines of one instruction set and type of float, for
// the Go struct of the same name.
type engine struct {
	set     *instructionSet
	element element
	fields  []string
}

// add emits one of the engine's routines, and returns its symbol.
func (e *engine) add(f *file, routine, params string, emit func(target)) string {
	return f.add(e.set.symbol(e.element, routine), params, e.element.size, emit)
}

func (e *engine) fill(field string, value any) {
	e.fields = append(e.fields, fmt.Sprint(field, ": ", value))
}

func (e *engine) source() string {
	return fmt.Sprintf("\nvar %s = %s\n", e.set.symbol(e.element, ""), literal("engine", e.fields))
}

func literal(typ string, elements []string) string {
	return typ + "{\n" + strings.Join(elements, ",\n") + ",\n}"
}

// indices returns the Go constants by which loops are looked up.
func indices() string {
	var types, ops, rowOps, stored []string
	for _, s := range storages {
		stored = append(stored, "stored"+s.name)
	}
	for _, e := range elements {
		types = append(types, "of"+e.name)
		for _, l := range loopsOf(e) {
			if !slices.Contains(ops, "op"+l.name) {
				ops = append(ops, "op"+l.name)
			}
		}
	}
	for _, l := range rowLoops {
		rowOps = append(rowOps, "op"+l.name)
	}
	return enumeration("The first index of a loopTable.", append(types, "typeCount")) +
		enumeration("The second index of a loopTable.", append(ops, "opCount")) +
		enumeration("The first index of an engine's stored dots.", append(stored, "storageCount")) +
		enumeration("The indices of an engine's row loops.", append(rowOps, "opFilterRows", "rowOpCount"))
}

func enumeration(comment string, names []string) string {
	return fmt.Sprintf("\n// %s\nconst (\n%s = iota\n%s\n)\n", comment, names[0], strings.Join(names[1:], "\n"))
}
