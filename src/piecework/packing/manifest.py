"""The manifest, which says what a set of token files holds and what it was made from.

It is written last, so it also marks the files as finished. It holds no time and nothing about the workers.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import xxhash
from msgspec import Meta, Struct

from piecework.corpus.options import InputFormat, Loss, OnError, Quoting, TextUnit
from piecework.errors import MissingFileError
from piecework.files import refuse_lfs_pointer
from piecework.stored import public, read_versioned

VERSION = 2
SUFFIX = ".manifest.json"

OutputFormat = Literal["megatron", "bin", "npy", "parquet"]
TooLong = Literal["error", "truncate"]
IdType = Literal["uint16", "int32"]
Count = Annotated[int, Meta(ge=0, lt=2**63 - 1)]
Positive = Annotated[int, Meta(ge=1, lt=2**63 - 1)]

# In the files, whatever the machine's own byte order.
STORED_TYPES: dict[str, str] = {"uint16": "<u2", "int32": "<i4"}


@public("piecework.results")
class Settings(Struct, frozen=True):
    """All that decides the output, apart from the inputs."""

    tokenizer_fingerprint: str
    vocabulary_size: Count
    format: OutputFormat
    dtype: IdType
    eod: Count | None
    row_length: Annotated[int, Meta(ge=1, lt=2**31)] | None
    shard_size: Positive | None
    shuffle: bool
    validation: Annotated[float, Meta(ge=0, lt=1)]
    seed: int
    field: str | tuple[str, ...]
    input_format: InputFormat | None
    text_unit: TextUnit
    encoding: str | None
    on_error: OnError
    # Version 1 lacks these, and meant their defaults.
    ids_before: tuple[Count, ...] = ()
    ids_after: tuple[Count, ...] = ()
    split_special_tokens: bool = True
    column: tuple[Positive, ...] = ()
    delimiter: str | None = None
    quoting: Quoting | None = None
    skip_lines: Count | None = None
    chat: bool = False
    loss: Loss | None = None
    too_long: TooLong | None = None
    max_length: Positive | None = None
    pad: Count | None = None
    template_fingerprint: str | None = None


@public("piecework.results")
class Input(Struct):
    """A file that was read. `version` is its time of last change, or the store's tag."""

    name: str
    size: Count | None
    version: str | None
    documents: Count = 0
    tokens: Count = 0
    skipped: Count = 0


@public("piecework.results")
class File(Struct, frozen=True):
    """A file beside the manifest."""

    name: str
    size: Count
    xxh3_128: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^/\\:\0]*\.(bin|idx|mask|npy|parquet|skipped\.jsonl)", self.name):
            raise ValueError(f"{self.name!r} is not the name of a token file in the manifest's folder")


@public("piecework.results")
class Shard(Struct, frozen=True):
    """`rows` documents or fixed rows. The ids are in the first file; a Megatron index and a mask follow."""

    rows: Count
    tokens: Count
    files: Annotated[list[File], Meta(min_length=1, max_length=3)]


@public("piecework.results")
class Manifest(Struct, frozen=True):
    """What `pack` made. `dropped_tokens` of the `tokens` did not fill a last row and are in no file.

    Of conversations, `learnt_tokens` count toward the loss, and `truncated` were cut to fit.
    """

    version: int
    settings: Settings
    documents: Count
    tokens: Count
    dropped_tokens: Count
    skipped: Count
    skipped_file: File | None
    splits: dict[str, list[Shard]]
    inputs: list[Input]
    learnt_tokens: Count | None = None
    truncated: Count = 0

    def files(self) -> list[File]:
        """Return every file that it names."""
        files = [file for shards in self.splits.values() for shard in shards for file in shard.files]
        return [*files, self.skipped_file] if self.skipped_file else files


def describe_file(path: Path) -> File:
    """Describe a file by reading it."""
    checksum = xxhash.xxh3_128()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum.update(chunk)
        return File(path.name, file.tell(), checksum.hexdigest())


def manifest_bytes(manifest: Manifest) -> bytes:
    """Return the manifest as JSON. Python's own encoder is the one that takes any file's name."""
    return json.dumps(msgspec.to_builtins(manifest), indent=1).encode() + b"\n"


def read_manifest(path: Path) -> Manifest:
    """Read and check a manifest."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise MissingFileError(f"Cannot read {path}: {error.strerror}.") from error
    refuse_lfs_pointer(path, data)
    manifest: Manifest = read_versioned(path, data, VERSION, "a manifest of token files", Manifest)
    return manifest
