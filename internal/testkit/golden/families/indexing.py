"""Gathers, scatters, bags, padding, sorting and einsum."""

from collections.abc import Callable, Iterator
from math import inf, nan

import torch
import torch.nn.functional as F
from torch import Tensor

from case import Case, floats, integers, normal

EINSUMS: list[tuple[str, list[tuple[int, ...]]]] = [
    ("ij,jk", [(2, 3), (3, 2)]),
    ("ba", [(2, 3)]),
    ("aB", [(2, 3)]),
    ("ii", [(3, 3)]),
    ("iji->ji", [(2, 3, 2)]),
    ("iii->i", [(2, 2, 2)]),
    ("bi,bi->b", [(2, 3), (2, 3)]),
    ("i,j->ji", [(2,), (3,)]),
    (",i", [(), (3,)]),
    ("bhqd, bhkd -> bqhk", [(2, 2, 1, 2), (2, 2, 3, 2)]),
    ("...ij,...j", [(2, 1, 2, 3), (2, 3)]),
    ("i...i->...", [(2, 3, 2)]),
    ("...i->i", [(2, 2, 3)]),
    ("ij,ij->j", [(1, 3), (2, 3)]),
    ("ij,kl,jk,lm->mi", [(2, 3), (2, 2), (3, 2), (2, 1)]),
    ("bi,oij,bj->bo", [(2, 2), (2, 2, 3), (2, 3)]),
    ("ij,jk->ik", [(2, 0), (0, 2)]),
]


def bag(mode: str) -> Callable[..., Tensor]:
    def combine(table: Tensor, ids: Tensor, lengths: Tensor, weights: Tensor | None = None) -> Tensor:
        real = torch.arange(ids.shape[1]) < lengths[:, None]
        scales = None if weights is None else weights[real]
        return F.embedding_bag(ids[real], table, lengths.cumsum(0) - lengths, mode=mode, per_sample_weights=scales)

    return combine


def padded(mode: str) -> Callable[[Tensor], Tensor]:
    return lambda x: F.pad(x[None], (2, 1, 0, 1), mode)[0]


def einsum(equation: str) -> Callable[..., Tensor]:
    return lambda *operands: torch.einsum(equation, *operands)


def distinct(rows: int, cols: int) -> Tensor:
    return torch.randperm(rows * cols).reshape(rows, cols) / 4 - 1


def both_sorts(x: Tensor) -> list[Tensor]:
    return [*x.sort(dim=0, stable=True), *x.sort(dim=-1, descending=True, stable=True)]


def cases() -> Iterator[Case]:
    repeated = torch.tensor([[2, 0], [-1, 2]])
    yield Case("gather", lambda x, i: [x[i], x[:, i], x[..., i], x[:, i[0, 0]]], [normal(3, 3, 3), repeated])
    yield Case("embedding", lambda t, i: F.embedding(i, t), [normal(4, 2), integers(4, 2, 3).int()])
    yield Case("scatter_add", lambda x, i, u: x.index_add(1, i, u), [normal(2, 3, 2), integers(3, 4), normal(2, 4, 2)])
    yield Case("scatter", lambda x, i, u: x.index_copy(1, i, u), [normal(2, 3, 2), torch.tensor([2, 0]), normal(2, 2, 2)])
    yield Case("gather_elements", lambda x, i: [x.gather(0, i), x.gather(1, i), x.gather(2, i)], [normal(2, 3, 2), integers(2, 2, 2, 1)])
    yield Case("scatter_add_elements", lambda x, i, u: x.scatter_add(0, i, u), [normal(2, 3), integers(2, 4, 2), normal(4, 2)])
    yield Case("scatter_elements", lambda x, i, u: x.scatter(0, i, u), [normal(3, 3), torch.tensor([[2, 0], [1, 2]]), normal(2, 2)])
    yield Case("one_hot", lambda i: F.one_hot(i, 4), [integers(4, 2, 3)])

    ids, lengths = torch.tensor([[3, 1, 3], [-7, 99, 0], [0, 2, -1]]), torch.tensor([3, 0, 2])
    for mode in ["sum", "mean", "max"]:
        yield Case(f"bag_{mode}", bag(mode), [normal(4, 2), ids, lengths])
    yield Case("bag_weighted", bag("sum"), [normal(4, 2), ids, lengths, normal(3, 3)])

    for mode in ["constant", "reflect", "replicate", "circular"]:
        yield Case(f"pad_{mode}", padded(mode), [normal(2, 2, 3)])
    yield Case("crop", lambda x: F.pad(x, (-1, 2, 1, -1), value=1.5), [normal(3, 3)])
    yield Case("tile", lambda x: [x.tile(2), x.tile(2, 1, 2), x.tile(0, 1)], [normal(2, 2)])
    yield Case("triangle", lambda x: [x.triu(0), x.triu(1), x.triu(-9), x.tril(-1), x.tril(1)], [normal(2, 2, 3)])

    yield Case("sort", both_sorts, [distinct(3, 4)])
    ties = floats(1, nan, 0, -0.0, inf, 1, -inf, nan, 0, -2).reshape(2, 5)
    yield Case("sort/ties", both_sorts, [ties], smooth=False)
    yield Case("top_k", lambda x: [*x.topk(2, 1), *x.topk(1, 0, largest=False)], [distinct(3, 9)])

    for equation, shapes in EINSUMS:
        yield Case(equation, einsum(equation), [normal(*shape) for shape in shapes])
