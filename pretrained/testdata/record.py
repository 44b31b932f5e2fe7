"""Writes tiny random models, and what transformers makes of them, for the tests.

python pretrained/testdata/record.py        the tiny models and the images
python pretrained/testdata/record.py hub    hub.json, from real models

It needs torch, transformers, sentence-transformers and pillow.
"""

import copy
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import sentence_transformers as st
import tokenizers as tk
import torch
import transformers as tf
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from sentence_transformers.sentence_transformer import modules as layers

HERE = Path(__file__).parent
LETTERS = "abcdefghilmnoprstuwy"
VOCABULARY, LENGTH, PAD, END = 48, 40, 1, 3
TEXTS = ["a thin plate", "", "the colours [PAD] of light", "rings " * 20, "no"]
PROMPTS = ["the", "a thin plate of air is dar", "of"]
CHAT = "{% for m in messages %}[CLS] {{ m.content }} [SEP] {% endfor %}{% if add_generation_prompt %}[CLS]{% endif %}"

HEADS = {
    "features": tf.AutoModel,
    "classify": tf.AutoModelForSequenceClassification,
    "image": tf.AutoModelForImageClassification,
    "tokens": tf.AutoModelForTokenClassification,
    "span": tf.AutoModelForQuestionAnswering,
    "mask": tf.AutoModelForMaskedLM,
    "next": tf.AutoModelForCausalLM,
}
ENCODER = ["classify", "tokens", "span", "mask", "features"]
LABELS = {"id2label": {0: "red", 1: "green", 2: "blue"}}
TEXT = {"vocab_size": VOCABULARY, "max_position_embeddings": LENGTH, "pad_token_id": PAD, **LABELS}
SIZES = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 2}
CAUSAL = {**TEXT, **SIZES, "bos_token_id": 2, "eos_token_id": END}
BERT = {**TEXT, **SIZES, "intermediate_size": 12}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 50.0, "factor": 4.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
          "original_max_position_embeddings": 32}

# The settings are off their defaults wherever that changes the numbers.
MODELS: dict[str, tuple[Any, list[str]]] = {
    "bert": (tf.BertConfig(**BERT, layer_norm_eps=1e-3), ENCODER),
    "distilbert": (tf.DistilBertConfig(**TEXT, **SIZES, hidden_dim=12, activation="relu"), ENCODER),
    "roberta": (tf.RobertaConfig(**BERT, hidden_act="quick_gelu"), ENCODER),
    "xlm-roberta": (tf.XLMRobertaConfig(**{**BERT, "num_hidden_layers": 1}), ["tokens", "features"]),
    "gpt2": (tf.GPT2Config(**{**CAUSAL, "num_hidden_layers": 3}, n_inner=12, scale_attn_by_inverse_layer_idx=True),
             ["next", "classify", "tokens", "span", "features"]),
    "llama": (tf.LlamaConfig(**CAUSAL, intermediate_size=12, num_key_value_heads=1, head_dim=8, mlp_bias=True,
                             rope_parameters=LLAMA3), ["next", "classify", "features"]),
    "qwen2": (tf.Qwen2Config(**{**CAUSAL, "num_attention_heads": 4}, intermediate_size=12, num_key_value_heads=2,
                             tie_word_embeddings=True,
                             rope_parameters={"rope_type": "linear", "factor": 2.0, "rope_theta": 100.0}),
              ["next", "tokens", "features"]),
    "vit": (tf.ViTConfig(**SIZES, **LABELS, intermediate_size=12, image_size=(12, 8), patch_size=4), ["image", "features"]),
    "resnet": (tf.ResNetConfig(**LABELS, embedding_size=2, hidden_sizes=[8, 12], depths=[1, 1], hidden_act="silu"),
               ["image", "features"]),
    "resnet-basic": (tf.ResNetConfig(**LABELS, embedding_size=4, hidden_sizes=[4], depths=[2], layer_type="basic",
                                     downsample_in_first_stage=True), ["image"]),
}


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def rounded(values: Any) -> list[float]:
    return [float(f"{v:.7g}") for v in values]


def saved_tensors(model: Any) -> dict[str, Any]:
    """Returns the weights under the names that they have in files."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        return {name: t.clone() for name, t in load_file(f"{folder}/model.safetensors").items()}


def config_for(head: str, config: Any) -> Any:
    config = copy.deepcopy(config)
    if head == "span":
        config.num_labels = 2
    return config


def write_model(folder: Path, config: Any, heads: list[str]) -> None:
    """One file holds the base model and all its heads."""
    tensors: dict[str, Any] = {}
    for head in reversed([h for h in heads if h != "features"]):
        model = HEADS[head].from_config(config_for(head, config))
        for name, t in model.state_dict().items():
            if t.is_floating_point():
                is_scale = t.dim() == 1 and not name.endswith(("bias", "mean"))
                deviation = t[0].numel() ** -0.5 if t.dim() == 4 else 0.4  # so that activations stay near 1
                t.copy_(torch.rand_like(t) + 0.5 if is_scale else deviation * torch.randn_like(t))
        tensors |= saved_tensors(model)
    model.save_pretrained(folder)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def write_tokenizer(folder: Path, causal: bool) -> Any:
    tokens = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
    t = tk.Tokenizer(tk.models.WordPiece({w: i for i, w in enumerate(
        tokens + list(LETTERS) + ["##" + c for c in LETTERS] + ["the", "of", "##ing"])}, unk_token="[UNK]"))
    t.add_special_tokens(tokens)
    t.pre_tokenizer, t.decoder = tk.pre_tokenizers.WhitespaceSplit(), tk.decoders.WordPiece()
    if not causal:
        t.post_processor = tk.processors.BertProcessing(("[SEP]", END), ("[CLS]", 2))
    (folder / "tokenizer.json").write_text(t.to_str())
    write_json(folder / "tokenizer_config.json", {
        "tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "[SEP]", "pad_token": "[PAD]", "model_max_length": 32,
        "model_input_names": ["input_ids", "attention_mask"] + ([] if causal else ["token_type_ids"]),
        "chat_template": CHAT if causal else None})
    return tf.PreTrainedTokenizerFast.from_pretrained(folder)


def inputs_for(config: Any) -> dict[str, Any]:
    if config.model_type in ("vit", "resnet"):
        return {"pixel_values": torch.randn(2, 3, 12, 8)}
    ids = torch.randint(2, VOCABULARY, (2, 6))
    mask = torch.tensor([[1] * 6, [1] * 4 + [0] * 2])
    ids[0, 2], ids[1, 4:] = PAD, PAD  # also inside a text
    if config.model_type == "bert":
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": torch.randint(0, 2, (2, 6))}
    return {"input_ids": ids, "attention_mask": mask}


def record_graphs(folder: Path, config: Any, heads: list[str]) -> None:
    """Records each head's output, and the gradient of the sum of sin(output) over all heads but none."""
    inputs = inputs_for(config)
    recorded = {"in." + name: t for name, t in inputs.items()}
    for head in heads:
        model = HEADS[head].from_pretrained(folder, config=config_for(head, config)).eval()
        out = model(**inputs)
        y = torch.stack([out.start_logits, out.end_logits], -1) if head == "span" else out[0]
        recorded["out." + head] = y.detach().contiguous()
        if head == "features":
            continue
        y.sin().sum().backward()
        with torch.no_grad():
            for t in model.buffers():
                t.zero_()
            for p in model.parameters():
                p.copy_(p.grad if p.grad is not None else torch.zeros_like(p))
        for name, t in saved_tensors(model).items():
            if t.any():
                recorded["grad." + name] = recorded.get("grad." + name, 0) + t
    save_file(recorded, folder / "recorded.safetensors")


def record_texts(folder: Path, tokenizer: Any, heads: list[str]) -> dict[str, Any]:
    def run(head: str, text: str, pair: str | None = None) -> Any:
        inputs = tokenizer(text, pair, truncation=True, return_tensors="pt")
        if inputs.input_ids.numel() == 0:
            inputs = {"input_ids": torch.tensor([[2]])}
        if folder.name == "distilbert":
            inputs.pop("token_type_ids", None)
        return HEADS[head].from_pretrained(folder)(**inputs)[0][0]

    results: dict[str, Any] = {"embeddings": [rounded(run("features", t).mean(0)) for t in TEXTS]}
    if "classify" in heads:
        results["scores"] = [rounded(run("classify", t).softmax(-1)) for t in TEXTS]
        results["pair"] = rounded(run("classify", TEXTS[0], TEXTS[3]).softmax(-1))
    if folder.name == "xlm-roberta":
        results["tokens"] = [rounded(row) for row in run("tokens", TEXTS[0]).softmax(-1)[1:-1]]
    if "next" in heads:
        model = HEADS["next"].from_pretrained(folder)

        def continued(ids: list[int], **options: Any) -> list[int]:
            x = torch.tensor([ids])
            return model.generate(x, attention_mask=torch.ones_like(x), max_new_tokens=12, **options)[0, len(ids):].tolist()

        results["greedy"] = [continued(tokenizer(p).input_ids) for p in PROMPTS]
        results["penalized"] = [continued(tokenizer(p).input_ids, repetition_penalty=3.0) for p in PROMPTS]
        chat = tokenizer.apply_chat_template([{"role": "user", "content": PROMPTS[0]}], add_generation_prompt=True, return_dict=True)
        results["chat"] = continued(chat["input_ids"])
    return results


def record_sentences(folder: Path) -> None:
    """The modules go in a folder of their own, which the tests lay over the model's."""
    modules = [layers.Transformer(str(folder), max_seq_length=9, do_lower_case=True),
               layers.Pooling(8, pooling_mode=("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")),
               layers.Dense(48, 5), layers.Normalize()]
    out = HERE / "sentences"
    st.SentenceTransformer(modules=modules, prompts={"q": "of "}, default_prompt_name="q").save(str(out), create_model_card=False)
    write_json(out / "recorded.json", {"embeddings": [rounded(v) for v in st.SentenceTransformer(str(out)).encode([t.upper() for t in TEXTS[:2] + TEXTS[3:]])]})
    for name in ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]:
        (out / name).unlink(missing_ok=True)


def write_images(folder: Path) -> None:
    folder.mkdir()
    y, x = np.mgrid[:23, :37]
    waves = np.stack([np.sin(x / 2), np.cos(y / 3 + x / 5), np.sin(x * y / 40), np.cos(x)], -1)
    rgba = Image.fromarray((127.5 + 127.5 * waves).astype(np.uint8))
    rgba.save(folder / "alpha.png")
    rgba.convert("L").transpose(Image.Transpose.TRANSPOSE).resize((7, 9)).save(folder / "gray.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    rgba.convert("RGB").save(folder / "turned.jpg", exif=exif)
    ImageOps.exif_transpose(Image.open(folder / "turned.jpg")).save(folder / "turned.png")


def record_images(folder: Path) -> dict[str, Any]:
    if folder.name == "vit":
        processor = tf.ViTImageProcessorPil(size={"height": 12, "width": 8})
    else:
        processor = tf.ConvNextImageProcessorPil(size={"shortest_edge": 10}, crop_pct=0.7, resample=1 if "basic" in folder.name else 3,
                                                 image_mean=[0.4, 0.5, 0.6], image_std=[0.2, 0.3, 0.4])
    processor.save_pretrained(folder)
    model = HEADS["image"].from_pretrained(folder)
    images = [tf.image_utils.load_image(str(HERE / "images" / name)) for name in ["alpha.png", "gray.png", "turned.png"]]
    pixels = processor(images, return_tensors="pt").pixel_values
    save_file(load_file(folder / "recorded.safetensors") | {"pixels": pixels.contiguous()}, folder / "recorded.safetensors")
    return {"scores": [rounded(row) for row in model(pixels).logits.softmax(-1)]}


def record_tiny() -> None:
    for old in HERE.iterdir():
        if old.is_dir():
            shutil.rmtree(old)
    write_images(HERE / "images")
    for name, (config, heads) in MODELS.items():
        torch.manual_seed(1)
        folder = HERE / name
        write_model(folder, config, heads)
        record_graphs(folder, config, heads)
        with torch.no_grad():
            if "image" in heads:
                results = record_images(folder)
            else:
                results = record_texts(folder, write_tokenizer(folder, "next" in heads), heads)
        write_json(folder / "recorded.json", results)
    record_sentences(HERE / "bert")


@torch.no_grad()
def record_hub() -> None:
    texts = ["The colours of thin plates", "", "Ünïcödé, 光 and 🌈 " * 60]
    embedder = st.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    pair = tf.AutoTokenizer.from_pretrained(name)("What colours a soap bubble?", "Thin films colour a soap bubble.", return_tensors="pt")
    ranked = HEADS["classify"].from_pretrained(name)(**pair).logits[0].sigmoid()
    name = "distilbert/distilgpt2"
    prompt = tf.AutoTokenizer.from_pretrained(name)(texts[0], return_tensors="pt")
    ids = HEADS["next"].from_pretrained(name).generate(**prompt, max_new_tokens=24)[0, prompt.input_ids.shape[1]:]
    name = "microsoft/resnet-50"
    image = tf.image_utils.load_image(str(HERE / "images" / "alpha.png"))
    logits = HEADS["image"].from_pretrained(name)(**tf.ConvNextImageProcessorPil.from_pretrained(name)(image, return_tensors="pt")).logits
    write_json(HERE / "hub.json", {
        "embeddings": [rounded(v[:16]) for v in embedder.encode(texts)], "pair": rounded(ranked), "greedy": [ids.tolist()],
        "scores": [rounded(logits[0].softmax(-1).topk(5).values)]})


if __name__ == "__main__":
    tf.logging.set_verbosity_error()
    tf.logging.disable_progress_bar()
    record_hub() if sys.argv[1:] == ["hub"] else record_tiny()
