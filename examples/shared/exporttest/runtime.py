"""Checks ../model.onnx of each given folder, and runs it in ONNX Runtime on the inputs there.

Output i goes to the file i.result, in NumPy's format, and an error to the file fault.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def run(folder: Path) -> None:
    model = folder.parent / "model.onnx"
    onnx.checker.check_model(model, full_check=True)
    inputs = {file.stem: np.load(file) for file in folder.glob("*.npy")}
    for file in folder.glob("*.txt"):
        shape, *texts = file.read_text(encoding="utf-8").split("\n")
        inputs[file.stem] = np.array(texts, dtype=object).reshape([int(length) for length in shape.split()])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    for declared in onnx.load(model, load_external_data=False).graph.input:  # We compute small integers in wider ones.
        inputs[declared.name] = inputs[declared.name].astype(onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type))
    for i, output in enumerate(session.run(None, inputs)):
        with (folder / f"{i}.result").open("wb") as result:
            np.save(result, output.astype(str) if output.dtype == object else output)


for name in sys.argv[1:]:
    try:
        run(Path(name))
    except Exception as error:
        Path(name, "fault").write_text(str(error), encoding="utf-8")
