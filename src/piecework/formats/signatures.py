"""Tell a file's format by how it starts, where its name does not: tokenizer.model is one of two."""

import re
from pathlib import Path

from piecework.files import encoding_of

SENTENCEPIECE_START = r"(?s)\n..?\n"


def is_rank_file(path: Path) -> bool:
    """Its first line is a base64 token and a rank."""
    return bool(re.match(r"\s*[A-Za-z0-9+/]+=*[ \t]+[0-9]+\s", _start_of(path, 1 << 10)))


def is_tekken_file(path: Path) -> bool:
    """It has a member that no tokenizer.json has, at the latest after its special tokens."""
    return bool(re.search(r'"token_bytes"\s*:\s*"', _start_of(path, 1 << 18)))


def is_sentencepiece_file(path: Path) -> bool:
    """It starts with a piece, its size, and its text."""
    return bool(re.match(SENTENCEPIECE_START, _start_of(path, 4)))


def is_gguf_file(path: Path) -> bool:
    """It starts with its name."""
    return _start_of(path, 4) == "GGUF"


def _start_of(path: Path, size: int) -> str:
    """A file that cannot be read has no signature, and its reader says why."""
    try:
        if not path.is_file():  # A pipe could block.
            return ""
        with path.open("rb") as file:
            start = file.read(size)
    except OSError:
        return ""
    return start.decode(encoding_of(start, "latin-1"), "ignore")
