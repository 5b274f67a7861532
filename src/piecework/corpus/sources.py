"""Turn what the user names (files, folders, globs, URLs, "-") into a list of files, in a fixed order."""

import contextlib
import glob
import logging
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

from piecework.corpus import remote
from piecework.corpus.folders import corpus_files, is_hidden, is_hidden_from, is_litter
from piecework.corpus.options import InputFormat
from piecework.corpus.urls import is_url, without_secrets
from piecework.errors import InputTypeError, MissingFileError, PieceworkError, UsageError

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_STANDARD_INPUT = "-"
_LOCAL_URL = "file://"

_log = logging.getLogger("piecework")


class Source(NamedTuple):
    """One file. A pipe has only a name and a location."""

    name: str  # as the user knows it, and without secrets
    location: str  # an absolute path or a URL, which any worker can open
    size: int | None = None
    version: str | None = None  # changes when the content does
    seekable: bool = False
    # A local file's ctime. Unlike `version`, it cannot be put back, and it differs between copies.
    touched: int | None = None

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    def open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open the bytes as they are stored."""
        if self.location == _STANDARD_INPUT:
            return contextlib.nullcontext(sys.stdin.buffer)
        if not is_url(self.location):
            return Path(self.location).open("rb")
        return remote.open_file(self.location, self.size, self.seekable)

    def has_changed(self) -> bool:
        """Whether the file differs from when it was listed."""
        if self.size is None:
            return False
        if is_url(self.location):
            remote.forget_listings(self.location)
            return remote.size_and_version(self.location) != (self.size, self.version)
        with reading_errors(self.name):
            now = _local_source(self.location)
        return (now.size, now.version) != (self.size, self.version) or self.touched not in (None, now.touched)


def find_sources(
    inputs: Inputs, input_format: InputFormat | None, ignore: Callable[[str], bool] = lambda _: False
) -> list[Source]:
    """List the files of `inputs`. Folders and globs leave out the paths that `ignore` picks."""
    names = _names(inputs)
    for name in names:
        if is_url(name) and not name.startswith(_LOCAL_URL):
            remote.forget_listings(name)
    sources: list[Source] = []
    for name in names:
        if len(names) > 1 and is_litter(Path(name).name):  # the shell has expanded a glob
            _log.warning("Left out %s, which is no data.", without_secrets(name))
            continue
        with reading_errors(name):
            found = _find(name, input_format, ignore)
        if not found:
            raise MissingFileError(f"Found no file to read at {without_secrets(name)}.")
        sources += found
    return sources


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Name the input in what goes wrong while it is read."""
    try:
        yield
    except PieceworkError:
        raise
    except OSError as error:
        place = without_secrets(name) if is_url(name) else error.filename or name
        raise MissingFileError(f"Cannot read {place}: {error.strerror or error}.") from (
            None if is_url(name) else error
        )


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


def _find(name: str, input_format: InputFormat | None, ignore: Callable[[str], bool]) -> list[Source]:
    if name == _STANDARD_INPUT:
        return [Source("standard input", name)]
    if name.startswith(_LOCAL_URL):  # fsspec would not follow links to folders
        path = name.removeprefix(_LOCAL_URL)
        path = path.removeprefix("/") if Path(path[1:]).drive else path
        found = _find_local(path if Path(path).exists() else unquote(path), input_format, ignore)
        return [source._replace(name=_LOCAL_URL + source.name) for source in found]
    if is_url(name):
        return list(map(_remote_source, remote.list_files(name, input_format)))
    return list(_find_local(name, input_format, ignore))


def _remote_source(url: str) -> Source:
    size, version = remote.size_and_version(url)
    return Source(without_secrets(url), url, size, version, size is not None and remote.can_seek(url))


def _local_source(name: str) -> Source:
    path = Path(name)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        return Source(name, name)
    return Source(
        name, str(path.absolute()), status.st_size, str(status.st_mtime_ns), True, status.st_ctime_ns
    )


def _find_local(
    name: str, input_format: InputFormat | None, ignore: Callable[[str], bool]
) -> Iterator[Source]:
    matches = [name]
    if not Path(name).exists() and glob.has_magic(name):
        pattern = name.replace(os.sep, "/")
        # Path.glob takes no absolute pattern.
        paths = (path.replace(os.sep, "/") for path in glob.glob(name, recursive=True))  # noqa: PTH207
        matches = sorted(path for path in paths if not ignore(path) and not is_hidden_from(pattern, path))
        if "**" in name:  # it has listed the folders' files already
            matches = [path for path in matches if not Path(path).is_dir()]
    for match in matches:
        if (folder := Path(match)).is_dir():
            files = {path.relative_to(folder).as_posix(): path.as_posix() for path in _walk(folder)}
            kept = [inner for inner, path in files.items() if not ignore(path)]
            yield from (_local_source(files[inner]) for inner in corpus_files(match, kept, input_format))
        else:
            yield _local_source(match)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Follow links, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not is_hidden(path.name):
            yield from _walk(path, above | {real}) if path.is_dir() else [path]
