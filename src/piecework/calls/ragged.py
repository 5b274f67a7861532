"""Many rows of ids in three flat arrays, and the texts that they are made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from piecework import _native
from piecework.engine import Engine
from piecework.errors import InputTypeError, UnsupportedError, UsageError
from piecework.extras import require
from piecework.stored import public


@public("piecework")
@dataclass(frozen=True, eq=False, repr=False)
class Ragged(Sequence[NDArray[np.int32]]):
    """Rows of token ids, back to back: `rows[i]` is the view `ids[bounds[i]:bounds[i + 1]]`.

    `offsets`, if it was asked for, holds the start and end character of each id in its own text.
    """

    ids: NDArray[np.int32]
    bounds: NDArray[np.int64]
    offsets: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, index: int) -> NDArray[np.int32]: ...
    @overload
    def __getitem__(self, index: slice) -> "Ragged": ...
    def __getitem__(self, index: int | slice) -> "NDArray[np.int32] | Ragged":
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return self.ids[self.bounds[rows] : self.bounds[rows + 1]]
        if rows.step != 1:
            return _joined([self[row : row + 1] for row in rows] or [self[:0]])
        bounds = self.bounds[rows.start : max(rows.start, rows.stop) + 1]
        tokens = slice(bounds[0], bounds[-1])
        return Ragged(
            self.ids[tokens], bounds - bounds[0], None if self.offsets is None else self.offsets[tokens]
        )

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return (self.ids[start:end] for start, end in pairwise(self.bounds.tolist()))

    def __repr__(self) -> str:
        return f"Ragged({len(self)} rows, {len(self.ids)} ids)"

    def tolist(self) -> list[list[int]]:
        """Return the rows as Python lists."""
        return [row.tolist() for row in self]

    def to_arrow(self) -> Any:
        """Return the rows as a `pyarrow.LargeListArray` of int32 that shares their memory."""
        pyarrow = require("pyarrow", "Ragged.to_arrow", extra="corpus")
        return pyarrow.LargeListArray.from_arrays(pyarrow.array(self.bounds), pyarrow.array(self.ids))


def encode_whole(
    engine: Engine,
    texts: Any,
    add_special_tokens: bool,
    split_special_tokens: bool,
    offsets: bool,
    threads: int,
) -> Ragged:
    """Encode whole texts, back to back. The engine's arrays are not copied unless Arrow's come in chunks."""
    frame = engine.frame if add_special_tokens else ((), ())
    if frame is None:
        raise UnsupportedError(
            "This model's template does not hold its text exactly once. "
            "Call the tokenizer instead, or pass add_special_tokens=False."
        )
    before, after = frame
    parts = []
    for part in native_texts(texts):
        encoder = engine.encoder(split_special_tokens)
        encode = partial(encoder.encode_rows, part, threads=threads, before=before, after=after)
        rows = encode(_native.Detail.SPANS if offsets else _native.Detail.IDS)
        if offsets and (trimmer := engine.token_strings.trimmer):
            if trimmer.needs_spellings(rows):
                rows = encode(_native.Detail.SPELLINGS)
            trimmer.trim(rows, len(before))
        parts.append(Ragged(rows.ids, rows.bounds, rows.spans if offsets else None))
    return _joined(parts)


def _joined(parts: list[Ragged]) -> Ragged:
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])
    offsets = [part.offsets for part in parts if part.offsets is not None]
    ids = np.concatenate([part.ids for part in parts])
    return Ragged(ids, np.cumsum(lengths, dtype=np.int64), np.concatenate(offsets) if offsets else None)


def native_texts(texts: Any) -> list[_native.Texts]:
    """Return `texts` as the engine reads them, in place: one part for each chunk of an Arrow column."""
    # Not by a look at sys.modules, where another thread may be halfway through importing pyarrow.
    if any(kind.__module__ == "pyarrow.lib" for kind in type(texts).__mro__):
        import pyarrow

        if isinstance(texts, pyarrow.Array | pyarrow.ChunkedArray):
            return _arrow_texts(pyarrow, texts)
    if isinstance(texts, str | bytes) or not (hasattr(texts, "__iter__") or hasattr(texts, "__getitem__")):
        raise InputTypeError(f"Expected many texts, such as a list of str, not one {type(texts).__name__}.")
    return [_native.Texts(texts)]


def _arrow_texts(pyarrow: Any, column: Any) -> list[_native.Texts]:
    values = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
    if values not in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view()):
        raise InputTypeError(f"Expected an Arrow column of strings, not of {column.type}.")
    if column.type not in (pyarrow.string(), pyarrow.large_string()):
        column = column.cast(pyarrow.large_string())
    if column.null_count:
        row = column.is_null().to_pylist().index(True)
        raise UsageError(f"Text {row} is null. Drop such rows, or use `column.fill_null('')`.")
    chunks = column.chunks if isinstance(column, pyarrow.ChunkedArray) else [column]
    offset_type = np.int32 if column.type == pyarrow.string() else np.int64
    parts = []
    for chunk in filter(len, chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(offsets, offset_type, count=chunk.offset + len(chunk) + 1)[chunk.offset :]
        parts.append(_native.Texts.from_utf8(data or b"", bounds.astype(np.int64)))
    return parts or [_native.Texts(())]
