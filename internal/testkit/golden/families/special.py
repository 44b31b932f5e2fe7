"""Scalar functions, segments, running reductions and searches."""

from collections.abc import Iterator
from functools import partial
from math import inf

import torch
from torch import Tensor

from case import Case, floats, normal, uniform


def scattered(reduce: str, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return x.scatter_reduce(1, indices.expand_as(updates), updates, reduce)


def segments(reduce: str, x: Tensor, ids: Tensor) -> Tensor:
    return torch.zeros(4, 2).scatter_reduce(0, ids[:, None].expand_as(x), x, reduce, include_self=False)


def segment_softmax(x: Tensor, ids: Tensor) -> Tensor:
    same = (ids[:, None] == ids)[..., None]
    return (x - torch.where(same, x, -inf).logsumexp(1)).exp()


def search(ordered: Tensor, values: Tensor) -> list[Tensor]:
    return [torch.searchsorted(ordered, values, right=right) for right in [False, True]]


def cases() -> Iterator[Case]:
    for name in ["tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "atanh", "erfinv"]:
        yield Case(name, getattr(torch, name), [uniform(-0.9, 0.9, 2, 3)])
    yield Case("acosh", torch.acosh, [uniform(1.2, 5, 5)])
    yield Case("asinh/far", torch.asinh, [floats(-1e10, 0, 1e-10)], smooth=False)
    yield Case("atan2", torch.atan2, [normal(2, 3), normal(3)])
    yield Case("hypot", torch.hypot, [normal(2, 3), normal(3)])
    yield Case("lgamma", torch.lgamma, [floats(0.3, 1, 2.5, 30, -0.5, -3.25)])
    # PyTorch's trigamma has only eight digits, so the gradient comes from the Hurwitz zeta function in our own test.
    yield Case("digamma", lambda x: torch.digamma(x.detach()), [floats(0.3, 1, 2.5, 30, 1e6, -0.5, -3.25)])

    ids = torch.tensor([2, 0, 2, 3, 2])
    for name, reduce in [("sum", "sum"), ("mean", "mean"), ("max", "amax"), ("min", "amin")]:
        yield Case(f"segment_{name}", partial(segments, reduce), [normal(5, 2), ids])
        if name != "sum":
            yield Case(f"scatter_{name}", partial(scattered, reduce), [normal(2, 4), ids, normal(2, 5)])
    yield Case("scatter_max/ties", partial(scattered, "amax"), [torch.ones(1, 4), ids, floats(2, 1, 2, 0, 1)[None]], smooth=False)
    yield Case("segment_softmax", segment_softmax, [normal(5, 2), ids])
    yield Case("segment_softmax/far", segment_softmax, [500 + normal(5, 2), ids])

    for length in [0, 1, 2, 7, 12]:
        yield Case(f"cumprod/{length}", lambda x: x.cumprod(1), [normal(2, length, 2)])
        yield Case(f"logcumsumexp/{length}", lambda x: x.logcumsumexp(1), [normal(2, length, 2)])
    yield Case("cumprod/zeros", lambda x: x.cumprod(1), [floats(2, 0, 3, 0, 5)[None]])
    yield Case("logcumsumexp/far", lambda x: x.logcumsumexp(1), [floats(-800, 0, 900, 1)[None]], smooth=False)

    yield Case("searchsorted", search, [floats(1, 2, 2, 5), floats(0, 2, 3, 9, 5, torch.nan).reshape(2, 3)], smooth=False)
    yield Case("searchsorted/rows", search, [torch.tensor([[1, 3, 5], [2, 2, 2]]), torch.tensor([[3, 6], [2, 1]])])
