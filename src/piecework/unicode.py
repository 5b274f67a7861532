"""The character classes and maps of `unicode.txt`, by name.

Ids must not depend on the interpreter's Unicode version, so no stage asks `unicodedata`.
"""

import functools
from pathlib import Path

from piecework import _native
from piecework.errors import UnsupportedError


@functools.cache
def _all_tables() -> bytes:
    return Path(__file__).with_name("unicode.txt").read_bytes()


def _table(name: str) -> str:
    tables, heading = _all_tables(), f"[{name}]".encode()
    if (start := tables.find(heading)) < 0:
        raise UnsupportedError(f"There is no character table named {name!r}.")
    end = tables.find(b"[", start + 1)
    return tables[start + len(heading) : end if end > 0 else None].decode()


def ranges(name: str) -> list[tuple[int, int]]:
    """Return a class as inclusive ranges: ranges("category.Zl") is [(0x2028, 0x2028)]."""
    bounds = (entry.split("-") for entry in _table(name).split())
    return [(int(ends[0], 16), int(ends[-1], 16)) for ends in bounds]


@functools.cache
def char_set(*names: str) -> _native.CharSet:
    """Return the union of some classes."""
    return _native.CharSet(" ".join(map(_table, names)))


def char_range(first: int, last: int) -> _native.CharSet:
    """Return the characters from `first` to `last`, both included."""
    return _native.CharSet(f"{first:X}-{last:X}")


def characters(members: str) -> _native.CharSet:
    """Return the class of the characters in a string."""
    return _native.CharSet(" ".join(f"{ord(member):X}" for member in members))


@functools.cache
def char_map(name: str) -> _native.CharMap:
    """Return a map from characters to short sequences."""
    return _native.CharMap(_table(name))


def spelled_out(name: str) -> str:
    """Return all characters of a small class."""
    return "".join(chr(code) for first, last in ranges(name) for code in range(first, last + 1))
