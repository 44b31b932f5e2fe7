"""Times the gradient of main.go's loss in PyTorch and JAX: python peers.py torch|jax-scan|jax-loop [STEPS]"""

import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import torch

DURATION, OBSERVATIONS = 5.0, 100
TRUE, START = [[1.5, -3.0], [-1.0, 1.0]], [[1.2, -2.5], [-0.8, 0.8]]


def advance(y: jax.Array, slope: Callable[[jax.Array], jax.Array], h: float) -> jax.Array:
    """One Runge-Kutta step. It works on PyTorch's tensors too."""
    k1 = slope(y)
    k2 = slope(y + k1 * (h / 2))
    k3 = slope(y + k2 * (h / 2))
    k4 = slope(y + k3 * h)
    return y + (k1 + k4 + (k2 + k3) * 2) * (h / 6)


def in_torch(steps: int) -> Callable[[], float]:
    def solve(rates: torch.Tensor) -> torch.Tensor:
        (growth, meeting), path = rates, [torch.tensor([2.0, 1.0])]
        for _ in range(steps):
            path.append(advance(path[-1], lambda y: y * (growth + meeting * y.flip(0)), DURATION / steps))
        return torch.stack(path[:: steps // OBSERVATIONS][1:])

    def gradient() -> float:
        loss = (solve(torch.tensor(START, requires_grad=True)) - observed).square().mean()
        loss.backward()
        return loss.item()

    torch.set_default_dtype(torch.float64)
    observed = solve(torch.tensor(TRUE))
    return gradient


def in_jax(steps: int, scan: bool) -> Callable[[], float]:
    def solve(rates: jax.Array, scan: bool) -> jax.Array:
        def turn(y: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
            y = advance(y, lambda y: y * (rates[0] + rates[1] * y[::-1]), DURATION / steps)
            return y, y

        every, path = steps // OBSERVATIONS, [jnp.array([2.0, 1.0])]
        if scan:
            return jax.lax.scan(turn, path[0], length=steps)[1][every - 1 :: every]
        for _ in range(steps):
            path.append(turn(path[-1], None)[0])
        return jnp.stack(path[::every][1:])

    jax.config.update("jax_enable_x64", True)
    observed = solve(jnp.array(TRUE), True)
    both = jax.jit(jax.value_and_grad(lambda rates: jnp.mean((solve(rates, scan) - observed) ** 2)))
    return lambda: float(jax.block_until_ready(both(jnp.array(START)))[0])


def main(peer: str, steps: str = "10000") -> None:
    gradient = in_torch(int(steps)) if peer == "torch" else in_jax(int(steps), peer == "jax-scan")
    times = []
    for _ in range(4):
        start = time.perf_counter()
        loss = gradient()
        times.append(time.perf_counter() - start)
    print(f"the loss is {loss:.6f}; the first gradient takes {times[0]:.2f} s, and later ones {1000 * min(times[1:]):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
