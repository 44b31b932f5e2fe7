"""Resizing and sampling images. A case's name holds its settings."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
import torch.nn.functional as F

from case import Case, normal, uniform


def cases() -> Iterator[Case]:
    size = [3, 7]
    for mode in ["nearest", "nearest-exact"]:
        yield Case(f"resize {mode} false false", partial(F.interpolate, size=size, mode=mode), [normal(1, 2, 7, 3)])
    for mode, align, antialias in product(["bilinear", "bicubic"], [False, True], [False, True]):
        resize = partial(F.interpolate, size=size, mode=mode, align_corners=align, antialias=antialias)
        yield Case(f"resize {mode} {align} {antialias}".lower(), resize, [normal(1, 1, 8, 3)])
    yield Case("resize_line", partial(F.interpolate, size=[1], mode="linear", align_corners=True), [normal(1, 2, 4)])
    yield Case("resize_volume", partial(F.interpolate, size=[3, 2, 1], mode="trilinear"), [normal(1, 1, 2, 2, 3)])
    yield Case("shuffle", partial(F.pixel_shuffle, upscale_factor=2), [normal(1, 8, 1, 2)])
    yield Case("unshuffle", partial(F.pixel_unshuffle, downscale_factor=2), [normal(2, 2, 4)])

    for mode, outside, align in product(["nearest", "bilinear", "bicubic"], ["zeros", "border", "reflection"], [False, True]):
        sample = partial(F.grid_sample, mode=mode, padding_mode=outside, align_corners=align)
        grid = torch.cat([uniform(-1, 1, 2, 1, 2, 2), uniform(-3, 3, 2, 1, 2, 2)], 1) + 0.0003
        yield Case(f"grid {mode} {outside} {align}".lower(), sample, [normal(2, 1, 3, 4), grid])
    yield Case("grid_volume", partial(F.grid_sample, align_corners=False), [normal(1, 2, 2, 3, 2), uniform(-1, 1, 1, 1, 2, 2, 3)])
