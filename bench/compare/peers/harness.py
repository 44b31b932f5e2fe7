"""What the Python peers share: the command line, the data and the timing.

Import this first: first_step_s counts from that moment.
"""

import time

STARTED = time.perf_counter()

import argparse
import json
import os
import re
import resource
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import SupportsFloat

import numpy as np
from numpy.typing import NDArray

GEMM_SIZE = 1024
TOKENS = 96
# Coprime, so that no model can memorize the labels and slow down on denormals.
INPUT_SETS, LABEL_SETS = 8, 101

FEATURE_SHAPES: dict[str, tuple[int, ...]] = {
    "mlp-small": (32, 64),
    "mlp": (128, 784),
    "mlp-odd": (37, 333),
    "mlp-one": (1, 784),
    "mlp-wide": (64, 1024),
    "cnn": (64, 1, 28, 28),
    "resnet": (8, 3, 224, 224),
}
TOKEN_SHAPES: dict[str, tuple[int, ...]] = {"lstm": (32, 64), "cell": (32, 64), "gpt": (8, 128), "gpt2": (8, 512)}
# The tokens, the width, the heads and the blocks.
GPT_SIZES: dict[str, tuple[int, int, int, int]] = {"gpt": (TOKENS, 128, 4, 4), "gpt2": (50257, 768, 12, 12)}
# These give one label to a row of ids: the ids' shape, how many ids there are, and the classes.
ID_TASKS: dict[str, tuple[tuple[int, int], int, int]] = {"bert": ((16, 64), 30522, 3), "recsys": ((256, 2), 2_000_000, 2)}


@dataclass
class Job:
    """step(n) takes step n, waits for it, and returns the loss."""

    step: Callable[[int], SupportsFloat]
    params: int = 0


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--workload", required=True, choices=["gemm", *FEATURE_SHAPES, *TOKEN_SHAPES, *ID_TASKS])
    flags.add_argument("--seconds", type=float, default=3.0)
    flags.add_argument("--threads", type=int, default=2)
    flags.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="on a GPU, each step uploads its batch")
    return flags


def dataset(workload: str) -> tuple[NDArray[np.float32] | NDArray[np.int64], NDArray[np.int64]]:
    """Returns the input sets and the label sets. Step n uses set n of each, modulo its count."""
    rng = np.random.default_rng(1)
    if workload in TOKEN_SHAPES:
        shape, tokens = TOKEN_SHAPES[workload], GPT_SIZES[workload][0] if workload in GPT_SIZES else TOKENS
        return rng.integers(tokens, size=(INPUT_SETS, *shape)), rng.integers(tokens, size=(LABEL_SETS, *shape))
    if workload in ID_TASKS:
        shape, ids, classes = ID_TASKS[workload]
        return rng.integers(ids, size=(INPUT_SETS, *shape)), rng.integers(classes, size=(LABEL_SETS, shape[0]))
    shape = FEATURE_SHAPES[workload]
    return rng.standard_normal((INPUT_SETS, *shape), dtype=np.float32), rng.integers(10, size=(LABEL_SETS, shape[0]))


def pin(threads: int) -> None:
    """Keeps the process to some processors. JAX sizes its thread pool by them."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def peak_rss_mb() -> float:
    status = Path("/proc/self/status")
    if status.exists() and (match := re.search(r"VmHWM:\s*(\d+) kB", status.read_text())):
        return int(match[1]) / 2**10
    unit = 1 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def report(peer: str, version: str, flags: argparse.Namespace, job: Job) -> None:
    """Times the job, and prints the line that package measure describes."""
    warm_steps, least_steps = 4, 5
    first_loss = float(job.step(0))
    first_step_s = time.perf_counter() - STARTED
    for n in range(1, warm_steps):
        job.step(n)

    seconds: list[float] = []
    deadline = time.perf_counter() + flags.seconds
    loss: SupportsFloat = first_loss
    while len(seconds) < least_steps or time.perf_counter() < deadline:
        n = warm_steps + len(seconds)
        before = time.perf_counter()
        loss = job.step(n)
        seconds.append(time.perf_counter() - before)

    median = statistics.median(seconds)
    line: dict[str, str | float] = {
        "peer": peer,
        "version": version,
        "workload": flags.workload,
        "precision": getattr(flags, "precision", "f32"),
        "threads": flags.threads,
        "steps": len(seconds),
        "median_ms": round(median * 1e3, 4),
        "min_ms": round(min(seconds) * 1e3, 4),
        "first_step_s": round(first_step_s, 3),
        "peak_rss_mb": round(peak_rss_mb(), 2),
    }
    if flags.workload == "gemm":
        line["gflops"] = round(2 * GEMM_SIZE**3 / median / 1e9, 1)
    else:
        line |= {"params": job.params, "first_loss": round(first_loss, 4), "last_loss": round(float(loss), 4)}
    print(json.dumps(line))
