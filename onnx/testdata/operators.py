"""Writes operators.tar.gz: small models with ONNX Runtime's outputs, in the layout of ONNX's node tests.

    python onnx/testdata/operators.py

A case named "OP+..." must reach the fused op OP, and one named "OP-..." must not.
"""

import gzip
import io
import math
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, helper, load_model_from_string, numpy_helper, parser
from onnx.reference import ReferenceEvaluator

Array: TypeAlias = NDArray[np.generic]
rng = np.random.default_rng(0)
files: dict[str, bytes] = {}


def normal(*shape: int) -> Array:
    return np.asarray(rng.standard_normal(shape), np.float32)


def f32(values: ArrayLike) -> Array:
    return np.array(values, np.float32)


def i64(values: ArrayLike) -> Array:
    return np.array(values, np.int64)


def parse(text: str) -> list[NodeProto]:
    """Nodes are separated by ";", and "_" is an input or an output that is left out."""
    nodes = [parser.parse_node(line) for line in text.split(";")]
    for node in nodes:
        for names in node.input, node.output:
            names[:] = ["" if value == "_" else value for value in names]
    return nodes


def case(name: str, text: str, opset: int = 21, fixed: dict[str, Array] | None = None, **inputs: Array) -> None:
    """The outputs are those of the last node."""
    nodes = parse(text)
    used = {value for node in nodes for value in node.input}
    inputs = {k: v for k, v in inputs.items() if k in used}
    declared = [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in inputs.items()]
    stored = [numpy_helper.from_array(v, k) for k, v in (fixed or {}).items() if k in used]
    graph = helper.make_graph(nodes, name, declared, [helper.make_empty_tensor_value_info(k) for k in nodes[-1].output if k], stored)
    domains = {node.domain: 1 for node in nodes} | {"": opset}
    if "ai.onnx.ml" in domains:
        domains |= {"": 21, "ai.onnx.ml": opset}
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(*pair) for pair in domains.items()], ir_version=10)
    record(name, model.SerializeToString(), inputs)


def record(name: str, model: bytes, inputs: dict[str, Array]) -> None:
    """A case whose name starts with "reference" is run by ONNX's own evaluator, since ONNX Runtime lacks it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, 3
    runner = ReferenceEvaluator(model) if name.startswith("reference") else onnxruntime.InferenceSession(model, options)
    outputs = [[list(row.values()) for row in y] if isinstance(y, list) else y for y in runner.run(None, inputs)]
    outputs = [f32(y) if isinstance(y, list) else y for y in outputs]  # the scores of a ZipMap
    files[f"{name}/model.onnx"] = model
    for kind, arrays in ("input", inputs.values()), ("output", outputs):
        for i, values in enumerate(arrays):
            files[f"{name}/test_data_set_0/{kind}_{i}.pb"] = numpy_helper.from_array(np.asarray(values)).SerializeToString()


def same_case(name: str, text: str, opset: int, equivalent: str, **inputs: Array) -> None:
    """A case that ONNX Runtime cannot run, with the outputs of an equivalent that it can."""
    case(name, equivalent, **inputs)
    model = load_model_from_string(files[f"{name}/model.onnx"])
    model.opset_import[0].version = opset
    del model.graph.node[:]
    model.graph.node.extend(parse(text))
    files[f"{name}/model.onnx"] = model.SerializeToString()


def each(family: str, texts: list[str], opset: int = 21, fixed: dict[str, Array] | None = None, **inputs: Array) -> None:
    for i, text in enumerate(texts):
        case(f"{family}{i}", text, opset, fixed, **inputs)


def elementwise() -> None:
    unary = "Abs Ceil Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Log LogSoftmax Mish Neg Reciprocal Relu"
    unary += " Round Sigmoid Sign Sin Softmax Softplus Softsign Sqrt Tanh ThresholdedRelu Size Shape Transpose Flatten Dropout"
    binary = "Add Sub Mul Div Pow PRelu Max Min Sum Mean Equal Greater GreaterOrEqual Less LessOrEqual"
    each("elementwise", [f"y = {op}(x)" for op in unary.split()] + [f"y = {op}(x, b)" for op in binary.split()] + [
        "y = Elu<alpha=0.3>(x)", "y = HardSigmoid<alpha=0.7, beta=0.1>(x)", "y = LeakyRelu<alpha=0.3>(x)", 'y = Gelu<approximate="tanh">(x)',
        "y = Clip(x, _, s)", "y = Clip(x, s)", "y = Clip(n, k)", "y = Mod<fmod=1>(x, b)", "y = Mod(n, k)", "y = Div(n, k)", "y = Pow(x, k)", "y = Pow(n, k)",
        "y = Cast<to=6>(x)", "y = Cast<to=9>(n)", "y = CastLike(n, x)", "y = Where(p, x, b)", "y = And(p, q)", "y = Or(p, q)", "y = Xor(p, q)", "y = Not(p)",
        "y = IsNaN(odd)", "y = IsInf(odd)", "y = IsInf<detect_positive=0>(odd)", "y = IsInf<detect_negative=0>(odd)", "y, m = Dropout(x, s)",
    ], x=2 * normal(2, 3, 4), b=normal(3, 1), s=f32(0.4), n=i64([-7, 0, 7]), k=i64(3), p=normal(4) > 0, q=normal(3, 1) > 0, odd=f32([0, math.nan, math.inf, -math.inf]))
    each("opset9_", [
        "y = Softmax(x)", "y = LogSoftmax<axis=0>(x)", "y = Clip<min=-0.5>(x)", "y = Pad<pads=[0,1,0,1,0,2], value=3.0>(x)", "v, i = TopK<k=2>(x)",
        "y = Slice<starts=[1], ends=[9], axes=[2]>(x)", "a, b = Split<axis=1, split=[1,2]>(x)", "u = Unsqueeze<axes=[0,4]>(x); y = Squeeze<axes=[0]>(u)",
    ], 9, x=normal(2, 3, 4))


def shapes() -> None:
    x = normal(3, 4, 5)
    slices = [([-1], [-2**63], [1], [-1]), ([-99], [-99], [0], [-2]), ([9, 1], [0, 2**63 - 1], [2, 0], [-3, 2**62]), ([2], [1], [0], [1])]
    for i, (s, e, a, t) in enumerate(slices):
        case(f"slice{i}", "y = Slice(x, s, e, a, t)", x=x, s=i64(s), e=i64(e), a=i64(a), t=i64(t))
    each("pad", [f'y = Pad<mode="{mode}">(x, p, _, a)' for mode in ("edge", "reflect", "wrap")] + ["y = Pad(x, cut, v, a)"],
         x=x, p=i64([2, 1, 0, 2]), cut=i64([-1, 1, 2, -2]), a=i64([-1, 0]), v=f32(7))
    each("shape", [
        "y = Reshape(x, keep)", "y = Expand(x, wide)", "y = Tile(x, repeats)", "y = Flatten<axis=3>(x)", "y = Flatten<axis=0>(x)", "y = Shape<start=2, end=1>(x)",
        "a, b, c = Split<axis=-1, num_outputs=3>(x)", "y = Concat<axis=-2>(x, x)", "y = Transpose<perm=[1,2,0]>(x)", "y = Trilu<upper=0>(x, k)", "y = Trilu(x)",
        "y = ConstantOfShape(repeats)", "y = Range(big, bigger, two)", "y = Range(half, minus, step)", "y = Constant<value_ints=[1,2]>()", "y = Constant<value_float=1.5>()",
        'a = Constant<value_strings=["é",""]>(); b = Constant<value_string="é">(); y = Equal(a, b)', "a = Constant<value_floats=[1.0]>(); y = Squeeze(a)",
        "s = Shape(x); zero = Constant<value_int=0>(); n = Gather(s, zero); u = Unsqueeze(n, first); t = Concat<axis=0>(u, rest); y = Reshape(x, t)",
    ], x=x, keep=i64([0, -1]), wide=i64([2, 1, 1, 5]), repeats=i64([2, 1, 2]), k=i64(-1), big=i64(2**40), bigger=i64(2**40 + 5), two=i64(2),
        half=f32(0.5), minus=f32(-1), step=f32(-0.4), first=i64([0]), rest=i64([-1]))


def indexing() -> None:
    reductions = ["none", "add", "mul", "max", "min"]
    each("scatter_elements", [f'y = ScatterElements<axis=1, reduction="{r}">(x, i, u)' for r in reductions],
         x=normal(3, 4), i=i64([[1, 1, -3, 0, 1], [3, -1, 2, 3, 0]]), u=normal(2, 5))
    each("scatter_nd", [f'y = ScatterND<reduction="{r}">(x, i, u)' for r in reductions],
         x=normal(3, 4, 2), i=i64([[[0, 1], [2, -1]], [[0, 1], [-1, 3]], [[1, 1], [0, 1]]]), u=normal(3, 2, 2))
    each("gather", [
        "y = Gather<axis=1>(x, i)", "y = GatherND(x, i)", "y = GatherND<batch_dims=1>(x, i)", "y = GatherElements<axis=2>(x, i)", "y = OneHot<axis=1>(hot, k, values)",
        "v, j = TopK<axis=1, largest=0>(x, two)", "y = CumSum<exclusive=1, reverse=1>(x, one)",
    ], x=normal(2, 3, 4), i=i64([[[0, -1], [1, 2]], [[-2, 0], [1, 1]]]), hot=f32([[0, -1], [7, 2]]), k=f32(3), values=f32([-1, 5]), two=i64([2]), one=i64(1))
    names = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split()
    forms = ["(x)", "<keepdims=0>(x, axes)", "<noop_with_empty_axes=1>(x)", "(n, axes)"]
    each("reduce", [f"y = Reduce{name}{form}" for name in names for form in forms if not (name.startswith("Log") and "(n" in form)] + [
        "y = ReduceMax(empty, first)", "y = ReduceMin(flags, axes)", "y = ArgMax<axis=1, select_last_index=1>(n)", "y = ArgMin<keepdims=0>(n)",
    ], x=abs(normal(2, 3, 2)), n=i64(rng.integers(-2, 3, (2, 4, 3))), axes=i64([-1, 0]), first=i64([0]), empty=normal(0, 2, 3), flags=normal(2, 3, 1) > -0.5)


def windows() -> None:
    same = ['auto_pad="SAME_UPPER", strides=[2,3]', 'auto_pad="SAME_LOWER", strides=[2,1]', 'auto_pad="VALID"']
    uneven = "pads=[1,0,0,1], strides=[2,1], dilations=[1,2]"
    each("conv", [f"y = Conv<group=2, {a}>(x, w, b)" for a in [*same, uneven]] + [
        f"y = ConvTranspose<group=2, {a}>(x, w, b)" for a in [
            'auto_pad="SAME_UPPER", strides=[2,1]', same[1], uneven + ", output_padding=[1,0]", "strides=[2,2], output_shape=[12,13]", "strides=[3,2], output_shape=[19,15]",
        ]], x=normal(2, 4, 6, 7), w=normal(4, 2, 3, 2), b=normal(4))
    pools = [*same, uneven, "pads=[1,1,1,0], strides=[2,2], ceil_mode=1"]
    each("pool", [f"y = AveragePool<kernel_shape=[3,3], count_include_pad={c}, {a}>(x)" for a in pools for c in (0, 1)]
         + [f"y, i = MaxPool<kernel_shape=[3,3], storage_order={o}, {a}>(x)" for a in pools for o in (0, 1)]
         + ["y = GlobalAveragePool(x)", "y = GlobalMaxPool(x)"], x=normal(2, 2, 6, 7))
    each("product", [
        "y = Gemm<transA=1, transB=1, alpha=0.5, beta=-2.0>(a, b, c)", "y = Gemm(b, a)", "y = MatMul(a, c)", 'y = Einsum<equation="ij, ...ki -> ...kj">(a, b)',
    ], a=normal(3, 2), b=normal(2, 3), c=normal(2))


def norms() -> None:
    values = {"x": normal(2, 4, 3), "w": normal(4), "b": normal(4), "m": normal(4), "v": abs(normal(4)), "row": normal(3), "plane": normal(4, 3), "rows": normal(2, 1, 3)}
    each("norm", [
        "y = BatchNormalization<epsilon=0.1>(x, w, b, m, v)", "y, rm, rv = BatchNormalization<training_mode=1, momentum=0.6>(x, w, b, m, v)",
        "y = InstanceNormalization(x, w, b)", "y = GroupNormalization<num_groups=2>(x, w, b)", "y, mean, inverse = LayerNormalization<axis=1>(x, plane, plane)",
        "y = LayerNormalization(x, rows, rows)", "y = RMSNormalization<epsilon=0.2>(x, row)",
    ], 23, **values)
    same_case("norm_by_group", "y = GroupNormalization<num_groups=2>(x, w, w)", 18,
              "i = Constant<value_ints=[0,0,1,1]>(); c = Gather(w, i); y = GroupNormalization<num_groups=2>(x, c, c)", x=normal(2, 4, 3), w=normal(2))
    case("norm_without_epsilon", "y = LayerNormalization<epsilon=0.0>(x, row)", x=1e-3 * normal(2, 3), row=normal(3))


def recurrent() -> None:
    activations = {
        "RNN": '["LeakyRelu", "Softsign"], activation_alpha=[0.3]',
        "GRU": '["HardSigmoid", "Elu", "Sigmoid", "ScaledTanh"], activation_alpha=[0.3, 0.6, 1.5], activation_beta=[0.4, 0.7]',
        "LSTM": '["HardSigmoid", "Affine", "Softsign", "Sigmoid", "Relu", "Tanh"], activation_alpha=[0.3, 0.6], activation_beta=[0.4, 0.1]',
    }
    for op, gates, extra in ("RNN", 1, "clip=9.0"), ("GRU", 3, "linear_before_reset=1"), ("LSTM", 4, "input_forget=1"):
        outputs, states = ("y, yh, yc", "h, c, p") if op == "LSTM" else ("y, yh", "h")
        for direction, count in ("reverse", 1), ("bidirectional", 2):
            settings = ["", ", clip=0.8", f", {extra}"] + [f", activations={activations[op]}"] * (count - 1)
            head = f'{outputs} = {op}<hidden_size=2, direction="{direction}"'
            each(f"{op}_{direction}", [f"{head}>(x, w, r)"] + [f"{head}{s}>(x, w, r, b, n, {states})" for s in settings],
                 x=normal(4, 3, 5), w=normal(count, 2 * gates, 5), r=normal(count, 2 * gates, 2), b=normal(count, 4 * gates),
                 n=np.array([4, 1, 3], np.int32), h=normal(count, 3, 2), c=normal(count, 3, 2), p=normal(count, 6))
    swap = "tx = Transpose<perm=[1,0,2]>(x); th = Transpose<perm=[1,0,2]>(h);"
    layer = 'RNN<hidden_size=2, direction="bidirectional"'
    for name, result in ("y", "y = Transpose<perm=[2,0,1,3]>(a)"), ("yh", "yh = Transpose<perm=[1,0,2]>(b)"):
        same_case(f"RNN_batch_first_{name}", f"y, yh = {layer}, layout=1>(x, w, r, _, n, h)", 21, f"{swap} a, b = {layer}>(tx, w, r, _, n, th); {result}",
                  x=normal(3, 4, 5), w=normal(2, 2, 5), r=normal(2, 2, 2), n=np.array([4, 1, 3], np.int32), h=normal(3, 2, 2))
    case("RNN_long", 'y, yh = RNN<hidden_size=1, direction="reverse">(x, w, r)', x=normal(1030, 1, 1), w=normal(1, 1, 1), r=f32([[[0.5]]]))


def pieces() -> None:
    numbers = {"half": 0.5, "one": 1, "two": 2, "three": 3, "zero": 0, "root2": 2**0.5, "c": 0.044715, "slope": (2 / math.pi) ** 0.5, "eps": 0.1, "low": -1e9, "hide": -math.inf}
    fixed = {k: f32(v) for k, v in numbers.items()} | {"last": i64([-1]), "both": i64([-2, -1]), "first": i64([0])}
    fixed |= {"lower": np.tri(3, 4, dtype=bool), "band": np.tri(3, 4, 1, dtype=bool)}
    padding = np.array([[1, 0, 1, 1], [0, 0, 0, 0]], bool).reshape(2, 1, 1, 4)
    values = {"x": normal(2, 3, 4), "z": normal(2, 3, 4), "w": normal(4), "b": normal(4), "plane": normal(3, 4), "column": normal(3, 1), "padding": padding}
    values |= {"q": normal(2, 2, 3, 5), "k": normal(2, 1, 5, 4), "v": normal(2, 1, 4, 6)}
    erf = "u = Div(x, root2); e = Erf(u); g = Add(e, one);"
    tanh = "p = Pow(x, three); t = Mul(p, c); s = Add(x, t); u = Mul(slope, s); e = Tanh(u); g = Add(one, e);"
    center = "m = ReduceMean(x, last); d = Sub(x, m);"
    spread = "s = Pow(d, two); ms = ReduceMean(s, last); e = Add(ms, eps); r = Sqrt(e);"
    scores, mix = "p = MatMul(q, k); s = Div(p, three);", "; a = Softmax(m); y = MatMul(a, v)"
    for name, texts in {
        "gelu+": [erf + "h = Mul(x, half); y = Mul(h, g)", erf + "h = Mul(g, half); y = Mul(x, h)", erf + "h = Mul(x, g); y = Div(h, two)"],
        "gelu-": [erf + "y = Mul(x, g)", erf + "h = Mul(z, half); y = Mul(h, g)", erf.replace("root2", "two") + "h = Mul(x, half); y = Mul(h, g)"],
        "gelu_tanh+": [tanh + "h = Mul(x, half); y = Mul(h, g)"],
        "gelu_tanh-": [tanh.replace("three", "two") + "h = Mul(x, half); y = Mul(h, g)"],
        "layer_norm+": [
            center + spread + "n = Div(d, r); t = Mul(w, n); y = Add(t, b)", center + spread + "n = Div(d, r); t = Add(n, b); y = Mul(t, w)",
            center + spread + "d2 = Sub(x, m); n = Div(d2, r); y = Mul(n, column)", (center + spread).replace("last", "both") + "n = Div(d, r); y = Mul(n, plane)",
            # RMS norms, which are the same op.
            "d = Identity(x);" + spread + "i = Reciprocal(r); n = Mul(x, i); t = Mul(n, w); y = Add(t, b)", center.replace("last", "both") + spread + "y = Div(d, r)",
        ],
        "layer_norm-": [(center + spread).replace("last", "first") + "y = Div(d, r)", center + spread + "y = Div(x, r)"],
        "attention+": [scores + masks + mix for masks in [
            "m = Identity(s)", "m = Add(plane, s)", "m = Where(lower, s, hide)", "m = Where(band, s, hide)", "m = Where(lower, s, low)", "m = Where(lower, low, s)",
            "m = Where(padding, s, low)", "t = Add(s, plane); m = Where(band, t, hide)", "t = Where(lower, s, hide); m = Add(t, w)", "t = Where(band, s, hide); m = Add(t, w)",
        ]] + [scores + "m = Where(padding, s, hide); a = Softmax(m); n = IsNaN(a); g = Where(n, zero, a); y = MatMul(g, v)"],
        "attention-": [
            scores + "a = Softmax<axis=-2>(s); y = MatMul(a, v)", scores + "m = Where(lower, s, zero)" + mix, scores + "t = Where(padding, s, low); m = Where(lower, t, hide)" + mix,
        ],
    }.items():
        each(name, texts, 18, fixed, **values)


def write(script: str, *families: Callable[[], None]) -> None:
    for family in families:
        family()
    with gzip.GzipFile(Path(script).with_suffix(".tar.gz"), "wb", mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    write(__file__, elementwise, shapes, indexing, windows, norms, recurrent, pieces)
