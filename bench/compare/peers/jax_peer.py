"""Times a workload in JAX.

Each model is written the fast way: one jitted step with donated buffers,
lax.scan over time-major inputs, and input projections taken out of the loop.
"""

import harness

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp
from numpy.typing import NDArray

HIDDEN = 256
LAYOUT = ("NHWC", "HWIO", "NHWC")

Weights = dict[str, Array]
Model = Callable[[Weights, Array], Array]
State = tuple[Weights, Weights, Weights, Array]  # the weights, Adam's two averages, and the steps done


class Builder:
    """Makes layers, and collects their starting weights."""

    def __init__(self) -> None:
        self.weights: dict[str, NDArray[np.float32]] = {}
        self.rng = np.random.default_rng(1)

    def add(self, value: NDArray[np.floating]) -> str:
        key = f"w{len(self.weights):03}"
        self.weights[key] = value.astype(np.float32, copy=False)
        return key

    def kernel(self, *shape: int) -> str:
        bound = 1 / math.sqrt(math.prod(shape[:-1]))
        return self.add(self.rng.uniform(-bound, bound, shape))

    def table(self, rows: int, width: int) -> str:
        return self.add(self.rng.standard_normal((rows, width), np.float32))

    def linear(self, inputs: int, outputs: int) -> Model:
        kernel, bias = self.kernel(inputs, outputs), self.add(np.zeros(outputs))
        return lambda w, x: jnp.matmul(x, w[kernel]) + w[bias]

    def norm(self, width: int, axes: tuple[int, ...] = (-1,)) -> Model:
        gain, bias = self.add(np.ones(width)), self.add(np.zeros(width))

        def apply(w: Weights, x: Array) -> Array:
            mean, variance = jnp.mean(x, axes, keepdims=True), jnp.var(x, axes, keepdims=True)
            return (x - mean) * lax.rsqrt(variance + 1e-5) * w[gain] + w[bias]

        return apply

    def conv_norm(self, inputs: int, outputs: int, size: int, stride: int) -> Model:
        """The batch norm keeps no running statistics, which cost next to nothing."""
        kernel, norm = self.kernel(size, size, inputs, outputs), self.norm(outputs, axes=(0, 1, 2))
        padding = [(size // 2, size // 2)] * 2
        return lambda w, x: norm(w, lax.conv_general_dilated(x, w[kernel], (stride, stride), padding, dimension_numbers=LAYOUT))

    def conv_and_pool(self, inputs: int, outputs: int) -> Model:
        kernel, bias = self.kernel(3, 3, inputs, outputs), self.add(np.zeros(outputs))
        window = (1, 2, 2, 1)

        def apply(w: Weights, x: Array) -> Array:
            y = lax.conv_general_dilated(x, w[kernel], (1, 1), "SAME", dimension_numbers=LAYOUT)
            return lax.reduce_window(jax.nn.relu(y + w[bias]), -np.inf, lax.max, window, window, "VALID")

        return apply


def perceptron(build: Builder, activation: Callable[[Array], Array], inputs: int, first: int, second: int) -> Model:
    bottom, middle, top = build.linear(inputs, first), build.linear(first, second), build.linear(second, 10)
    return lambda w, x: top(w, activation(middle(w, activation(bottom(w, x)))))


def convolutional(build: Builder) -> Model:
    first, second = build.conv_and_pool(1, 32), build.conv_and_pool(32, 64)
    dense, top = build.linear(7 * 7 * 64, 128), build.linear(128, 10)

    def apply(w: Weights, x: Array) -> Array:
        rows = x.shape[0]
        features = second(w, first(w, x.reshape(rows, 28, 28, 1)))
        return top(w, jax.nn.relu(dense(w, features.reshape(rows, -1))))

    return apply


def residual(build: Builder, inputs: int, outputs: int) -> Model:
    stride = outputs // inputs
    first, second = build.conv_norm(inputs, outputs, 3, stride), build.conv_norm(outputs, outputs, 3, 1)
    skip = build.conv_norm(inputs, outputs, 1, stride) if stride > 1 else lambda _, x: x
    return lambda w, x: jax.nn.relu(second(w, jax.nn.relu(first(w, x))) + skip(w, x))


def resnet18(build: Builder) -> Model:
    stem, head = build.conv_norm(3, 64, 7, 2), build.linear(512, 10)
    blocks = [residual(build, *widths) for widths in pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512))]

    def apply(w: Weights, x: Array) -> Array:
        x = jax.nn.relu(stem(w, x.transpose(0, 2, 3, 1)))
        x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0)))
        return head(w, jnp.mean(in_turn(blocks, w, x), (1, 2)))

    return apply


def in_turn(layers: list[Model], w: Weights, x: Array) -> Array:
    for layer in layers:
        x = layer(w, x)
    return x


Turn = Callable[[Weights, list[Array], Array], list[Array]]


def recurrent(build: Builder, gates: int, states: int, turn: Turn) -> Model:
    """turn maps the state and the gates' inputs to the next state, whose first part is the output."""
    embedding, project = build.table(harness.TOKENS, 64), build.linear(64, gates * HIDDEN)
    feedback, head = build.kernel(HIDDEN, gates * HIDDEN), build.linear(HIDDEN, harness.TOKENS)

    def apply(w: Weights, ids: Array) -> Array:
        def body(state: list[Array], projected: Array) -> tuple[list[Array], Array]:
            state = turn(w, state, projected + jnp.matmul(state[0], w[feedback]))
            return state, state[0]

        initial = [jnp.zeros((ids.shape[0], HIDDEN))] * states
        _, outputs = lax.scan(body, initial, project(w, w[embedding][ids.T]))
        return jnp.swapaxes(head(w, outputs), 0, 1)

    return apply


def lstm_turn(_: Weights, state: list[Array], gates: Array) -> list[Array]:
    write, keep, candidate, show = jnp.split(gates, 4, axis=1)
    memory = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(write) * jnp.tanh(candidate)
    return [jax.nn.sigmoid(show) * jnp.tanh(memory), memory]


def normed_turn(norm: Model, w: Weights, state: list[Array], gates: Array) -> list[Array]:
    keep, write, candidate = jnp.split(norm(w, gates), 3, axis=1)
    return [jax.nn.sigmoid(keep) * state[0] + jax.nn.sigmoid(write) * jnp.tanh(candidate)]


def attention(build: Builder, width: int, heads: int, causal: bool) -> Model:
    packed, mix = build.linear(width, 3 * width), build.linear(width, width)

    def apply(w: Weights, x: Array) -> Array:
        query, key, value = (part.reshape(*x.shape[:2], heads, -1) for part in jnp.split(packed(w, x), 3, axis=2))
        return mix(w, jax.nn.dot_product_attention(query, key, value, is_causal=causal).reshape(x.shape))

    return apply


def block(build: Builder, width: int, heads: int, causal: bool) -> Model:
    """GPT's block if causal, and otherwise BERT's."""
    first_norm, attend = build.norm(width), attention(build, width, heads, causal)
    second_norm, widen, narrow = build.norm(width), build.linear(width, 4 * width), build.linear(4 * width, width)

    def norm_first(w: Weights, x: Array) -> Array:
        x = x + attend(w, first_norm(w, x))
        return x + narrow(w, jax.nn.gelu(widen(w, second_norm(w, x)), approximate=True))

    def norm_last(w: Weights, x: Array) -> Array:
        x = first_norm(w, x + attend(w, x))
        return second_norm(w, x + narrow(w, jax.nn.gelu(widen(w, x), approximate=False)))

    return norm_first if causal else norm_last


def gpt(build: Builder, steps: int, tokens: int, width: int, heads: int, blocks: int) -> Model:
    embedding, positions = build.table(tokens, width), build.table(steps, width)
    layers = [*(block(build, width, heads, causal=True) for _ in range(blocks)), build.norm(width), build.linear(width, tokens)]
    return lambda w, ids: in_turn(layers, w, w[embedding][ids] + w[positions])


def bert(build: Builder) -> Model:
    (_, steps), count, classes = harness.ID_TASKS["bert"]
    embedding, positions, head = build.table(count, 384), build.table(steps, 384), build.linear(384, classes)
    layers = [build.norm(384), *(block(build, 384, 12, causal=False) for _ in range(6))]
    return lambda w, ids: head(w, in_turn(layers, w, w[embedding][ids] + w[positions])[:, 0])


def model_for(workload: str, build: Builder) -> Model:
    match workload:
        case "mlp-small":
            return perceptron(build, jnp.tanh, 64, 64, 64)
        case "mlp" | "mlp-one":
            return perceptron(build, jax.nn.relu, 784, 512, 256)
        case "mlp-odd":
            return perceptron(build, jnp.tanh, 333, 201, 77)
        case "mlp-wide":
            return perceptron(build, jnp.tanh, 1024, 2048, 2048)
        case "cnn":
            return convolutional(build)
        case "lstm":
            return recurrent(build, 4, 2, lstm_turn)
        case "cell":
            return recurrent(build, 3, 1, partial(normed_turn, build.norm(3 * HIDDEN)))
        case "resnet":
            return resnet18(build)
        case "bert":
            return bert(build)
    return gpt(build, harness.TOKEN_SHAPES[workload][1], *harness.GPT_SIZES[workload])


def adam_step(model: Model, state: State, x: Array, labels: Array) -> tuple[State, Array]:
    def cross_entropy(w: Weights) -> Array:
        picked = jnp.take_along_axis(jax.nn.log_softmax(model(w, x)), jnp.expand_dims(labels, -1), axis=-1)
        return -jnp.mean(picked)

    weights, means, squares, done = state
    loss, grads = jax.value_and_grad(cross_entropy)(weights)
    done += 1
    size, correction = 1e-3 / (1 - 0.9**done), 1 / (1 - 0.999**done)
    means = {key: 0.9 * means[key] + 0.1 * grad for key, grad in grads.items()}
    squares = {key: 0.999 * squares[key] + 0.001 * grad * grad for key, grad in grads.items()}
    weights = {key: w - size * means[key] / (jnp.sqrt(correction * squares[key]) + 1e-8) for key, w in weights.items()}
    return (weights, means, squares, done), loss


def lazy_adam_step(model: Model, table: str, state: State, ids: Array, labels: Array) -> tuple[State, Array]:
    """Takes Adam's step on a table of just the rows that ids pick, and writes those back."""
    *trees, done = state
    rows, places = jnp.unique(ids, return_inverse=True, size=ids.size, fill_value=len(state[0][table]))
    weights, means, squares = (tree | {table: tree[table][rows]} for tree in trees)
    (*stepped, done), loss = adam_step(model, (weights, means, squares, done), places.reshape(ids.shape), labels)
    weights, means, squares = (
        new | {table: old[table].at[rows].set(new[table], mode="drop")} for old, new in zip(trees, stepped, strict=True)
    )
    return (weights, means, squares, done), loss


def recommender_step(build: Builder) -> Callable[[State, Array, Array], tuple[State, Array]]:
    _, count, classes = harness.ID_TASKS["recsys"]
    table, hidden, head = build.table(count, 64), build.linear(128, 64), build.linear(64, classes)
    return partial(lazy_adam_step, lambda w, ids: head(w, jax.nn.relu(hidden(w, w[table][ids].reshape(len(ids), -1)))), table)


def training(workload: str) -> harness.Job:
    build = Builder()
    update = recommender_step(build) if workload == "recsys" else partial(adam_step, model_for(workload, build))
    compiled = jax.jit(update, donate_argnums=0)
    means, squares = ({key: np.zeros_like(w) for key, w in build.weights.items()} for _ in range(2))
    state: State = jax.device_put((build.weights, means, squares, np.float32(0)))
    on_cpu = jax.default_backend() == "cpu"
    inputs, labels = ([jax.device_put(one) if on_cpu else one for one in sets] for sets in harness.dataset(workload))

    def step(n: int) -> Array:
        nonlocal state
        state, loss = compiled(state, inputs[n % len(inputs)], labels[n % len(labels)])
        return loss.block_until_ready()

    return harness.Job(step, sum(w.size for w in build.weights.values()))


def gemm() -> harness.Job:
    size = harness.GEMM_SIZE
    left, right = (jax.device_put(m) for m in np.random.default_rng(1).standard_normal((2, size, size), np.float32))
    multiply = jax.jit(jnp.matmul)
    return harness.Job(lambda _: np.asarray(multiply(left, right))[0, 0])


def main() -> None:
    flags = harness.parser(__doc__).parse_args()
    harness.pin(flags.threads)
    jax.config.update("jax_platforms", flags.device)
    jax.config.update("jax_default_matmul_precision", "highest")  # and not TF32
    harness.report("jax", jax.__version__, flags, gemm() if flags.workload == "gemm" else training(flags.workload))


if __name__ == "__main__":
    main()
