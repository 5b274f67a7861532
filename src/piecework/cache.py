"""The disk cache of compiled tables.

It is disposable: a stale, damaged or unwritable cache costs time and nothing else. An entry is its
content followed by a checksum of key and content, so that the content starts on a page when mapped.
"""

import contextlib
import functools
import mmap
import os
import sys
from collections.abc import Callable
from pathlib import Path

import xxhash

from piecework import _native

_CHECKSUM_SIZE = 16
_FOLDER_BUDGET = 2 << 30


def digest(*parts: bytes | memoryview | str) -> str:
    """Return a 128-bit name for a sequence of contents."""
    state = xxhash.xxh3_128()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()


def cached(kind: str, key: str, build: Callable[[], bytes]) -> memoryview:
    """Return what `build` makes, mapped from disk if it was made before.

    `key` must tell apart all that `build` depends on, and is usually a `digest`.
    """
    name = f"{kind}-{digest(_native.BUILD_ID, key)}.tables"
    folder = _private_folder()
    if folder and (content := _read(folder / name)) is not None:
        return content
    data = build()
    # On a network disk, replacing what another host wrote meanwhile would take it from those who map it.
    if folder and _read(folder / name) is None:
        with contextlib.suppress(OSError):
            _write(folder / name, data)
            _evict_oldest(folder)
    return memoryview(data)


def _location() -> Path:
    if chosen := os.environ.get("PIECEWORK_CACHE"):
        return Path(chosen).expanduser()
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(base or Path.home() / ".cache", "piecework")


def _private_folder() -> Path | None:
    """Native code trusts the tables, so in a folder that others may write to we make one of our own."""
    try:
        folder = _location()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_private(folder.stat()):
            return folder
        folder /= f"user-{os.geteuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder if _is_private(folder.stat()) and not folder.is_symlink() else _refused(folder)
    except (OSError, RuntimeError):  # RuntimeError: the user has no home
        return None


@functools.cache
def _refused(folder: Path) -> Path | None:
    import logging

    logging.getLogger("piecework").warning(
        "Others can write to %s, so tables are compiled on each load. Set PIECEWORK_CACHE to another folder.",
        folder,
    )
    return None


def _is_private(status: os.stat_result) -> bool:
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _checksum(name: str, content: bytes | memoryview) -> bytes:
    return bytes.fromhex(digest(name, content))


def _read(path: Path) -> memoryview | None:
    try:
        with path.open("rb") as file:
            # Someone who can write to a folder above may have swapped ours since it was checked.
            if not _is_private(os.fstat(file.fileno())):
                return None
            entry = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, ValueError):  # ValueError: the file is empty
        return None
    content = entry[:-_CHECKSUM_SIZE]
    return content if entry[-_CHECKSUM_SIZE:] == _checksum(path.name, content) else None


def _write(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{os.urandom(8).hex()}.draft.tables")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("wb") as file:
            file.write(content)
            file.write(_checksum(path.name, content))
        if sys.platform != "win32":  # which protects a mapped file itself, and deletes none that is read-only
            draft.chmod(0o400)  # A process that has it mapped would die if it were written over.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _evict_oldest(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob("*.tables")]
    used = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        used += status.st_size
        if used > _FOLDER_BUDGET:
            path.unlink()
