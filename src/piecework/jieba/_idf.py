"""Files of inverse document frequencies."""

import functools
import math
from array import array
from typing import Any

from piecework.files import TextFile
from piecework.jieba._files import unquoted
from piecework.jieba._tables import Parsed, WordTable, compile_table

DEFAULT_NAME = "analyse/idf.txt"
_SHA256 = "501b70ec56c34d90f3f590f1918ca4b1bd617d5b46cd99bd6d17c7de6e4f80ed"


class IdfTable(WordTable[float]):
    """The lines "word IDF" of a file, or of jieba's."""

    def __init__(self, file: TextFile | None) -> None:
        table = compile_table("jieba-idf", file, (DEFAULT_NAME, _SHA256), _parse)
        values = array("d", table.values())
        super().__init__(table, values)
        self._file = file
        self.median = values[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return idf_table, (self._file,)


def idf_table(file: TextFile | None) -> IdfTable:
    """Return the table of a file. That of jieba's is shared."""
    return IdfTable(file) if file else _default_table()


@functools.cache
def _default_table() -> IdfTable:
    return IdfTable(None)


def _parse(file: TextFile) -> Parsed:
    """The first value is the median."""
    weights = {}
    for number, line in enumerate(file.lines(), 1):
        if line.strip(" \t,;"):
            word, weight = _entry(line.strip())
            if not word or not math.isfinite(weight):
                raise file.error(f"expected a word and its IDF, found {line[:60]!r}.", number)
            weights[word] = weight
    if not weights:
        raise file.error("the file has no words.")
    values = {sorted(weights.values())[len(weights) // 2]: 0}
    indices = {word: values.setdefault(weight, len(values)) for word, weight in weights.items()}
    return indices, array("d", values).tobytes()


def _entry(line: str) -> tuple[str, float]:
    """The word is what comes before the last tab or, without one, space, semicolon or comma."""
    separator = next((mark for mark in "\t ;," if mark in line), " ")
    word, _, field = line.rstrip(separator).rpartition(separator)
    word = word.strip()
    word = word.removesuffix(",") or word  # of "word, 1.5"
    try:
        return unquoted(word), float(unquoted(field))
    except ValueError:
        return "", 0.0
