package onnx

import (
	"fmt"
	"strings"
)

// OperatorNames lists the built-in operators.
func OperatorNames() []string { return sortedKeys(operators) }

// SupportTable returns the table of docs/onnx.md.
func SupportTable() string {
	var table strings.Builder
	table.WriteString("| operator | inputs | attributes |\n| --- | --- | --- |\n")
	for _, name := range OperatorNames() {
		op := operators[name]
		var inputs []string
		for _, in := range op.inputs {
			text := in.name
			if in.constant {
				text = "**" + text + "**"
			}
			if in.variadic {
				text += "…"
			}
			if in.optional {
				text += "?"
			}
			inputs = append(inputs, text)
		}
		if op.since > 1 {
			name += fmt.Sprintf(" (from opset %d)", op.since)
		}
		fmt.Fprintf(&table, "| %s | %s | %s |\n", name, strings.Join(inputs, ", "), strings.Join(op.attributes, ", "))
	}
	return table.String()
}

// Signature returns the number of a built-in operator's inputs, and its attributes.
func Signature(name string) (inputs int, attributes []string) {
	return len(operators[name].inputs), operators[name].attributes
}
