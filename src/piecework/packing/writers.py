"""Write rows to token files: one writer a format, and the cutting into shards."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from piecework.extras import require
from piecework.packing.manifest import STORED_TYPES, File, Settings, Shard, describe_file
from piecework.packing.megatron import Lengths, index_chunks
from piecework.packing.token_rows import FIRST, IDS, LENGTH_TYPE, MASK, Column, TokenRows, labels_of

# Flushing as we go lets the disk work while the cores do.
_FLUSH_SIZE = 64 << 20
_ROW_GROUP_SIZE = 8 << 20
_MASK_SUFFIX = ".mask"
_CHAT_COLUMNS = {"labels": np.dtype(np.int32), "seq_lengths": np.dtype(np.int32)}
# With labels there is twice as much to write. This takes half the time of the defaults, for 30% more bytes.
_QUICK_PARQUET = {
    "column_encoding": "DELTA_BINARY_PACKED",
    "compression": "none",
    "use_dictionary": False,
    "write_statistics": False,
}


class Draft:
    """A new file that is checksummed as it is written. `cleanup` closes it if it is never finished."""

    def __init__(self, path: Path, cleanup: contextlib.ExitStack) -> None:
        self.path = path
        self.file = path.open("wb")
        cleanup.callback(self._abandon)
        self._checksum = xxhash.xxh3_128()
        self._flushed = 0

    def write(self, data: bytes | memoryview) -> None:
        """Append to the file."""
        self._checksum.update(data)
        self.file.write(data)
        if self.file.tell() - self._flushed >= _FLUSH_SIZE:
            self._flush()

    def finish(self) -> File:
        """Close the file, once it is safe on disk."""
        self._flush()
        self.file.close()
        return File(self.path.name, self._flushed, self._checksum.hexdigest())

    def _flush(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())
        if hasattr(os, "posix_fadvise"):  # the parts, which are yet to be read, have better use for the cache
            os.posix_fadvise(self.file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        self._flushed = self.file.tell()

    def _abandon(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, closing fails as writing did
            self.file.close()


class _Flat:
    """The ids back to back, with no header. The mask of conversations, a byte an id, lies beside them."""

    suffixes: tuple[str, ...] = (".bin",)

    def __init__(self, stem: str, settings: Settings, cleanup: contextlib.ExitStack) -> None:
        self._stem, self._settings, self._cleanup = stem, settings, cleanup
        self._id_type = np.dtype(STORED_TYPES[settings.dtype])
        self._draft = Draft(Path(stem + self.suffixes[0]), cleanup)
        self._mask = Draft(Path(stem + _MASK_SUFFIX), cleanup) if _has_mask_file(settings) else None
        self._start()

    def _start(self) -> None:
        pass

    def write(self, rows: TokenRows) -> None:
        self._draft.write(rows.ids.data)
        if self._mask:
            self._mask.write(rows.columns[MASK].data)

    def finish(self) -> list[File]:
        return self._finish() + ([self._mask.finish()] if self._mask else [])

    def _finish(self) -> list[File]:
        return [self._draft.finish()]


class _Megatron(_Flat):
    """The index needs the counts first, so the lengths wait in a file."""

    suffixes = (".bin", ".idx")

    def _start(self) -> None:
        self._lengths = Draft(Path(self._stem + ".lengths"), self._cleanup)

    def write(self, rows: TokenRows) -> None:
        super().write(rows)
        self._lengths.file.write(rows.lengths.astype(LENGTH_TYPE, copy=False).data)

    def _finish(self) -> list[File]:
        self._lengths.file.close()
        index = Draft(Path(self._stem + ".idx"), self._cleanup)
        for chunk in index_chunks(self._read_lengths, self._id_type):
            index.write(chunk)
        self._lengths.path.unlink()
        return [*super()._finish(), index.finish()]

    def _read_lengths(self) -> Iterator[Lengths]:
        with self._lengths.path.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield np.frombuffer(chunk, LENGTH_TYPE)


class _Npy(_Flat):
    """NumPy pads a header so that its first dimension can grow in place."""

    suffixes = (".npy",)

    def _start(self) -> None:
        self._tokens = 0
        self._draft.write(npy_header(0, self._settings))

    def write(self, rows: TokenRows) -> None:
        super().write(rows)
        self._tokens += len(rows.ids)

    def _finish(self) -> list[File]:
        self._draft.file.seek(0)
        self._draft.file.write(npy_header(self._tokens, self._settings))
        self._draft.finish()
        return [describe_file(self._draft.path)]


def npy_header(tokens: int, settings: Settings) -> bytes:
    """Return the start of an .npy file: a matrix if rows have one length, and otherwise a vector."""
    shape = (tokens // settings.row_length, settings.row_length) if settings.row_length else (tokens,)
    header = io.BytesIO()
    fields = {"descr": STORED_TYPES[settings.dtype], "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


class _Parquet(_Flat):
    """A list of ids a row, in the column that `datasets` and `Trainer` expect, and TRL's for chats."""

    suffixes = (".parquet",)

    def _start(self) -> None:
        self._arrow = require("pyarrow", "Writing Parquet", extra="corpus")
        parquet = require("pyarrow.parquet", "Writing Parquet", extra="corpus")
        kinds = {IDS: self._id_type} | (_CHAT_COLUMNS if self._settings.chat else {})
        lists = {name: self._arrow.list_(self._arrow.from_numpy_dtype(kind)) for name, kind in kinds.items()}
        self._schema = self._arrow.schema(lists)
        options = _QUICK_PARQUET if self._settings.chat else {}
        self._writer = parquet.ParquetWriter(self._draft.file, self._schema, **options)
        self._cleanup.callback(self._abandon)
        self._group: list[TokenRows] = []
        self._group_size = 0

    def write(self, rows: TokenRows) -> None:
        self._group.append(rows)
        self._group_size += rows.size
        if self._group_size >= _ROW_GROUP_SIZE:
            self._write_group()

    def _finish(self) -> list[File]:
        if self._group:
            self._write_group()
        self._writer.close()
        self._draft.finish()
        return [describe_file(self._draft.path)]

    def _write_group(self) -> None:
        rows = TokenRows.join(self._group)
        self._group, self._group_size = [], 0
        bounds = rows.bounds()
        columns = [(bounds, rows.ids)]
        if self._settings.chat:
            mask = rows.columns[MASK]
            starts = np.flatnonzero(mask == FIRST)
            lengths = np.diff(starts, append=len(mask)).astype(np.int32)
            columns += (
                (bounds, labels_of(rows.ids, mask, np.int32)),
                (np.searchsorted(starts, bounds), lengths),
            )
        lists = [
            self._arrow.ListArray.from_arrays(self._array(at.astype(np.int32)), self._array(items))
            for at, items in columns
        ]
        self._writer.write_table(self._arrow.Table.from_arrays(lists, schema=self._schema))

    def _array(self, values: Column) -> Any:
        """`pyarrow.array` would import pandas."""
        kind, buffer = self._arrow.from_numpy_dtype(values.dtype), self._arrow.py_buffer(values)
        return self._arrow.Array.from_buffers(kind, len(values), [None, buffer])

    def _abandon(self) -> None:
        with contextlib.suppress(OSError, self._arrow.ArrowException):
            self._writer.close()


_WRITERS: dict[str, type[_Flat]] = {"megatron": _Megatron, "bin": _Flat, "npy": _Npy, "parquet": _Parquet}


def suffixes_for(settings: Settings) -> tuple[str, ...]:
    """Return the endings of a shard's files, in their order."""
    return _WRITERS[settings.format].suffixes + (_MASK_SUFFIX,) * _has_mask_file(settings)


def _has_mask_file(settings: Settings) -> bool:
    return settings.chat and settings.format != "parquet"


class Shards:
    """Writes `stem`, or `stem-00000` and so on if shards have a size. A row is never divided among shards."""

    def __init__(self, stem: Path, settings: Settings, cleanup: contextlib.ExitStack) -> None:
        self.finished: list[Shard] = []
        self._stem, self._settings = stem, settings
        self._cleanup = cleanup.enter_context(contextlib.ExitStack())
        self._writer: _Flat | None = None
        self._rows = self._tokens = 0

    def write(self, rows: TokenRows) -> None:
        while len(rows.lengths):
            taken, rows = rows.cut(self._count_that_fits(rows))
            if len(taken.lengths):
                self._append(taken)
            if len(rows.lengths):
                self.finish()

    def finish(self) -> None:
        """End the shard under way."""
        if self._writer:
            self.finished.append(Shard(self._rows, self._tokens, self._writer.finish()))
            self._cleanup.close()
            self._writer, self._rows, self._tokens = None, 0, 0

    def _count_that_fits(self, rows: TokenRows) -> int:
        if self._settings.shard_size is None:
            return len(rows.lengths)
        ends = np.cumsum(rows.lengths)
        room = max(self._settings.shard_size // rows.ids.itemsize - self._tokens, 0)
        if not self._tokens:  # a shard without ids would not open, so it takes a document of any size
            room = max(room, int(ends[np.argmax(ends > 0)]))
        return int(np.searchsorted(ends, room, side="right"))

    def _append(self, rows: TokenRows) -> None:
        if not self._writer:
            number = "" if self._settings.shard_size is None else f"-{len(self.finished):05}"
            self._writer = _WRITERS[self._settings.format](
                f"{self._stem}{number}", self._settings, self._cleanup
            )
        self._writer.write(rows)
        self._rows += len(rows.lengths)
        self._tokens += len(rows.ids)
