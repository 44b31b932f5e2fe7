"""What a module in families/ describes its cases with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Case:
    """A function of tensors, and the point at which to record it and its gradient."""

    name: str
    function: Callable[..., Tensor | Sequence[Tensor]]
    inputs: Sequence[Tensor]
    smooth: bool = True
    """False at a corner, an infinity or a NaN, where finite differences say nothing."""
    fixed: Sequence[int] = ()
    """The float inputs that have no gradient."""


def normal(*shape: int) -> Tensor:
    """Normal values, with few digits so that the files stay small."""
    return torch.randn(shape, dtype=torch.float64).round(decimals=3)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    """Values between low and high."""
    return (low + (high - low) * torch.rand(shape, dtype=torch.float64)).round(decimals=3)


def integers(n: int, *shape: int) -> Tensor:
    """int64 values in [0, n)."""
    return torch.randint(n, shape)


def floats(*values: float) -> Tensor:
    """A float64 vector."""
    return torch.tensor(values, dtype=torch.float64)
