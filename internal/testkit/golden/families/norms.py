"""The normalization layers."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from case import Case, normal


def batch_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.batch_norm(x, None, None, weight, bias, training=True)


def statistics(x: Tensor, weight: Tensor, bias: Tensor) -> list[Tensor]:
    variance, mean = torch.var_mean(x, (0, 2), correction=0)
    return [batch_norm(x, weight, bias), mean, variance]


def cases() -> Iterator[Case]:
    def layer(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return F.layer_norm(x, weight.shape, weight, bias)

    yield Case("layer", layer, [normal(2, 2, 4), normal(4), normal(4)])
    yield Case("layer/two_axes", layer, [normal(2, 3), normal(2, 3), normal(2, 3)])
    yield Case("plain", lambda x: (F.layer_norm(x, (2, 3), eps=0.1), F.rms_norm(x, (3,), eps=1e-5)), [normal(2, 2, 3)])
    yield Case("rms", lambda x, weight: F.rms_norm(x, (4,), weight, 0.01), [normal(3, 4), normal(4)])
    yield Case("group", lambda x, weight, bias: F.group_norm(x, 2, weight, bias), [normal(2, 4, 1, 2), normal(4), normal(4)])
    yield Case("instance", F.instance_norm, [normal(2, 2, 4)])
    yield Case("batch", batch_norm, [normal(2, 3, 2, 2), normal(3), normal(3)])
    yield Case("batch/flat", batch_norm, [normal(5, 2), normal(2), normal(2)])
    yield Case("statistics", statistics, [normal(2, 2, 3), normal(2), normal(2)])
    yield Case("running", F.batch_norm, [normal(2, 3, 2), normal(3), normal(3).abs() + 0.5, normal(3), normal(3)], fixed=(1, 2))
