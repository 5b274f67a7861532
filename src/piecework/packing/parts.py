"""Parts: the files in which finished work waits to be joined.

A part holds a frame for each block of one unit, then an empty last frame. Frames carry checksums, so after a
crash the sound ones are known without any other record, and nothing has to be flushed to disk. A frame's
bytes and place follow from the part's name: two workers that write the same part do each other no harm.
"""

import json
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import xxhash

from piecework.corpus.records import BadRecord, Extent
from piecework.packing.token_rows import LENGTH_TYPE, TokenRows

VERSION = 4

# Whether it is the last, and the bytes of its description, lengths and columns.
_HEADER = struct.Struct("<4Q")
_CHECKSUM_SIZE = 8


class Frame(NamedTuple):
    """What a block of input gave."""

    rows: TokenRows
    bad: list[BadRecord]
    extent: Extent
    truncated: int = 0
    is_last: bool = False


LAST_FRAME = Frame(TokenRows({}, np.empty(0, LENGTH_TYPE)), [], Extent(), is_last=True)


def open_part(path: Path) -> IO[bytes]:
    """Open a part to read and write, keeping what it holds."""
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666), "r+b")


def write_frame(file: IO[bytes], frame: Frame) -> None:
    """Write a frame at the file's position."""
    lengths = frame.rows.lengths.astype(LENGTH_TYPE, copy=False)
    columns = frame.rows.columns
    types = {name: column.dtype.str for name, column in columns.items()}
    description = json.dumps([frame.bad, frame.extent, frame.truncated, types]).encode()
    sections = [memoryview(description), lengths.data, *(column.data for column in columns.values())]
    sizes = len(description), lengths.nbytes, sum(column.nbytes for column in columns.values())
    header = _HEADER.pack(frame.is_last, *sizes)
    checksum = xxhash.xxh3_64(header)
    file.write(header)
    for section in sections:
        checksum.update(section)
        file.write(section)
    file.write(checksum.digest())
    file.flush()


def read_frames(file: IO[bytes]) -> Iterator[Frame]:
    """Yield the frames from the file's position as far as they are sound, and leave it after them."""
    file_size = os.fstat(file.fileno()).st_size
    while True:
        start = file.tell()
        frame = _read_frame(file, file_size - start)
        if frame is None:
            file.seek(start)
            return
        yield frame
        if frame.is_last:
            return


def _read_frame(file: IO[bytes], room: int) -> Frame | None:
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size:
        return None
    is_last, *sizes = _HEADER.unpack(header)
    if _HEADER.size + sum(sizes) + _CHECKSUM_SIZE > room:
        return None
    description, lengths, data = sections = [file.read(size) for size in sizes]
    checksum = xxhash.xxh3_64(header)
    for section in sections:
        checksum.update(section)
    if file.read(_CHECKSUM_SIZE) != checksum.digest():
        return None
    bad, extent, truncated, types = json.loads(description)
    row_lengths, columns, start = np.frombuffer(lengths, LENGTH_TYPE), {}, 0
    for name, kind in types.items():
        columns[name] = np.frombuffer(data, kind, int(row_lengths.sum()), start)
        start += columns[name].nbytes
    rows = TokenRows(columns, row_lengths)
    return Frame(rows, [BadRecord(*record) for record in bad], Extent(*extent), truncated, bool(is_last))
