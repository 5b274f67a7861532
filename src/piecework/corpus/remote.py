"""List and read the files behind URLs, with fsspec. A store's errors leave here without secrets."""

import contextlib
import glob
import io
from collections.abc import Iterator
from typing import IO, Any

from piecework.corpus.folders import corpus_files, is_hidden_from
from piecework.corpus.names import format_of_name
from piecework.corpus.options import InputFormat
from piecework.corpus.urls import divide_chain, is_web, links_of, scrubbed, without_secrets
from piecework.errors import MissingExtraError, MissingFileError, PieceworkError
from piecework.extras import require

_BUFFER_SIZE = 1 << 18
_FIRST_BYTE = {"Range": "bytes=0-0"}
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
        before, link, after = divide_chain(url)
        if is_web(link) or system.isfile(path):
            return [url]
        link, path = link.rstrip("/") if path else link, path.rstrip("/")

        def url_of(found: str) -> str:
            if path not in link:
                return f"{before}{system.unstrip_protocol(found)}{after}"
            # `unstrip_protocol` would lose the host and the query of "sftp://host/folder?key=value".
            start, _, end = link.rpartition(path) if path else (link, "", "")
            return f"{before}{start}{found}{end}{after}"

        def files_in(folder: str) -> list[str]:
            files = {found[len(folder) :].lstrip("/"): found for found in system.find(folder)}
            chosen = corpus_files(without_secrets(url_of(folder)), files, input_format)
            return [files[name] for name in chosen]

        if not glob.has_magic(path):
            return list(map(url_of, files_in(path)))
        paths = []
        for found, entry in sorted(system.glob(path, detail=True).items()):
            if is_hidden_from(path, found):
                continue
            if entry["type"] != "directory":
                paths.append(found)
            elif "**" not in path:  # which has listed the folders' files already
                paths += files_in(found)
        return list(map(url_of, paths))


def size_and_version(url: str) -> tuple[int | None, str | None]:
    """Return what the store knows of a file."""
    with _store(url) as (system, path):
        details = system.info(path)
    # Some stores quote a tag in one answer and not in another.
    versions = (str(details[key]).strip('"') for key in _VERSION_KEYS if details.get(key))
    return details.get("size"), next(versions, None)


def can_seek(url: str) -> bool:
    """Not every web server serves ranges, so it is asked for them only for Parquet, which gains most."""
    if not is_web(url):
        return True
    if format_of_name(without_secrets(url)) != "parquet":
        return False
    with _store(url) as (system, path), system.open(path, block_size=0, size=1, headers=_FIRST_BYTE) as file:
        return len(file.read(2) + file.read(2)) == 1


def open_file(url: str, size: int | None, seekable: bool) -> IO[bytes]:
    """Open a file as an ordinary one. fsspec's own reads lines slowly."""
    streamed = {"block_size": 0} if is_web(url) and not seekable else {}
    with _store(url) as (system, path):
        file = system.open(path, "rb", **streamed)
    return io.BufferedReader(_RawFile(url, system, file, size or 0, seekable), _BUFFER_SIZE)


class _RawFile(io.RawIOBase):
    def __init__(self, url: str, system: Any, file: Any, size: int, seekable: bool) -> None:
        self._url = url
        self._system = system  # an archive closes its files when it is dropped
        self._file = file
        self._size = size
        self._seekable = seekable
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = 0) -> int:
        with _store_errors(self._url):
            self._file.seek(offset, whence)
            self._position = int(self._file.tell())
        return self._position

    def readinto(self, buffer: Any) -> int:
        with _store_errors(self._url):
            data = self._file.read(len(buffer))
            if not data and self._position < self._size:
                raise EOFError(f"it ended after {self._position:,} of its {self._size:,} bytes")
        self._position += len(data)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        super().close()
        with _store_errors(self._url):
            self._file.close()


@contextlib.contextmanager
def _store(url: str) -> Iterator[tuple[Any, str]]:
    """Give the URL's file system, and its path there."""
    fsspec = require("fsspec", "Reading from a URL", extra="corpus")
    options = {}
    if is_web(last := links_of(url)[-1]):
        from piecework.corpus.web import web_options  # asyncio takes a while to import

        options = web_options(last)
    with _store_errors(url):
        if is_web(url):  # `url_to_fs` would take any "::" in it for a chain
            yield fsspec.filesystem("http", **options), url
        else:
            yield fsspec.core.url_to_fs(url, **({last.partition(":")[0]: options} if options else {}))


@contextlib.contextmanager
def _store_errors(url: str) -> Iterator[None]:
    """The store's own error is not chained, as a traceback would print it."""
    try:
        yield
    except PieceworkError:
        raise
    except Exception as error:
        kind = MissingExtraError if isinstance(error, ImportError) else MissingFileError
        cause = scrubbed(_describe(error), url).rstrip(".")
        failure = kind(f"Cannot read {without_secrets(url)}: {cause}.")
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # some crash reporters follow even one that is suppressed


def _describe(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        # Over HTTP, fsspec reports every failure as a missing file.
        return _describe(error.__cause__) if error.__cause__ else "it was not found"
    return f"{type(error).__name__}: {error}"
