"""Writes operators_flow.tar.gz, as operators.py does: branches, loops, sequences, and shapes that depend on values.

A case whose name starts with "cut" is one that only Model.Run can do. Any other must become one graph.
"""

import numpy as np
from onnx import helper, parser
from operators import Array, each, f32, i64, normal, record, rng, write

NUMBERS = """
    zero = Constant<value_int=0>()  one = Constant<value_int=1>()  three = Constant<value_int=3>()  last = Constant<value_int=-1>()
    many = Constant<value_int=9223372036854775807>()  half = Constant<value_float=0.5>()  ten = Constant<value_float=10.0>()
    yes = Cast<to=9>(one)  no = Cast<to=9>(zero)
"""


def model(name: str, outputs: str, text: str, **inputs: Array) -> None:
    """The text is in ONNX's own syntax. It may end the graph with "}" and go on with a function."""
    file = parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "f": 1]> main () => ({outputs}) {{ {NUMBERS} {text} }}')
    file.graph.input.extend(helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in inputs.items())
    record(name, file.SerializeToString(), inputs)


def branches() -> None:
    test = "s = ReduceSum<keepdims=0>(x)  c = Greater(s, half)"
    for side, x in {"then": f32([1, 0, 2]), "else": f32([-1, 0, -2])}.items():
        model(f"if_{side}", "y", test + """
            y = If<then_branch = a () => (r) <float[3] w = {1, 2, 3}> { r = Mul(x, w) },
                   else_branch = b () => (r) <float[3] w = {4, 5, 6}> { t = Tanh(x)  r = Add(t, w) }>(c)""", x=x)
        model(f"cut_if_shapes_{side}", "y", test + """
            z = If<then_branch = a () => (r) { r = Concat<axis=0>(x, x) }, else_branch = b () => (r) { r = Neg(x) }>(c)  y = Exp(z)""", x=x)
        model(f"if_sequences_{side}", "y", test + """
            z = If<then_branch = a () => (r) { t = Sin(x)  r = SequenceConstruct(x, t) }, else_branch = b () => (r) { r = SequenceConstruct(x, x) }>(c)
            y = ConcatFromSequence<axis=0>(z)""", x=x)
        model(f"cut_if_optional_{side}", "y", test + """
            o = If<then_branch = a () => (r) { r = Optional(x) }, else_branch = b () => (r) { r = Optional<type=float[3]>() }>(c)
            has = OptionalHasElement(o)
            y = If<then_branch = a () => (r) { r = OptionalGetElement(o) }, else_branch = b () => (r) { r = Abs(x) }>(has)""", x=x)
    model("if_shape", "y", """
        n = Size(x)  c = Equal(n, one)  shape = Constant<value_ints=[1]>()
        y = If<then_branch = a () => (r) { r = Reshape(x, shape) }, else_branch = b () => (r) { r = Neg(x) }>(c)""", x=normal(3))
    model("if_in_function", "y", """
        a = f.Pick(x, yes)  y = f.Pick(a, no) }
        <domain: "f", opset_import: ["": 21]> Pick (v, c) => (u) {
            u = If<then_branch = a () => (r) <float[2] w = {1, 2}> { r = Mul(v, w) }, else_branch = b () => (r) { r = Tanh(v) }>(c)""", x=normal(2))


def loop(body: str, operands: str, state: str = "float[3] h", results: str = "n") -> str:
    return f"Loop<body = body (int64 i, bool on, {state}) => (more, {results}) {{ {body} }}>({operands})"


def loops() -> None:
    x, rows, w = f32([0.3, -0.2, 1]), normal(3, 3), normal(3, 3)
    step = "r = Gather(rows, i)  p = MatMul(h, w)  q = Add(p, r)  n = Tanh(q)  more = Identity(on)  o = Neg(n)"
    grow = "n = Add(h, h)  s = ReduceSum<keepdims=0>(n)  more = Less(s, ten)  o = Sin(n)"
    model("loop_counted", "y, z", "y, z = " + loop(step, "three, yes, x", results="n, o"), x=x, rows=rows, w=w)
    model("loop_given_count", "y, z", "y, z = " + loop(step, 'count, "", x', results="n, o"), x=x, rows=rows, w=w, count=i64(2))
    model("loop_none", "y, z", "y, z = " + loop(step, "zero, yes, x", results="n, float[3] o"), x=x, rows=rows, w=w)
    model("loop_bounded", "y", "limit = Mul(three, three)  y = " + loop(grow, "limit, yes, x"), x=x)
    model("loop_at_bound", "y", "y = " + loop(grow, "three, yes, x"), x=x)
    model("endless_loop", "y", "y = " + loop(grow, "many, yes, x"), x=x)
    model("endless_loop_not_entered", "y", "y = " + loop(grow, '"", on0, x'), x=x, on0=np.array(False))
    model("cut_loop_rows", "y, z", "y, z = " + loop(grow, "many, yes, x", results="n, o"), x=x)
    longer = "t = Tanh(h)  n = Concat<axis=0>(h, t)  s = ReduceSum<keepdims=0>(n)  "
    model("loop_growing", "y", "y = " + loop(longer + "more = Identity(on)", "three, yes, x", "float[?] h"), x=x)
    model("cut_loop_growing", "y", "y = " + loop(longer + "more = Less(s, ten)", "many, yes, x", "float[?] h"), x=x)
    inner = loop("b = Sin(g)  c = Add(b, h)  more = Identity(on)", "three, yes, h", "float[3] g", "c")
    model("loop_nested", "y", "y = " + loop(f"n = {inner}  go = Identity(on)", "three, yes, x").replace("(more, n)", "(go, n)"), x=x)
    model("loop_list", "y", "e = SequenceEmpty()  l = " + loop(
        "r = Gather(rows, i)  t = Tanh(r)  n = SequenceInsert(h, t)  more = Identity(on)", "three, yes, e", "seq(float[3]) h",
    ) + "  y = ConcatFromSequence<axis=1, new_axis=1>(l)", rows=rows)
    model("loop_makes_shape", "y", "s = Constant<value_ints=[1]>()  shape = " + loop(
        "n = Add(h, h)  more = Identity(on)", "three, yes, s", "int64[1] h") + "  y = Expand(x, shape)", x=f32([2]))
    model("cut_loop_selects", "y", "y = " + loop(
        "r = Gather(rows, i)  c = Greater(r, half)  k = Compress(r, c)  n = Concat<axis=0>(h, k)  more = Identity(on)", "three, yes, x", "float[?] h",
    ), x=x, rows=f32([[1, 0, 2], [0, 0, 0], [0, 3, 0]]))


def scans() -> None:
    model("scan_axes", "y, z, u", """
        y, z, u = Scan<num_scan_inputs=2, scan_input_axes=[1, 0], scan_input_directions=[1, 0], scan_output_axes=[-1, 0], scan_output_directions=[0, 1],
            body = body (h, a, b) => (n, o, p) { m = Mul(h, a)  s = Add(m, b)  n = Tanh(s)  o = Neg(n)  p = Sin(a) }>(x, columns, rows)
    """, x=normal(2), columns=normal(2, 4), rows=normal(4, 2))
    model("cut_scan_selects", "y, z", """
        y, z = Scan<num_scan_inputs=1, body = body (h, a) => (n, o) {
            c = Greater(a, half)  k = Compress(a, c)  o = ReduceSum<keepdims=0>(k)  n = Add(h, o) }>(x, rows)
    """, x=normal(2), rows=f32([[1, 0, 2], [0, 0, 0], [0, 3, 0]]))


def sequences() -> None:
    model("sequence_edits", "y, z, n", """
        a = SplitToSequence<axis=1>(x, three)  t = Tanh(x)  b = SequenceInsert(a, t, last)  c = SequenceErase(b, one)  d = SequenceErase(c)
        z = SequenceAt(b, last)  n = SequenceLength(b)  y = ConcatFromSequence<axis=-1>(d)""", x=normal(2, 7))
    model("sequence_map", "y", """
        a = SplitToSequence<keepdims=0>(x)  b = SequenceMap<body = body (float[3] r, float[3] v) => (float[3] o) { o = Mul(r, v) }>(a, w)
        y = ConcatFromSequence<axis=1, new_axis=1>(b)""", x=normal(2, 3), w=normal(3))
    model("sequence_lengths", "y", "a = SplitToSequence(x, lengths)  y = SequenceAt(a, one)", x=normal(5), lengths=i64([1, 4, 0]))
    model("sequence_optional", "y", "a = SequenceConstruct(x, w)  o = Optional(a)  b = OptionalGetElement(o)  y = SequenceAt(b, last)", x=normal(2), w=normal(3))


def selections() -> None:
    corners = f32(rng.uniform(0, 1, (2, 30, 4)))
    each("cut_selection", [
        "y = NonZero(x)", "n = Sub(x, x); y = NonZero(n)", "y = Compress<axis=-2>(x, keep)", "y = Compress(x, keep)",
        "y, i, j, n = Unique(x)", "y, i, j, n = Unique<sorted=0>(x)", "y, i, j, n = Unique<axis=1>(ids)", "y, i, j, n = Unique<axis=0, sorted=0>(ids)",
        "y = NonMaxSuppression(corners, scores, most, overlap)", "y = NonMaxSuppression<center_point_box=1>(corners, scores, most, overlap, floor)",
        "y = NonMaxSuppression(corners, scores)", "i = NonZero(x); t = Transpose(i); g = GatherND(x, t); s = Shape(g); e = Exp(g); y, k = TopK(e, s)",
        "i = NonZero(x); n = ReduceMax<keepdims=0>(i); z = Sub(n, n); o = Div(n, n); y = Range(z, n, o)",
    ], fixed={"most": i64([9]), "overlap": f32([0.2]), "floor": f32([0.5])}, x=f32(rng.integers(-1, 2, (2, 3, 4))), keep=np.array([True, False, True]),
        ids=i64([[2**60 + 1, 2**60, 2**60 + 1], [1, 5, 1], [2**60 + 1, 2**60, 2**60 + 1]]), corners=corners, scores=f32(rng.uniform(0, 1, (2, 3, 30))))


if __name__ == "__main__":
    write(__file__, branches, loops, scans, sequences, selections)
