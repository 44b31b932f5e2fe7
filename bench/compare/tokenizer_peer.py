"""Times the work of BenchmarkLines, in tokenizer/bench_test.go, in Hugging Face's tokenizers 1.0.

python bench/compare/tokenizer_peer.py TEXT FOLDER…
"""

import sys
import time
from pathlib import Path

import tokenizers

ROUNDS = 15


def seconds(folder: Path, lines: list[str], batch: bool) -> float:
    """Returns the time of a tokenizer that has seen no word yet."""
    compiled = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    start = time.perf_counter()
    if batch:
        compiled.encode_batch(lines, padding=None, truncation=None)
    else:
        for line in lines:
            compiled.encode(line, padding=None, truncation=None)
    return time.perf_counter() - start


if __name__ == "__main__":
    tokenizers.set_max_threads(1)
    text = Path(sys.argv[1]).read_bytes()
    for folder in map(Path, sys.argv[2:]):
        for batch in (False, True):
            total = sum(seconds(folder, text.decode().split("\n"), batch) for _ in range(ROUNDS))
            print(f"{folder.name}, {'in one batch' if batch else 'line by line'}: {ROUNDS * len(text) / total / 1e6:.1f} MB/s")
