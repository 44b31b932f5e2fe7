// Package nodes holds the built-in ops. It is what torch and torch.nn.functional
// are to PyTorch, but each function builds nodes in the graph of its operands, and
// computes nothing.
//
// Broadcasting, negative axes, scalars and empty arrays follow NumPy. Element
// types are never promoted: operands must agree, or be cast. No function panics
// or returns an error; the graph keeps the first mistake, and compiling reports it.
//
// No function changes an operand. A length, an axis or an option is fixed when
// the node is built; what is known only at run time, such as an index, is an
// operand, and fails the run if it is out of range.
//
// Every op from floats to floats can be differentiated, to any order. A [While] needs a bound for that.
//
// # The ops by family
//
//   - Constants: [Like], [Full], [Zeros], [ZerosLike], [OnesLike], [Range].
//   - Arithmetic: [Add], [Sub], [Mul], [Div], [Mod], [FMod], [Pow], [Neg], [Abs],
//     [Sign], [Square], [Scale], [Shift], [Maximum], [Minimum], [Clip], [Cast].
//   - Comparisons and bools: [Equal], [NotEqual], [Less], [LessEqual], [Greater],
//     [GreaterEqual], [And], [Or], [Xor], [Not], [IsNaN], [IsInf], [IsFinite], [Where].
//   - Functions of floats: [Exp], [Expm1], [Log], [Log1p], [Sqrt], [Rsqrt],
//     [Reciprocal], [Floor], [Ceil], [Round], [Trunc].
//   - Angles: [Sin], [Cos], [Tan], [Asin], [Acos], [Atan], [Atan2], [Hypot], [Sinh], [Cosh],
//     [Tanh], [Asinh], [Acosh], [Atanh].
//   - Special functions: [Erf], [Erfinv], [Lgamma], [Digamma].
//   - Activations: [ReLU], [ReLU6], [LeakyReLU], [ELU], [Sigmoid], [HardSigmoid],
//     [SiLU], [HardSwish], [GELU], [GELUTanh], [Softplus], [Softmax], [LogSoftmax].
//   - Reductions and order: [Sum], [Prod], [Max], [Min], [Mean], [Variance], [Norm],
//     [JointNorm], [LogSumExp], [All], [Any], [KeepDims], [ArgMax], [ArgMin], [CumSum],
//     [CumProd], [CumLogSumExp], [Sort], [ArgSort], [TopK], [SearchSorted].
//   - Shapes: [Reshape], [Flatten], [Squeeze], [Unsqueeze], [Transpose], [SwapAxes],
//     [MoveAxis], [BroadcastTo], [SumTo].
//   - Parts: [Index], [Slice], [SliceStep], [Flip], [SliceAt], [UpdateAt], [Concat],
//     [Stack], [Split], [Chunk], [Pad], [Tile], [UpperTriangle], [LowerTriangle],
//     [MergeFixedIntoSequence].
//   - Lookups: [Gather], [Scatter], [ScatterAdd], [GatherElements], [ScatterElements],
//     [ScatterAddElements], [OneHot], [Embedding], [EmbeddingBag].
//   - Segments: [SegmentSum], [SegmentMean], [SegmentMax], [SegmentMin], [SegmentSoftmax],
//     [ScatterMean], [ScatterMax], [ScatterMin].
//   - Products and windows: [MatMul], [Einsum], [Attention], [Conv], [ConvTranspose],
//     [MaxPool], [MaxPoolWithIndices], [AvgPool], [AdaptiveMaxPool], [AdaptiveAvgPool].
//   - Norms and losses: [LayerNorm], [RMSNorm], [GroupNorm], [BatchNorm],
//     [BatchNormInference], [CrossEntropy], [LabelWeights].
//   - Random numbers: [NewRandomKey], [DrawFrom], [Uniform], [Normal], [Bernoulli],
//     [Categorical], [Dropout].
//   - Strings: [Substr], [StringLength], [HashBucket], [Lookup], [NewVocabulary].
//   - Control: [Cond], [Scan], [While], [Vmap], [Assert], [Print], [PrintTo], [After],
//     [StopGradient].
//   - Memory: [Checkpoint], [CheckpointN].
//
// Three larger families have packages of their own below this one: linalg (factorizations
// and solvers), fft (Fourier transforms) and vision (resizing and sampling images).
//
// # Control flow
//
// A Go for or if runs while the graph is built, and the compiler rolls the repeats back
// into a loop. [Scan] is a loop whose body is built once, however many turns (iterations)
// it has, and [Cond] chooses by a value that is known only at run time. Inside a body or a branch:
//
//   - Outer nodes and variables may be used, and get gradients. Scan and Cond nest, and
//     differentiate to any order.
//   - A node that is built inside can leave only as a result. Using it afterwards is an
//     error.
//   - A derivative by an outer node is refused if a state or a row depends on that node.
//   - [graph.Graph.Assign] is refused: return the value and assign it outside.
//   - An effect, such as [Assert], runs once per turn or taken branch, and not again in
//     the backward pass.
//
// # Random numbers
//
// A random op in a graph without a key is an error. train.Fit sets one from its seed.
// Elsewhere call [DrawFrom], or give [graph.Graph.SetRandomKey] any node, such as an
// input: then nothing is assigned, so runs need not wait for each other.
//
// The generator is Philox4x64-10. An op's numbers depend only on the key, and on how
// many random ops were built before it. So they are the same at any thread count, and
// when a value is computed again for the backward pass. Each turn of a Scan has a key
// of its own.
package nodes
