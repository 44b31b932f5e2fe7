"""Softmax, cross-entropy and attention."""

from collections.abc import Iterator
from math import inf

import torch
import torch.nn.functional as F
from torch import Tensor

from case import Case, floats, integers, normal

attend = F.scaled_dot_product_attention


def losses_and_mean(x: Tensor, labels: Tensor, weight: Tensor | None = None, smoothing: float = 0) -> list[Tensor]:
    return [
        F.cross_entropy(x.movedim(-1, 1), labels, weight, ignore_index=-100, reduction=reduction, label_smoothing=smoothing)
        for reduction in ["none", "mean"]
    ]


def cases() -> Iterator[Case]:
    for name, f in [("softmax", torch.softmax), ("log_softmax", torch.log_softmax)]:
        yield Case(name, lambda x, f=f: (f(x, -1), f(x, 0)), [normal(2, 2, 3)])
        yield Case(f"{name}/far", lambda x, f=f: (f(x, -1), f(x, 0)), [floats(200, 0, 1, 2).reshape(2, 2)])
    yield Case("softmax/hidden", lambda x: (x.softmax(-1), x.softmax(0)), [floats(-inf, 1, 2, 3).reshape(2, 2)], smooth=False)

    labels = torch.tensor([[2, -100], [0, 2]])
    weight = floats(0.5, 2, 1.5)
    yield Case("cross_entropy", losses_and_mean, [normal(3, 10), integers(10, 3)])
    yield Case("cross_entropy/ignored", losses_and_mean, [normal(2, 2, 3), labels])
    yield Case("cross_entropy/weighted", losses_and_mean, [normal(2, 2, 3), labels, weight], fixed=(2,))
    yield Case("cross_entropy/hidden", losses_and_mean, [floats(-inf, 1, 2)[None], torch.tensor([1])], smooth=False)
    yield Case("smoothed", lambda *a: losses_and_mean(*a, smoothing=0.2), [normal(2, 2, 3), labels])
    yield Case("smoothed/weighted", lambda *a: losses_and_mean(*a, smoothing=0.2), [normal(2, 2, 3), labels, weight], fixed=(2,))

    def qkv() -> list[Tensor]:
        return [normal(2, 2, 2), normal(2, 3, 2), normal(2, 3, 3)]

    yield Case("attention", attend, qkv())
    yield Case("attention/no_heads", attend, [normal(2, 3), normal(4, 3), normal(4, 2)])
    yield Case("attention/broadcast", attend, [normal(2, 1, 2, 2), normal(1, 3, 2), normal(1, 1, 3, 2)])
    yield Case("attention/grouped", lambda *a: attend(*a, enable_gqa=True), [normal(4, 2, 2), normal(2, 3, 2), normal(2, 3, 2)])
    yield Case("attention/bias", attend, [*qkv(), normal(2, 1, 3)])
    yield Case("attention/mask", attend, [*qkv(), torch.tensor([[0, 1, 0], [1, 1, 0]]).bool()])
    yield Case("causal", lambda *a: attend(*a, is_causal=True, scale=0.3), qkv())
    yield Case("causal/few_keys", lambda *a: attend(*a, is_causal=True, scale=0.3), [normal(1, 4, 2), normal(1, 3, 2), normal(1, 3, 2)])
