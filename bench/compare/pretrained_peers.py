"""Times the work of pretrained/bench_test.go in other frameworks.

python bench/compare/pretrained_peers.py [embed onnx generate minilm gpt2 resnet]

It needs torch, transformers, sentence-transformers and onnxruntime.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers as tf

MINILM, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "openai-community/gpt2"
WORDS = "the colours of thin transparent plates depend upon their thickness and upon how obliquely light falls on them".split()
SENTENCES = ["".join(" " + WORDS[(i + j * 7) % len(WORDS)] for j in range(3 + (i * 37 % 59) ** 2 // 58)) for i in range(256)]


def seconds(work: Callable[[], object]) -> float:
    """Returns the mean time once warm, as a Go benchmark does."""
    work()
    start, rounds = time.perf_counter(), 0
    while time.perf_counter() - start < 5:
        work()
        rounds += 1
    return (time.perf_counter() - start) / rounds


def embed() -> str:
    import sentence_transformers

    model = sentence_transformers.SentenceTransformer(MINILM)
    return f"{len(SENTENCES) / seconds(lambda: model.encode(SENTENCES)):.1f} sentences/s"


def onnx() -> str:
    """Like sentence-transformers, it takes batches of 32 sentences of like length."""
    import huggingface_hub
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), options)
    tokenizer = tf.AutoTokenizer.from_pretrained(MINILM)

    def work() -> None:
        ordered = sorted(SENTENCES, key=len)
        for first in range(0, len(ordered), 32):
            inputs = dict(tokenizer(ordered[first:first + 32], padding=True, return_tensors="np"))
            sums = (session.run(None, inputs)[0] * inputs["attention_mask"][..., None].astype(np.float32)).sum(1)
            sums /= np.linalg.norm(sums, axis=1, keepdims=True)

    return f"{len(SENTENCES) / seconds(work):.1f} sentences/s"


def generate() -> str:
    model = tf.AutoModelForCausalLM.from_pretrained(GPT2)
    prompt = tf.AutoTokenizer.from_pretrained(GPT2)("The colours of thin plates", return_tensors="pt")
    return f"{64 / seconds(lambda: model.generate(**prompt, max_new_tokens=64, min_new_tokens=64, pad_token_id=0)):.1f} tokens/s"


def numbers(below: int, *shape: int) -> Any:
    return (torch.arange(int(np.prod(shape))) * 7919 % below).reshape(shape)


def step(model: Any, labels: Any, **inputs: Any) -> str:
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5, fused=True)

    def work() -> None:
        torch.nn.functional.cross_entropy(model(**inputs).logits.flatten(0, -2), labels.flatten()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()

    return f"{1000 * seconds(work):.0f} ms a step"


WORKLOADS: dict[str, Callable[[], str]] = {
    "embed": embed,
    "onnx": onnx,
    "generate": generate,
    "minilm": lambda: step(tf.AutoModelForSequenceClassification.from_pretrained(MINILM), numbers(2, 16),
                           input_ids=numbers(30000, 16, 64), attention_mask=numbers(4096, 16, 64) > 0),
    "gpt2": lambda: step(tf.AutoModelForCausalLM.from_pretrained(GPT2), numbers(50001, 4, 128), input_ids=numbers(50000, 4, 128)),
    "resnet": lambda: step(tf.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50"), numbers(1000, 8),
                           pixel_values=numbers(3, 8, 3, 224, 224).float()),
}

if __name__ == "__main__":
    tf.logging.set_verbosity_error()
    tf.logging.disable_progress_bar()
    for name in sys.argv[1:] or WORKLOADS:
        print(f"{name}: {WORKLOADS[name]()}, with {torch.get_num_threads()} threads", flush=True)
