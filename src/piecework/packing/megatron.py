"""Megatron's index, `PREFIX.idx`: a header and three arrays, little-endian and unpadded.

The arrays are each sequence's length in ids, its start in `PREFIX.bin` in bytes, and the bounds of the
documents in sequences. We write a document as one sequence, and an empty one as none.
"""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from piecework.errors import FileFormatError, LimitError, UnsupportedError
from piecework.files import refuse_lfs_pointer

_MAGIC = b"MMIDIDX\0\0"
_VERSION = 1
_HEADER = struct.Struct("<9sQBQQ")
_TYPE_OF_CODE = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2"}
_CHECKED_AT_ONCE = 1 << 20

Lengths = NDArray[np.int64]


def index_chunks(lengths: Callable[[], Iterator[Lengths]], id_type: np.dtype[Any]) -> Iterator[bytes]:
    """Yield the bytes of the index of documents whose `lengths()` can be read in pieces again and again."""
    counts = [(int(np.count_nonzero(piece)), len(piece)) for piece in lengths()]
    sequences, documents = map(sum, zip(*counts, strict=True))
    code = next(code for code, name in _TYPE_OF_CODE.items() if np.dtype(name) == id_type)
    yield _HEADER.pack(_MAGIC, _VERSION, code, sequences, documents + 1)
    for piece in lengths():
        if piece.max() >= 2**31:
            raise LimitError("A document has 2**31 tokens or more, which a Megatron index cannot record.")
        yield piece[piece > 0].astype("<i4").tobytes()
    total = 0
    for piece in lengths():
        starts = total + np.cumsum(piece) - piece
        yield (starts[piece > 0] * id_type.itemsize).astype("<i8").tobytes()
        total += int(piece.sum())
    yield bytes(8)
    total = 0
    for piece in lengths():
        bounds = total + np.cumsum(piece > 0, dtype=np.int64)
        yield bounds.astype("<i8").tobytes()
        total = int(bounds[-1])


class Index(NamedTuple):
    """A mapped index."""

    id_type: np.dtype[Any]
    lengths: NDArray[np.int32]
    starts: NDArray[np.int64]
    document_bounds: NDArray[np.int64]

    @property
    def documents(self) -> int:
        """How many there are."""
        return len(self.document_bounds) - 1

    def position(self, sequence: int) -> int:
        """Return the number of ids before a sequence, which may be the one past the last."""
        if sequence < len(self.starts):
            return int(self.starts[sequence]) // self.id_type.itemsize
        return self.position(sequence - 1) + int(self.lengths[-1]) if sequence else 0


def map_index(path: Path) -> Index:
    """Map an index, having checked its header and size."""
    with path.open("rb") as file:
        header = file.read(64)
    refuse_lfs_pointer(path, header)
    if len(header) < _HEADER.size or not header.startswith(_MAGIC):
        raise FileFormatError(f"{path} is not a Megatron index: it does not start with MMIDIDX and a header.")
    _, version, code, sequences, bounds = _HEADER.unpack_from(header)
    if version != _VERSION or code not in _TYPE_OF_CODE:
        raise UnsupportedError(
            f"{path} is of version {version} with type {code}; only integers in version 1 are read."
        )
    data = np.asarray(np.memmap(path, mode="r"))[_HEADER.size :]
    size = 12 * sequences + 8 * bounds
    if bounds < 1 or len(data) not in (size, size + sequences):  # a multimodal index adds a byte a sequence
        raise FileFormatError(
            f"{path} is damaged or cut short: its size does not fit the counts in its header."
        )
    lengths, starts, document_bounds = np.split(data[:size], [4 * sequences, 12 * sequences])
    return Index(
        np.dtype(_TYPE_OF_CODE[code]), lengths.view("<i4"), starts.view("<i8"), document_bounds.view("<i8")
    )


def check_index(index: Index, path: Path) -> None:
    """Refuse an index unless its sequences lie back to back, and its documents share them out in order."""
    end = 0
    for first in range(0, len(index.lengths), _CHECKED_AT_ONCE):
        piece = slice(first, first + _CHECKED_AT_ONCE)
        sizes = index.lengths[piece].astype(np.int64) * index.id_type.itemsize
        if sizes.min() < 0 or not np.array_equal(index.starts[piece], end + np.cumsum(sizes) - sizes):
            raise FileFormatError(f"{path} is damaged: its sequences do not follow one another.")
        end += int(sizes.sum())
    bounds = index.document_bounds
    pieces = (
        bounds[first : first + _CHECKED_AT_ONCE + 1] for first in range(0, len(bounds), _CHECKED_AT_ONCE)
    )
    if (
        bounds[0] != 0
        or bounds[-1] != len(index.lengths)
        or any((piece[1:] < piece[:-1]).any() for piece in pieces)
    ):
        raise FileFormatError(f"{path} is damaged: its documents do not follow one another.")
