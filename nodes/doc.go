// Package nodes holds the built-in ops. Each function builds nodes in the graph
// of its operands, and each op's shape rule, forward and backward stand side
// by side in its file.
//
// Broadcasting, negative axes, scalars and empty arrays follow NumPy. Element
// types are never promoted: operands must agree, or be cast. No function panics
// or returns an error; a fault sticks to the graph, as package graph describes.
//
// No function changes an operand. A length, an axis or an option is fixed when
// the node is built; what is known only at run time, such as an index, is an
// operand, and fails the run if it is out of range.
package nodes
