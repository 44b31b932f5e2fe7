"""Architectures of the transformers library, with random weights, as PyTorch's default exporter writes them."""

from pathlib import Path

import torch
import transformers
from models import stir
from torch import Tensor, nn

LAYERS, PAST = 12, 128
CACHE = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]


class First(nn.Module):
    """Gives the first output of a model alone."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> Tensor:
        first: Tensor = self.model(*inputs)[0]
        return first


class Step(nn.Module):
    """GPT-2 with its cache as inputs and outputs, named as Optimum names them."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=LAYERS))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        ids, mask, positions, *past = inputs
        cache = transformers.DynamicCache()
        for layer in range(LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def model_of(name: str) -> nn.Module:
    match name:
        case "mobilenetv2":
            config = transformers.MobileNetV2Config(num_labels=1000, tf_padding=False)
            model = transformers.MobileNetV2ForImageClassification(config)
            model(torch.randn(4, 3, 224, 224))  # sets the statistics, without which the signal dies out
            return First(model)
        case "vit":
            small = transformers.ViTConfig(hidden_size=384, num_attention_heads=6, intermediate_size=1536, num_labels=1000)
            return First(transformers.ViTForImageClassification(small))
        case "minilm":
            mini = transformers.BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
            return First(transformers.BertModel(mini, add_pooling_layer=False))
    return Step()


def inputs_of(name: str, batch: int) -> dict[str, Tensor]:
    match name:
        case "minilm":
            return {"input_ids": torch.randint(30000, (batch, 128)), "attention_mask": torch.ones(batch, 128, dtype=torch.int64)}
        case "gpt2-step":
            return {
                "input_ids": torch.randint(50000, (batch, 1)),
                "attention_mask": torch.ones(batch, PAST + 1, dtype=torch.int64),
                "position_ids": torch.full((batch, 1), PAST),
            } | {f"past_key_values.{part}": torch.randn(batch, 12, PAST, 64) for part in CACHE}
    return {"x": torch.randn(batch, 3, 224, 224)}


def write(name: str, path: Path) -> None:
    inputs = inputs_of(name, 2)
    axes: dict[str, dict[int, str]] = {key: {0: "batch"} for key in inputs}
    outputs = ["y"]
    if name == "minilm":
        axes = {key: {0: "batch", 1: "length"} for key in inputs}
    if name == "gpt2-step":
        outputs += [f"present.{part}" for part in CACHE]
        axes |= {"attention_mask": {0: "batch", 1: "total"}} | {f"past_key_values.{part}": {0: "batch", 2: "past"} for part in CACHE}
    model = model_of(name)
    stir(model)  # or the exporter would drop the biases
    torch.onnx.export(
        model.eval(), tuple(inputs.values()), path, input_names=list(inputs), output_names=outputs,
        dynamic_shapes=(tuple(axes.values()),), external_data=False, verbose=False,
    )
