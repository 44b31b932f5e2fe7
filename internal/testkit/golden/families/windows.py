"""Convolution and pooling."""

from collections.abc import Iterator

import torch.nn.functional as F
from torch import Tensor

from case import Case, floats, normal


def uneven(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.conv2d(F.pad(x, (0, 2, 1, 0)), weight, bias, stride=(2, 1), dilation=(1, 2))


def averages(x: Tensor) -> list[Tensor]:
    return [F.avg_pool2d(x, 2), *(F.avg_pool2d(x, 3, 2, 1, True, padding) for padding in [True, False])]


def adaptive(x: Tensor) -> list[Tensor]:
    return [f(x, size) for f in [F.adaptive_avg_pool2d, F.adaptive_max_pool2d] for size in [1, (2, 3)]]


def cases() -> Iterator[Case]:
    yield Case("conv", lambda *a: F.conv2d(*a, padding=1), [normal(2, 2, 2, 3), normal(2, 2, 3, 3), normal(2)])
    yield Case("conv/1d", lambda *a: F.conv1d(*a, padding=1), [normal(1, 2, 4), normal(3, 2, 2), normal(3)])
    yield Case("conv/3d", lambda *a: F.conv3d(*a, padding=1), [normal(1, 1, 2, 3, 2), normal(1, 1, 2, 3, 3), normal(1)])
    yield Case("uneven", uneven, [normal(1, 2, 4, 3), normal(2, 2, 2, 2), normal(2)])
    for name, channels, out in [("groups", 4, 4), ("groups/depthwise", 2, 2), ("groups/multiplied", 2, 4)]:
        yield Case(name, lambda x, w: F.conv1d(x, w, groups=2), [normal(1, channels, 4), normal(out, channels // 2, 2)])
    yield Case(
        "transposed",
        lambda *a: F.conv_transpose2d(*a, stride=2, padding=(1, 0), output_padding=(1, 0), dilation=(2, 1)),
        [normal(1, 2, 2, 2), normal(2, 3, 2, 2), normal(3)],
    )
    for name, channels, out in [("transposed_groups", 4, 6), ("transposed_groups/depthwise", 2, 2)]:
        yield Case(name, lambda x, w: F.conv_transpose1d(x, w, groups=2), [normal(1, channels, 2), normal(channels, out // 2, 2)])

    yield Case("max", lambda x: F.max_pool2d(x, 2, return_indices=True), [normal(2, 2, 2, 5)])
    yield Case("max/ties", lambda x: F.max_pool2d(x, 2, return_indices=True), [floats(0, 1, 2, 2, 1, 0, 2, 2).reshape(1, 1, 2, 4)], smooth=False)
    yield Case("max_overlapping", lambda x: F.max_pool2d(x, (3, 2), 2, 1, (1, 2), True), [normal(1, 1, 4, 5)])
    yield Case("max_ceil", lambda x: F.max_pool1d(x, 2, 2, 1, ceil_mode=True), [normal(1, 1, 5)])
    yield Case("average", averages, [normal(1, 1, 4, 5)])
    yield Case("adaptive", adaptive, [normal(1, 2, 3, 4)])
