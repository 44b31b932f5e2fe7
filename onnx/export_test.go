package onnx

// OperatorNames lists the built-in operators.
func OperatorNames() []string { return sortedKeys(operators) }
