"""jieba's dictionary, compiled for cutting Chinese text.

Its words decide the ids of RoFormer and Pegasus, so only the file of jieba 0.42.1 will do. That package is
read as data, and never imported.
"""

import functools
import math
from pathlib import Path
from typing import Literal

from piecework import _native, cache
from piecework.errors import FileFormatError, MissingFileError

Dialect = Literal["jieba", "rjieba"]

IDEOGRAPHS: dict[Dialect, list[tuple[int, int]]] = {
    "jieba": [(0x4E00, 0x9FD5)],
    "rjieba": [
        (0x3400, 0x4DBF),
        (0x4E00, 0x9FFF),
        (0xF900, 0xFAFF),
        (0x20000, 0x2A6DF),
        (0x2A700, 0x2EBEF),
        (0x2F800, 0x2FA1F),
    ],
}
"""The ranges in each library's own pattern. They follow no version of Unicode."""

DICTIONARY_SHA256 = "7197c3211ddd98962b036cdf40324d1ea2bfaa12bd028e68faa70111a88e12a8"
_REMEDY = "Install it with: pip install --force-reinstall jieba==0.42.1"


def block_ranges(dialect: Dialect, symbols: str = "+#&._%-") -> list[tuple[int, int]]:
    """Return the characters that words are made of. Any other one stands alone."""
    ascii_ranges = ["09", "AZ", "az", *symbols]
    return [(ord(ends[0]), ord(ends[-1])) for ends in ascii_ranges] + IDEOGRAPHS[dialect]


def jieba_folder() -> Path:
    """Return where the jieba package is, also once `import jieba` gives piecework's."""
    from importlib.machinery import PathFinder
    from importlib.util import find_spec

    package = PathFinder.find_spec("jieba") or find_spec("jieba")
    if package is None or not package.submodule_search_locations:
        fault = f"which {package.origin} hides" if package else "which is missing"
        raise MissingFileError(f"Chinese is cut with data from the jieba package, {fault}. {_REMEDY}")
    return Path(next(iter(package.submodule_search_locations)))


def read_jieba_file(name: str, sha256: str) -> bytes:
    """Return a file of the jieba package, which must have this checksum."""
    import hashlib

    path = jieba_folder() / name
    try:
        content = path.read_bytes()
    except OSError as error:
        raise MissingFileError(f"{path}: {error.strerror}. It is part of jieba 0.42.1. {_REMEDY}") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise FileFormatError(
            f"{path} is not the file of jieba 0.42.1, and would give other words. {_REMEDY}"
        )
    return content


@functools.cache
def default_dictionary() -> _native.JiebaDictionary:
    """Return jieba's own dictionary."""

    def build() -> bytes:
        return _native.JiebaDictionary.build(read_jieba_file("dict.txt", DICTIONARY_SHA256))

    return _native.JiebaDictionary(cache.cached("jieba", DICTIONARY_SHA256, build))


@functools.cache
def jieba_cutter(dialect: Dialect) -> _native.Cutter:
    """Return jieba's route with the HMM off.

    The dialects differ in their ideographs, and in how they count the one word that is listed twice.
    """
    dictionary = default_dictionary()
    total = dictionary.total_of_lines if dialect == "jieba" else dictionary.total_of_words
    return _native.JiebaDialect(dictionary, block_ranges(dialect)).cutter(math.log(total))
