"""Rank files by path or address, through the cache that tiktoken itself keeps."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from piecework.errors import FileFormatError, LimitError, MissingFileError, output_error
from piecework.extras import require
from piecework.files import MAX_FILE_SIZE, TextFile, checked_path
from piecework.formats import tiktoken

__all__ = ["data_gym_to_mergeable_bpe_ranks", "dump_tiktoken_bpe", "load_tiktoken_bpe", "read_file_cached"]

_SECONDS_OF_SILENCE = 60


def read_file_cached(blobpath: str | os.PathLike[str], expected_hash: str | None = None) -> bytes:
    """Return a file whose SHA-256 is `expected_hash`, if one is given. What is downloaded is cached.

    The cache is `TIKTOKEN_CACHE_DIR`, or `DATA_GYM_CACHE_DIR`, or data-gym-cache in the temporary folder.
    An empty name turns it off. A local file is read anew each time, as it may have changed.
    """
    address = checked_path(blobpath, "a file")
    if "://" not in address:
        return _checked(address, TextFile.read(address).data, expected_hash)
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))
    if chosen == "":
        return _checked(address, _download(address, ""), expected_hash)
    folder = Path(chosen) if chosen else Path(tempfile.gettempdir(), "data-gym-cache")
    entry = folder / hashlib.sha1(address.encode(), usedforsecurity=False).hexdigest()
    try:
        return _checked(address, TextFile.read(entry).data, expected_hash)
    except (MissingFileError, FileFormatError):
        data = _checked(address, _download(address, f" To work offline, save it as {entry}."), expected_hash)
    try:
        _replace(entry, data)
    except OSError as error:
        if chosen:
            raise output_error(f"Cannot cache {address} in {folder}: {error.strerror}.", error) from None
    return data


def load_tiktoken_bpe(
    tiktoken_bpe_file: str | os.PathLike[str], expected_hash: str | None = None
) -> dict[bytes, int]:
    """Return the ranks in a .tiktoken file."""
    return tiktoken.read_ranks(_file(tiktoken_bpe_file, expected_hash))


def dump_tiktoken_bpe(bpe_ranks: Mapping[bytes, int], tiktoken_bpe_file: str | os.PathLike[str]) -> None:
    """Write ranks as a .tiktoken file."""
    address, data = checked_path(tiktoken_bpe_file, "a file"), tiktoken.write_ranks(bpe_ranks)
    if "://" in address:
        require("blobfile", f"Writing {address}").write_bytes(address, data)
        return
    try:
        _replace(Path(address), data)
    except OSError as error:
        raise output_error(f"Cannot write {address}: {error.strerror}.", error) from None


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: str | os.PathLike[str],
    encoder_json_file: str | os.PathLike[str],
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """Return the ranks of GPT-2's kind of files, whose ids must follow the order of the merges.

    With `clobber_one_byte_tokens`, the 256 bytes may have their ids in any order.
    """
    files = _file(vocab_bpe_file, vocab_bpe_hash), _file(encoder_json_file, encoder_json_hash)
    return tiktoken.ranks_of_merges(*files, bytes_in_any_order=clobber_one_byte_tokens)


def _file(path: str | os.PathLike[str], expected_hash: str | None) -> TextFile:
    return TextFile(str(path), read_file_cached(path, expected_hash))


def _checked(address: str, data: bytes, expected_hash: str | None) -> bytes:
    if expected_hash and (found := hashlib.sha256(data).hexdigest()) != expected_hash:
        raise FileFormatError(
            f"Hash mismatch for {address}: its SHA-256 is {found}, not {expected_hash}. "
            "It was damaged or replaced. Fetch it again."
        )
    return data


def _download(address: str, advice: str) -> bytes:
    if not address.startswith(("http://", "https://")):
        return bytes(require("blobfile", f"Reading {address}").read_bytes(address))
    from http.client import HTTPException, IncompleteRead
    from urllib.request import urlopen

    data = bytearray()
    try:
        with urlopen(address, timeout=_SECONDS_OF_SILENCE) as response:
            while block := response.read(1 << 20):
                data += block
                if len(data) + (response.length or 0) > MAX_FILE_SIZE:
                    raise LimitError(
                        f"{address} is larger than {MAX_FILE_SIZE >> 20} MiB, the limit for a file."
                    )
            if response.length:  # Reading in blocks does not notice that the connection closed early.
                raise IncompleteRead(bytes(data), response.length)
    except (OSError, HTTPException) as error:
        raise MissingFileError(f"{address} cannot be fetched: {error}.{advice}") from error
    return bytes(data)


def _replace(path: Path, data: bytes) -> None:
    """Others never see a part of the file."""
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
