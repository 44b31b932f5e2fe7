package onnx

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Lists that several operators share.
const (
	convAttributes      = "auto_pad dilations group kernel_shape pads strides"
	poolAttributes      = "auto_pad ceil_mode dilations kernel_shape pads strides"
	recurrentAttributes = "activation_alpha activation_beta activations clip direction hidden_size layout"
	recurrentInputs     = "X W R B? sequence_lens? initial_h?"
)

func init() { register("", commonOperators) }

// commonOperators holds what most networks are made of. A family of rarer operators
// has a table in its own file.
var commonOperators = table{
	// Arithmetic and logic.
	"Abs":            unary(nodes.Abs),
	"Acos":           unary(nodes.Acos),
	"Acosh":          unary(nodes.Acosh),
	"Add":            binary(nodes.Add),
	"And":            binary(nodes.And),
	"Asin":           unary(nodes.Asin),
	"Asinh":          unary(nodes.Asinh),
	"Atan":           unary(nodes.Atan),
	"Atanh":          unary(nodes.Atanh),
	"Ceil":           unary(nodes.Ceil),
	"Clip":           one("input min? max?", "min max", clip),
	"Cos":            unary(nodes.Cos),
	"Cosh":           unary(nodes.Cosh),
	"Div":            binary(nodes.Div),
	"Equal":          binary(nodes.Equal).withoutGradient(),
	"Erf":            unary(inFloats(nodes.Erf)),
	"Exp":            unary(nodes.Exp),
	"Floor":          unary(nodes.Floor),
	"Greater":        binary(nodes.Greater).withoutGradient(),
	"GreaterOrEqual": binary(nodes.GreaterEqual).withoutGradient(),
	"IsInf":          one("X", "detect_negative detect_positive", isInf).withoutGradient(),
	"IsNaN":          unary(nodes.IsNaN).withoutGradient(),
	"Less":           binary(nodes.Less).withoutGradient(),
	"LessOrEqual":    binary(nodes.LessEqual).withoutGradient(),
	"Log":            unary(nodes.Log),
	"Max":            variadic(nodes.Maximum),
	"Mean":           one("data*", "", mean),
	"Min":            variadic(nodes.Minimum),
	"Mod":            one("A B", "fmod", mod),
	"Mul":            binary(nodes.Mul),
	"Neg":            unary(nodes.Neg),
	"Not":            unary(nodes.Not),
	"Or":             binary(nodes.Or),
	"Pow":            binary(pow),
	"Reciprocal":     unary(nodes.Reciprocal),
	"Round":          unary(nodes.Round),
	"Sign":           unary(nodes.Sign),
	"Sin":            unary(nodes.Sin),
	"Sinh":           unary(nodes.Sinh),
	"Sqrt":           unary(nodes.Sqrt),
	"Sub":            binary(nodes.Sub),
	"Sum":            variadic(nodes.Add),
	"Tan":            unary(nodes.Tan),
	"Where":          one("condition X Y", "", where),
	"Xor":            binary(nodes.Xor),

	// Activations.
	"Celu":            one("X", "alpha", celu),
	"Dropout":         define("data ratio?! training_mode?!", "ratio seed", dropout).from(7),
	"Elu":             activationOperator("Elu"),
	"Gelu":            one("X", "approximate", gelu),
	"HardSigmoid":     activationOperator("HardSigmoid"),
	"HardSwish":       unary(nodes.HardSwish),
	"Hardmax":         softmaxOperator(hardmax).withoutGradient(),
	"LeakyRelu":       activationOperator("LeakyRelu"),
	"LogSoftmax":      softmaxOperator(nodes.LogSoftmax),
	"Mish":            unary(mish),
	"PRelu":           binary(prelu).from(7),
	"Relu":            activationOperator("Relu"),
	"Selu":            one("X", "alpha gamma", selu).from(6),
	"Shrink":          one("input", "bias lambd", shrink),
	"Sigmoid":         activationOperator("Sigmoid"),
	"Softmax":         softmaxOperator(nodes.Softmax),
	"Softplus":        activationOperator("Softplus"),
	"Softsign":        activationOperator("Softsign"),
	"SwiGLU":          one("A B", "alpha", swiGLU),
	"Swish":           one("X", "alpha", swish),
	"Tanh":            activationOperator("Tanh"),
	"ThresholdedRelu": activationOperator("ThresholdedRelu"),

	// Constants and shapes.
	"CenterCropPad":   one("input_data shape!", "axes", centerCropPad),
	"Concat":          one("inputs*", "axis", concat).from(4),
	"Constant":        one("", "sparse_value value value_float value_floats value_int value_ints value_string value_strings", constant),
	"ConstantOfShape": one("shape!", "value", constantOfShape),
	"Expand":          one("input shape!", "", expand),
	"EyeLike":         one("input~", "dtype k", eyeLike),
	"Flatten":         one("input", "axis", flatten),
	"Identity":        one("input", "", identity),
	"Pad":             one("data pads?! constant_value? axes?!", "mode pads value", pad).from(2),
	"Range":           one("start! limit! delta!", "stash_type", rangeOf),
	"Reshape":         one("data shape!", "allowzero", reshape).from(5),
	"Shape":           one("data~", "end start", shapeOf),
	"Size":            one("data~", "", sizeOf),
	"Slice":           one("data starts?! ends?! axes?! steps?!", "axes ends starts", slice),
	"Split":           define("input split?!", "axis num_outputs split", split).from(2),
	"Squeeze":         one("data axes?!", "axes", squeeze),
	"Tile":            one("input repeats!", "", tile).from(6),
	"Transpose":       one("data", "perm", transpose),
	"Trilu":           one("input k?!", "upper", trilu),
	"Unsqueeze":       one("data axes?!", "axes", unsqueeze),

	// Indexing.
	"Gather":          one("data indices", "axis", gather),
	"GatherElements":  one("data indices", "axis", gatherElements),
	"GatherND":        one("data indices", "batch_dims", gatherND),
	"OneHot":          one("indices depth! values", "axis", oneHot),
	"ReverseSequence": one("input sequence_lens", "batch_axis time_axis", reverseSequence),
	"Scatter":         one("data indices updates", "axis", scatterElements),
	"ScatterElements": one("data indices updates", "axis reduction", scatterElements),
	"ScatterND":       one("data indices updates", "reduction", scatterND),
	"TopK":            define("X K?!", "axis k largest sorted", topK),

	// Reductions.
	"ArgMax":          argOperator(nodes.ArgMax),
	"ArgMin":          argOperator(nodes.ArgMin),
	"CumProd":         runningOperator(nodes.CumProd, nodes.OnesLike),
	"CumSum":          runningOperator(nodes.CumSum, nodes.ZerosLike),
	"ReduceL1":        reduceOperator(sumOfMagnitudes),
	"ReduceL2":        reduceOperator(reduceInFloats(nodes.Norm)),
	"ReduceLogSum":    reduceOperator(reduceInFloats(logOfSum)),
	"ReduceLogSumExp": reduceOperator(reduceInFloats(nodes.LogSumExp)),
	"ReduceMax":       reduceOperator(greatest),
	"ReduceMean":      reduceOperator(reduceInFloats(nodes.Mean)),
	"ReduceMin":       reduceOperator(least),
	"ReduceProd":      reduceOperator(nodes.Prod),
	"ReduceSum":       reduceOperator(nodes.Sum),
	"ReduceSumSquare": reduceOperator(sumOfSquares),

	// Products and windows.
	"AveragePool":       one("X", poolAttributes+" count_include_pad", averagePool),
	"Col2Im":            one("input image_shape! block_shape!", "dilations pads strides", col2Im),
	"Conv":              one("X W B?", convAttributes, conv),
	"ConvTranspose":     one("X W B?", convAttributes+" output_padding output_shape", convTranspose),
	"Det":               unary(determinant),
	"Einsum":            one("inputs*", "equation", einsum),
	"Gemm":              one("A B C?", "alpha beta transA transB", gemm),
	"GlobalAveragePool": unary(globalAveragePool),
	"GlobalLpPool":      one("X", "p", globalLpPool).from(2),
	"GlobalMaxPool":     unary(globalMaxPool),
	"LpPool":            one("X", poolAttributes+" p", lpPool).from(2),
	"MatMul":            one("A B", "", func(n *Node) *graph.Node { return n.product(n.Input(0), n.Input(1), false) }),
	"MaxPool":           define("X", poolAttributes+" storage_order", maxPool),
	"MaxUnpool":         one("X I output_shape?!", "kernel_shape pads strides", maxUnpool),

	// Norms.
	"BatchNormalization":        define("X scale B input_mean input_var", "epsilon momentum spatial training_mode", batchNorm).from(7),
	"GroupNormalization":        one("X scale bias", "epsilon num_groups stash_type", groupNorm),
	"InstanceNormalization":     one("input scale B", "epsilon", instanceNorm),
	"LRN":                       one("X", "alpha beta bias size", localResponseNorm),
	"LayerNormalization":        define("X Scale B?", "axis epsilon stash_type", layerNorm),
	"LpNormalization":           one("input", "axis p", lpNormalization),
	"MeanVarianceNormalization": one("X", "axes", meanVarianceNorm),
	"RMSNormalization":          one("X scale", "axis epsilon stash_type", rmsNorm),

	// Recurrent layers.
	"GRU":  define(recurrentInputs, recurrentAttributes+" linear_before_reset", gruCell.layer).from(7),
	"LSTM": define(recurrentInputs+" initial_c? P?", recurrentAttributes+" input_forget", lstmCell.layer).from(7),
	"RNN":  define(recurrentInputs, recurrentAttributes, rnnCell.layer).from(7),
}
