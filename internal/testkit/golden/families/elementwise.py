"""Arithmetic, comparisons, mathematical functions and activations."""

from collections.abc import Callable, Iterator
from math import inf, nan

import torch
import torch.nn.functional as F
from torch import Tensor

from case import Case, floats, integers, normal, uniform

Function = Callable[..., Tensor]

ON_REALS: dict[str, Function] = {
    "neg": torch.neg,
    "abs": torch.abs,
    "sign": torch.sign,
    "square": torch.square,
    "scale": lambda x: x * -2.5,
    "shift": lambda x: x + 0.25,
    "exp": torch.exp,
    "expm1": torch.expm1,
    "sin": torch.sin,
    "cos": torch.cos,
    "erf": torch.erf,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "round": torch.round,
    "trunc": torch.trunc,
    "relu": F.relu,
    "leaky_relu": lambda x: F.leaky_relu(x, 0.1),
    "elu": lambda x: F.elu(x, 0.5),
    "relu6": F.relu6,
    "hard_sigmoid": lambda x: F.relu6(x + 3) / 6,  # F.hardsigmoid has a float32 slope
    "hard_swish": lambda x: x * F.relu6(x + 3) / 6,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "silu": F.silu,
    "softplus": lambda x: F.softplus(x, threshold=100),
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
}

ON_POSITIVES: dict[str, Function] = {
    "reciprocal": torch.reciprocal,
    "log": torch.log,
    "log1p": torch.log1p,
    "sqrt": torch.sqrt,
    "rsqrt": torch.rsqrt,
}

BINARY: dict[str, Function] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "mod": torch.remainder,
    "fmod": torch.fmod,
}

COMPARISONS: dict[str, Function] = {
    "equal": torch.eq,
    "not_equal": torch.ne,
    "less": torch.lt,
    "less_equal": torch.le,
    "greater": torch.gt,
    "greater_equal": torch.ge,
}

WITH_CORNERS = ["abs", "sign", "round", "relu", "leaky_relu", "elu", "relu6", "hard_sigmoid", "hard_swish", "softplus"]
SATURATING = ["sigmoid", "tanh", "silu", "softplus", "gelu", "gelu_tanh", "elu", "erf"]


def unary() -> Iterator[Case]:
    for name, function in ON_REALS.items():
        yield Case(name, function, [uniform(-4, 4, 2, 3)])
    for name, function in ON_POSITIVES.items():
        yield Case(name, function, [uniform(0.2, 4, 2, 3)])
    for name in WITH_CORNERS:
        yield Case(f"{name}/corners", ON_REALS[name], [floats(-3, -1.5, 0, 0.5, 2.5, 3, 6, 7)], smooth=False)
    for name in SATURATING:
        yield Case(f"{name}/far", ON_REALS[name], [floats(-1000, -30, 30, 1000)], smooth=False)
    for name in ["neg", "abs", "sign", "square", "relu"]:
        yield Case(f"{name}/integers", ON_REALS[name], [integers(9, 6) - 4])


def binary() -> Iterator[Case]:
    for name, function in BINARY.items():
        yield Case(name, function, [uniform(-4, 4, 2, 1, 2), floats(-1.3, 0.7, 2.1).reshape(3, 1)])
        yield Case(f"{name}/integers", function, [torch.tensor([[-7], [7], [6]]), torch.tensor([-3, 3])])
    for name in ["maximum", "minimum"]:
        yield Case(f"{name}/ties", BINARY[name], [floats(1, 2, 3, nan), floats(3, 2, 1, 0)], smooth=False)
    yield Case("div", torch.div, [normal(2, 3), uniform(0.5, 2, 3)])
    yield Case("div/integers", lambda a, b: a.div(b, rounding_mode="trunc"), [torch.tensor([[-7], [7]]), torch.tensor([-2, 2])])
    yield Case("pow", torch.pow, [uniform(0.5, 2, 2, 3), normal(3)])
    yield Case("pow/zeros", torch.pow, [floats(0, 0, 0, 2, 2), floats(0, 1, 2, 0, 1)], smooth=False)
    yield Case("pow/negative", torch.pow, [floats(-2, -3, -1.5), floats(2, 3, -1)], fixed=[1])
    yield Case("pow/integers", torch.pow, [torch.tensor([[-3], [0], [2]]), torch.tensor([0, 1, 5])])


def logic() -> Iterator[Case]:
    for name, function in COMPARISONS.items():
        yield Case(name, function, [floats(1, 2, nan).reshape(3, 1), floats(1, 2, nan)])
        yield Case(f"{name}/integers", function, [integers(3, 6), integers(3, 6)])
    truth = torch.tensor([False, True])
    yield Case("logic", lambda a, b: (a & b, a | b, a ^ b, ~a), [truth.reshape(2, 1), truth])
    yield Case("classify", lambda x: (x.isnan(), x.isinf(), x.isfinite()), [floats(0, -1, inf, -inf, nan)])
    yield Case("where", torch.where, [truth.reshape(2, 1), normal(3), normal(2, 3)])
    yield Case("clip", torch.clamp, [normal(3, 4), uniform(-1, -0.2, 4), uniform(0.2, 1, 3, 1)])
    yield Case("clip/crossed", torch.clamp, [normal(4), floats(0.5), floats(-0.5)])
    yield Case("clip/bounds", torch.clamp, [floats(-1, 1), floats(-1), floats(1)], smooth=False)


def cases() -> Iterator[Case]:
    yield from unary()
    yield from binary()
    yield from logic()
