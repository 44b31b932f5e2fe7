"""Reductions and running sums."""

from collections.abc import Callable, Iterator
from math import nan

import torch
from torch import Tensor

from case import Case, floats, integers, normal

Reduction = Callable[[Tensor, tuple[int, ...]], Tensor]


def product(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    for axis in reversed(axes):
        x = x.prod(axis)
    return x


REDUCTIONS: dict[str, Reduction] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "variance": lambda x, axes: x.var(axes, correction=0),
    "max": torch.amax,
    "min": torch.amin,
    "prod": product,
    "logsumexp": torch.logsumexp,
    "norm": lambda x, axes: torch.linalg.vector_norm(x, dim=axes),
}


def every_way(reduction: Reduction) -> Callable[[Tensor], list[Tensor]]:
    return lambda x: [reduction(x, axes) for axes in [(0, 1, 2), (2,), (1,), (0, 1), (0, 2)]]


def cases() -> Iterator[Case]:
    for name, reduction in REDUCTIONS.items():
        yield Case(name, every_way(reduction), [normal(2, 3, 2)])
    ties = floats(1, 3, 3, 1, 2, 3, 1, 1, 0, 3, 0, 2).reshape(2, 3, 2)
    for name in ["max", "min"]:
        yield Case(f"{name}/ties", every_way(REDUCTIONS[name]), [ties], smooth=False)
    for name in ["sum", "max", "min", "prod"]:
        yield Case(f"{name}/integers", every_way(REDUCTIONS[name]), [integers(7, 2, 3, 2) - 3])
    yield Case("prod/zeros", every_way(product), [ties])
    yield Case("norm/zeros", every_way(REDUCTIONS["norm"]), [floats(0, 0, 3, 4).reshape(1, 2, 2)], smooth=False)
    yield Case("logsumexp/far", every_way(torch.logsumexp), [floats(100, 101, -100, -101).reshape(1, 2, 2)])
    yield Case("arg", lambda x: (x.argmax(0), x.argmax(-1), x.argmin(1)), [ties])
    yield Case("arg/nan", lambda x: (x.argmax(0), x.argmax(-1), x.argmin(1)), [floats(1, nan, nan, 2).reshape(1, 2, 2)])
    yield Case("cumsum", lambda x: (x.cumsum(0), x.cumsum(-1)), [normal(3, 4)])
    yield Case("cumsum/integers", lambda x: (x.cumsum(0), x.cumsum(-1)), [integers(9, 3, 2)])
    yield Case("all_any", lambda x: (x.all(), x.all(1), x.any(), x.any(0)), [torch.tensor([[1, 1, 1], [1, 0, 0]]).bool()])
    yield Case("keep_dims", lambda x: (x.sum((0, 2), keepdim=True), x.amax((0, 1, 2), keepdim=True)), [normal(2, 3, 2)])
