// Package onnx imports ONNX models as ordinary nodes and variables, so that they
// can be run, outlined, differentiated and fine-tuned. [Export] writes any function as ONNX.
//
// [Load] reads and checks a file once. [Model.Build] then builds its nodes in any
// graph, for any lengths of its symbolic axes, and [Model.Run] does that for you.
// All graphs share the model's variables.
//
// While it builds, the importer computes whatever depends on shapes and constants
// alone, and replaces attention, GELU and norms that were exported in pieces by
// the fused ops of package nodes. Where a shape depends on computed values, only
// Run works: it cuts the model there into several programs.
//
// A model is imported whole or not at all. One that needs an operator, an
// attribute or a type that is not supported is refused with an [UnsupportedError]
// that lists them all; [Options.Importers] adds operators. External data is never
// read from outside the model's folder.
//
// # Fused ops
//
//   - MatMul, Softmax on the last axis and MatMul, with constant factors on the scores
//     or on either operand, and up to three masks by Add or Where, become Attention:
//     causal if a mask is a constant triangle. A Where is a mask if it fills with −Inf,
//     or if it is the only mask and fills with −10⁹ or less.
//   - x/2 · (1 + erf(x/√2)), or the form with tanh, in any order of the factors,
//     becomes GELU or GELUTanh.
//   - d / √(mean(d²) + ε) over the last axes, with any weight and bias, becomes
//     LayerNorm if d is x − mean(x), and otherwise RMSNorm.
//
// What is not recognized runs in pieces. A recurrent operator becomes a plain loop,
// which the compiler rolls and batches; or a Scan if it has more than 1,024 steps, or
// once the model has 65,536.
package onnx
