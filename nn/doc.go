// Package nn holds layers, losses and initializers, and the walk that finds a
// model's variables.
//
// A model is a plain struct whose fields are layers, variables, or further
// structs, slices and maps of them. [Variables] names each variable by its
// field path. The built-in layers use PyTorch's names, layouts and initial
// distributions, so a state_dict loads into the same model written here.
//
// A Forward method builds nodes and computes nothing. Like an op, it never
// panics: a fault, including a bad size given to the layer's constructor,
// sticks to the graph. Layers that differ between training and evaluation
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
// [Recurrent.Run] takes the arrays that a reader of package data adds to a stream x.
// For padded rows, give it x.lengths or x.mask; for packed rows, x.mask and x.starts;
// for truncated rows, those two and a [Carry]. [MultiHeadAttention.Attend] takes x.mask
// as its KeyMask, or for packed rows x.segments.
package nn
