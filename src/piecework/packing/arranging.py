"""The steps between documents and files: a validation split, a shuffle, and rows of one length.

Chance comes from hashing the seed with a document's number. So results do not depend on how documents are
grouped on the way, on the memory at hand, or on NumPy's generators.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from piecework.packing.token_rows import LENGTH_TYPE, Sink, TokenRows

# The shuffle sorts this many bytes in memory, and deals out more than that to piles on disk.
SHUFFLE_MEMORY = 32 << 20
_PILE_BITS = 6

Keys = NDArray[np.uint64]


class _RandomKeys:
    """SplitMix64, which gives no key twice."""

    def __init__(self, purpose: str, seed: int) -> None:
        self._offset = np.uint64(xxhash.xxh3_64_intdigest(f"{purpose} {seed}".encode()))
        self._drawn = 0

    def draw(self, count: int) -> Keys:
        numbers = np.arange(self._drawn, self._drawn + count, dtype=np.uint64)
        self._drawn += count
        keys: Keys = numbers * np.uint64(0x9E3779B97F4A7C15) + self._offset
        keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        keys ^= keys >> np.uint64(31)
        return keys


class ValidationSplit:
    """Sends each document to `validation` with the chance `share`, and otherwise to `train`."""

    def __init__(self, train: Sink, validation: Sink, share: float, seed: int) -> None:
        self._train, self._validation = train, validation
        self._threshold = np.uint64(int(share * 2**64))
        self._keys = _RandomKeys("validation", seed)

    def write(self, rows: TokenRows) -> None:
        held_out = self._keys.draw(len(rows.lengths)) < self._threshold
        self._train.write(rows.where(~held_out))
        self._validation.write(rows.where(held_out))

    def finish(self) -> None:
        self._train.finish()
        self._validation.finish()


class FixedRows:
    """Joins the documents and cuts them into rows of `length` ids. The last, short row is left out."""

    def __init__(self, sink: Sink, length: int) -> None:
        self._sink = sink
        self._length = length
        self._rest: list[TokenRows] = []
        self._rest_size = 0

    def write(self, rows: TokenRows) -> None:
        self._rest.append(rows)
        count, self._rest_size = divmod(self._rest_size + len(rows.ids), self._length)
        if count:
            lengths = np.append(np.full(count, self._length, LENGTH_TYPE), self._rest_size)
            full, rest = TokenRows.join(self._rest)._replace(lengths=lengths).cut(count)
            self._rest = [rest]
            self._sink.write(full)

    def finish(self) -> None:
        self._sink.finish()


class Shuffle:
    """Puts all documents in a uniformly random order, by sorting them on random keys."""

    def __init__(self, sink: Sink, seed: int, scratch: Path) -> None:
        self._sink = sink
        self._keys = _RandomKeys("shuffle", seed)
        self._sorter = _Sorter(scratch, bits_left=64)

    def write(self, rows: TokenRows) -> None:
        self._sorter.add(self._keys.draw(len(rows.lengths)), rows)

    def finish(self) -> None:
        for rows in self._sorter.sorted():
            self._sink.write(rows)
        self._sink.finish()


class _Sorter:
    """Sorts rows whose keys differ only in their last `bits_left` bits: a radix sort, on disk if need be."""

    def __init__(self, scratch: Path, bits_left: int) -> None:
        self._scratch = scratch
        self._shift = bits_left - _PILE_BITS
        self._keys: list[Keys] = []
        self._rows: list[TokenRows] = []
        self._size = 0
        self._piles: set[int] = set()
        self._names: list[str] = []  # of the columns

    def add(self, keys: Keys, rows: TokenRows) -> None:
        # Dealing out before adding lets a pile of one huge document come to rest.
        if self._size > SHUFFLE_MEMORY and self._shift >= 0:
            self._deal_out()
        if len(keys):
            self._keys.append(keys)
            self._rows.append(rows)
            # Sorting costs far more memory for a row than for an id, and a piece has arrays of its own.
            self._size += rows.size + 56 * len(keys) + 512

    def sorted(self) -> Iterator[TokenRows]:
        if not self._piles:
            if self._rows:
                yield self._take_sorted()[1]
            return
        self._deal_out()
        for number in sorted(self._piles):
            path = self._pile(number)
            sorter = _Sorter(path, self._shift)
            with path.open("rb") as file:
                while file.peek(1):
                    keys, lengths = np.load(file), np.load(file)
                    sorter.add(keys, TokenRows({name: np.load(file) for name in self._names}, lengths))
            path.unlink()
            yield from sorter.sorted()

    def _pile(self, number: int) -> Path:
        return self._scratch.with_name(f"{self._scratch.name}-{number}")

    def _take_sorted(self) -> tuple[Keys, TokenRows]:
        keys, rows = np.concatenate(self._keys), TokenRows.join(self._rows)
        self._keys, self._rows, self._size = [], [], 0
        order = np.argsort(keys)
        return keys[order], rows.in_order(order)

    def _deal_out(self) -> None:
        if not self._rows:
            return
        keys, rows = self._take_sorted()
        self._names = list(rows.columns)
        numbers = keys >> np.uint64(self._shift) & np.uint64(2**_PILE_BITS - 1)
        for number, start, count in zip(
            *np.unique(numbers, return_index=True, return_counts=True), strict=True
        ):
            dealt, rows = rows.cut(count)
            self._piles.add(int(number))
            with self._pile(number).open("ab") as file:
                for array in (keys[start : start + count], dealt.lengths, *dealt.columns.values()):
                    np.save(file, array)
