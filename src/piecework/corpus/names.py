"""What a file's name says of its content."""

import posixpath
from typing import Literal

from piecework.corpus.options import InputFormat
from piecework.corpus.urls import divide_chain, is_url

_COMPRESSED_SUFFIXES = {".bz2", ".gz", ".gzip", ".xz", ".zst", ".zstd"}
_FORMAT_OF_SUFFIX: dict[str, InputFormat | Literal["archive"]] = {
    ".arrow": "arrow",
    ".csv": "csv",
    ".feather": "arrow",
    ".json": "json",
    ".jsonl": "jsonl",
    ".md": "text",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".rst": "text",
    ".tar": "archive",
    ".tbz2": "archive",
    ".tgz": "archive",
    ".tsv": "tsv",
    ".txt": "text",
    ".txz": "archive",
    ".xlsm": "xlsx",
    ".xlsx": "xlsx",
    ".zip": "archive",
}


def suffix_of(name: str) -> str:
    """Return the extension below any of compression: "a.JSONL.gz" gives ".jsonl"."""
    stem, suffix = posixpath.splitext((divide_chain(name)[1] if is_url(name) else name).lower())
    return posixpath.splitext(stem)[1] if suffix in _COMPRESSED_SUFFIXES else suffix


def format_of_name(name: str) -> InputFormat | Literal["archive"] | None:
    """Return the format that a file's name promises."""
    return _FORMAT_OF_SUFFIX.get(suffix_of(name))
