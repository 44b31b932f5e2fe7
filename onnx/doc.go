// Package onnx imports ONNX models as ordinary nodes and variables, so that they
// can be run, outlined, differentiated and fine-tuned.
//
// [Load] reads and checks a file once. [Model.Build] then builds its nodes in any
// graph, for any lengths of its symbolic axes, and [Model.Run] does that for you.
// All graphs share the model's variables.
//
// While it builds, the importer computes whatever depends on shapes and constants
// alone, and replaces attention, GELU and norms that were exported in pieces by
// the fused ops of package nodes.
//
// A model is imported whole or not at all. One that needs an operator, an
// attribute or a type that is not supported is refused with an [UnsupportedError]
// that lists them all; [Options.Importers] adds operators. External data is never
// read from outside the model's folder.
package onnx
