"""The keys and values at the start of a GGUF file. The weights come after them, and are never read."""

import mmap
import struct
from pathlib import Path
from typing import Any, TypeVar

from piecework import _native
from piecework.cache import digest
from piecework.errors import FileFormatError, LimitError, MissingFileError, UnsupportedError
from piecework.files import CUT_SHORT, TextFile, refuse_lfs_pointer

T = TypeVar("T")

_MAGIC = b"GGUF"
MAX_SIZE = 256 << 20
_MOST_KEYS = 1 << 16
_MOST_STRINGS = 1 << 22
_WANTED = (b"tokenizer.ggml.", b"tokenizer.chat_template", b"general.name", b"general.architecture")

_STRING, _ARRAY = 8, 9
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
"""struct's code for each of the other types."""
_SIZE, _TYPE, _ARRAY_HEAD = struct.Struct("<Q"), struct.Struct("<I"), struct.Struct("<IIQ")


class IncompleteError(FileFormatError):
    """The bytes end before the metadata does."""


class Metadata:
    """The tokenizer's part of a file. A value is kept as its bytes, type first, until it is asked for.

    `data` is the file or any start of it, and `size` is how much of that the metadata takes.
    """

    def __init__(self, name: str, data: bytes | bytearray | mmap.mmap) -> None:
        self.file = TextFile(name, b"")
        self.values: dict[str, bytes] = {}
        reader = _Reader(self.file, data)
        for _ in range(reader.header()):
            key = bytes(data[reader.string() : reader.at])
            start = reader.at
            reader.value(key)
            if key.startswith(_WANTED):
                self.values[key.decode(errors="replace")] = bytes(data[start : reader.at])
        self.size = reader.at

    @staticmethod
    def read(path: Path) -> "Metadata":
        """Map the file, and copy what is needed of it."""
        try:
            if not path.is_file():
                raise OSError(0, "It is not a file")
            with path.open("rb") as file:
                if not (size := min(path.stat().st_size, MAX_SIZE)):
                    raise FileFormatError(f"{path}: the file is empty.")
                with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as data:
                    return Metadata(str(path), data)
        except OSError as error:
            raise MissingFileError(f"{path} cannot be read: {error.strerror}.") from None

    def digest(self, *keys: str) -> str:
        """Return a name for the values of some keys."""
        return digest("gguf", *(part for key in keys for part in (key, self.values.get(key, b""))))

    def get(self, key: str, kind: type[T], default: T) -> T:
        """Return a string, a number or a flag."""
        if (value := self.values.get(key)) is None:
            return default
        (type_,) = _TYPE.unpack_from(value)
        found: Any = None
        if type_ == _STRING:
            found = self._decoded(key, value[_TYPE.size + _SIZE.size :])
        elif type_ in _NUMBERS:
            (found,) = struct.unpack_from(f"<{_NUMBERS[type_]}", value, _TYPE.size)
        if type(found) is not kind:
            raise self.file.error(f"{key} must be of the type {kind.__name__}.")
        return found

    def strings(self, key: str) -> list[str]:
        """Return an array of strings that is needed."""
        if key not in self.values:
            raise self.file.error(f"there is no {key}.")
        _, count, data = self._array(key, (_STRING,))
        strings, end = [], 0
        for _ in range(count):
            start = end + _SIZE.size
            end = start + _SIZE.unpack_from(data, end)[0]
            strings.append(self._decoded(key, data[start:end]))
        return strings

    def numbers(self, key: str, count: int, default: float) -> tuple[Any, ...]:
        """Return the first `count` of an array of 32-bit numbers."""
        if key not in self.values:
            return (default,) * count
        type_, listed, data = self._array(key, (4, 5, 6))
        if listed < count:
            raise self.file.error(f"{key} has {listed:,} entries for {count:,} tokens.")
        return struct.unpack_from(f"<{count}{_NUMBERS[type_]}", data)

    def raw(self, key: str) -> bytes:
        """Return an array of bytes, which is empty if there is none."""
        return self._array(key, (0, 1))[2] if key in self.values else b""

    def _array(self, key: str, types: tuple[int, ...]) -> tuple[int, int, bytes]:
        value = self.values[key]
        type_, item_type, count = _ARRAY_HEAD.unpack_from(value[: _ARRAY_HEAD.size].ljust(_ARRAY_HEAD.size))
        if type_ != _ARRAY or item_type not in types:
            raise self.file.error(f"{key} is not the kind of array that it must be.")
        if item_type == _STRING and count > _MOST_STRINGS:
            raise LimitError(f"{self.file.name}: {key} has more than {_MOST_STRINGS:,} entries.")
        return item_type, count, value[_ARRAY_HEAD.size :]

    def _decoded(self, key: str, text: bytes) -> str:
        try:
            return text.decode()
        except UnicodeDecodeError:
            raise self.file.error(f"{key} holds {text!r:.40}, which is not UTF-8.") from None


class _Reader:
    """Walks the metadata, and checks each size before it is used."""

    def __init__(self, file: TextFile, data: bytes | bytearray | mmap.mmap) -> None:
        self._file = file
        self._data = data
        self.at = 0

    def header(self) -> int:
        """Return the number of keys."""
        refuse_lfs_pointer(self._file.name, bytes(self._data[:64]))
        if self._data[: len(_MAGIC)] != _MAGIC:
            raise self._file.error("this is no GGUF file.")
        self._skip(len(_MAGIC))
        if (version := self._number(_TYPE)) not in (2, 3):
            kind = f"version {version}" if version & 0xFFFF else "big-endian byte order"
            raise UnsupportedError(f"{self._file.name}: GGUF of {kind} is not supported.")
        self._number(_SIZE)  # of tensors
        if (count := self._number(_SIZE)) > _MOST_KEYS:
            raise LimitError(f"{self._file.name} is damaged, or has more than {_MOST_KEYS:,} keys.")
        return count

    def string(self) -> int:
        """Pass a string, and return where its content starts."""
        return self._skip(self._number(_SIZE))

    def value(self, key: bytes) -> None:
        """Pass a type and a value of it."""
        type_, count = self._number(_TYPE), 1
        if type_ == _ARRAY:
            type_, count = self._number(_TYPE), self._number(_SIZE)
        if type_ in _NUMBERS:
            self._skip(count * struct.calcsize(f"<{_NUMBERS[type_]}"))
        elif type_ != _STRING:
            raise self._file.error(
                f"the key {key!r:.60} has the unknown type {type_}, so the file is damaged."
            )
        elif (end := _native.skip_gguf_strings(self._data, self.at, count)) is None:
            raise self._past_the_end(max(len(self._data) + 1, self.at + count * _SIZE.size))
        else:
            self.at = end

    def _number(self, form: struct.Struct) -> int:
        number: int = form.unpack_from(self._data, self._skip(form.size))[0]
        return number

    def _skip(self, size: int) -> int:
        if self.at + size > len(self._data):
            raise self._past_the_end(self.at + size)
        self.at += size
        return self.at - size

    def _past_the_end(self, end: int) -> Exception:
        place = f"{self._file.name}, byte {self.at:,}"
        if end > MAX_SIZE:
            return LimitError(f"{place}: the file is damaged, or has over {MAX_SIZE >> 20} MiB of metadata.")
        return IncompleteError(f"{place}: a value of the metadata runs past the end. {CUT_SHORT}")
