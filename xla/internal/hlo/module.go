// Package hlo writes StableHLO programs as text. It knows no graph.
//
// Ops are written in MLIR's generic form, which changes least between versions. Nothing is checked
// here: XLA's parser refuses what is ill formed.
package hlo

import (
	"fmt"
	"strings"

	"github.com/reprise-ml/reprise/internal/lists"
)

// Module is a program under construction.
type Module struct {
	functions []string
	open      *strings.Builder // the body that ops are added to
	depth     int
	names     int
}

// Value is one result of an op, or a parameter.
type Value struct {
	Type
	m    *Module
	name string
	rows []Value // what Stack has made it of
	from *place  // where Index has taken it
}

// A Body builds the ops of a function or a region, and returns its results.
type Body func(params []Value) []Value

// Function is a finished function of a module.
type Function struct {
	m       *Module
	name    string
	results []Type
}

// Function adds a function that the program can call.
func (m *Module) Function(params []Type, body Body) Function {
	m.names++
	return m.function("private", fmt.Sprint("@f", m.names), params, nil, body)
}

// Main adds the function that runs. Each parameter in donated gives its memory to the result that it maps to.
func (m *Module) Main(params []Type, donated map[int]int, body Body) {
	m.function("public", "@main", params, donated, body)
}

func (m *Module) function(visibility, name string, types []Type, donated map[int]int, body Body) Function {
	depth := m.depth
	m.depth = 1
	params, results, text := m.block(types, "func.return", body)
	m.depth = depth
	for param, result := range donated {
		params[param] += fmt.Sprintf(" {tf.aliasing_output = %d : i32}", result)
	}
	m.functions = append(m.functions, fmt.Sprintf("  func.func %s %s(%s) -> (%s) {\n%s  }\n", visibility, name, list(params), list(results), text))
	return Function{m, name, results}
}

// Call returns the results of f.
func (f Function) Call(args ...Value) []Value {
	return f.m.emit("func.call", args, nil, "callee = "+f.name, f.results)
}

// String returns the text.
func (m *Module) String() string {
	return "module @reprise {\n" + strings.Join(m.functions, "") + "}\n"
}

func (m *Module) block(types []Type, terminator string, body Body) (declared []string, results []Type, text string) {
	outer := m.open
	m.open = &strings.Builder{}
	m.depth++
	params := lists.Map(types, m.value)
	returned := body(params)
	m.emit(terminator, returned, nil, "", nil)
	text, m.open = m.open.String(), outer
	m.depth--
	return lists.Map(params, func(p Value) string { return p.name + ": " + p.String() }), TypesOf(returned), text
}

// region returns the text of a region of an op, and the types that it yields.
func (m *Module) region(types []Type, body Body) (string, []Type) {
	params, results, text := m.block(types, "stablehlo.return", body)
	return fmt.Sprintf("{\n%s^bb0(%s):\n%s%[1]s}", m.indent(), list(params), text), results
}

func (m *Module) indent() string { return strings.Repeat("  ", m.depth) }

func (m *Module) value(t Type) Value {
	m.names++
	return Value{Type: t, m: m, name: fmt.Sprint("%", m.names)}
}

func (m *Module) emit(op string, operands []Value, regions []string, attributes string, types []Type) []Value {
	results, w := lists.Map(types, m.value), m.open
	if w.WriteString(m.indent()); len(results) > 0 {
		w.WriteString(names(results) + " = ")
	}
	fmt.Fprintf(w, "%q(%s)", op, names(operands))
	if len(regions) > 0 {
		fmt.Fprintf(w, " (%s)", list(regions))
	}
	if attributes != "" {
		fmt.Fprintf(w, " {%s}", attributes)
	}
	fmt.Fprintf(w, " : (%s) -> (%s)\n", list(TypesOf(operands)), list(types))
	return results
}

// op emits an op of StableHLO that has one result and no region.
func (m *Module) op(name string, t Type, attributes string, operands ...Value) Value {
	return m.emit("stablehlo."+name, operands, nil, attributes, []Type{t})[0]
}

// Module returns the module that v belongs to.
func (v Value) Module() *Module { return v.m }

// Name tells v from all other values of its module.
func (v Value) Name() string { return v.name }

// TypesOf returns the type of each value.
func TypesOf(values []Value) []Type { return lists.Map(values, func(v Value) Type { return v.Type }) }

func names(values []Value) string { return list(lists.Map(values, Value.Name)) }

func list[T string | int | Type](items []T) string {
	return strings.Join(lists.Map(items, func(item T) string { return fmt.Sprint(item) }), ", ")
}

// integers returns an attribute that holds a list of them.
func integers(name string, values []int) string {
	if len(values) == 0 {
		return name + " = array<i64>"
	}
	return fmt.Sprintf("%s = array<i64: %s>", name, list(values))
}

func attributes(each ...string) string { return list(each) }
