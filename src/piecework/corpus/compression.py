"""Undo gzip, bzip2, xz and zstd. The first bytes decide, whatever the name says."""

import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from piecework.corpus.streams import CHUNK_SIZE, Stream, chunks_of, damage_errors
from piecework.extras import require

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MAGICS = re.compile(
    rb"(?P<gzip>\x1f\x8b)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # a frame, or a skippable one as pzstd writes
)


def decompressed(stream: Stream) -> Iterator[bytes] | None:
    """Return the content of a stream that is compressed, and otherwise None."""
    magic = _MAGICS.match(stream.head)
    if magic is None:
        return None
    damage: tuple[type[Exception], ...]
    if magic["gzip"]:
        chunks, damage = chunks_of(gzip.GzipFile(fileobj=stream.file, mode="rb")), (zlib.error,)
    elif magic["bzip2"]:
        import bz2

        chunks, damage = _every_stream(stream.file, bz2.BZ2Decompressor), ()
    elif magic["xz"]:
        import lzma

        chunks = _every_stream(stream.file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
        damage = (lzma.LZMAError,)
    else:
        zstd = require(_ZSTD, f"Reading {stream.name}", extra="corpus")
        file = zstd.open(stream.file, options={zstd.DecompressionParameter.window_log_max: 31})
        chunks, damage = chunks_of(file), (zstd.ZstdError,)
    return _checked(chunks, f"{stream.name}: its {magic.lastgroup} data", damage)


def _checked(chunks: Iterator[bytes], what: str, damage: tuple[type[Exception], ...]) -> Iterator[bytes]:
    with damage_errors(f"{what} is damaged or cut short", (EOFError, OSError, *damage)):
        yield from chunks


def _every_stream(file: IO[bytes], new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """`lzma.open` and `bz2.open` take padding, or damage at the start of a later stream, for the end."""
    data = b""
    while data or (data := file.read(CHUNK_SIZE)):
        if not (data := data.lstrip(b"\0")):
            continue
        decompressor = new_decompressor()
        while not decompressor.eof:
            if decompressor.needs_input and not data and not (data := file.read(CHUNK_SIZE)):
                raise EOFError("the file ends before its stream does")
            yield decompressor.decompress(data, CHUNK_SIZE)
            data = b""
        data = decompressor.unused_data
