"""Writes the tiny models of the tests, each with PyTorch's output and gradients.

    python onnx/testdata/export.py

NAME.safetensors holds an input "x", of another batch size and length than the model was traced
with; the output "y"; a cotangent "dy"; and, under "grad.", the gradients of the sum of y·dy.
"""

from pathlib import Path

import onnx
import torch
from models import GPT, BiLSTM, Block, ConvNet, Export, FusedBlock, encoder, mlp, stir
from safetensors.torch import save_file
from torch import Tensor

HERE = Path(__file__).parent
SEQUENCE = ("batch", "length")


def cases() -> dict[str, tuple[Export, Tensor]]:
    def ids(*shape: int) -> Tensor:
        return torch.randint(11, shape)

    randn = torch.randn
    return {
        "mlp": (Export(mlp(6, 8, 8, 3), randn(2, 6)), randn(5, 6)),
        "convnet": (Export(ConvNet([4, 6], 1, 3), randn(2, 3, 16, 16), fold=False), randn(3, 3, 16, 16)),
        "bilstm": (Export(BiLSTM(3, 4, 2), randn(2, 4, 3), SEQUENCE, fold=False), randn(3, 7, 3)),
        # Opset 14 has no LayerNormalization and no Gelu. The tracer fixes this model's length.
        "encoder": (Export(encoder(8, 2, 2), randn(2, 5, 8), opset=14, fold=False), randn(3, 5, 8)),
        "gpt": (Export(GPT(Block, 11, 8, 8, 2, 3), ids(2, 4), SEQUENCE, fold=False), ids(3, 6)),
        "gpt_folded": (Export(GPT(FusedBlock, 11, 8, 8, 2, 2), ids(2, 4), SEQUENCE, opset=20), ids(3, 6)),
    }


def answers(export: Export, x: Tensor, stored: set[str]) -> dict[str, Tensor]:
    """Computes in float64, so that the tests measure the importer's rounding errors alone."""
    model = export.model.double()
    wide = x.double().requires_grad_() if x.is_floating_point() else x
    y = model(wide)
    dy = torch.randn(y.shape)
    (y * dy).sum().backward()
    gradients = {name: p.grad for name, p in model.named_parameters() if name in stored} | {"x": wide.grad}
    return {"x": x, "y": y.detach().float(), "dy": dy} | {f"grad.{k}": g.float() for k, g in gradients.items() if g is not None}


def main() -> None:
    torch.manual_seed(0)
    for name, (export, x) in cases().items():
        path = HERE / f"{name}.onnx"
        stir(export.model)
        export.write(path)
        stored = {tensor.name for tensor in onnx.load(path).graph.initializer}
        save_file({k: v.contiguous() for k, v in answers(export, x, stored).items()}, path.with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
