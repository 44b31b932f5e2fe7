"""Writes classes.txt, by asking Hugging Face's tokenizers about every code point."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

EVERY = [chr(c) for c in range(sys.maxunicode + 1) if not 0xD800 <= c <= 0xDFFF]
ESCAPES = [rf"\p{{{name}}}" for name in ("L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "P", "S")] + [r"\d", r"\w"]


def ranges(members: Iterable[str]) -> str:
    runs: list[list[int]] = []
    for code in map(ord, members):
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    return " ".join(f"{first:x}-{last:x}" for first, last in runs)


def tests() -> dict[str, Callable[[str], bool]]:
    clean = normalizers.BertNormalizer(True, False, False, False).normalize_str
    unaccent = normalizers.BertNormalizer(False, False, True, False).normalize_str
    unmark = normalizers.StripAccents().normalize_str
    nfd, nfkd = normalizers.NFD().normalize_str, normalizers.NFKD().normalize_str
    punctuation = pre_tokenizers.Punctuation().pre_tokenize_str
    digits = pre_tokenizers.Digits().pre_tokenize_str
    words = pre_tokenizers.Whitespace().pre_tokenize_str
    # A mark of any combining class changes places with one of the highest or one of the lowest.
    high, low = "\u0345", "\u0334"
    return {
        "control": lambda c: not clean(c),
        "accent": lambda c: not unaccent(c),
        "mark": lambda c: not unmark(c),
        "punctuation": lambda c: len(punctuation("a" + c)) == 2,
        "numeric": lambda c: len(digits("a" + c)) == 2,
        "word": lambda c: words("a" + c)[0][0] == "a" + c,
        "decomposing": lambda c: nfkd(c) != c,
        "combining": lambda c: nfd(c) == c and (nfd(high + c) != high + c or nfd(c + low) != c + low),
    }


def main() -> None:
    lines = [f"# Written by generate.py with tokenizers {tokenizers.__version__}. Do not edit."]
    lines += [f"{name} {ranges(filter(test, EVERY))}" for name, test in tests().items()]
    for escape in ESCAPES:
        others = set(normalizers.Replace(Regex(escape), "").normalize_str("".join(EVERY)))
        lines.append(f"{escape} {ranges(c for c in EVERY if c not in others)}")
    lower = normalizers.Lowercase().normalize_str
    pairs = (f"{ord(c):x}-{ord(lower(c)):x}" for c in EVERY if lower(c) != c and len(lower(c)) == 1)
    lines.append("lower " + " ".join(pairs))
    Path(__file__).with_name("classes.txt").write_text("\n".join(lines) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
