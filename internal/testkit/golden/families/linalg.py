"""Factorizations and solvers."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, linalg

from case import Case, normal


def dominant(*shape: int) -> Tensor:
    """Well-conditioned matrices."""
    return normal(*shape) / 2 + 3 * torch.eye(shape[-2], shape[-1])


def symmetric(a: Tensor) -> Tensor:
    return (a + a.mT) / 2


def signs(vectors: Tensor) -> Tensor:
    """The sign of the greatest element of each column."""
    return vectors.gather(-2, vectors.abs().argmax(-2, keepdim=True)).sign()


def eigh(a: Tensor) -> list[Tensor]:
    values, vectors = linalg.eigh(symmetric(a))
    return [values, vectors * signs(vectors)]


def svd(a: Tensor) -> list[Tensor]:
    u, s, vt = linalg.svd(a, full_matrices=False)
    return [u * signs(u), s, vt * signs(u).mT]


def spread(*shape: int) -> Tensor:
    """Matrices whose spectra have wide gaps."""
    return normal(*shape) / 4 + torch.eye(shape[-2], shape[-1]) * 2 * (1 + torch.arange(shape[-1]))


def cases() -> Iterator[Case]:
    yield Case("cholesky", lambda a: linalg.cholesky(symmetric(a)), [dominant(2, 3, 3)])
    yield Case("cholesky_solve", lambda factor, b: torch.cholesky_solve(b, factor.tril()), [dominant(3, 3), normal(3, 2)])
    for name, a, b in [("one", (3, 3), (3, 2)), ("vector", (2, 3, 3), (3,)), ("shared", (3, 3), (2, 3, 2)), ("both", (2, 1, 2, 2), (3, 2, 1))]:
        yield Case(f"solve/{name}", linalg.solve, [dominant(*a), normal(*b)])
    yield Case("solve/pivots", linalg.solve, [dominant(3, 3).flip(0), normal(3, 1)])
    yield Case("lower", partial(linalg.solve_triangular, upper=False), [dominant(2, 3, 3), normal(3, 2)])
    yield Case("upper_unit", partial(linalg.solve_triangular, upper=True, unitriangular=True), [dominant(3, 3), normal(2, 3, 2)])
    yield Case("inverse", linalg.inv, [dominant(2, 3, 3)])
    yield Case("slogdet", lambda a: list(linalg.slogdet(a)), [torch.stack([dominant(3, 3), -dominant(3, 3), dominant(3, 3).flip(0)])])
    yield Case("logdet", torch.logdet, [dominant(2, 2)])
    yield Case("diagonal", lambda a: a.diagonal(0, -2, -1).diag_embed(), [normal(2, 2, 3)])
    yield Case("diagonal/tall", lambda a: a.diagonal(0, -2, -1).diag_embed(), [normal(5, 2)])
    yield Case("eigh", eigh, [spread(2, 3, 3)])
    for name, shape in [("square", (2, 3, 3)), ("tall", (4, 2)), ("wide", (2, 4))]:
        yield Case(f"qr/{name}", lambda a: list(linalg.qr(a)), [dominant(*shape)])
        yield Case(f"svd/{name}", svd, [spread(*shape)])
    yield Case("singular_values", linalg.svdvals, [spread(3, 2)])
