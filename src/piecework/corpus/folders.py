"""Which files of a folder, a glob or an archive hold data. The rules are the same on a disk and behind a URL.

A file is left out only if its name shows that it is no data. One whose name says nothing stops the command.
"""

import logging
import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from piecework.corpus.names import format_of_name, suffix_of
from piecework.corpus.options import InputFormat
from piecework.errors import FileFormatError

# What Spark, Hadoop, Office and the systems leave about. Others with an underscore, like _posts, are data.
_LITTER = re.compile(
    r"_temporary|_SUCCESS|_(common_|spark_)?metadata|_(started|committed)_\w+|__MACOSX|__pycache__"
    r"|~\$.*|Thumbs\.db|desktop\.ini|.*\.crc|.*_\$folder\$"
)
_OF_DATASETS = re.compile(r"dataset_(infos?|dict)\.json|cache-[0-9a-f]{16}\w*\.arrow")
_NOTES = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?|notice|makefile|dockerfile|(md5|sha\d+)sums", re.I)
_MEDIA = ".bmp .flac .gif .ico .jpeg .jpg .mp3 .mp4 .ogg .png .svg .tif .tiff .wav .webm .webp"
_TOOLING = ".bat .cff .cfg .idx .ini .ipynb .lock .md5 .py .pyc .sh .sha1 .sha256 .toml .yaml .yml"
_SAME_READER = {"json": "jsonl", "tsv": "csv"}

_log = logging.getLogger("piecework")


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name is a program's by-product."""
    return _LITTER.fullmatch(name) is not None


def is_hidden(name: str) -> bool:
    """Whether a listing passes over a file or folder of this name."""
    return (name.startswith(".") and name not in (".", "..")) or is_litter(name)


def is_hidden_from(pattern: str, path: str) -> bool:
    """Whether a glob reaches a path only by a wildcard's match of a hidden name."""
    spelled = [part for part in pattern.split("/") if not part.startswith(("*", "?", "["))]
    hidden = filter(is_hidden, path.split("/"))
    return any(not any(fnmatchcase(name, part) for part in spelled) for name in hidden)


class FileChoice:
    """Decides on the files of one folder or archive, by their paths within it."""

    def __init__(self, folder: str, input_format: InputFormat | None, paths: Collection[str] = ()) -> None:
        self._folder = folder
        self._format = input_format
        self._paths = paths  # all of them, where they are known beforehand
        self._example = ""
        self._left_out = 0

    def takes(self, path: str) -> bool:
        """Whether the file is read."""
        if any(map(is_hidden, path.split("/"))) or self._is_of_datasets(path):
            return False
        if self._holds_data(path):
            return True
        self._example = self._example or path
        self._left_out += 1
        return False

    def report(self) -> None:
        """Say which files were left out."""
        if self._left_out:
            _log.warning(
                "%s: left out %d of its files by their names, such as %r. "
                "To read them, name them or use a glob.",
                *(self._folder, self._left_out, self._example),
            )

    def _is_of_datasets(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        if name == "state.json":
            return posixpath.join(folder, "dataset_info.json") in self._paths
        return _OF_DATASETS.fullmatch(name) is not None

    def _holds_data(self, path: str) -> bool:
        kind, suffix = format_of_name(path), suffix_of(path)
        if self._format == "text":
            return suffix not in _MEDIA.split()
        if not self._paths and posixpath.basename(path) == "state.json":  # most likely that of `datasets`
            return False
        if suffix in f"{_MEDIA} {_TOOLING}".split() or _NOTES.fullmatch(posixpath.basename(path)):
            return False
        if self._format is None and kind is None:
            raise FileFormatError(
                f"{self._folder} holds {path!r}, whose name does not say what it is. To read such files, "
                "pass --input-format. To leave them out, name the others with a glob."
            )
        if self._format is None or kind is None or kind == "archive":
            return True
        return _SAME_READER.get(kind, kind) == _SAME_READER.get(self._format, self._format)


def corpus_files(folder: str, paths: Collection[str], input_format: InputFormat | None) -> list[str]:
    """Return, in order, those of the paths within a folder that hold data."""
    choice = FileChoice(folder, input_format, set(paths))
    chosen = list(filter(choice.takes, sorted(paths)))
    archives = [path for path in chosen if format_of_name(path) == "archive"]
    if 0 < len(archives) < len(chosen):
        raise FileFormatError(
            f"{folder} holds the archive {archives[0]!r} beside other data, which may have been unpacked "
            "from it. So that nothing is read twice, name the files to read with a glob."
        )
    choice.report()
    return chosen
