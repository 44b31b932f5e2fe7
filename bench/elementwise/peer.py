"""The PyTorch side of the elementwise benchmark.

Reads a trial as a line of JSON, prints its best time in nanoseconds, and so on until the input ends.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import TypedDict

import torch
from torch import Tensor
from torch.nn import functional


class Trial(TypedDict):
    op: str
    operands: list[tuple[str, float, float]]  # the type and the range of each
    gradient: bool
    length: int
    nanoseconds: int


OPS: dict[str, Callable[..., Tensor]] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "pow": torch.pow,
    "mod": torch.remainder,
    "fmod": torch.fmod,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "clip": torch.clamp,
    "where": torch.where,
    "scale": lambda x: x * 2.5,
    "shift": lambda x: x + 2.5,
    "neg": torch.neg,
    "abs": torch.abs,
    "sign": torch.sign,
    "square": torch.square,
    "reciprocal": torch.reciprocal,
    "sqrt": torch.sqrt,
    "rsqrt": torch.rsqrt,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "round": torch.round,
    "trunc": torch.trunc,
    "exp": torch.exp,
    "expm1": torch.expm1,
    "log": torch.log,
    "log1p": torch.log1p,
    "sin": torch.sin,
    "cos": torch.cos,
    "erf": torch.erf,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "softplus": functional.softplus,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "elu": lambda x: functional.elu(x, 0.5),
    "relu": torch.relu,
    "leaky_relu": lambda x: functional.leaky_relu(x, 0.1),
    "relu6": functional.relu6,
    "hard_sigmoid": functional.hardsigmoid,
    "hard_swish": functional.hardswish,
    "equal": torch.eq,
    "not_equal": torch.ne,
    "less": torch.lt,
    "less_equal": torch.le,
    "is_nan": torch.isnan,
    "is_inf": torch.isinf,
    "is_finite": torch.isfinite,
    "and": torch.bitwise_and,
    "or": torch.bitwise_or,
    "xor": torch.bitwise_xor,
    "not": torch.bitwise_not,
    "cast_to_float32": Tensor.float,
    "cast_to_float64": Tensor.double,
    "cast_to_int32": Tensor.int,
    "cast_to_int64": Tensor.long,
    "cast_to_uint8": Tensor.byte,
    "cast_to_bool": Tensor.bool,
}


def draw(dtype: str, low: float, high: float, length: int) -> Tensor:
    if dtype == "bool":
        return torch.rand(length) < 0.5
    return torch.empty(length, dtype=torch.float64).uniform_(low, high).to(getattr(torch, dtype))


def prepare(trial: Trial) -> Callable[[], object]:
    op = OPS[trial["op"]]
    operands = [draw(dtype, low, high, trial["length"]) for dtype, low, high in trial["operands"]]
    if not trial["gradient"]:
        return lambda: op(*operands)
    targets = [x.requires_grad_() for x in operands if x.is_floating_point()]
    cotangent = torch.randn_like(targets[0])
    return lambda: torch.autograd.grad(op(*operands), targets, cotangent)


def best_time(trial: Trial) -> int:
    step = prepare(trial)
    step()
    times: list[int] = []
    end = time.perf_counter_ns() + trial["nanoseconds"]
    while not times or time.perf_counter_ns() < end:
        start = time.perf_counter_ns()
        step()
        times.append(time.perf_counter_ns() - start)
    return min(times)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for line in sys.stdin:
        print(best_time(json.loads(line)), flush=True)
