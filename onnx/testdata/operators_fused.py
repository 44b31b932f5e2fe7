"""Writes operators_fused.tar.gz, as operators.py does, for the operators that ONNX Runtime's optimizer writes."""

import numpy as np
from numpy.typing import ArrayLike
from operators import Array, case, each, i64, normal, rng, write


def i32(values: ArrayLike) -> Array:
    return np.array(values, np.int32)


def fused(family: str, texts: list[str], **inputs: Array) -> None:
    each(f"fused_{family}", [text.replace(" = ", " = com.microsoft.") for text in texts], 21, None, **inputs)


def products() -> None:
    fused("gelu", ["y = Gelu(x)", "y = BiasGelu(x, b)", "y = FastGelu(x)", "y = FastGelu(x, b)", "y = QuickGelu(x)", "y = QuickGelu<alpha=1.0>(x)"], x=normal(2, 3, 4), b=normal(4))
    fused("product", [
        "y = FusedMatMul<alpha=0.3, transB=1>(a, a)", "y = FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(a, a)", 'y = CDist<metric="euclidean">(m, k)',
        'y = FusedGemm<transB=1, activation="HardSigmoid", activation_alpha=0.4, activation_beta=0.3>(m, k, c)', 'y = FusedGemm<transB=1, activation="Relu">(m, k)',
        'y = FusedConv<activation="Clip", activation_params=[0.0, 0.6]>(x, w, c)', 'y = FusedConv<activation="LeakyRelu", activation_params=[0.2], pads=[1,1,1,1]>(x, w, c, x)',
    ], a=normal(2, 3, 4, 5), m=normal(3, 4), k=normal(2, 4), c=normal(2), x=normal(1, 2, 4, 4), w=normal(2, 2, 3, 3))


def small_integers() -> None:
    for bits in 2, 4, 8:
        head = f"y = MatMulNBits<K=40, N=3, bits={bits}, block_size=16>(x, w, scales"
        fused(f"{bits}bits", [head + ")", head + ", zeros, _, b)"], x=normal(2, 1, 40), w=rng.integers(0, 256, (3, 3, 2 * bits), np.uint8),
              scales=normal(3, 3), zeros=rng.integers(0, 256, (3, (3 * bits + 7) // 8), np.uint8), b=normal(3))


def norms() -> None:
    values = {"x": normal(2, 3, 4), "skip": normal(2, 3, 4), "plane": normal(3, 4), "w": normal(4), "b": normal(4), "c": normal(4), "table": normal(5, 4)}
    values |= {"ids": i32([[4, 0, 1], [2, 2, 3]]), "mask": i32([[1, 1, 0], [0, 1, 0]]), "places": i32([[3, 4, 0]])}
    fused("norm", [
        "y, _, _, s = SkipLayerNormalization<epsilon=0.1>(x, skip, w, b, c)", "y = SkipLayerNormalization(x, plane, w)", "y, _, _, s = SkipSimplifiedLayerNormalization(x, skip, w, c)",
        "y, n = EmbedLayerNormalization(ids, mask, table, plane, table, w, b, mask)", "y, n, s = EmbedLayerNormalization<epsilon=0.1>(ids, _, table, table, _, w, b, _, places)",
    ], **values)
    case("fused_simplified", "y = SimplifiedLayerNormalization<epsilon=0.1>(x, w)", x=values["x"], w=values["w"])


def attention() -> None:
    masks = {"ends": i32([3, 1]), "spans": i32([3, 2, 1, 0]), "ones": i32([[1, 1, 0], [0, 1, 1]]), "square": i32(normal(2, 3, 3) > -0.7), "long": i32([[1, 0, 1, 1, 1], [0, 1, 1, 1, 1]])}
    values = {"x": normal(2, 3, 4), "w": normal(4, 12), "b": normal(12), "past": normal(2, 2, 2, 2, 2), "bias": normal(1, 2, 3, 3), "z": normal(2, 3, 4), "cache": normal(2, 2, 2, 2)}
    fused("attention", [f"y = Attention<num_heads=2>(x, w, b, {m})" for m in ("ends", "spans", "ones", "square")] + [
        "y = Attention<num_heads=2, qkv_hidden_sizes=[2,2,8], scale=0.3, mask_filter_value=-2.0>(x, w, b, ones, _, bias)", "y = Attention<num_heads=2, unidirectional=1>(x, w, b)",
        "y, p = Attention<num_heads=2, unidirectional=1>(x, w, b, long, past)", "y = MultiHeadAttention<num_heads=2>(x, z, z, b, ones, bias)",
        "y, k, v = MultiHeadAttention<num_heads=2, unidirectional=1>(x, z, x, b, long, _, cache, cache)", "y = MultiHeadAttention<num_heads=2>(x, cache, cache, b)",
        "y = Attention<num_heads=2, unidirectional=1, mask_filter_value=-3.4028234e38>(x, w, b, ones)",
    ], **masks, **values)
    fused("rotary", [
        "y = RotaryEmbedding(x, ids, cos, sin)", "y = RotaryEmbedding<interleaved=1>(split, first, cos, sin)", "y = RotaryEmbedding<num_heads=1, rotary_embedding_dim=4>(x, first, cos, sin)",
    ], x=normal(2, 3, 8), split=normal(2, 2, 3, 4), ids=i64([[0, 1, 2], [4, 4, 1]]), first=i64([2]), cos=normal(5, 2), sin=normal(5, 2))


def grouped() -> None:
    head = "y, pk, pv = GroupQueryAttention<num_heads=4, kv_num_heads=2"
    for name, batch, count, past, lengths in ("prompt", 2, 3, 0, [2, 2]), ("step", 2, 1, 4, [4, 2]), ("more", 1, 2, 3, [4]), ("buffer", 1, 1, 6, [2]):
        given = f"{'pastk, pastv' if past else '_, _'}, lengths, total"
        fused(name, [
            f"{head}>(q, k, v, {given})", f"{head}, do_rotary=1, local_window_size=2>(packed, _, _, {given}, cos, sin)",
            f"{head}, softcap=0.7, scale=0.5>(q, k, v, {given}, _, _, _, _, sink)",
        ], q=normal(batch, count, 64), k=normal(batch, count, 32), v=normal(batch, count, 32), packed=normal(batch, count, 128), pastk=normal(batch, 2, past, 16),
            pastv=normal(batch, 2, past, 16), lengths=i32(lengths), total=i32(max(lengths) + 1), cos=normal(6, 8), sin=normal(6, 8), sink=normal(4))


if __name__ == "__main__":
    write(__file__, products, norms, attention, grouped, small_integers)
