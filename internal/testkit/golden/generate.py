"""Records PyTorch's values and gradients in testdata/FAMILY.json.

Usage: python internal/testkit/golden/generate.py [FAMILY...]

Each module in families/ has a function cases() that yields Case values. With no
arguments, every family is written.
"""

import json
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

sys.dont_write_bytecode = True

from case import Case, normal  # noqa: E402

HERE = Path(__file__).parent


def encode(tensors: Iterable[Tensor | None]) -> list[str | None]:
    """Writes each tensor as in "float64 2 2: 1 2 -inf nan"."""

    def text(tensor: Tensor) -> str:
        head = [str(tensor.dtype).removeprefix("torch."), *map(str, tensor.shape)]
        return " ".join(head) + ":" + "".join(f" {v:.12g}" for v in tensor.flatten().tolist())

    return [None if tensor is None else text(tensor) for tensor in tensors]


def record(case: Case) -> dict[str, object]:
    """Runs a case forward, and backward from random cotangents."""
    inputs = [
        x.detach().clone().requires_grad_(x.is_floating_point() and i not in case.fixed)
        for i, x in enumerate(case.inputs)
    ]
    result = case.function(*inputs)
    outputs = [result] if isinstance(result, Tensor) else list(result)
    cotangents = [normal(*y.shape) if y.requires_grad else None for y in outputs]
    terms = [(y, c) for y, c in zip(outputs, cotangents) if c is not None]
    if terms:
        torch.autograd.backward([y for y, _ in terms], [c for _, c in terms])
    return {
        "name": case.name,
        "smooth": case.smooth,
        "inputs": encode(inputs),
        "outputs": encode(outputs),
        "cotangents": encode(cotangents),
        "gradients": encode(x.grad for x in inputs),
    }


def write(family: str) -> None:
    """Writes one line per case."""
    torch.manual_seed(0)
    lines = [json.dumps(record(case)) for case in import_module(f"families.{family}").cases()]
    (HERE / "testdata" / f"{family}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    for name in sys.argv[1:] or sorted(path.stem for path in (HERE / "families").glob("*.py")):
        write(name)
