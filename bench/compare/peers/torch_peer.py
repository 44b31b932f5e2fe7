"""Times a workload in PyTorch, or records ten of its steps.

Each model is written the fast way: the fused LSTM, attention and Adam,
channels-last convolutions, and input projections taken out of the loop.
"""

import harness

from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN = 256


class LSTMOutputs(nn.LSTM):
    def forward(self, x: Tensor) -> Tensor:
        outputs, _ = super().forward(x)
        return outputs


class NormedCell(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.x = nn.Linear(width, 3 * HIDDEN)
        self.h = nn.Linear(HIDDEN, 3 * HIDDEN, bias=False)
        self.norm = nn.LayerNorm(3 * HIDDEN)

    def forward(self, x: Tensor) -> Tensor:
        states = [torch.zeros(x.shape[0], HIDDEN, device=x.device)]
        for projected in torch.unbind(self.x(x), dim=1):
            keep, write, candidate = torch.split(self.norm(projected + self.h(states[-1])), HIDDEN, dim=1)
            states.append(torch.sigmoid(keep) * states[-1] + torch.sigmoid(write) * torch.tanh(candidate))
        return torch.stack(states[1:], dim=1)


class LearnedPositions(nn.Module):
    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(steps, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.weight


class Block(nn.TransformerEncoderLayer):
    """PyTorch's layer for its weights, without the copies that its own forward makes."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads, 4 * width, dropout=0.0)

    def attend(self, x: Tensor, causal: bool) -> Tensor:
        attention = self.self_attn
        rows, steps, width = x.shape
        packed = functional.linear(x, attention.in_proj_weight, attention.in_proj_bias)
        query, key, value = packed.view(rows, steps, 3, attention.num_heads, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
        return attention.out_proj(mixed.transpose(1, 2).reshape(rows, steps, width))


class CausalBlock(Block):
    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(self.norm1(x), causal=True)
        return x + self.linear2(functional.gelu(self.linear1(self.norm2(x)), approximate="tanh"))


class EncoderBlock(Block):
    def forward(self, x: Tensor) -> Tensor:
        x = self.norm1(x + self.attend(x, causal=False))
        return self.norm2(x + self.linear2(functional.gelu(self.linear1(x))))


class FirstStep(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x[:, 0]


def conv_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.main = nn.Sequential(conv_norm(inputs, outputs, 3, stride), nn.ReLU(True), conv_norm(outputs, outputs, 3, 1))
        self.skip = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.main(x) + self.skip(x)).relu_()


def resnet18() -> nn.Module:
    blocks = (Residual(*widths) for widths in pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512)))
    model = nn.Sequential(
        conv_norm(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1), *blocks,
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10),
    )  # fmt: skip
    return model.to(memory_format=torch.channels_last)


def bert() -> nn.Module:
    (_, steps), ids, classes = harness.ID_TASKS["bert"]
    blocks = (EncoderBlock(384, 12) for _ in range(6))
    return nn.Sequential(
        nn.Embedding(ids, 384), LearnedPositions(steps, 384), nn.LayerNorm(384), *blocks, FirstStep(), nn.Linear(384, classes)
    )


def recommender() -> nn.Module:
    _, ids, classes = harness.ID_TASKS["recsys"]
    return nn.Sequential(nn.Embedding(ids, 64, sparse=True), nn.Flatten(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, classes))


def perceptron(activation: type[nn.Module], inputs: int, first: int, second: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, first), activation(), nn.Linear(first, second), activation(), nn.Linear(second, 10)
    )


def convolutional() -> nn.Module:
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10),
    )  # fmt: skip
    return model.to(memory_format=torch.channels_last)


def language_model(width: int, layers: list[nn.Module], outputs: int, tokens: int = harness.TOKENS) -> nn.Module:
    return nn.Sequential(nn.Embedding(tokens, width), *layers, nn.Linear(outputs, tokens))


def model_for(workload: str) -> nn.Module:
    match workload:
        case "mlp-small":
            return perceptron(nn.Tanh, 64, 64, 64)
        case "mlp" | "mlp-one":
            return perceptron(nn.ReLU, 784, 512, 256)
        case "mlp-odd":
            return perceptron(nn.Tanh, 333, 201, 77)
        case "mlp-wide":
            return perceptron(nn.Tanh, 1024, 2048, 2048)
        case "cnn":
            return convolutional()
        case "resnet":
            return resnet18()
        case "bert":
            return bert()
        case "recsys":
            return recommender()
        case "lstm":
            return language_model(64, [LSTMOutputs(64, HIDDEN, batch_first=True)], HIDDEN)
        case "cell":
            return language_model(64, [NormedCell(64)], HIDDEN)
    (_, steps), (tokens, width, heads, count) = harness.TOKEN_SHAPES[workload], harness.GPT_SIZES[workload]
    blocks = [CausalBlock(width, heads) for _ in range(count)]
    return language_model(width, [LearnedPositions(steps, width), *blocks, nn.LayerNorm(width)], width, tokens)


def training(workload: str, model: nn.Module, mixed: bool = False, device: str = "cpu") -> harness.Job:
    inputs, labels = (list(torch.from_numpy(sets)) for sets in harness.dataset(workload))
    dense = list(model.to(device).parameters())
    optimizers = [torch.optim.SparseAdam([dense.pop(0)], lr=1e-3)] if workload == "recsys" else []
    optimizers.append(torch.optim.Adam(dense, lr=1e-3, fused=True))

    def step(n: int) -> Tensor:
        x, y = inputs[n % len(inputs)], labels[n % len(labels)]
        if device != "cpu":
            x, y = x.to(device), y.to(device)
        with torch.autocast(device, torch.bfloat16) if mixed else nullcontext():
            logits = model(x)
            loss = functional.cross_entropy(logits.view(-1, logits.shape[-1]), y.view(-1))
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach().cpu()  # which waits for a GPU

    return harness.Job(step, sum(weight.numel() for weight in model.parameters()))


def gemm(mixed: bool) -> harness.Job:
    dtype = torch.bfloat16 if mixed else torch.float32
    left, right, product = (torch.randn(harness.GEMM_SIZE, harness.GEMM_SIZE, dtype=dtype) for _ in range(3))
    return harness.Job(lambda _: torch.mm(left, right, out=product)[0, 0])


def record(workload: str, path: str) -> None:
    """Saves the first weights, the data as "x" and "y", and the "losses" of ten steps."""
    from safetensors.torch import save_file

    model = model_for(workload)
    tensors = {name: value.clone(memory_format=torch.contiguous_format) for name, value in model.state_dict().items()}
    tensors["x"], tensors["y"] = (torch.from_numpy(sets) for sets in harness.dataset(workload))
    job = training(workload, model)
    tensors["losses"] = torch.tensor([float(job.step(n)) for n in range(10)])
    save_file(tensors, path)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--record", metavar="FILE", help="write a safetensors file, and time nothing")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32", help="bf16 is autocast")
    flags = parser.parse_args()
    harness.pin(flags.threads)
    torch.set_num_threads(flags.threads)
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    if flags.record:
        record(flags.workload, flags.record)
        return
    mixed = flags.precision == "bf16"
    job = gemm(mixed) if flags.workload == "gemm" else training(flags.workload, model_for(flags.workload), mixed, flags.device)
    harness.report("torch", torch.__version__, flags, job)


if __name__ == "__main__":
    main()
