"""Turn what the user names (files, folders, globs, URLs, "-") into a list of files, in a fixed order."""

import contextlib
import glob
import io
import logging
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from piecework.corpus.readers.records import InputFormat
from piecework.errors import InputTypeError, MissingExtraError, MissingFileError, UsageError
from piecework.extras import require

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_STANDARD_INPUT = "-"
_REMOTE_BUFFER_SIZE = 1 << 18
_COMPRESSED_SUFFIXES = {".gz", ".gzip", ".xz", ".zst", ".zstd"}
_FORMAT_OF_SUFFIX: dict[str, InputFormat] = {
    ".csv": "csv",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".md": "text",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".rst": "text",
    ".tsv": "csv",
    ".txt": "text",
}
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

_log = logging.getLogger("piecework")


class Source(NamedTuple):
    """One file. A pipe has neither `size` nor `version`."""

    name: str  # as the user knows it
    location: str  # an absolute path or a URL, which any worker can open
    size: int | None = None
    version: str | None = None  # changes when the content does

    def open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open the bytes as they are stored."""
        if self.location == _STANDARD_INPUT:
            return contextlib.nullcontext(sys.stdin.buffer)
        if not _is_url(self.location):
            return Path(self.location).open("rb")
        return io.BufferedReader(_RemoteFile(self), _REMOTE_BUFFER_SIZE)

    @property
    def seekable(self) -> bool:
        """Not every web server serves ranges, so only Parquet, which cannot do without, asks for them."""
        return self.size is not None and (
            not _is_web(self.location) or format_of_name(self.name) == "parquet"
        )

    def has_changed(self) -> bool:
        """Whether the file differs from when it was listed."""
        if self.size is None:
            return False
        describe = _remote_source if _is_url(self.location) else _local_source
        return describe(self.location)[2:] != self[2:]


class _RemoteFile(io.RawIOBase):
    """An fsspec file as an ordinary one: it reads lines slowly, and each store has errors of its own."""

    def __init__(self, source: Source) -> None:
        system, path = _file_system(source.location)
        streamed = {"block_size": 0} if _is_web(source.location) and not source.seekable else {}
        self._seekable = source.seekable
        self._file = self._call(system.open, path, "rb", **streamed)

    @staticmethod
    def _call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            raise OSError(f"{type(error).__name__}: {error}") from error

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = 0) -> int:
        self._file.seek(offset, whence)
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        data = self._call(self._file.read, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()


def format_of_name(name: str) -> InputFormat | None:
    """Return the format that a file's name promises: "a.JSONL.gz" gives "jsonl"."""
    path = PurePosixPath((name.partition("?")[0] if _is_url(name) else name).lower())
    if path.suffix in _COMPRESSED_SUFFIXES:
        path = PurePosixPath(path.stem)
    return _FORMAT_OF_SUFFIX.get(path.suffix)


def find_sources(
    inputs: Inputs, input_format: InputFormat | None, ignore: Callable[[str], bool] = lambda _: False
) -> list[Source]:
    """List the files of `inputs`. Folders and globs leave out the paths that `ignore` picks."""
    sources: list[Source] = []
    for name in _names(inputs):
        try:
            if name == _STANDARD_INPUT:
                found = [Source("standard input", name)]
            elif _is_url(name):
                found = list(_find_remote(name, input_format))
            else:
                found = list(_find_local(name, input_format, ignore))
        except OSError as error:
            cause = error.strerror or ("it was not found" if isinstance(error, FileNotFoundError) else error)
            raise MissingFileError(f"Cannot read {error.filename or name}: {cause}.") from error
        if not found:
            raise MissingFileError(f"Found no file to read at {name}.")
        sources += found
    return sources


def _names(inputs: Inputs) -> list[str]:
    try:
        names = [
            os.fsdecode(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
        ]
    except TypeError as error:
        raise InputTypeError(f"Inputs must be paths or URLs: {error}.") from None
    if not names:
        raise UsageError("Name at least one input: a file, a folder, a glob, a URL, or - for standard input.")
    return names


def _is_url(name: str) -> bool:
    return "://" in name


def _is_web(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def _local_source(name: str) -> Source:
    path = Path(name)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        return Source(name, name)
    return Source(name, str(path.absolute()), status.st_size, str(status.st_mtime_ns))


def _find_local(
    name: str, input_format: InputFormat | None, ignore: Callable[[str], bool]
) -> Iterator[Source]:
    matches = [name]
    if not Path(name).exists() and glob.has_magic(name):
        # Path.glob takes no absolute pattern, and does not pass over hidden files.
        matches = sorted(path for path in glob.glob(name, recursive=True) if not ignore(path))  # noqa: PTH207
        if "**" in name:  # it has listed the folders' files already
            matches = [path for path in matches if not Path(path).is_dir()]
    for match in matches:
        if Path(match).is_dir():
            files = [path for path in _walk(Path(match)) if not ignore(path)]
            yield from map(_local_source, _corpus_files(match, files, input_format))
        else:
            yield _local_source(match)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Follow links, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not path.name.startswith("."):
            yield from _walk(path, above | {real}) if path.is_dir() else [path.as_posix()]


def _corpus_files(folder: str, files: Iterable[str], input_format: InputFormat | None) -> list[str]:
    """Choose among a folder's files, and say which were left out."""
    chosen: list[str] = []
    others: list[str] = []
    for name in sorted(files):
        kind = format_of_name(name)
        if input_format is None:
            wanted = kind and PurePosixPath(name).stem.upper() not in ("README", "LICENSE")
        else:
            wanted = input_format == "text" or kind in (input_format, None)
        (chosen if wanted else others).append(name)
    if others:
        _log.warning(
            "%s: left out %d of its files by their names, such as %r. To read them, name them or use a glob.",
            *(folder, len(others), others[0]),
        )
    return chosen


def _file_system(url: str) -> tuple[Any, str]:
    fsspec = require("fsspec", "Reading from a URL", extra="corpus")
    try:
        system, path = fsspec.core.url_to_fs(url)
    except ImportError as error:
        raise MissingExtraError(f"Cannot read {url}: {error}") from error
    except ValueError as error:
        raise UsageError(f"Cannot read {url}: {error}") from error
    return system, path


def _remote_source(url: str) -> Source:
    system, path = _file_system(url)
    details = system.info(path)
    version = next((str(details[key]) for key in _VERSION_KEYS if details.get(key)), None)
    # A query may hold a signature, which belongs in no message or manifest.
    return Source(url.partition("?")[0] if _is_web(url) else url, url, details.get("size"), version)


def _find_remote(url: str, input_format: InputFormat | None) -> Iterator[Source]:
    system, path = _file_system(url)
    if _is_web(url) or "::" in url or system.isfile(path):
        return iter([_remote_source(url)])
    if glob.has_magic(path):
        paths = sorted(
            path for path, entry in system.glob(path, detail=True).items() if entry["type"] == "file"
        )
    else:
        visible = [found for found in system.find(path) if "/." not in found[len(path) :]]
        paths = _corpus_files(url, visible, input_format)
    return (_remote_source(system.unstrip_protocol(path)) for path in paths)
