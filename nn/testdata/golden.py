"""Records what PyTorch's layers and losses compute, in golden.safetensors.

Usage: python nn/testdata/golden.py

Each array is named CASE/PART/NAME. The parts are "state" (the state_dict),
"in", "out", "cotangent", "grad" (of the parameters), "ingrad" (of the inputs)
and "after" (the buffers after the forward pass).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

Outputs = Tensor | list[Tensor]


@dataclass
class Case:
    name: str
    module: nn.Module
    inputs: dict[str, Tensor]
    forward: Callable[..., Outputs] | None = None
    """Takes the module and the inputs. The default calls the module on x."""


def plain(name: str, module: nn.Module, *shape: int) -> Case:
    return Case(name, module, {"x": torch.randn(shape)})


def simple_layers() -> Iterator[Case]:
    yield plain("linear", nn.Linear(3, 2), 2, 2, 3)
    yield plain("linear without bias", nn.Linear(3, 2, bias=False), 3)
    yield Case("embedding", nn.Embedding(4, 2), {"x": torch.tensor([[3, 0, 3], [1, 1, 0]])})
    yield plain("conv1d", nn.Conv1d(2, 3, 3, stride=2, padding=1), 2, 2, 6)
    yield plain("conv2d", nn.Conv2d(4, 2, 2, padding=1, dilation=2, groups=2), 1, 4, 3, 3)
    yield plain("conv3d", nn.Conv3d(1, 2, (1, 2, 3), padding=(0, 0, 1)), 1, 1, 2, 3, 2)
    yield plain("conv transpose", nn.ConvTranspose2d(2, 4, (2, 3), stride=2, output_padding=1, groups=2), 1, 2, 2, 2)
    yield plain("max pool", nn.MaxPool2d(3, stride=2, padding=1), 1, 2, 4, 5)
    yield plain("avg pool", nn.AvgPool2d(2, padding=1), 1, 2, 4, 3)
    yield plain("adaptive avg pool", nn.AdaptiveAvgPool2d(2), 1, 2, 5, 3)
    yield plain("layer norm", nn.LayerNorm((2, 3)), 2, 2, 3)
    yield plain("rms norm", nn.RMSNorm(3), 2, 3)
    yield plain("group norm", nn.GroupNorm(2, 4), 2, 4, 3)
    yield plain("batch norm", nn.BatchNorm2d(2, momentum=0.3), 3, 2, 2, 2)
    yield plain("batch norm in evaluation", nn.BatchNorm1d(3).eval(), 2, 3)
    layers = [nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.Tanh(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(4, 2)]
    yield plain("sequential", nn.Sequential(*layers), 2, 1, 3, 5)

    tied = nn.Sequential(nn.Embedding(4, 2), nn.Linear(2, 4))
    tied[1].weight = tied[0].weight
    yield Case("tied", tied, {"x": torch.tensor([3, 0, 3])})


def with_lengths(layer: nn.RNNBase, x: Tensor, lengths: Tensor, h: Tensor, c: Tensor | None = None) -> Outputs:
    packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    outputs, state = layer(packed, h if c is None else (h, c))
    padded, _ = rnn.pad_packed_sequence(outputs, batch_first=True, total_length=x.shape[1])
    return [padded, state] if c is None else [padded, *state]


def one_by_one(layer: nn.RNNBase, x: Tensor, starts: Tensor, mask: Tensor) -> Outputs:
    """Runs each sequence of the packed rows on its own."""
    outputs = x.new_zeros(*x.shape[:2], 2 * layer.hidden_size)
    for row, segments in enumerate(starts.cumsum(1) * mask):
        for segment in range(1, int(segments.max()) + 1):
            steps = segments == segment
            outputs[row, steps] = layer(x[row, steps])[0]
    return outputs


def recurrent_layers() -> Iterator[Case]:
    for kind in (nn.RNN, nn.LSTM, nn.GRU):
        name = kind.__name__.lower()
        yield Case(name, kind(3, 2, batch_first=True), {"x": torch.randn(2, 9, 3)}, lambda layer, x: layer(x)[0])
        inputs = {"x": torch.randn(3, 6, 1), "lengths": torch.tensor([2, 6, 1]), "h": torch.randn(4, 3, 2)}
        if kind is nn.LSTM:
            inputs["c"] = torch.randn(4, 3, 2)
        yield Case(f"stacked {name}", kind(1, 2, 2, batch_first=True, bidirectional=True), inputs, with_lengths)
    starts = torch.tensor([[1, 0, 1, 1, 0, 0], [1, 0, 0, 1, 0, 0]]).bool()
    mask = torch.tensor([[1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 1, 0]]).bool()
    inputs = {"x": torch.randn(2, 6, 1), "starts": starts, "mask": mask}
    yield Case("packed lstm", nn.LSTM(1, 2, batch_first=True, bidirectional=True), inputs, one_by_one)


def later_steps(steps: int) -> Tensor:
    return torch.ones(steps, steps, dtype=torch.bool).triu(1)


def rotate(x: Tensor, interleaved: bool, base: float) -> Tensor:
    """Multiplies pairs of features, as complex numbers, by exp(i·position·frequency)."""
    steps, width = x.shape[-2:]
    angles = torch.outer(torch.arange(steps), base ** (-torch.arange(0, width, 2) / width))
    real, imaginary = (x[..., 0::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    turned = torch.complex(real, imaginary) * torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(turned).flatten(-2) if interleaved else torch.cat([turned.real, turned.imag], -1)


def rotary_attention(layer: nn.MultiheadAttention, x: Tensor) -> Outputs:
    packed = functional.linear(x, layer.in_proj_weight, layer.in_proj_bias)
    query, key, value = (part.unflatten(2, (layer.num_heads, -1)).transpose(1, 2) for part in packed.chunk(3, -1))
    query, key = rotate(query, False, 1e4), rotate(key, False, 1e4)
    mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    return layer.out_proj(mixed.transpose(1, 2).flatten(2))


def attention_layers() -> Iterator[Case]:
    def attention(heads: int = 2) -> nn.Module:
        return nn.MultiheadAttention(4, heads, batch_first=True)

    def block(norm_first: bool, activation: str) -> nn.Module:
        return nn.TransformerEncoderLayer(4, 2, 3, 0.0, activation, batch_first=True, norm_first=norm_first)

    x, mask = torch.randn(2, 3, 4), torch.tensor([[1, 1, 1], [1, 1, 0]]).bool()
    yield Case("causal attention", attention(), {"x": x}, lambda m, x: m(x, x, x, attn_mask=later_steps(3))[0])
    yield Case(
        "cross attention",
        attention(),
        {"x": torch.randn(2, 2, 4), "source": x, "mask": mask},
        lambda m, x, source, mask: m(x, source, source, key_padding_mask=~mask)[0],
    )
    yield Case("rotary attention", attention(1), {"x": x}, rotary_attention)
    yield Case("interleaved rotary", nn.Identity(), {"x": x}, lambda _, x: rotate(x, True, 100.0))
    yield Case("block", block(False, "relu"), {"x": x, "mask": mask}, lambda m, x, mask: m(x, None, ~mask))
    yield Case("causal block", block(True, "gelu"), {"x": x}, lambda m, x: m(x, later_steps(3)))


def losses() -> Iterator[Case]:
    def loss(name: str, function: Callable[..., Tensor], **inputs: Tensor) -> Case:
        return Case(name, nn.Identity(), inputs, lambda _, **named: function(*named.values()))

    def masked(x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
        weights = torch.tensor([0.5, 1, 2, 3])
        return functional.cross_entropy(x.mT, y.where(mask, -100), weights, label_smoothing=0.2)

    logits, labels = torch.randn(2, 3, 4), torch.tensor([[0, 3, 1], [2, 2, 1]])
    yield loss("cross entropy", lambda x, y: functional.cross_entropy(x.mT, y), x=logits, y=labels)
    yield loss("masked cross entropy", masked, x=logits, y=labels, mask=torch.tensor([[1, 1, 0], [1, 0, 1]]).bool())
    extremes = torch.tensor([-90.0, -2, 0, 0.5, 90])
    yield loss("binary cross entropy", functional.binary_cross_entropy_with_logits, x=extremes, y=torch.rand(5))
    x, y = torch.tensor([[0.0, 1, -3], [2, 0.25, 7]]), torch.tensor([[0.0, 0.5, 1], [2.1, -1, 7.5]])
    yield loss("mse", functional.mse_loss, x=x, y=y)
    yield loss("l1", functional.l1_loss, x=x, y=y)
    yield loss("huber", lambda x, y: functional.huber_loss(x, y, delta=0.5), x=x, y=y)


def record(case: Case) -> Iterator[tuple[str, str, Tensor]]:
    """Yields the part, name and value of each array."""
    module = case.module
    with torch.no_grad():
        # Norms and biases start at 0 or 1, which would hide a mix-up.
        for name, value in module.state_dict().items():
            if value.is_floating_point():
                value.uniform_(0.2 if "running_var" in name else -1, 1)
    yield from (("state", name, value.clone()) for name, value in module.state_dict().items())
    inputs = {name: x.clone().requires_grad_(x.is_floating_point()) for name, x in case.inputs.items()}
    result = case.forward(module, **inputs) if case.forward else module(inputs["x"])
    outputs = [result] if isinstance(result, Tensor) else result
    cotangents = [torch.randn(y.shape) for y in outputs]
    torch.autograd.backward(outputs, cotangents)
    yield from (("in", name, x) for name, x in inputs.items())
    yield from (("out", str(i), y) for i, y in enumerate(outputs))
    yield from (("cotangent", str(i), c) for i, c in enumerate(cotangents))
    yield from (("grad", name, p.grad) for name, p in module.named_parameters() if p.grad is not None)
    yield from (("ingrad", name, x.grad) for name, x in inputs.items() if x.grad is not None)
    yield from (("after", name, value) for name, value in module.named_buffers())


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    arrays = {
        f"{case.name}/{part}/{name}": value.detach().clone(memory_format=torch.contiguous_format)
        for family in (simple_layers, recurrent_layers, attention_layers, losses)
        for case in family()
        for part, name, value in record(case)
    }
    save_file(arrays, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
