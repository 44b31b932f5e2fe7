package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"

	"github.com/pkg/errors"
)

const (
	// tileRows is the height of the tallest tile, on every instruction set.
	tileRows = 6

	// wideVectors is the width of the one-row tile, which needs that many
	// independent sums to hide the latency of a multiply-add.
	wideVectors = 8

	tileParams = "(t *tile)"
	copyParams = "(t *transfer)"
	loopParams = "(dst, a, b, c *byte, n int)"
)

// An engine collects the routines of one instruction set and element size, for
// the Go struct of the same name.
type engine struct {
	isa                       string
	size, lanes, panelVectors int

	declarations []string
	fields       []string
}

// name returns the symbol of one of the engine's routines.
func (e *engine) name(routine string) string { return symbol(e.isa, e.size, routine) }

func symbol(isa string, size int, routine string) string {
	return fmt.Sprintf("%sF%d%s", isa, 8*size, routine)
}

// declare adds a routine's Go declaration and returns its symbol.
func (e *engine) declare(routine, params string) string {
	e.declarations = append(e.declarations, e.name(routine)+params)
	return e.name(routine)
}

func (e *engine) set(field, value string) { e.fields = append(e.fields, field+": "+value) }

// addTiles calls emit for each shape of tile, and fills in the engine's table.
func (e *engine) addTiles(emit func(name string, rows, vectors int)) {
	add := func(rows, vectors int) string {
		name := e.declare(fmt.Sprintf("Tile%dx%d", rows, vectors), tileParams)
		emit(name, rows, vectors)
		return name
	}
	var table []string
	for rows := 1; rows <= tileRows; rows++ {
		var names []string
		for vectors := 1; vectors <= e.panelVectors; vectors++ {
			names = append(names, add(rows, vectors))
		}
		table = append(table, "{"+strings.Join(names, ", ")+"}")
	}
	e.set("tiles", literal("[][]func(*tile)", table))
	e.set("wideTile", add(1, wideVectors))
	e.set("widePanels", fmt.Sprint(wideVectors/e.panelVectors))
}

func literal(typ string, elements []string) string {
	return typ + "{\n" + strings.Join(elements, ",\n") + ",\n}"
}

func writeEngines(name string, engines []*engine) error {
	var source bytes.Buffer
	source.WriteString(header + "package kernel\n")
	for _, e := range engines {
		e.set("lanes", fmt.Sprint(e.lanes))
		e.set("panel", fmt.Sprint(e.lanes*e.panelVectors))
		fmt.Fprintf(&source, "\nvar %s = %s\n\n", e.name(""), literal("engine", e.fields))
		for _, declaration := range e.declarations {
			fmt.Fprintf(&source, "func %s\n", declaration)
		}
	}
	text, err := format.Source(source.Bytes())
	if err != nil {
		return errors.Wrap(err, name)
	}
	return writeOutput(name, text)
}
