"""Turn what the user names (files, folders, globs, URLs, "-") into a list of files, in a fixed order."""

import contextlib
import glob
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from piecework.corpus import remote
from piecework.corpus.names import corpus_files, format_of_name, is_url, is_web, without_secrets
from piecework.corpus.records import InputFormat
from piecework.errors import InputTypeError, MissingFileError, PieceworkError, UsageError

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_STANDARD_INPUT = "-"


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
        if not is_url(self.location):
            return Path(self.location).open("rb")
        return remote.open_file(self.location, self.seekable)

    @property
    def seekable(self) -> bool:
        """Not every web server serves ranges, so only Parquet, which cannot do without, asks for them."""
        return self.size is not None and (not is_web(self.location) or format_of_name(self.name) == "parquet")

    def has_changed(self) -> bool:
        """Whether the file differs from when it was listed."""
        if self.size is None:
            return False
        describe = _remote_source if is_url(self.location) else _local_source
        with reading_errors(self.name):
            return describe(self.location)[2:] != self[2:]


def find_sources(
    inputs: Inputs, input_format: InputFormat | None, ignore: Callable[[str], bool] = lambda _: False
) -> list[Source]:
    """List the files of `inputs`. Folders and globs leave out the paths that `ignore` picks."""
    names = _names(inputs)
    for url in filter(is_url, names):
        with reading_errors(url):
            remote.forget_listings(url)
    sources: list[Source] = []
    for name in names:
        with reading_errors(name):
            if name == _STANDARD_INPUT:
                found = [Source("standard input", name)]
            elif is_url(name):
                found = list(map(_remote_source, remote.list_files(name, input_format)))
            else:
                found = list(_find_local(name, input_format, ignore))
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
        place = error.filename or without_secrets(name)
        raise MissingFileError(f"Cannot read {place}: {error.strerror or error}.") from error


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


def _remote_source(url: str) -> Source:
    return Source(without_secrets(url), url, *remote.size_and_version(url))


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
        paths = glob.glob(name, recursive=True)  # noqa: PTH207
        matches = sorted(path.replace(os.sep, "/") for path in paths if not ignore(path))
        if "**" in name:  # it has listed the folders' files already
            matches = [path for path in matches if not Path(path).is_dir()]
    for match in matches:
        if Path(match).is_dir():
            files = [path for path in _walk(Path(match)) if not ignore(path)]
            yield from map(_local_source, corpus_files(match, files, input_format))
        else:
            yield _local_source(match)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Follow links, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not path.name.startswith("."):
            yield from _walk(path, above | {real}) if path.is_dir() else [path.as_posix()]
