"""Fourier transforms, with complex values as a last axis of 2."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, fft
from torch import view_as_complex as complex_of
from torch import view_as_real as parts_of

from case import Case, normal


def irfft(n: int, x: Tensor) -> Tensor:
    return fft.irfft(complex_of(x), n)


def cases() -> Iterator[Case]:
    for n in [1, 2, 6, 7, 37]:
        rows = 2 if n < 10 else 1
        yield Case(f"fft/{n}", lambda x: parts_of(fft.fft(complex_of(x))), [normal(rows, n, 2)])
        yield Case(f"ifft/{n}", lambda x: parts_of(fft.ifft(complex_of(x))), [normal(n, 2)])
        yield Case(f"rfft/{n}", lambda x: parts_of(fft.rfft(x)), [normal(rows, n)])
        yield Case(f"irfft/{n}", partial(irfft, n), [normal(n // 2 + 1, 2)])
    yield Case("abs", lambda x: complex_of(x).abs(), [normal(3, 2)])
    yield Case("mul", lambda x, y: parts_of(complex_of(x) * complex_of(y)), [normal(2, 3, 2), normal(3, 2)])
    yield Case("stft", lambda x: parts_of(torch.stft(x, 8, window=torch.hann_window(8), return_complex=True)), [normal(2, 11)])
    yield Case("stft_uncentred", lambda x, w: parts_of(torch.stft(x, 6, 4, 3, w, center=False, return_complex=True)), [normal(15), normal(3)])
