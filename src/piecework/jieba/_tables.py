"""What a file says of each word, compiled once and mapped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from piecework import _native, cache
from piecework.engine.dictionary import read_jieba_file
from piecework.errors import LimitError
from piecework.files import TextFile
from piecework.jieba._files import LONGEST_WORD

MOST_WORDS = 2_000_000

V = TypeVar("V")
Parsed = tuple[dict[str, int], bytes]
"""For each word the index of its value, and the values."""


class WordTable(Mapping[str, V]):
    """A read-only view of a native table."""

    def __init__(self, native: _native.JiebaWordTable, values: Sequence[V]) -> None:
        self.native, self._values = native, values

    def __getitem__(self, word: str) -> V:
        if not isinstance(word, str) or (index := self.native.find(word)) < 0:
            raise KeyError(word)
        return self._values[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.native.words())

    def __len__(self) -> int:
        return len(self.native)


def compile_table(
    kind: str, file: TextFile | None, default: tuple[str, str], parse: Callable[[TextFile], Parsed]
) -> _native.JiebaWordTable:
    """Return the table of a file. None stands for jieba's, whose name and checksum are `default`."""
    name, sha256 = default

    def build() -> bytes:
        source = file or TextFile(name, read_jieba_file(name, sha256))
        indices, values = parse(source)
        if len(indices) > MOST_WORDS or max(map(len, indices), default=0) > LONGEST_WORD:
            raise LimitError(
                f"{source.name} may have {MOST_WORDS:,} words of {LONGEST_WORD} characters at most."
            )
        return _native.JiebaWordTable.build(indices, values)

    return _native.JiebaWordTable(cache.cached(kind, cache.digest(file.data) if file else sha256, build))
