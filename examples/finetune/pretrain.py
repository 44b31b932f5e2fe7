"""Trains strokes.onnx in PyTorch: a small convnet that tells the slope of a stroke, out of 8.

    python examples/finetune/pretrain.py
"""

import math
from collections import OrderedDict
from pathlib import Path

import torch
from torch import Tensor, nn

SIDE, SLOPES = 16, 8


def strokes(count: int) -> tuple[Tensor, Tensor]:
    """Draws a line near the middle of each noisy image."""
    slopes = torch.randint(SLOPES, (count,))
    angles = (slopes * math.pi / SLOPES).view(-1, 1, 1, 1)
    axis = torch.arange(SIDE) - (SIDE - 1) / 2
    distance = axis * angles.sin() - axis[:, None] * angles.cos() + 8 * torch.rand(count, 1, 1, 1) - 4
    return (1 - distance.abs()).clamp(min=0) + 0.2 * torch.randn(count, 1, SIDE, SIDE), slopes


def stage(before: int, after: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2))


def main() -> None:
    torch.manual_seed(0)
    model = nn.Sequential(OrderedDict(
        stage1=stage(1, 8), stage2=stage(8, 16), stage3=stage(16, 32),
        pool=nn.AdaptiveAvgPool2d(1), features=nn.Flatten(), head=nn.Linear(32, SLOPES),
    ))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(300):
        images, slopes = strokes(32)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), slopes).backward()
        optimizer.step()
    images, slopes = strokes(1000)
    print("accuracy", (model.eval()(images).argmax(1) == slopes).float().mean().item())
    torch.onnx.export(
        model, (images[:2],), Path(__file__).with_name("strokes.onnx"), input_names=["image"], output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}}, do_constant_folding=False, opset_version=17, dynamo=False,
    )


if __name__ == "__main__":
    main()
