"""The Python side of the ONNX benchmark.

    peer.py export DIR NAME...            writes NAME.onnx, NAME.INPUT.npy for each input and ONNX Runtime's NAME.y.npy
    peer.py time DIR NAME THREADS SECONDS prints ONNX Runtime's timing as a line of JSON

A NAME such as vit@16 is the model vit.onnx with a batch of 16.
For bert-int8 it also writes the float32 weights, NAME.safetensors, and their output, NAME.exact.npy.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# A decoder starts again after so many steps, as it does in Go.
TOKENS = 64


def export(folder: Path, names: list[str]) -> None:
    # PyTorch is imported here alone, so that its threads are not there while ONNX Runtime is timed.
    sys.path.append(str(Path(__file__).parents[2] / "onnx" / "testdata"))
    import torch
    from models import GPT, BiLSTM, ConvNet, Export, FusedBlock, encoder, mlp, stir

    torch.manual_seed(0)
    workloads = {
        "mlp": lambda: Export(mlp(784, 512, 256, 10), torch.randn(128, 784)),
        "mlp-row": lambda: Export(mlp(784, 512, 256, 10), torch.randn(1, 784)),
        "resnet18": lambda: Export(ConvNet([64, 128, 256, 512], 2, 1000), torch.randn(1, 3, 224, 224)),
        "bilstm": lambda: Export(BiLSTM(64, 128, 32), torch.randn(16, 64, 64)),
        "encoder": lambda: Export(encoder(256, 4, 4), torch.randn(4, 128, 256)),
        "gpt": lambda: Export(GPT(FusedBlock, 96, 128, 128, 4, 4), torch.randint(96, (8, 128))),
    }
    for name in names:
        if name == "bert-int8":
            export_quantized_bert(folder, name)
            continue
        model, _, batch = name.partition("@")
        path = folder / f"{model}.onnx"
        if model in workloads:
            workload = workloads[model]()
            inputs = {"x": torch.randn(int(batch), *workload.example.shape[1:]) if batch else workload.example}
            if not path.exists():
                stir(workload.model)
                workload.write(path)
        else:
            import pretrained

            inputs = pretrained.inputs_of(model, int(batch or 1))
            if not path.exists():
                pretrained.write(model, path)
        for key, x in inputs.items():
            np.save(folder / f"{name}.{key}.npy", x.numpy())
        np.save(folder / f"{name}.y.npy", open_session(folder, name, 1).run(None, {key: x.numpy() for key, x in inputs.items()})[0])


def export_quantized_bert(folder: Path, name: str) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "compare" / "peers"))
    import harness
    import torch
    from models import Export
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.quantization.shape_inference import quant_pre_process
    from safetensors.torch import save_file
    from torch_peer import bert

    model, x = bert(), harness.dataset("bert")[0][0]
    save_file(model.state_dict(), folder / f"{name}.safetensors")
    exact = folder / f"{name}.exact.onnx"
    Export(model, torch.from_numpy(x), free=()).write(exact)
    quant_pre_process(exact, exact)
    quantize_dynamic(exact, folder / f"{name}.onnx", per_channel=True, weight_type=QuantType.QInt8)
    np.save(folder / f"{name}.x.npy", x)
    np.save(folder / f"{name}.exact.npy", open_session(folder, f"{name}.exact", 1).run(None, {"x": x})[0])
    np.save(folder / f"{name}.y.npy", open_session(folder, name, 1).run(None, {"x": x})[0])


def open_session(folder: Path, name: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(folder / f"{name.partition('@')[0]}.onnx", options, providers=["CPUExecutionProvider"])


def following(inputs: Arrays, outputs: Arrays) -> Arrays:
    """Returns the inputs of a decoder's next step."""
    cache = {key.replace("present", "past_key_values"): y for key, y in outputs.items() if key != "y"}
    mask = np.pad(inputs["attention_mask"], ((0, 0), (0, 1)), constant_values=1)
    return inputs | cache | {"attention_mask": mask, "position_ids": inputs["position_ids"] + 1}


def measure(folder: Path, name: str, threads: int, seconds: float) -> None:
    session = open_session(folder, name, threads)
    first = {x.name: np.load(folder / f"{name}.{x.name}.npy") for x in session.get_inputs()}
    inputs = first
    for _ in range(2):
        session.run(None, inputs)
    times: list[float] = []
    end, cpu = time.perf_counter() + seconds, time.process_time()
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        outputs = session.run(None, inputs)
        times.append(time.perf_counter() - start)
        if "position_ids" in inputs:
            inputs = following(inputs, dict(zip((y.name for y in session.get_outputs()), outputs))) if len(times) % TOKENS else first
    cpu = (time.process_time() - cpu) / len(times)
    print(json.dumps({"version": onnxruntime.__version__, "median_ms": 1e3 * statistics.median(times), "cpu_ms": 1e3 * cpu}))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["export", folder, *names]:
            export(Path(folder), names)
        case ["time", folder, name, threads, seconds]:
            measure(Path(folder), name, int(threads), float(seconds))
        case _:
            sys.exit(__doc__)
