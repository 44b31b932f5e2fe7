"""Writes adapters for the tiny models of record.py, and what peft makes of them, for the tests.

python pretrained/testdata/record_adapters.py

It needs torch, transformers and peft.
"""

import os
import shutil
from pathlib import Path
from typing import Any

import peft
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

CAUSAL, CLASSIFY, IMAGE = tf.AutoModelForCausalLM, tf.AutoModelForSequenceClassification, tf.AutoModelForImageClassification
NEXT = {"task_type": "CAUSAL_LM"}

# Each name is that of the base model, and after the underscore what the case is about.
ADAPTERS: dict[str, tuple[Any, dict[str, Any]]] = {
    "bert_head": (CLASSIFY, {"task_type": "SEQ_CLS", "bias": "all"}),
    "roberta_features": (tf.AutoModel, {"target_modules": ["query", "word_embeddings", "0.output.dense"]}),
    "llama_patterns": (CAUSAL, {**NEXT, "use_rslora": True, "rank_pattern": {"v_proj": 3},
                                "alpha_pattern": {r"layers\.1\..*v_proj": 1, "v_proj": 7}}),
    "gpt2_dora": (CAUSAL, {**NEXT, "use_dora": True, "fan_in_fan_out": True, "target_modules": ["c_attn", "wte"]}),
    "gpt2_grown": (CAUSAL, {**NEXT, "fan_in_fan_out": True}),
    "qwen2_output": (CAUSAL, {**NEXT, "use_dora": True, "target_modules": ["o_proj", "lm_head"]}),
    "qwen2_table": (CAUSAL, {**NEXT, "modules_to_save": ["embed_tokens"]}),
    "vit_linear": (IMAGE, {"target_modules": "all-linear", "modules_to_save": ["classifier"]}),
    "resnet_conv": (IMAGE, {"target_modules": r".*layer\.1\.convolution"}),
}


def base_of(name: str, auto: Any) -> Any:
    head = {"num_labels": 5, "ignore_mismatched_sizes": True} if name.endswith("_head") else {}
    model = auto.from_pretrained("testdata/" + name.split("_")[0], **head)
    if name.endswith("_grown"):
        model.resize_token_embeddings(model.config.vocab_size + 2)
    return model


@torch.no_grad()
def record(name: str, auto: Any, settings: dict[str, Any]) -> None:
    folder = Path("testdata/adapters", name)
    torch.manual_seed(1)
    model = peft.get_peft_model(base_of(name, auto), peft.LoraConfig(r=2, lora_alpha=3, **settings))
    for weight in model.parameters():
        if weight.requires_grad:
            weight.add_(0.3 * torch.randn_like(weight))
    model.save_pretrained(str(folder))
    (folder / "README.md").unlink()
    recorded = load_file(f"testdata/{name.split('_')[0]}/recorded.safetensors")
    inputs = {key.removeprefix("in."): t for key, t in recorded.items() if key.startswith("in.")}
    loaded = peft.PeftModel.from_pretrained(base_of(name, auto), folder).eval()
    save_file({"out": loaded(**inputs)[0].contiguous()}, folder / "recorded.safetensors")


if __name__ == "__main__":
    tf.logging.set_verbosity_error()
    tf.logging.disable_progress_bar()
    os.chdir(Path(__file__).parent.parent)  # where the tests run, so that they find each base model
    shutil.rmtree("testdata/adapters", ignore_errors=True)
    for name, (auto, settings) in ADAPTERS.items():
        record(name, auto, settings)
