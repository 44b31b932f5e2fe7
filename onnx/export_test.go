package onnx

import (
	"fmt"
	"strings"
)

func operatorsByName() table {
	byName := table{}
	for key, op := range operators {
		byName[key.String()] = op
	}
	return byName
}

// OperatorNames lists the built-in operators, each after its domain if that is not the default.
func OperatorNames() []string { return sortedKeys(operatorsByName()) }

// SupportTable returns the table of docs/onnx.md. Operators with the same
// inputs and attributes share a row.
func SupportTable() string {
	var signatures []string
	names := map[string][]string{}
	byName := operatorsByName()
	for _, name := range OperatorNames() {
		op := byName[name]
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
		signature := strings.Join(inputs, ", ") + " | " + strings.Join(op.attributes, ", ")
		if names[signature] == nil {
			signatures = append(signatures, signature)
		}
		names[signature] = append(names[signature], name)
	}
	var table strings.Builder
	table.WriteString("| operators | inputs | attributes |\n| --- | --- | --- |\n")
	for _, signature := range signatures {
		fmt.Fprintf(&table, "| %s | %s |\n", strings.Join(names[signature], ", "), signature)
	}
	return table.String()
}

// ExportSteps writes any model as one that is cut is written.
var ExportSteps = (*Model).exportSteps

// Signature returns the number of a built-in operator's inputs, and its attributes.
func Signature(name string) (inputs int, attributes []string) {
	op := operatorsByName()[name]
	return len(op.inputs), op.attributes
}
