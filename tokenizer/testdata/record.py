"""Records what Hugging Face's tokenizers gives. It needs tokenizers, transformers and sentencepiece.

    record.py                     writes testdata/recorded and testdata/hub.json anew
    record.py OUT COUNT [MODEL…]  writes to OUT the tiny tokenizers and the models, each with COUNT random texts;
                                  REPRISE_TOKENIZER_CASES=OUT go test ./tokenizer then compares with those
"""

import itertools
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import sentencepiece
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p
from transformers import AutoTokenizer

HERE = Path(__file__).parent
TEXTS = [
    "",
    " ",
    "The colours of thin plates, don't they're I'LL do not.",
    "  two  spaces\t\ttabs\r\n\nlines \u00a0\u3000 end  ",
    "Café nai\u0308ve İSTANBUL ΟΔΟΣ ﬁ Ⅻ ǅ ß",
    "光の色 한국어 \u1112\u1161\u11ab цвет ضوء रंग ｶﾞ",
    "👩\u200d🔬 🇫🇷 ❤\ufe0f \U0001fae9 \U00010d50",
    "a\x00b\x07\x1c\x7f\u0085c\u200b\ufeff\ufffd\u00add\ue000\U000e0001",
    "1704 3.14 ٣½² $5 a_b --- (x)…",
    "<s>x <mask> y</s> [CLS][SEP] <unk>▁Ġ<0x41>",
    "a Prism, PRISMS and <tool>  <tool>x prism",
    "e\u0301\u0323" + "\u0316\u0301" * 17 + " aaaaaaa \u0344",
]
CORPUS = [*TEXTS[2:5], "the thin plates of glass reflect the light, and the thick plates let it through 1704 aaa 光"] * 3
HUB = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "dslim/bert-base-NER",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilgpt2",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
SPECIAL = ["<unk>", "<s>", "</s>", "[CLS]", "[SEP]"]
BYTES = [f"<0x{b:02X}>" for b in range(256)]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def charsmap() -> bytes:
    rules = {"ﬁ": "fi", "\u00a0": " ", "\u3000": " ", "\x07": "", "i\u0308": "ï", "ｶ": "カ", "²": "2", "…": "..."}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "rules.tsv")
        rows = ([" ".join(f"{ord(c):X}" for c in side) for side in rule] for rule in rules.items())
        table.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="ascii")
        proto = sentencepiece.SentencePieceNormalizer(rule_tsv=str(table)).serialized_model_proto()
    return bytes(sentencepiece_model_pb2.ModelProto.FromString(proto).normalizer_spec.precompiled_charsmap)


def tiny(kind: str, normalize: list[n.Normalizer], cut: list[p.PreTokenizer], **settings: str | bool) -> Tokenizer:
    """Trains a small vocabulary, and then changes the model's settings."""
    t = Tokenizer(models.Unigram() if kind == "Unigram" else getattr(models, kind)(unk_token="<unk>"))
    t.normalizer, t.pre_tokenizer = n.Sequence(normalize), p.Sequence(cut)
    options: dict[str, str | list[str]] = {"unk_token": "<unk>"} if kind == "Unigram" else {}
    if any(isinstance(stage, p.ByteLevel) for stage in cut):
        options["initial_alphabet"] = p.ByteLevel.alphabet()
    if "end_of_word_suffix" in settings:
        options["end_of_word_suffix"] = str(settings["end_of_word_suffix"])
    size = 320 if "initial_alphabet" in options else 110
    trainer = getattr(trainers, {"BPE": "Bpe"}.get(kind, kind) + "Trainer")
    t.train_from_iterator(CORPUS, trainer(vocab_size=size, special_tokens=SPECIAL, show_progress=False, **options))
    spec = json.loads(t.to_str())
    spec["model"] |= settings
    vocab = spec["model"]["vocab"]
    if settings.get("byte_fallback") and kind == "Unigram":
        vocab += [[token, 0.0] for token in BYTES]
    elif settings.get("byte_fallback"):
        vocab |= {token: len(vocab) + b for b, token in enumerate(BYTES)}
    t = Tokenizer.from_str(json.dumps(spec))
    t.add_special_tokens([AddedToken("<mask>", lstrip=True)])
    t.add_tokens([AddedToken("Prism", single_word=True), AddedToken("<tool>", rstrip=True, normalized=False)])
    return t


def tiny_tokenizers() -> Iterator[tuple[str, Tokenizer]]:
    begin = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    unspace = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]

    t = tiny("WordPiece", [n.BertNormalizer()], [p.BertPreTokenizer()])
    t.post_processor, t.decoder = processors.BertProcessing(("[SEP]", 4), ("[CLS]", 3)), decoders.WordPiece()
    yield "bert", t

    t = tiny("BPE", [], [p.Digits(True), p.ByteLevel(add_prefix_space=True)])
    t.post_processor, t.decoder = processors.RobertaProcessing(("</s>", 2), ("<s>", 1)), decoders.ByteLevel()
    yield "roberta", t

    cut = [p.Split(Regex(LLAMA3), "isolated"), p.ByteLevel(add_prefix_space=False, use_regex=False)]
    t = tiny("BPE", [n.NFC()], cut, ignore_merges=True)
    t.post_processor, t.decoder = processors.Sequence([processors.ByteLevel(), begin]), decoders.ByteLevel()
    yield "llama3", t

    t = tiny("BPE", [n.Prepend("▁"), n.Replace(" ", "▁")], [], byte_fallback=True, fuse_unk=True)
    t.post_processor, t.decoder = begin, decoders.Sequence(unspace)
    yield "llama2", t

    t = tiny("Unigram", [n.Precompiled(charsmap()), n.Replace(Regex(" {2,}"), " ")], [p.Metaspace()])
    t.post_processor, t.decoder = begin, decoders.Metaspace()
    yield "xlmr", t

    t = tiny("Unigram", [n.Nmt(), n.NFKC()], [p.Metaspace("▁", "first", False)], byte_fallback=True)
    t.decoder = decoders.Sequence(unspace)
    yield "unigram-bytes", t

    t = tiny("BPE", [n.NFKD(), n.StripAccents(), n.Lowercase()], [p.Whitespace()], end_of_word_suffix="</w>")
    t.decoder = decoders.BPEDecoder()
    yield "suffixes", t

    cut = [
        p.CharDelimiterSplit("\t"),
        p.Split(Regex(r"[^(\s|[.,])]+"), "merged_with_next", invert=True),
        p.Punctuation("merged_with_previous"),
        p.Digits(False),
        p.Split(Regex(r"(?=\p{Lu})|\W$|^\d"), "contiguous"),
    ]
    yield "splits", tiny("WordLevel", [n.NFD(), n.Strip()], cut)


def random_texts(count: int, t: Tokenizer) -> list[str]:
    """Returns every character, in texts of 500, and then mixtures."""
    r, size = random.Random(1), t.get_vocab_size()
    every = [chr(c) for c in range(0x32400) if not 0xD800 <= c <= 0xDFFF] + [chr(c) for c in range(0xE0000, 0xE0200)]
    words = [w for text in TEXTS + CORPUS for w in text.split(" ")]
    pools = [every, every[:0x80], every[:0x3400], every[0x300:0x370], words, words, list("".join(TEXTS))]
    pools += [[" ", " ", "  ", "\n", "\r\n", "\t", "'", "'s"], [a.content for a in t.get_added_tokens_decoder().values()]]
    texts = [gap.join(every[i : i + 500]) for i in range(0, len(every), 500) for gap in ("", "a", " ")]
    for _ in range(count):
        some = r.choices(pools, k=3)
        parts = [r.choice(r.choice(some)) * r.choice([1, 1, 1, 1, 2, 3, 7]) for _ in range(r.randrange(30))]
        parts += [t.decode([r.randrange(size)]) for _ in range(r.randrange(6))]
        texts.append("".join(r.sample(parts, len(parts))))
    return texts


def shifts_offsets(t: Tokenizer, text: str) -> bool:
    """Tells whether Precompiled drops a character, around which tokenizers may miscount."""
    controls = {c for c in text if c < " " or "\x7f" <= c <= "\x9f"}
    return "Precompiled" in str(t.normalizer) and any(not t.normalizer.normalize_str(c) for c in controls)


def encoded(t: Tokenizer, texts: list[str], limit: int = 0, special: bool = True) -> dict[str, object]:
    if limit:
        t.enable_truncation(limit)
    e = t.encode(*texts, add_special_tokens=special)
    t.no_truncation()
    places = [[0, *itertools.accumulate(len(c.encode()) for c in text)] for text in texts]
    offsets = [[places[s or 0][at] for at in span] for s, span in zip(e.sequence_ids, e.offsets, strict=True)]
    case: dict[str, object] = {"texts": texts, "limit": limit, "bare": not special, "types": e.type_ids}
    if not any(shifts_offsets(t, text) for text in texts):
        case["offsets"] = offsets
    return case | decoded(t, e.ids)


def decoded(t: Tokenizer, ids: list[int]) -> dict[str, object]:
    return {"ids": ids, "whole": t.decode(ids, False), "plain": t.decode(ids, True)}


def write(folder: Path, t: Tokenizer, texts: list[str]) -> None:
    r, size = random.Random(2), t.get_vocab_size()
    cases = [encoded(t, [text]) for text in texts]
    short = [text for text in texts if len(text) < 80]  # truncating a pair takes tokenizers quadratic time
    for i in range(min(len(texts) // 2, 500)):
        cases.append(encoded(t, r.sample(short, 1 + (i % 3 > 0)), r.randrange(8, 30), i % 4 > 0))
        cases.append(decoded(t, [r.randrange(size + 2) for _ in range(12)]))
    folder.mkdir(parents=True, exist_ok=True)
    t.save(str(folder / "tokenizer.json"), pretty=False)
    lines = (json.dumps(case, separators=(",", ":")) + "\n" for case in cases)
    (folder / "cases.jsonl").write_text("".join(lines), encoding="ascii")


def from_hub(name: str) -> Tokenizer:
    try:
        t = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    except (EntryNotFoundError, HfHubHTTPError):
        t = AutoTokenizer.from_pretrained(name).backend_tokenizer
    t.no_padding()
    t.no_truncation()
    return t


def main() -> None:
    if len(sys.argv) == 1:
        for name, t in tiny_tokenizers():
            write(HERE / "recorded" / name, t, TEXTS)
        text = " ".join(TEXTS)
        ids = {name: from_hub(name).encode(text).ids for name in HUB}
        (HERE / "hub.json").write_text(json.dumps({"text": text, "ids": ids}) + "\n", encoding="ascii")
        return
    out, count, *names = sys.argv[1:]
    for name, t in itertools.chain(tiny_tokenizers(), ((name, from_hub(name)) for name in names)):
        write(Path(out, Path(name).name), t, TEXTS + random_texts(int(count), t))


if __name__ == "__main__":
    main()
