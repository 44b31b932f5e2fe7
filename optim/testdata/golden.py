"""Records the steps of PyTorch's optimizers in golden.safetensors.

Usage: python optim/testdata/golden.py

Each case minimizes sum((x·weightᵀ + bias)⁴) / 3 from the same start, with a new
x in each step. CASE/weight and CASE/bias hold the values after every step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, optim
from torch.optim import lr_scheduler

STEPS = 8


@dataclass
class Case:
    optimizer: Callable[[list[Tensor]], optim.Optimizer]
    schedule: Callable[[optim.Optimizer], lr_scheduler.LRScheduler] | None = None
    clip: float | None = None


def warm_cosine(optimizer: optim.Optimizer) -> lr_scheduler.LRScheduler:
    warmup = lr_scheduler.LinearLR(optimizer, start_factor=1 / 3, total_iters=2)
    cosine = lr_scheduler.CosineAnnealingLR(optimizer, T_max=5, eta_min=0.1 * optimizer.defaults["lr"])
    return lr_scheduler.SequentialLR(optimizer, [warmup, cosine], milestones=[3])


CASES = {
    "sgd": Case(optim.SGD),
    "momentum": Case(lambda p: optim.SGD(p, 0.01, momentum=0.9, weight_decay=0.1)),
    "nesterov": Case(lambda p: optim.SGD(p, 0.01, momentum=0.8, nesterov=True)),
    "adam": Case(optim.Adam),
    "tuned adam": Case(lambda p: optim.Adam(p, 0.1, betas=(0.0, 0.9), eps=0.01, weight_decay=0.2)),
    "adamw": Case(optim.AdamW),
    "tuned adamw": Case(lambda p: optim.AdamW(p, 0.1, betas=(0.7, 0.95), eps=0.01, weight_decay=0.3)),
    "rmsprop": Case(optim.RMSprop),
    "tuned rmsprop": Case(lambda p: optim.RMSprop(p, 0.02, 0.9, 0.01, weight_decay=0.1, momentum=0.5, centered=True)),
    "adagrad": Case(optim.Adagrad),
    "tuned adagrad": Case(lambda p: optim.Adagrad(p, 0.1, lr_decay=0.2, weight_decay=0.1, eps=0.01)),
    "groups": Case(lambda p: optim.AdamW([{"params": p[:1]}, {"params": p[1:], "lr": 0.2, "weight_decay": 0}], 0.05)),
    "clipped": Case(lambda p: optim.SGD(p, 0.1), clip=1.0),
    "step decay": Case(lambda p: optim.SGD(p, 0.02), lambda o: lr_scheduler.StepLR(o, 3, 0.5)),
    "warm cosine": Case(lambda p: optim.AdamW(p, 0.1), warm_cosine, clip=1.0),
}


def run(case: Case, start: list[Tensor], inputs: Tensor) -> list[Tensor]:
    variables = [value.clone().requires_grad_() for value in start]
    optimizer = case.optimizer(variables)
    schedule = case.schedule(optimizer) if case.schedule else None
    history: list[list[Tensor]] = []
    for x in inputs:
        optimizer.zero_grad()
        (torch.nn.functional.linear(x, *variables).pow(4).sum() / 3).backward()
        if case.clip:
            torch.nn.utils.clip_grad_norm_(variables, case.clip)
        optimizer.step()
        if schedule:
            schedule.step()
        history.append([value.detach().clone() for value in variables])
    return [torch.stack(values) for values in zip(*history)]


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    arrays = {"weight": torch.randn(2, 2) / 2, "bias": torch.randn(2) / 2, "x": torch.randn(STEPS, 3, 2)}
    for name, case in CASES.items():
        arrays[f"{name}/weight"], arrays[f"{name}/bias"] = run(case, [arrays["weight"], arrays["bias"]], arrays["x"])
    save_file(arrays, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
