"""Undo a file's compression and encoding, so that every text format reads plain UTF-8."""

import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any

from piecework.errors import FileFormatError
from piecework.extras import require
from piecework.files import encoding_of, refuse_lfs_pointer

_HEAD_SIZE = 4096
_CHUNK_SIZE = 1 << 18
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # a frame, and the skippable one of pzstd

# Undecodable bytes become a surrogate, which is invalid as UTF-8 too: the record that holds them is then
# found, and named by its line, as in a UTF-8 file.
_MARK_DAMAGE = "piecework.mark_damage"
codecs.register_error(_MARK_DAMAGE, lambda error: ("\udcff", error.end))


class Stream:
    """A file's content, and its first bytes. It is `stored_as_is` until a step has had to change it."""

    def __init__(self, file: IO[bytes], name: str, seekable: bool) -> None:
        self.name = name
        self.stored_as_is = seekable
        self._stored = file if seekable else None
        self._piped = 0
        self._start(file if seekable else _reader(self._counted(file)))

    def position(self) -> int:
        """Return how far the stored bytes have been read."""
        return self._stored.tell() if self._stored else self._piped

    def _counted(self, file: IO[bytes]) -> Iterator[bytes]:
        for chunk in _chunks(file):
            self._piped += len(chunk)
            yield chunk

    def _start(self, file: IO[bytes]) -> None:
        self.head = file.read(_HEAD_SIZE)
        if self.stored_as_is:
            file.seek(0)
            self.file = file
        else:
            self.file = _reader(_chunks(file, self.head))

    def _replace(self, chunks: Iterator[bytes]) -> None:
        self.stored_as_is = False
        self._start(_reader(chunks))

    def decompress(self) -> None:
        """Go by the first bytes, whatever the name says."""
        if self.head.startswith(b"\x1f\x8b"):
            self._replace(self._checked(_chunks(gzip.GzipFile(fileobj=self.file, mode="rb")), "gzip"))
        elif self.head.startswith(b"\xfd7zXZ\0"):
            self._replace(self._checked(_chunks(lzma.LZMAFile(self.file)), "xz"))  # noqa: SIM115
        elif self.head.startswith(_ZSTD_MAGICS):
            zstd = require(_ZSTD, f"Reading {self.name}", extra="corpus")
            file = zstd.open(self.file, options={zstd.DecompressionParameter.window_log_max: 31})
            self._replace(self._checked(_chunks(file), "zstd", zstd.ZstdError))

    def _checked(self, chunks: Iterator[bytes], kind: str, *errors: type[Exception]) -> Iterator[bytes]:
        damage: tuple[type[Exception], ...] = (
            EOFError,
            gzip.BadGzipFile,
            zlib.error,
            lzma.LZMAError,
            *errors,
        )
        try:
            yield from chunks
        except damage as error:
            raise FileFormatError(
                f"{self.name}: its {kind} data is damaged or cut short ({error})."
            ) from None

    def decode(self, encoding: str | None) -> None:
        """Continue in UTF-8, after any byte order mark. A mark counts for more than `encoding`."""
        chosen = encoding_of(self.head, unmarked=encoding or "")
        if chosen and codecs.lookup(chosen).name not in ("utf-8", "utf-8-sig"):
            texts = codecs.iterdecode(_chunks(self.file), chosen, _MARK_DAMAGE)
            self._replace(text.encode(errors="surrogatepass") for text in texts)
        if self.head.startswith(codecs.BOM_UTF8):
            self.head = self.head[len(self.file.read(len(codecs.BOM_UTF8))) :]
        if not chosen and self.head.count(0) > len(self.head) // 8:
            raise FileFormatError(
                f"{self.name} is full of zero bytes, so it is binary, or UTF-16 without a byte order mark. "
                "If it is text, name its --encoding (utf-16-le, utf-8)."
            )
        refuse_lfs_pointer(self.name, self.head)


def _chunks(file: Any, first: bytes = b"") -> Iterator[bytes]:
    yield first
    while chunk := file.read(_CHUNK_SIZE):
        yield chunk


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _reader(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Joined(chunks), _CHUNK_SIZE)
