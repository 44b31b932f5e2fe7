"""Writes operators_quantized.tar.gz, as operators.py does, for quantized models.

A case named "quantized_matmul+..." must reach the int8 kernels.
"""

import numpy as np
from ml_dtypes import float8_e4m3fn, int4
from operators import Array, each, f32, i64, normal, rng, write


def u8(*shape: int) -> Array:
    return np.asarray(rng.integers(0, 256, shape), np.uint8)


def i8(*shape: int) -> Array:
    return np.asarray(rng.integers(-128, 128, shape), np.int8)


def scales(*shape: int) -> Array:
    return f32(rng.uniform(0.01, 0.02, shape))


def conversions() -> None:
    fixed = {"s": scales(), "z": u8(), "ss": scales(3), "zs": i8(3), "sb": scales(2, 3, 3), "zb": i8(2, 3, 3), "wide": np.array(-900, np.int16), "small": np.array(-2, int4)}
    fixed |= {"float": np.array(0, float8_e4m3fn), "half": f32(0.5)}
    grids = [("", "s, z"), ("", "half"), ("", "ss, zs"), ("<axis=-1, block_size=2>", "sb, zb"), ("", "s, wide"), ("", "half, small"), ("", "s, float")]
    x = np.concatenate([normal(2, 3, 4), f32([0.25, 0.75, -0.25, 1.25, 1e6, -1e6]).reshape(2, 3, 1)], 2)
    each("quantize", [f"q = QuantizeLinear{how}(x, {grid}); y = DequantizeLinear{how}(q, {grid})" for how, grid in grids] + [
        "y = QuantizeLinear<output_dtype=3>(x, s)", "q = com.microsoft.QuantizeLinear(x, s, wide); y = com.microsoft.DequantizeLinear(q, s, wide)",
    ], 21, fixed, x=x)
    each("quantize_dynamic", [f"y, s, z = DynamicQuantizeLinear({name})" for name in ("x", "above", "zeros")], x=normal(3, 5), above=scales(4), zeros=f32([0, 0]))


def products() -> None:
    grids = {"s": scales(), "z": u8(), "zi": i8(), "ss": scales(5), "zs": i8(5), "zu": u8(5), "out": f32(0.05), "b": normal(5), "bi": i8(5).astype(np.int32) * 50}
    fixed = grids | {"w": i8(12, 5), "wu": u8(12, 5), "wt": i8(5, 12), "f": i8(5, 3, 1, 1), "long": u8(1100, 5) | np.uint8(0xF0), "k": i8(5, 3, 3, 3), "groups": u8(3, 1, 2, 2)}
    values = {"x": u8(2, 3, 12), "xi": i8(6, 12), "m": u8(6, 12), "v": u8(12), "image": u8(2, 3, 4, 4), "many": u8(5, 1100) | np.uint8(0xF0), "real": normal(2, 3, 12), "other": u8(2, 12, 4)}
    floats = "a = DequantizeLinear({}, s, z); c = DequantizeLinear<axis={}>({}, ss, zs); "
    each("quantized_matmul+", [
        "y = MatMulInteger(x, w, z, zs)", "y = MatMulInteger(xi, w)", "y = MatMulInteger(v, wu, z, zu)",
        "y = QLinearMatMul(x, s, z, w, ss, zs, out, z)", "y = QLinearMatMul(xi, s, zi, w, s, zi, out, zi)", "y = ConvInteger(image, f, z, zi)",
        "y = QLinearConv(image, s, z, f, ss, same, out, z, bi)", "y = com.microsoft.DynamicQuantizeMatMul(real, w, ss, zs, b)",
        "y = com.microsoft.MatMulIntegerToFloat(x, wu, s, ss, z, zu, b)", "y = com.microsoft.QGemm<transB=1, alpha=0.5>(m, s, z, wt, ss, zs, bi, out, z)",
        "y = com.microsoft.QGemm(m, s, z, w, s, zi)", floats.format("x", 1, "w") + "y = MatMul(a, c)", floats.format("m", 0, "wt") + "y = Gemm<transB=1>(a, c, b)",
        floats.format("image", 0, "f") + "y = Conv(a, c, b)",
    ], 21, fixed | {"same": np.zeros(5, np.int8)}, **values)
    each("quantized_long", ["y = MatMulInteger(many, long)"], 21, fixed, **values)
    each("quantized_matmul-", [
        "y = MatMulInteger(x, other, z, z)", "y = QLinearMatMul(x, s, z, other, s, z, out, z)", "y = ConvInteger<pads=[1,0,1,2]>(image, k, z, zi)",
        "y = ConvInteger<strides=[2,2]>(image, f, z)", 'y = QLinearConv<group=3, auto_pad="SAME_UPPER">(image, s, z, groups, s, z, out, z)',
        floats.format("image", 0, "k") + "y = Conv(a, c, b)", "c = DequantizeLinear(w, ss, zs); y = MatMul(real, c)",
        "a = DequantizeLinear(m, s, z); c = DequantizeLinear<axis=0>(w, terms); y = MatMul(a, c)", "c = DequantizeLinear(w, s, zi); y = Gather(c, rows)",
    ], 21, fixed | {"terms": scales(12)}, **values, rows=i64([[3, -1], [0, 3]]))


def layers() -> None:
    fixed = {"s": scales(), "z": u8(), "t": f32(0.0313), "o": u8(), "unit": f32(1 / 256), "zero": np.array(0, np.uint8)}
    each("quantized_layer", [text.replace("y = ", "y = com.microsoft.QLinear") for text in [
        "y = Add(x, s, z, row, t, o, t, z)", "y = Mul(x, s, z, row, t, o, t, z)", "y = Sigmoid(x, t, z, unit, zero)", "y = LeakyRelu<alpha=0.2>(x, t, z, s, o)",
        "y = GlobalAveragePool(x, t, z, s, z)", "y = AveragePool<kernel_shape=[2,2], pads=[1,0,0,1]>(x, t, z, s, z)", "y = Concat<axis=1>(t, o, x, s, z, x, t, o)",
        "y = Softmax<axis=1, opset=13>(x, s, z, unit, zero)", "y = Softmax<axis=2, opset=11>(x, t, z, s, zero)", "y = Where(c, x, s, z, row, t, o, t, z)",
    ]], 21, fixed, x=u8(1, 2, 3, 4), row=u8(4), c=normal(3, 4) > 0)
    fixed |= {"w": i8(4, 12), "zi": i8(), "b": normal(12), "table": u8(5, 4), "gain": u8(4), "W": i8(2, 4, 12), "R": i8(2, 3, 12), "B": normal(2, 24)}
    fixed |= {"ws": scales(2, 12), "wz": np.zeros((2, 12), np.int8), "rs": scales(2, 12)}
    each("quantized_fused", [text.replace(" = ", " = com.microsoft.") for text in [
        "y = QAttention<num_heads=2>(x, w, b, s, s, ends, z, zi)", "y, n = QEmbedLayerNormalization(ids, ids, table, table, table, gain, gain, _, s, t, s, t, s, z, o, o, z, o)",
        'y, h, c = DynamicQuantizeLSTM<hidden_size=3, direction="bidirectional">(real, W, R, B, _, _, _, _, ws, wz, rs, wz)',
    ]], 21, fixed, x=u8(2, 3, 4), ends=np.array([3, 2], np.int32), ids=np.array([[4, 0, 1]], np.int32), real=normal(3, 1, 4))


def blocks() -> None:
    fixed = {"w": u8(5, 3, 16), "s": scales(5, 3), "z": u8(5, 2), "b": normal(5), "flat": u8(240), "peaks": scales(8), "bytes": u8(5, 48), "even": u8(5, 32), "two": scales(5, 2), "both": u8(5, 1)}
    fixed |= {"table": (i8(5, 96) >> np.int8(4)).astype(int4), "zeros": (i8(5, 3) >> np.int8(4)).astype(int4)}
    product, lookup = "y = com.microsoft.MatMulNBits<K=96, N=5, block_size=32>", "y = com.microsoft.GatherBlockQuantized<block_size=32>"
    values = {"x": normal(2, 1, 96), "rows": i64([[4, 0], [1, 1]])}
    each("dequantize+", [f"{product}(x, w, s)", f"{product}(x, w, s, z, _, b)"], 21, fixed, **values)
    each("quantized_blocks", [f"y = com.microsoft.MatMulBnb4<K=96, N=5, block_size=64, quant_type={kind}>(x, flat, peaks)" for kind in (0, 1)] + [
        f"{lookup}(table, rows, s)", f"{lookup}(table, rows, s, zeros)", f"{lookup}(bytes, rows, s)", f"{lookup}(even, rows, two, both)",
    ], 21, fixed, **values)


if __name__ == "__main__":
    write(__file__, conversions, products, layers, blocks)
