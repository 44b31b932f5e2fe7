"""Loops and branches, written out in Python."""

from collections.abc import Iterator

import torch
from torch import Tensor

from case import Case, normal


def recurrent(state: Tensor, xs: Tensor, weight: Tensor) -> list[Tensor]:
    outputs = []
    for x in xs:
        state = torch.tanh(state @ weight + x)
        outputs.append(state * x)
    return [state, torch.stack(outputs)]


def reverse(state: Tensor, xs: Tensor, weight: Tensor) -> list[Tensor]:
    final, outputs = recurrent(state, xs.flip(0), weight)
    return [final, outputs.flip(0)]


def branch(condition: Tensor, a: Tensor, b: Tensor) -> list[Tensor]:
    return [a * b, a.sin()] if condition else [b.exp(), a + a]


def cases() -> Iterator[Case]:
    for function in [recurrent, reverse]:
        yield Case(function.__name__, function, [normal(1, 2), normal(3, 1, 2), normal(2, 2)])
    for condition in [True, False]:
        yield Case(f"branch/{condition}", branch, [torch.tensor(condition), normal(2), normal(2)])
