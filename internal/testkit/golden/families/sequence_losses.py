"""CTC and the Kullback-Leibler divergence."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from case import Case, normal, uniform


def ctc(logits: Tensor, labels: Tensor, steps: Tensor, lengths: Tensor) -> Tensor:
    return F.ctc_loss(logits.log_softmax(-1).transpose(0, 1), labels, steps, lengths, blank=1, zero_infinity=True)


def kl(logits: Tensor, targets: Tensor) -> Tensor:
    return F.kl_div(logits.log_softmax(-1), targets, reduction="batchmean")


def cases() -> Iterator[Case]:
    labels = torch.tensor([[0, 0, 2], [2, 0, 1], [1, 1, 1]])
    yield Case("ctc", ctc, [normal(3, 5, 3), labels, torch.tensor([5, 3, 2]), torch.tensor([3, 2, 0])])
    yield Case("ctc/too_short", ctc, [normal(3, 4, 3), labels, torch.tensor([3, 4, 0]), torch.tensor([3, 1, 0])])
    yield Case("kl", kl, [normal(3, 4), uniform(0.1, 0.4, 3, 4)])
    yield Case("kl/certain", kl, [normal(2, 2), torch.eye(2)], fixed=[1])
