"""What an input's name says: where the file is, and what it holds."""

import logging
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from piecework.corpus.records import InputFormat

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

_log = logging.getLogger("piecework")


def is_url(name: str) -> bool:
    """Whether fsspec reads it."""
    return "://" in name


def is_web(name: str) -> bool:
    """Whether it is read over plain HTTP."""
    return name.startswith(("http://", "https://"))


def without_secrets(name: str) -> str:
    """Drop a URL's password and its query, which may hold a signature. They belong in no message or file."""
    name = re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", name)
    return re.sub(r"(https?://[^?]*)\?.*", r"\1", name)


def divide_chain(url: str) -> tuple[str, str, str]:
    """Find the link that names the file: "cache::zip://a::s3://b" gives "cache::", "zip://a", "::s3://b"."""
    match = re.fullmatch(r"((?:\w+::)*)(.*?)((?:::[\w+.-]+(?:::|://).*|::[/.~].*)?)", url, re.DOTALL)
    assert match
    return match[1], match[2], match[3]


def format_of_name(name: str) -> InputFormat | None:
    """Return the format that a file's name promises: "a.JSONL.gz" gives "jsonl"."""
    path = PurePosixPath((divide_chain(name)[1] if is_url(name) else name).lower())
    if path.suffix in _COMPRESSED_SUFFIXES:
        path = PurePosixPath(path.stem)
    return _FORMAT_OF_SUFFIX.get(path.suffix)


def corpus_files(folder: str, files: Iterable[str], input_format: InputFormat | None) -> list[str]:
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
