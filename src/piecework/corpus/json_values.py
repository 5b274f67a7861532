"""JSON that is not a record a line: arrays of any size, and indented objects.

No parser cuts such a file into blocks that other threads can take, so the bounds of its records are found
here, by counting the brackets outside strings. Every byte between two bounds then goes to the parser of JSON
Lines, so no text can be passed over.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from piecework.corpus import records
from piecework.corpus.options import DEFAULT_FIELD, ReadOptions
from piecework.corpus.records import Block, Records, too_large
from piecework.corpus.streams import Stream
from piecework.errors import FileFormatError
from piecework.files import CUT_SHORT

Offsets = NDArray[np.intp]

_QUOTE, _BACKSLASH, _COMMA, _NEWLINE, _OPEN_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,\n[{}'
_CASE_BIT = 32  # all that tells [ from {, and ] from }


def read_json_values(
    stream: Stream, options: ReadOptions, parse_lines: Callable[[bytes], Records]
) -> Iterator[Block]:
    """Yield the blocks of the records: the elements of the file's arrays, and the objects outside them."""
    scanner = _Scanner(stream.name)
    pending: list[bytes] = []
    size = 0

    def block(data: bytes, starts: Offsets, ends: Offsets) -> Block:
        if (ends - starts).max() > options.max_document_size:
            raise too_large(stream.name, options.max_document_size)
        # Several arrays of strings are more likely the rows of a table than lists of documents.
        takes_strings = options.field is None and not options.optional and scanner.arrays == 1
        return partial(_parse, data, starts, ends, takes_strings, parse_lines)

    while chunk := stream.file.read(records.BLOCK_SIZE):
        if _ends_in_escape(chunk):
            chunk += stream.file.read(1)  # an escape is never divided
        ends, starts = scanner.bounds(chunk)
        if len(ends):
            data, rest = b"".join([*pending, chunk]), chunk[starts[-1] :]
            yield block(data, np.append(0, starts[:-1] + size), ends + size)
            pending, size = [rest], len(rest)
        else:
            pending.append(chunk)
            size += len(chunk)
            if size > options.max_document_size:
                raise too_large(stream.name, options.max_document_size)
    if scanner.depth or scanner.in_string:
        raise FileFormatError(f"{stream.name}, line {scanner.line}: the JSON is not closed. {CUT_SHORT}")
    yield block(b"".join(pending), np.array([0]), np.array([size]))


def _ends_in_escape(data: bytes) -> bool:
    return (len(data) - len(data.rstrip(b"\\"))) % 2 == 1


def _parse(
    data: bytes, starts: Offsets, ends: Offsets, takes_strings: bool, parse_lines: Callable[[bytes], Records]
) -> Records:
    # A tab is, like a line end, white space between values and an error within a string.
    data = data.replace(b"\n", b"\t").replace(b"\r", b"\t")
    values = [data[start:end].strip() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    if takes_strings:
        key = DEFAULT_FIELD.encode()
        values = [b'{"%b":%b}' % (key, value) if value[:1] == b'"' else value for value in values]
    parsed = parse_lines(b"\n".join(filter(None, values)))
    return parsed._replace(extent=parsed.extent._replace(unit="record"))


class _Scanner:
    """Takes a file's chunks in order. Its attributes describe the place after the last."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._in_array = False  # whether the outermost open value is one
        self.in_string = False
        self.depth = 0
        self.line = 1
        self.arrays = 0

    def bounds(self, chunk: bytes) -> tuple[Offsets, Offsets]:
        """Return where records end in the chunk, and for each where the next may start."""
        places, marks, newlines = self._outside_strings(chunk)
        opens, closes = (marks | _CASE_BIT) == _OPEN_OBJECT, (marks | _CASE_BIT) == _CLOSE_OBJECT
        depths = self.depth + np.cumsum(opens.astype(np.intp) - closes)
        if (depths < 0).any():
            raise self._error(newlines, places[np.argmax(depths < 0)], "a bracket closes nothing")
        opens_outermost, closes_outermost = opens & (depths == 1), closes & (depths == 0)
        are_arrays = np.append(self._in_array, marks[opens_outermost] == _OPEN_ARRAY)
        in_array = are_arrays[np.cumsum(opens_outermost)]
        separates = in_array & (opens_outermost | ((marks == _COMMA) & (depths == 1)))
        chosen = separates | closes_outermost
        starts = places[chosen] + 1

        self._in_array = bool(are_arrays[-1])
        self.arrays += int(are_arrays[1:].sum())
        self.depth = int(depths[-1]) if len(depths) else self.depth
        self.line += len(newlines)
        return starts - in_array[chosen], starts  # an array's marks belong to no record

    def _outside_strings(self, chunk: bytes) -> tuple[Offsets, NDArray[np.uint8], Offsets]:
        """Return the places and bytes of the marks that give structure, and the places of line ends."""
        data = np.frombuffer(chunk, np.uint8)
        folded = data | _CASE_BIT
        places = np.flatnonzero(
            (data == _QUOTE)
            | (data == _COMMA)
            | (data == _NEWLINE)
            | (folded == _OPEN_OBJECT)
            | (folded == _CLOSE_OBJECT)
        )
        marks = data[places]
        quotes = marks == _QUOTE
        escaped = np.flatnonzero(quotes & (data[places - 1] == _BACKSLASH) & (places > 0))
        quotes[escaped] = False
        for index in escaped[data[places[escaped] - 2] == _BACKSLASH].tolist():  # or is the backslash itself?
            quotes[index] = not _ends_in_escape(chunk[places[index - 1] if index else 0 : places[index]])
        inside = np.logical_xor.accumulate(quotes) ^ self.in_string
        is_newline = marks == _NEWLINE
        newlines = places[is_newline]
        if (broken := inside & is_newline).any():
            raise self._error(newlines, places[np.argmax(broken)], "a string is not closed")
        self.in_string = bool(inside[-1]) if len(inside) else self.in_string
        outside = ~(inside | quotes | is_newline)
        return places[outside], marks[outside], newlines

    def _error(self, newlines: Offsets, place: np.intp, cause: str) -> FileFormatError:
        line = self.line + np.searchsorted(newlines, place)
        return FileFormatError(f"{self._name}, line {line}: this is not valid JSON, as {cause}.")
