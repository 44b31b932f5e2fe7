"""Writes operators_types.tar.gz, as operators.py does, for the types that are computed in others."""

import numpy as np
from onnx import TensorProto
from operators import each, f32, i64, normal, write


def floats() -> None:
    x = f32([0, 1e-8, 6e-8, 0.0009, 0.1, 1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 17, 19, 447, 464, 500, 6e4, 65519, 65520, 1e30])
    x = np.concatenate([x, -x])
    kinds = TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E4M3FNUZ, TensorProto.FLOAT8E5M2, TensorProto.FLOAT8E5M2FNUZ
    each("reference_narrowed", [f"n = Cast<to={kind}>(x); y = Cast<to=1>(n)" for kind in kinds], x=x)
    half = {"w": normal(4, 3).astype(np.float16), "b": normal(3).astype(np.float16)}
    each("half", ["y = Gemm(x, w, b)", "e = Exp(x); y = Softmax(e)"], 21, half, x=normal(2, 4).astype(np.float16))


def integers() -> None:
    for dtype in np.int8, np.int16, np.uint16, np.uint32, np.uint64:
        limits = np.iinfo(dtype)
        x = np.array([limits.min, limits.max, limits.max // 2 + 1, 3], dtype)
        each(f"reference_{x.dtype}_", ["y = Add(x, w)", "y = Mul(x, x)", "y = Sub(w, x)", "y = Cast<to=11>(x)", "y = CastLike(wide, x)"], 21, {"w": x[::-1]}, x=x, wide=i64([-1, 300, 2**33 + 70000]))


if __name__ == "__main__":
    write(__file__, floats, integers)
