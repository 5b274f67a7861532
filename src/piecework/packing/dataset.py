"""Read token files for training, without loading them."""

import operator
import os
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from piecework.arguments import whole_number
from piecework.errors import FileFormatError, MissingFileError, UnsupportedError, UsageError
from piecework.files import checked_path, refuse_lfs_pointer
from piecework.packing import manifest as manifests
from piecework.packing.manifest import STORED_TYPES, Settings, Shard, read_manifest
from piecework.packing.megatron import Index, check_index, map_index
from piecework.packing.workspace import WORK_SUFFIX
from piecework.packing.writers import WRITERS, npy_header
from piecework.stored import pickled_parts, public

# Each map holds a file open, and a process may have as few as 256.
_MOST_MAPPED_SHARDS = 48
_PICKLE_VERSION = 1
_OWN_ATTRIBUTES = ("_arguments", "_shards", "_length", "_token_bounds", "_document_bounds", "_mapped")


class _ShardFiles(NamedTuple):
    """A shard whose files have been checked."""

    ids: Path
    id_type: np.dtype[Any]
    offset: int
    tokens: int
    index_file: Path | None = None
    documents: int = 0


@public("piecework")
class TokenDataset:
    """The output of `pack`, or any Megatron .bin and .idx, as a memory-mapped sequence of int64 arrays.

    It serves as a torch `Dataset`, with any number of loader workers.

    Args:
        prefix: What `pack` was given as its output, or the path of the manifest, a .bin or an .idx.
        split: "train" or "validation".
        length: Make each item this many consecutive ids, across documents, and leave out a short last one.
            By default an item is a row if the files have rows, and otherwise a document.
    """

    def __init__(
        self, prefix: str | os.PathLike[str], split: str = "train", length: int | None = None
    ) -> None:
        length = None if length is None else whole_number("length", length, least=1)
        try:
            path = Path(checked_path(prefix, "token files")).absolute()
            self._shards, row_length = _open(path, split)
        except MissingFileError:
            raise
        except OSError as error:
            raise MissingFileError(f"Cannot read {error.filename or prefix}: {error.strerror}.") from error
        self._arguments = str(path), split, length
        self._length = length or row_length
        if not self._length and not all(shard.index_file for shard in self._shards):
            raise UsageError(
                f"{prefix} does not record where documents end. Pass length=, the ids in an item."
            )
        self._token_bounds = [0, *accumulate(shard.tokens for shard in self._shards)]
        self._document_bounds = [0, *accumulate(shard.documents for shard in self._shards)]
        self._mapped = lru_cache(_MOST_MAPPED_SHARDS)(_map)

    def __len__(self) -> int:
        return self._token_bounds[-1] // self._length if self._length else self._document_bounds[-1]

    def __getitem__(self, position: SupportsIndex) -> NDArray[np.int64]:
        item = range(len(self))[operator.index(position)]
        if self._length:
            return self._read(item * self._length, (item + 1) * self._length)
        number = bisect_right(self._document_bounds, item) - 1
        ids, index = self._mapped(self._shards[number])
        assert index is not None
        document = item - self._document_bounds[number]
        start, stop = map(index.position, index.document_bounds[document : document + 2].tolist())
        return ids[start:stop].astype(np.int64)

    def __iter__(self) -> Iterator[NDArray[np.int64]]:
        return map(self.__getitem__, range(len(self)))

    def __getstate__(self) -> tuple[Any, ...]:
        """A pickle holds the files' place and not their ids. It keeps the attributes of a subclass."""
        attributes = {name: value for name, value in vars(self).items() if name not in _OWN_ATTRIBUTES}
        return _PICKLE_VERSION, *self._arguments, attributes

    def __setstate__(self, state: object) -> None:
        *arguments, attributes = pickled_parts(self, state, _PICKLE_VERSION, str, str, int | None, dict)
        TokenDataset.__init__(self, *arguments)
        vars(self).update(attributes)

    def _read(self, start: int, stop: int) -> NDArray[np.int64]:
        pieces = []
        while start < stop:
            number = bisect_right(self._token_bounds, start) - 1
            ids, _ = self._mapped(self._shards[number])
            before = self._token_bounds[number]
            pieces.append(ids[start - before : stop - before])
            start += len(pieces[-1])
        return np.concatenate(pieces, dtype=np.int64)


def _map(shard: _ShardFiles) -> tuple[NDArray[Any], Index | None]:
    index = map_index(shard.index_file) if shard.index_file else None
    if not shard.tokens:  # an empty file cannot be mapped
        return np.empty(0, shard.id_type), index
    return np.asarray(np.memmap(shard.ids, shard.id_type, "r", shard.offset, (shard.tokens,))), index


def _open(path: Path, split: str) -> tuple[list[_ShardFiles], int | None]:
    """Return the checked shards, and the length of their rows if they have one."""
    stems = [str(path)] + [
        str(path).removesuffix(suffix)
        for suffix in (manifests.SUFFIX, ".bin", ".idx", ".npy")
        if path.name.endswith(suffix)
    ]
    for stem in stems:
        if Path(stem + manifests.SUFFIX).exists():
            return _open_packed(Path(stem + manifests.SUFFIX), split)
        if Path(stem + WORK_SUFFIX).exists():
            raise MissingFileError(f"{stem} is not finished. Run the same pack command again to finish it.")
        if Path(f"{stem}.idx").exists():
            if split != "train":
                raise UsageError(f"{stem} has no manifest, and so no split {split!r}.")
            return [_indexed_shard(Path(f"{stem}.bin"), Path(f"{stem}.idx"))], None
    raise MissingFileError(f"Found neither {stems[-1]}{manifests.SUFFIX} nor {stems[-1]}.idx.")


def _open_packed(path: Path, split: str) -> tuple[list[_ShardFiles], int | None]:
    manifest = read_manifest(path)
    if manifest.settings.format == "parquet":
        raise UnsupportedError(
            f"{path} describes Parquet, which cannot be mapped. Read it with datasets or pyarrow."
        )
    if split not in manifest.splits:
        raise UsageError(f"{path} has no split {split!r}, only {', '.join(map(repr, manifest.splits))}.")
    shards = [_packed_shard(shard, manifest.settings, path) for shard in manifest.splits[split]]
    return shards, manifest.settings.row_length


def _packed_shard(shard: Shard, settings: Settings, manifest: Path) -> _ShardFiles:
    paths = [manifest.parent / file.name for file in shard.files]
    id_type = np.dtype(STORED_TYPES[settings.dtype])
    mismatch = FileFormatError(f"{paths[0]} does not hold what {manifest.name} says.")
    if tuple(path.suffix for path in paths) != WRITERS[settings.format].suffixes:
        raise mismatch
    if settings.row_length and shard.rows * settings.row_length != shard.tokens:
        raise mismatch
    if settings.format == "megatron":
        files = _indexed_shard(*paths)
        if (files.id_type, files.tokens, files.documents) != (id_type, shard.tokens, shard.rows):
            raise mismatch
        return files
    header = npy_header(shard.tokens, settings) if settings.format == "npy" else b""
    _check_size(paths[0], len(header) + shard.tokens * id_type.itemsize)
    with paths[0].open("rb") as file:
        if file.read(len(header)) != header:
            raise mismatch
    return _ShardFiles(paths[0], id_type, len(header), shard.tokens)


def _indexed_shard(ids: Path, index_path: Path) -> _ShardFiles:
    index = map_index(index_path)
    check_index(index, index_path)
    tokens = index.position(len(index.lengths))
    _check_size(ids, tokens * index.id_type.itemsize)
    return _ShardFiles(ids, index.id_type, 0, tokens, index_path, index.documents)


def _check_size(path: Path, expected: int) -> None:
    with path.open("rb") as file:
        refuse_lfs_pointer(path, file.read(64))
    if (size := path.stat().st_size) != expected:
        raise FileFormatError(
            f"{path} has {size:,} bytes instead of {expected:,}: it is cut short or damaged."
        )
