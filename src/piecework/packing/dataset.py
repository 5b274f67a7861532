"""Read token files for training, without loading them."""

import operator
import os
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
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
from piecework.packing.token_rows import FIRST, IDS, PADDING, labels_of
from piecework.packing.workspace import WORK_SUFFIX
from piecework.packing.writers import npy_header, suffixes_for
from piecework.stored import pickled_parts, public

# Each map holds a file open, and a process may have as few as 256.
_MOST_MAPPED_SHARDS = 32
_SEARCHED_AT_ONCE = 1 << 24
_PICKLE_VERSION = 1
_OWN_ATTRIBUTES = (
    "_arguments",
    "_shards",
    "_length",
    "_token_bounds",
    "_document_bounds",
    "_mapped",
    "_conversation_bounds",
)


class _ShardFiles(NamedTuple):
    """A shard whose files have been checked."""

    ids: Path
    id_type: np.dtype[Any]
    offset: int
    tokens: int
    index_file: Path | None = None
    documents: int = 0
    mask_file: Path | None = None


class _Mapped(NamedTuple):
    """A shard whose files are open."""

    ids: NDArray[Any]
    megatron_index: Index | None
    mask: NDArray[np.uint8] | None


@public("piecework")
class TokenDataset:
    """The output of `pack`, or any Megatron .bin and .idx, as a memory-mapped sequence of int64 arrays.

    It serves as a torch `Dataset`, with any number of loader workers. For conversations, an item is a dict
    of three such arrays: `input_ids`, `labels` and `position_ids`.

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
        if length and any(shard.mask_file for shard in self._shards):
            raise UsageError(
                f"{prefix} holds conversations, which length= would cut. Pack with --row-length."
            )
        if not self._length and not all(shard.index_file or shard.mask_file for shard in self._shards):
            raise UsageError(
                f"{prefix} does not record where documents end. Pass length=, the ids in an item."
            )
        self._token_bounds = [0, *accumulate(shard.tokens for shard in self._shards)]
        self._document_bounds = [0, *accumulate(shard.documents for shard in self._shards)]
        self._mapped = lru_cache(_MOST_MAPPED_SHARDS)(_map)
        self._conversation_bounds = cache(_conversation_bounds)

    def __len__(self) -> int:
        return self._token_bounds[-1] // self._length if self._length else self._document_bounds[-1]

    def __getitem__(self, position: SupportsIndex) -> Any:
        item = range(len(self))[operator.index(position)]
        if self._length and not self._shards[0].mask_file:
            return self._read(item * self._length, (item + 1) * self._length)
        number = bisect_right(self._document_bounds, item) - 1
        shard, row = self._shards[number], item - self._document_bounds[number]
        ids, index, mask = self._mapped(shard)
        if self._length:
            start, stop = row * self._length, (row + 1) * self._length
        elif index is not None:
            start, stop = map(index.position, index.document_bounds[row : row + 2].tolist())
        else:
            start, stop = self._conversation_bounds(shard)[row : row + 2]
        tokens = ids[start:stop].astype(np.int64)
        return tokens if mask is None else _example(tokens, mask[start:stop])

    def __iter__(self) -> Iterator[Any]:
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
            ids = self._mapped(self._shards[number]).ids
            before = self._token_bounds[number]
            pieces.append(ids[start - before : stop - before])
            start += len(pieces[-1])
        return np.concatenate(pieces, dtype=np.int64)


def _map(shard: _ShardFiles) -> _Mapped:
    def mapped(path: Path, kind: np.dtype[Any], offset: int = 0) -> NDArray[Any]:
        if not shard.tokens:  # an empty file cannot be mapped
            return np.empty(0, kind)
        return np.asarray(np.memmap(path, kind, "r", offset, (shard.tokens,)))

    return _Mapped(
        mapped(shard.ids, shard.id_type, shard.offset),
        map_index(shard.index_file) if shard.index_file else None,
        mapped(shard.mask_file, np.dtype(np.uint8)) if shard.mask_file else None,
    )


def _conversation_bounds(shard: _ShardFiles) -> NDArray[np.intp]:
    """Without an index, only the mask shows where each conversation starts."""
    mask = _map(shard).mask
    assert mask is not None
    pieces = range(0, shard.tokens, _SEARCHED_AT_ONCE)
    starts = (at + np.flatnonzero(mask[at : at + _SEARCHED_AT_ONCE] == FIRST) for at in pieces)
    bounds = np.concatenate([*starts, [shard.tokens]])
    if len(bounds) != shard.documents + 1:
        raise FileFormatError(
            f"{shard.mask_file} is damaged: it does not mark {shard.documents:,} conversations."
        )
    return bounds


def _example(ids: NDArray[np.int64], mask: NDArray[np.uint8]) -> dict[str, NDArray[np.int64]]:
    """Positions start anew with each conversation and with the padding, which keeps attention apart."""
    places, is_padding = np.arange(len(ids), dtype=np.int64), mask == PADDING
    is_start = (mask == FIRST) | np.diff(is_padding, prepend=False)
    positions = places - np.maximum.accumulate(places * is_start)
    return {IDS: ids, "labels": labels_of(ids, mask, np.int64), "position_ids": positions}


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
    if tuple(path.suffix for path in paths) != suffixes_for(settings):
        raise mismatch
    if settings.row_length and shard.rows * settings.row_length != shard.tokens:
        raise mismatch
    mask_file = paths.pop() if settings.chat else None
    if mask_file:
        _check_size(mask_file, shard.tokens)
    if settings.format == "megatron":
        files = _indexed_shard(*paths)
        if (files.id_type, files.tokens, files.documents) != (id_type, shard.tokens, shard.rows):
            raise mismatch
        return files._replace(mask_file=mask_file)
    header = npy_header(shard.tokens, settings) if settings.format == "npy" else b""
    _check_size(paths[0], len(header) + shard.tokens * id_type.itemsize)
    with paths[0].open("rb") as file:
        if file.read(len(header)) != header:
            raise mismatch
    return _ShardFiles(paths[0], id_type, len(header), shard.tokens, None, shard.rows, mask_file)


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
