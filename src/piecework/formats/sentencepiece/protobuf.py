"""The part of Protocol Buffers' wire format that a SentencePiece model uses."""

import struct
from collections.abc import Iterable, Iterator

Value = int | float | bytes
"""A varint, a 32-bit float, or the content of a string or a message."""

_VARINT, _DOUBLE, _BYTES, _FLOAT = 0, 1, 2, 5
_FLOAT32 = struct.Struct("<f")


class WireError(Exception):
    """The bytes are no message. With `is_cut`, they are the start of one."""

    def __init__(self, cause: str, is_cut: bool = False) -> None:
        super().__init__(cause)
        self.is_cut = is_cut


def read_fields(message: bytes, most: int) -> Iterator[tuple[int, Value]]:
    """Yield each field's number and value. A message with more than `most` is an error."""
    at, end = 0, len(message)
    for _ in range(most):
        if at == end:
            return
        key, at = _read_varint(message, at)
        wire_type = key & 7
        if wire_type == _VARINT:
            value, at = _read_varint(message, at)
            yield key >> 3, value
            continue
        if wire_type == _BYTES:
            size, at = _read_varint(message, at)
        elif wire_type in (_FLOAT, _DOUBLE):
            size = 4 if wire_type == _FLOAT else 8
        else:
            raise WireError(f"a field has the wire type {wire_type}")
        content = message[at : (at := at + size)]
        if at > end:
            raise WireError("a field runs past the end", is_cut=True)
        if wire_type != _DOUBLE:
            yield key >> 3, content if wire_type == _BYTES else _FLOAT32.unpack(content)[0]
    if at < end:
        raise WireError(f"a message has more than {most:,} fields")


def write_fields(fields: Iterable[tuple[int, Value]]) -> bytes:
    """Return the message that has these fields."""
    parts = []
    for number, value in fields:
        if isinstance(value, bytes):
            parts += [_varint(number << 3 | _BYTES), _varint(len(value)), value]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | _FLOAT), _FLOAT32.pack(value)]
        else:
            parts += [_varint(number << 3 | _VARINT), _varint(value % (1 << 64))]
    return b"".join(parts)


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    if at < len(message) and message[at] < 0x80:
        return message[at], at + 1
    value = 0
    for count, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise WireError("a number does not end", is_cut=at + 10 > len(message))


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value >= 0x80:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*groups, value])
