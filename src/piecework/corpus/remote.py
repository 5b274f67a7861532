"""List and read the files behind URLs, with fsspec. Whatever a store raises leaves here as an `OSError`."""

import contextlib
import glob
import io
from collections.abc import Iterator
from typing import IO, Any

from piecework.corpus.names import corpus_files, divide_chain, is_web, without_secrets
from piecework.corpus.records import InputFormat
from piecework.errors import MissingExtraError, PieceworkError
from piecework.extras import require

_BUFFER_SIZE = 1 << 18
_SECONDS_OF_SILENCE = 300
# Where file systems keep what changes with a file's content, the most telling first.
_VERSION_KEYS = (
    "ETag",
    "etag",
    "md5Hash",
    "blob_id",
    "Last-Modified",
    "mtime",
    "LastModified",
    "last_modified",
    "created",
)


def forget_listings(url: str) -> None:
    """fsspec keeps a store's listings for as long as the process lives, so a change would go unseen."""
    with _store(url) as (system, _):
        system.invalidate_cache()


def list_files(url: str, input_format: InputFormat | None) -> list[str]:
    """Return the URLs of a file, a folder or a glob, in order."""
    with _store(url) as (system, path):
        if is_web(divide_chain(url)[1]) or system.isfile(path):
            return [url]
        if glob.has_magic(path):
            entries = system.glob(path, detail=True)
            paths = sorted(found for found, entry in entries.items() if entry["type"] == "file")
        else:
            visible = [found for found in system.find(path) if "/." not in "/" + found[len(path) :]]
            paths = corpus_files(without_secrets(url), visible, input_format)
        before, link, after = divide_chain(url)
        link, path = link.rstrip("/") if path else link, path.rstrip("/")
        if link.endswith(path):  # `unstrip_protocol` would lose the host of "sftp://host/folder"
            return [before + link.removesuffix(path) + found + after for found in paths]
        return [before + system.unstrip_protocol(found) + after for found in paths]


def size_and_version(url: str) -> tuple[int | None, str | None]:
    """Return what the store knows of a file."""
    with _store(url) as (system, path):
        details = system.info(path)
    # Some stores quote a tag in one answer and not in another.
    versions = (str(details[key]).strip('"') for key in _VERSION_KEYS if details.get(key))
    return details.get("size"), next(versions, None)


def open_file(url: str, seekable: bool) -> IO[bytes]:
    """Open a file as an ordinary one. fsspec's own reads lines slowly."""
    streamed = {"block_size": 0} if is_web(url) and not seekable else {}
    with _store(url) as (system, path):
        file = system.open(path, "rb", **streamed)
    return io.BufferedReader(_RawFile(system, file, seekable), _BUFFER_SIZE)


class _RawFile(io.RawIOBase):
    def __init__(self, system: Any, file: Any, seekable: bool) -> None:
        self._system = system  # an archive closes its files when it is dropped
        self._file = file
        self._seekable = seekable

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = 0) -> int:
        with _as_os_errors():
            self._file.seek(offset, whence)
            return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        with _as_os_errors():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


@contextlib.contextmanager
def _store(url: str) -> Iterator[tuple[Any, str]]:
    """Give the URL's file system, and its path there."""
    fsspec = require("fsspec", "Reading from a URL", extra="corpus")
    with _as_os_errors():
        try:
            found = fsspec.core.url_to_fs(url, **(_web_options(url) if is_web(url) else {}))
        except ImportError as error:
            raise MissingExtraError(f"Cannot read {without_secrets(url)}: {error}") from error
        yield found


def _web_options(url: str) -> dict[str, object]:
    """By default aiohttp allows five minutes for a whole file, and respells the escapes of a signed URL."""
    aiohttp = require("aiohttp", "Reading over HTTP", extra="corpus")
    timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=_SECONDS_OF_SILENCE)
    return {"timeout": timeout, "encoded": url.isascii() and " " not in url}


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except PieceworkError:
        raise
    except Exception as error:
        raise OSError(_describe(error)) from error


def _describe(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        # Over HTTP, fsspec reports every failure as a missing file.
        return _describe(error.__cause__) if error.__cause__ else "it was not found"
    return without_secrets(f"{type(error).__name__}: {error}")
