"""What the entrants are given: the user's text in several shapes, and long runs with no break."""

import json
import math
import random
import re
from collections.abc import Iterator
from pathlib import Path

RUN_LENGTH = 1_000_000
RUNS = {"letter": "z", "spaces": " ", "letters": "abcdefghijklmnopqrstuvwxyz", "ideographs": (0x4E00, 0x9FA6)}

# Starts thread pools and lazy imports, with few words that a cache could keep.
WARM_UP = ["Qzx 0, 㐀。 " * 100] * 200


def json_texts(file: str | Path, megabytes: float = math.inf) -> Iterator[str]:
    """Yield the "text" of a JSON Lines file's first lines. It loads no library, to keep memory fair."""
    size = 0
    with Path(file).open("rb") as lines:
        for line in filter(bytes.strip, lines):
            yield json.loads(line)["text"]
            size += len(line)
            if size >= megabytes * 1e6:
                return


def documents(file: str, megabytes: float) -> list[str]:
    """Return the first documents of a file: each "text" of JSON Lines, or else its paragraphs."""
    if file.endswith((".jsonl", ".ndjson")):
        return list(json_texts(file, megabytes))
    size = int(megabytes * 1e6)
    with Path(file).open("rb") as stream:
        return [part for part in re.split(r"\r?\n\r?\n", stream.read(size).decode(errors="ignore")) if part]


def sentences(texts: list[str]) -> list[str]:
    """Return the stretches of ten characters or more that end at a stop or a line's end."""
    found = (sentence for text in texts for sentence in re.findall(r"[^.!?。！？\n]+.?", text))
    return [sentence for sentence in found if len(sentence) >= 10]


def batches(texts: list[str]) -> list[list[str]]:
    """Return lines of 20 to 400 characters, 32 at a time."""
    lines = [line[:400] for text in texts for line in text.split("\n") if len(line) >= 20]
    return [lines[at : at + 32] for at in range(0, len(lines), 32)]


def run(kind: str, megabytes: float) -> str:
    """Return a million random characters of one kind, or fewer if the text is limited to less."""
    alphabet = RUNS[kind] if isinstance(RUNS[kind], str) else [*map(chr, range(*RUNS[kind]))]
    return "".join(random.Random(0).choices(alphabet, k=min(RUN_LENGTH, int(megabytes * 1e6))))


def size_of(texts: list[str]) -> float:
    """Return megabytes of UTF-8."""
    return sum(len(text.encode(errors="surrogatepass")) for text in texts) / 1e6
