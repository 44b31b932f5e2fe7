"""Times torch.func's per-sample gradients of the workloads mlp and cnn, at a batch of 64."""

import statistics
import timeit

import torch
from torch import Tensor, func, nn

ROWS = 64


def milliseconds(model: nn.Module, x: Tensor) -> float:
    def loss(weights: dict[str, Tensor], row: Tensor, label: Tensor) -> Tensor:
        return nn.functional.cross_entropy(func.functional_call(model, weights, row[None]), label[None])

    weights = {name: value.detach() for name, value in model.named_parameters()}
    gradients, labels = func.vmap(func.grad(loss), in_dims=(None, 0, 0)), torch.randint(10, [ROWS])
    return 1000 * statistics.median(timeit.repeat(lambda: gradients(weights, x, labels), number=1, repeat=15))


if __name__ == "__main__":
    mlp = nn.Sequential(nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 10))
    stages = [layer for sizes in [(1, 32), (32, 64)] for layer in [nn.Conv2d(*sizes, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]]
    cnn = nn.Sequential(*stages, nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10))
    print(f"mlp {milliseconds(mlp, torch.randn(ROWS, 784)):.1f} ms, cnn {milliseconds(cnn, torch.randn(ROWS, 1, 28, 28)):.1f} ms")
