package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/printer"
	"github.com/pkg/errors"
)

// A file is an assembly file under construction.
type file struct {
	name         string
	set          *instructionSet
	routines     []ir.Section
	declarations string // of the routines, in Go
	err          error  // the first fault

	symbols []*ir.Global   // of read-only data
	tables  map[string]int // where each table starts in its symbol
}

func newFile(set *instructionSet, subject string) *file {
	return &file{name: fmt.Sprintf("%s_%s_%s.s", subject, set.name, set.arch), set: set, tables: map[string]int{}}
}

// add emits a routine whose lanes have size bytes. It keeps the first of the
// versions that the registers can hold, and returns the name.
func (f *file) add(name, params string, size int, versions ...func(target)) string {
	var err error
	for _, emit := range versions {
		t := newTarget(f, name, params, size)
		emit(t)
		if err = t.finish(); err == nil {
			f.routines = append(f.routines, t.function)
			f.declarations += "\nfunc " + name + params
		}
		if !errors.Is(err, errRegisters) {
			break
		}
	}
	f.err = cmp.Or(f.err, errors.WithMessage(err, name))
	return name
}

// place puts a table in a symbol unless it is there, and returns its offset.
func (f *file) place(symbol, table string, data []byte) int {
	if offset, ok := f.tables[table]; ok {
		return offset
	}
	i := slices.IndexFunc(f.symbols, func(g *ir.Global) bool { return g.Symbol.Name == symbol })
	if i < 0 {
		i, f.symbols = len(f.symbols), append(f.symbols, ir.NewStaticGlobal(symbol))
		f.symbols[i].Attributes = attr.RODATA | attr.NOPTR
	}
	f.tables[table] = f.symbols[i].Size
	for word := range slices.Chunk(data, 8) {
		var bits operand.U64
		for i, b := range word {
			bits |= operand.U64(b) << (8 * i)
		}
		f.symbols[i].Append(bits)
	}
	return f.tables[table]
}

func (f *file) print() ([]byte, error) {
	if f.err != nil {
		return nil, f.err
	}
	code := &ir.File{Includes: []string{"go_asm.h", "textflag.h"}, Sections: slices.Clone(f.routines)}
	for _, symbol := range f.symbols {
		code.AddSection(symbol)
	}
	text, err := printer.NewGoAsm(printer.Config{Name: generator}).Print(code)
	return text, errors.Wrap(err, f.name)
}
