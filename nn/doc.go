// Package nn holds layers, losses and initializers, and finds the variables of a model.
//
// A model is a plain struct whose fields are layers, variables, or further
// structs, slices and maps of them. [Variables] names each variable by its
// field path. The built-in layers use PyTorch's names, layouts and initial
// distributions, so a state_dict loads into the same model written here.
//
// A Forward method builds nodes and computes nothing. Like an op, it never
// panics: compiling reports a mistake, even a bad size that was given to the
// layer's constructor. Layers that differ between training and evaluation
// follow the graph's mode, and refuse a graph that has none.
//
// Sequences are batch-first, and images are NCHW. Constructors make float32
// variables; [Convert] changes them. One layer may serve many graphs at once.
//
// # Changing a model
//
//	layer.Bias = nil                                     // drop a bias
//	head.Weight = embed.Weight                           // tie two variables
//	nn.Initialize(rng, nn.Normal(0, 0.02), layer.Weight) // start one differently
//	nn.Freeze(model.Encoder)                             // from the next step on
//
// # Sequences of uneven length
//
// For a sequence x, a reader of package data also gives arrays that tell its real
// steps from the padding. Pass them to [Recurrent.Run] or [MultiHeadAttention.Attend]:
//
//	layout      Recurrent.Run                  Attend
//	padded      x.lengths or x.mask            x.mask, as KeyMask
//	packed      x.mask and x.starts            x.segments
//	truncated   x.mask, x.starts and a Carry
package nn
