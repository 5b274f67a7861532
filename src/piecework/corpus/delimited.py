"""CSV and its kin. The header is the first line that names the field, and it shows the delimiter."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from piecework.corpus import records
from piecework.corpus.lines import cut_blocks
from piecework.corpus.records import (
    UNDECODABLE,
    BadRecord,
    ReadOptions,
    Records,
    matching_names,
    no_single_field,
)
from piecework.corpus.streams import Stream
from piecework.errors import FileFormatError

_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 20
_ROW_OVERHEAD = 64  # so that a block of empty texts ends too


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def read_delimited(stream: Stream, options: ReadOptions) -> Iterator[Records]:
    """Yield the rows in blocks. A quoted cell may hold line ends, so only a reader from the start can cut."""
    # The module's limit is the whole process's, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), min(options.max_document_size, 2**31 - 1)))
    lines = _lines(stream, options.max_document_size)
    top = list(islice(lines, _MOST_LINES_ABOVE_HEADER + 1))
    if not any(line.strip() for line in top) and next(lines, None) is None:
        return
    header = _find_header(top, stream.name, options.field)
    column = header.cells.index(matching_names(options.field, header.cells)[0])
    spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    rows = csv.reader(
        chain(top[header.line :], lines), delimiter=header.delimiter, skipinitialspace=spaced, strict=True
    )

    block, size, lines_before = Records([], numbers := list[int](), [], 0), 0, 0
    while True:
        number = header.line + rows.line_num + 1 - lines_before
        try:
            row = next(rows, None)
            if row is None:
                break
            if (text := _text_of(row, header, column)) is not None:
                block.texts.append(text)
                numbers.append(number)
                size += len(text)
        except csv.Error as error:
            block.bad.append(BadRecord(number, f"the CSV row that starts here cannot be read: {error}"))
        size += _ROW_OVERHEAD
        if size >= records.BLOCK_SIZE:
            lines_read = header.line + rows.line_num
            yield block._replace(line_count=lines_read - lines_before)
            block, size, lines_before = Records([], numbers := list[int](), [], 0), 0, lines_read
    yield block._replace(line_count=header.line + rows.line_num - lines_before)


def _lines(stream: Stream, limit: int) -> Iterator[str]:
    for block in cut_blocks(stream, None, False, limit):
        yield from io.StringIO(block.decode(errors="surrogateescape"), newline=None)


def _find_header(top: list[str], name: str, field: str) -> _Header:
    delimiters = "\t" + _DELIMITERS if ".tsv" in name.lower() else _DELIMITERS
    readings = [
        _Header(number, delimiter, next(csv.reader([line.replace("\0", "")], delimiter=delimiter), []))
        for number, line in enumerate(top, 1)
        for delimiter in delimiters
    ]
    naming = [reading for reading in readings if matching_names(field, reading.cells)]
    if naming:
        header = min(naming, key=lambda reading: (reading.line, -len(reading.cells)))
        # Below a real header that lacks the field, a mere cell may hold its name.
        header = next((above for above in readings if _is_no_title(above, header)), header)
    else:
        header = max(
            readings, key=lambda reading: (len(reading.cells) > 1, -reading.line, len(reading.cells))
        )
    if len(matching_names(field, header.cells)) != 1:
        cause = no_single_field(field, header.cells) if _is_text("".join(header.cells)) else UNDECODABLE
        raise FileFormatError(f"{name}, line {header.line}: in the header, {cause}.")
    return header


def _is_no_title(above: _Header, header: _Header) -> bool:
    """A title fills fewer cells than the table, or is prose with a space after its comma."""
    return (
        above.line < header.line
        and above.delimiter == header.delimiter
        and len(above.cells) == len(header.cells) > 1
        and all(cell and not cell.startswith(" ") for cell in above.cells)
    )


def _text_of(row: list[str], header: _Header, column: int) -> str | None:
    """Return None for a row that is no record: an empty one, or the header again in files joined by `cat`."""
    width = len(header.cells)
    if not any(cell.strip() for cell in row) or (width > 1 and row == header.cells):
        return None
    if len(row) < width or any(row[width:]):
        raise csv.Error(
            f"it has {len(row)} cells where the header on line {header.line} has {width}; "
            f"a cell that holds {header.delimiter!r} or a line end must be quoted"
        )
    if not _is_text(row[column]):
        raise csv.Error(UNDECODABLE)
    return row[column]


def _is_text(cell: str) -> bool:
    try:
        cell.encode()
    except UnicodeEncodeError:
        return False
    return True
