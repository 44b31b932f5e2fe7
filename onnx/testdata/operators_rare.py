"""Writes operators_rare.tar.gz, as operators.py does, for the standard's rarer operators. It needs onnx 1.24 or later."""

import itertools

import numpy as np
from operators import case, each, f32, i64, normal, rng, write


def small() -> None:
    unary = "Acos Asin Atan Asinh Atanh Cosh Sinh Tan Celu Selu Shrink Hardmax MeanVarianceNormalization GlobalLpPool LpNormalization Det"
    each("small", [f"y = {op}(x)" for op in unary.split()] + [
        "e = Exp(x); y = Acosh(e)", "y = Celu<alpha=0.3>(x)", "y = Selu<alpha=2.0, gamma=3.0>(x)", "y = Shrink<bias=0.2, lambd=0.3>(x)", "y = Hardmax<axis=1>(x)",
        "y = LpNormalization<axis=0, p=1>(rows)", "y = LpNormalization(rows)", "y = GlobalLpPool<p=3>(x)", "y = MeanVarianceNormalization<axes=[1,3]>(x)",
        "y = LRN<size=3, alpha=0.7, beta=0.6, bias=2.0>(x)", "y = EyeLike<k=-1, dtype=7>(rows)", "y = EyeLike(rows)", "y = CenterCropPad<axes=[-1,1,2]>(x, lengths)",
        "y = ReverseSequence<batch_axis=0, time_axis=1>(x, two)", "y = ReverseSequence(rows, two)",
    ], x=f32(rng.uniform(-0.9, 0.9, (2, 4, 3, 3))), rows=f32([[0, 0], [0, 2], [0, -1]]), lengths=i64([6, 1, 4]), two=i64([3, 1]))
    case("hardmax_old", "y = Hardmax(x)", 11, x=normal(2, 3, 2))
    case("scatter_old", "y = Scatter<axis=1>(x, i, u)", 9, x=normal(2, 3), i=i64([[2], [0]]), u=normal(2, 1))
    each("reference_new", [
        "y = Swish<alpha=0.4>(x)", "y = SwiGLU(x, z)", "y = CumProd<exclusive=1, reverse=1>(x, one)", "y = LRN<size=2, alpha=0.7>(x)",
    ], 28, x=normal(2, 4, 3), z=normal(2, 4, 3), one=i64(1))
    settings = [f'reduction="{r}"{ignore}' for r in ("mean", "sum", "none") for ignore in ("", ", ignore_index=2")]
    each("loss", [f"y = NegativeLogLikelihoodLoss<{s}>(x, t, w)" for s in settings] + [
        "y, p = SoftmaxCrossEntropyLoss<ignore_index=-100>(x, hidden)", "y = SoftmaxCrossEntropyLoss(x, t, w)",
    ], x=normal(2, 3, 2), t=i64([[0, 2], [1, 1]]), hidden=i64([[-100, 2], [1, 0]]), w=abs(normal(3)))


def bits() -> None:
    for dtype in np.uint8, np.int16, np.int32, np.uint32, np.int64:
        limits = np.iinfo(dtype)
        a, b = rng.integers(limits.min, limits.max, (2, 6), dtype, endpoint=True)
        each(f"reference_bits_{limits.dtype}_", [f"y = Bitwise{op}(a, b)" for op in ("And", "Or", "Xor")] + [
            "y = BitwiseNot(a)", 'y = BitShift<direction="LEFT">(a, k)', 'y = BitShift<direction="RIGHT">(a, k)',
        ], 28, a=a, b=b, k=np.array([0, 1, 5, limits.bits - 1, limits.bits, 100], dtype))
    each("reference_bit_cast", ["y = BitCast<to=12>(x)", "i = BitCast<to=12>(x); y = BitCast<to=1>(i)", "y = BitCast<to=3>(u)"], 26, x=f32([-1.5, 0, 3]), u=np.array([1, 200], np.uint8))


def texts() -> None:
    words = np.array([["The  cat, a Über-dog ", "a,b,,c"], ["", "the"]], object)
    each("text", [
        "y = StringConcat(x, pair)", 'y = RegexFullMatch<pattern="a|a,.*|t">(x)', "y, n = StringSplit(x)",
        'y = StringNormalizer<locale="C.UTF-8", case_change_action="UPPER", stopwords=["THE"]>(row)', 'y = StringNormalizer<locale="C.UTF-8", stopwords=["x", "!"]>(pair)',
        'y = StringNormalizer<locale="C", case_change_action="LOWER">(row)',
    ] + [
        f'y = com.microsoft.Tokenizer<mark=0, pad_value="#", {how}>(x)'
        for how in ('mincharnum=2, tokenexp="[a-z]+"', 'mincharnum=1, tokenexp="."', 'mincharnum=1, separators=[" ", "[,-]"]')
    ], x=words, pair=np.array(["x", "!"], object), row=words.reshape(1, 4))
    each("reference_text", ['y, n = StringSplit<delimiter=",", maxsplit=2>(x)', "y, n = StringSplit<maxsplit=1>(x)"], x=words)
    grams = "ngram_counts=[0,2,6], ngram_indexes=[4,0,1,3,2], weights=[1.0,2.0,3.0,4.0,5.0], max_gram_length=3"
    each("ngrams", [
        f'y = TfIdfVectorizer<{grams}, {how}>({x})' for how, x in [
            ('mode="TF", min_gram_length=1, max_skip_count=0, pool_int64s=[1,2,1,2,1,1,2,1,2]', "x"),
            ('mode="TFIDF", min_gram_length=2, max_skip_count=2, pool_int64s=[1,2,1,2,1,1,2,1,2]', "x"),
            ('mode="IDF", min_gram_length=1, max_skip_count=1, pool_strings=["a","b","a","b","b","a","a","a","b"]', "row"),
        ]], x=rng.integers(0, 3, (3, 14)).astype(np.int32), row=np.array(list("abcab"), object))


def resizing() -> None:
    fixed = {"scales": f32([1, 1, 1.7, 0.7]), "double": f32([1, 1, 2, 2]), "sizes": i64([1, 2, 3, 14]), "line": i64([1, 2, 1, 4]), "pair": i64([4, 9])}
    fixed |= {"roi": f32([0, 0, -0.2, 0.3, 1, 1, 0.9, 1.2]), "volume": i64([1, 1, 3, 7, 4]), "halves": f32([1, 1, 0.5, 0.5])}
    values = {"x": normal(1, 2, 5, 10), "cube": normal(1, 1, 2, 4, 5), "pixels": rng.integers(0, 256, (1, 2, 5, 10), np.uint8)}
    coordinates = [f'coordinate_transformation_mode="{c}"' for c in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric", "align_corners")]
    modes = ['mode="linear"', 'mode="cubic"'] + [f'nearest_mode="{m}"' for m in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")]
    targets = itertools.cycle(["scales", "_, sizes", "_, line", "halves", "_, sizes"])
    each("resize", [f"y = Resize<{c}, {m}>(x, _, {'_, sizes' if 'align' in c else next(targets)})" for c in coordinates for m in modes] + [
        f'y = Resize<mode="{m}", antialias=1, exclude_outside=1, cubic_coeff_a=-0.5>(x, _, {t})' for m in ("linear", "cubic") for t in ("halves", "_, sizes")
    ] + [
        f'y = Resize<mode="linear", axes=[3,2], keep_aspect_ratio_policy="{p}">(x, _, _, pair)' for p in ("stretch", "not_larger", "not_smaller")
    ] + [
        f'y = Resize<mode="{m}", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0>(x, roi, _, sizes)' for m in ("linear", "nearest")
    ] + [
        'y = Resize<mode="cubic", exclude_outside=1>(x, _, scales)', 'y = Resize<mode="linear">(cube, _, _, volume)', "y = Resize(pixels, _, scales)",
        'y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, _, double)',
    ], 19, fixed, **values)
    each("resize_old", ["y = Resize(x, scales)", 'y = Resize<mode="linear">(x, scales)'], 10, fixed, **values)
    each("upsample", ["y = Upsample(x, double)", 'y = Upsample<mode="linear">(x, double)'], 9, fixed, **values)
    case("upsample_old", "y = Upsample<scales=[1.0,1.0,1.5,2.0]>(x)", 7, x=values["x"])


def images() -> None:
    each("blocks", ["y = DepthToSpace<blocksize=2>(x)", 'y = DepthToSpace<blocksize=2, mode="CRD">(x)', "y = SpaceToDepth<blocksize=2>(x)"], x=normal(1, 8, 2, 4))
    each("grid", [
        f'y = GridSample<mode="{m}", padding_mode="{p}", align_corners={i % 2}>(x, grid)'
        for i, (m, p) in enumerate(itertools.product(("linear", "nearest", "cubic"), ("zeros", "border", "reflection")))
    ] + ["y = AffineGrid(plane, flat)", "y = AffineGrid<align_corners=1>(space, deep)"],
        x=normal(2, 2, 3, 4), grid=f32(rng.uniform(-1.3, 1.3, (2, 2, 3, 2))), plane=normal(2, 2, 3), flat=i64([2, 1, 3, 2]), space=normal(1, 3, 4), deep=i64([1, 1, 2, 3, 4]))
    each("roi", [
        f'y = RoiAlign<output_height=2, output_width=3, spatial_scale=0.5, sampling_ratio={r}, mode="{m}", coordinate_transformation_mode="{c}">(x, boxes, i)'
        for r in (2, 0) for m in ("avg", "max") for c in ("half_pixel", "output_half_pixel")
    ], x=normal(2, 2, 6, 7), boxes=f32([[0.3, 1, 13, 9], [-5, -4, 19, 17], [3, 3, 3.5, 4], [2, 2, 2, 2]]), i=i64([1, 0, 1, 0]))
    each("reference_deform", [
        "y = DeformConv<group=2, offset_group=2, pads=[1,0,0,1], strides=[2,1], dilations=[1,2]>(x, w, offset, b, mask)",
    ], x=normal(2, 4, 5, 4), w=normal(2, 2, 2, 2), offset=normal(2, 16, 3, 3), b=normal(2), mask=normal(2, 8, 3, 3))
    each("window", [
        "y = LpPool<kernel_shape=[2,3], p=3, pads=[1,1,0,1], strides=[2,2], ceil_mode=1>(x)", "y = LpPool<kernel_shape=[2,2], dilations=[2,1]>(x)",
        "p, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x); y = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(p, i)",
        "y = Col2Im<pads=[1,0,0,1], strides=[2,1], dilations=[1,2]>(columns, image, block)",
    ], x=normal(2, 2, 4, 6), columns=normal(2, 8, 9), image=i64([5, 4]), block=i64([2, 2]))


def signals() -> None:
    numbers = {"five": i64(5), "ten": i64(10), "two": i64(2), "first": i64(1), "rate": i64(8000), "long": i64(64), "low": f32(30), "high": f32(4000)}
    each("signal", [
        "y = DFT(real)", "y = DFT<onesided=1>(real, ten, first)", "y = DFT(both, five)", "y = DFT<inverse=1>(both, _, first)", "y = DFT<inverse=1>(real, ten)",
        "y = STFT(wave, two, window)", "y = STFT<onesided=0>(wave, five, _, five)", "y = MelWeightMatrix(ten, long, rate, low, high)",
    ] + [f"y = {w}Window<periodic={p}>(ten)" for w in ("Hann", "Hamming", "Blackman") for p in (0, 1)],
        20, numbers, real=normal(2, 3, 6, 1), both=normal(2, 3, 6, 2), wave=normal(2, 13, 1), window=normal(4))
    each("reference_signal", ["y = DFT<inverse=1, onesided=1>(both)", "y = DFT<inverse=1, onesided=1>(both, five)"], 17, numbers, both=normal(2, 4, 2))


def attention() -> None:
    values = {"q": normal(2, 4, 3, 2), "k": normal(2, 2, 5, 2), "v": normal(2, 2, 5, 3), "pk": normal(2, 2, 2, 2), "pv": normal(2, 2, 2, 3)}
    values |= {"bias": normal(4, 3, 4), "seen": normal(2, 1, 3, 7) > -0.5, "lengths": i64([2, 4]), "q3": normal(2, 3, 8), "k3": normal(2, 3, 4)}
    each("reference_attention", [
        "y = Attention<is_causal=1>(q, k, v, bias)", "y, nk, nv = Attention<is_causal=1, scale=0.3>(q, k, v, seen, pk, pv)",
        "y = Attention<is_causal=1>(q, k, v, _, _, _, lengths)", "y = Attention<left_window_size=1, right_window_size=1>(q, k, v, _, pk, pv)",
        "y = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1, left_window_size=1>(q3, k3, k3)",
    ] + [f"y, _, _, s = Attention<is_causal=1, softcap=0.8, qk_matmul_output_mode={m}>(q, k, v, bias)" for m in (1, 2, 3)], 25, **values)
    each("rotary", [
        "y = RotaryEmbedding(x, cos, sin, ids)", "y = RotaryEmbedding<interleaved=1, num_heads=2, rotary_embedding_dim=4>(joined, each, each)",
        "y = TensorScatter(x, update, starts)", 'y = TensorScatter<mode="circular">(x, update, late)',
    ], 24, x=normal(2, 2, 3, 4), joined=normal(2, 3, 12), cos=normal(5, 2), sin=normal(5, 2), each=normal(2, 3, 2), ids=i64([[0, 1, 2], [4, 4, 1]]),
        update=normal(2, 2, 2, 4), starts=i64([1, 0]), late=i64([2, 4]))
    heads = "q_num_heads=4, kv_num_heads=2"
    each("reference_state", [
        f"y, s = LinearAttention<{heads}>(q, k, v, state, k, beta)", f'y, s = LinearAttention<{heads}, update_rule="gated", scale=0.3>(q, k, v, _, beta)',
        f'y, s = LinearAttention<{heads}, update_rule="linear">(q, k, v)', 'y, s = CausalConvWithState<activation="silu">(q, w, b, past)', "y, s = CausalConvWithState(q, w)",
    ], 27, q=normal(2, 3, 8), k=normal(2, 3, 4), v=normal(2, 3, 6), state=normal(2, 2, 2, 3), beta=normal(2, 3, 2), w=normal(3, 1, 3), b=normal(3), past=normal(2, 3, 2))


def hashes() -> None:
    each("hash", [f"y = com.microsoft.MurmurHash3{rest}" for rest in ("<seed=3>(words)", "<positive=0>(words)", "(numbers)")],
         words=np.array(["", "a", "four", "Zürich, again"], object), numbers=i64([-1, 0, 77]))


def regions() -> None:
    boxes = f32([[0, 1, 0, 9, 13], [1, 0.9, 5, 7, 99], [1, -9, -3, 3, 1], [0, 40, 40, 50, 50], [1, 6, 6, 2, 2]])
    each("pooled_regions", ["y = MaxRoiPool<pooled_shape=[2,3], spatial_scale=0.5>(x, boxes)", "y = MaxRoiPool<pooled_shape=[7,1]>(x, boxes)"], x=normal(2, 3, 8, 6), boxes=boxes)


if __name__ == "__main__":
    write(__file__, small, resizing, images, signals, attention, bits, texts, hashes, regions)
