"""A file's content as it is read, whether it comes from a disk, a pipe or an archive."""

import codecs
import contextlib
import io
import re
import select
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from piecework import _native
from piecework.corpus.records import is_text
from piecework.errors import FileFormatError, PieceworkError
from piecework.files import encoding_of, refuse_lfs_pointer

CHUNK_SIZE = 1 << 18

_HEAD_SIZE = 4096
_CONTROLS = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")

# Undecodable bytes become a surrogate, which is invalid as UTF-8 too: the record that holds them is then
# found, and named by its line, as in a UTF-8 file.
_MARK_DAMAGE = "piecework.mark_damage"
codecs.register_error(_MARK_DAMAGE, lambda error: ("\udcff", error.end))


class Stream:
    """A file's content, and its first bytes. It is `stored_as_is` until a step has had to change it."""

    def __init__(self, file: IO[bytes], name: str, seekable: bool, layers: int = 0) -> None:
        self.name = name
        self.layers = layers  # of archives and compression around it
        self.stored_as_is = seekable
        self._stored = file if seekable else None
        self._piped = 0
        self._start(file if seekable else reader_of(self._counted(file)))

    def position(self) -> int:
        """Return how far the stored bytes have been read."""
        return self._stored.tell() if self._stored else self._piped

    def _counted(self, file: IO[bytes]) -> Iterator[bytes]:
        is_pipe = isinstance(getattr(file, "raw", None), io.FileIO)
        for chunk in _arriving(file) if is_pipe else chunks_of(file):
            _native.poll_interrupt()
            self._piped += len(chunk)
            yield chunk

    def _start(self, file: IO[bytes]) -> None:
        self.head = file.read(_HEAD_SIZE)
        if self.stored_as_is:
            file.seek(0)
            self.file = file
        else:
            self.file = reader_of(chunks_of(file, self.head))

    def replace(self, chunks: Iterator[bytes]) -> None:
        """Continue with content that is made from `file`."""
        self.stored_as_is = False
        self._start(reader_of(chunks))

    @contextlib.contextmanager
    def random_access(self) -> Iterator[IO[bytes]]:
        """Give the content as a file that can seek, by way of a temporary one if need be."""
        if self.stored_as_is:
            yield self.file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self.file, copy, CHUNK_SIZE)
            copy.seek(0)
            yield copy

    def is_not(self, promised: str) -> FileFormatError:
        """Return the error for content that is not what its name says."""
        refuse_lfs_pointer(self.name, self.head)
        fault = f"not {promised}, or its start is damaged" if self.head else "empty"
        return FileFormatError(f"{self.name} is {fault}.")

    def decode(self, encoding: str | None) -> None:
        """Continue in UTF-8, after any byte order mark. A mark counts for more than `encoding`."""
        chosen = encoding_of(self.head, unmarked=encoding or "")
        codec = codecs.lookup(chosen or "utf-8").name
        stored = self.head
        if codec not in ("utf-8", "utf-8-sig"):
            texts = codecs.iterdecode(chunks_of(self.file), codec, _MARK_DAMAGE)
            self.replace(text.encode(errors="surrogatepass") for text in texts)
        if self.head.startswith(codecs.BOM_UTF8):
            self.head = self.head[len(self.file.read(len(codecs.BOM_UTF8))) :]
        if _is_binary(self.head if codec.startswith(("utf-16", "utf-32")) else stored):
            raise FileFormatError(
                f"{self.name} is not text, nor in another format that can be read. It is binary data, or "
                "UTF-16 without a byte order mark. Save its text as UTF-8."
            )
        refuse_lfs_pointer(self.name, self.head)


def _is_binary(head: bytes) -> bool:
    """A tenth of random bytes are control characters, as is a byte of most signatures. Text has few."""
    if head.startswith(b"%PDF-") or head.count(0) > len(head) // 8:
        return True
    has_controls = bool(_CONTROLS.search(head, 0, 8)) or len(_CONTROLS.findall(head)) > len(head) // 32
    return has_controls and not is_text(codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(head))


@contextlib.contextmanager
def damage_errors(message: str, kinds: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    """Turn what a library raises for damaged content, by default anything, into an error with its cause."""
    try:
        yield
    except kinds as error:
        if isinstance(error, PieceworkError) or getattr(error, "errno", None):  # the store's or the disk's
            raise
        raise FileFormatError(f"{message} ({str(error) or type(error).__name__}).") from None


def chunks_of(file: Any, first: bytes = b"") -> Iterator[bytes]:
    """Yield `first`, and then the rest of a file."""
    yield first
    while chunk := file.read(CHUNK_SIZE):
        yield chunk


def _arriving(pipe: Any) -> Iterator[bytes]:
    """Yield what comes through a pipe. In a thread of `pack`, Ctrl-C would not end a plain read."""
    while True:
        with contextlib.suppress(OSError, ValueError):  # Windows can wait only for sockets
            while not select.select([pipe], [], [], 0.05)[0]:
                _native.poll_interrupt()
        if not (chunk := pipe.read1(CHUNK_SIZE)):
            return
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


def reader_of(chunks: Iterator[bytes]) -> IO[bytes]:
    """Return the chunks as a file."""
    return io.BufferedReader(_Joined(chunks), CHUNK_SIZE)
