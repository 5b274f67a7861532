"""What CSV and spreadsheets share: finding the header below any titles, and turning rows into records."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from piecework.corpus import records
from piecework.corpus.fields import matching_names, no_single_field, optional_names
from piecework.corpus.options import ReadOptions
from piecework.corpus.records import UNDECODABLE, BadRecord, Extent, Records, is_text, too_large
from piecework.errors import FileFormatError

MOST_LINES_ABOVE_HEADER = 20

ROW_OVERHEAD = 64  # so that a block of empty texts ends too


class Row(NamedTuple):
    """The cells that start on a line."""

    line: int
    cells: list[str]

    def filled(self) -> list[int]:
        """Return the indexes of the cells that are not blank."""
        return [index for index, cell in enumerate(self.cells) if cell.strip()]


def is_empty(cells: list[str]) -> bool:
    """Whether a row holds nothing."""
    return not "".join(cells).strip()


def naming_row(top: Sequence[Row], options: ReadOptions) -> Row | None:
    """Return the first of a table's top rows, none of them empty, that names a wanted field."""
    rows = top if options.skip_lines is None else top[:1]
    naming = [row for row in rows if any(matching_names(field, row.cells) for field in options.fields)]
    if len(naming) > 1 and len(naming[0].filled()) == 1 < len(naming[1].filled()):
        return naming[1]  # the title reads "Text" too
    return naming[0] if naming else None


def header_among(top: Sequence[Row], options: ReadOptions, name: str, unit: str = "line") -> Row:
    """Return the header: a row that names each field once, and has only titles above it."""
    header = naming_row(top, options) or next((row for row in top if len(row.filled()) > 1), top[0])
    above = [row for row in top if row.line < header.line]
    doubt = ""
    if naming_row([header], options) and (rival := _rival_of(header, above)):
        doubt = (
            f" {unit.capitalize()} {header.line} has that name, but cannot be told from a row of data."
            f" If it is the header, pass --skip-lines {header.line - 1}."
        )
        header = rival
    try:
        if doubt:
            raise ValueError(no_single_field(options.fields[0], header.cells))
        wanted_indexes(header, options)
    except ValueError as error:
        cause = error if is_text("".join(header.cells)) else UNDECODABLE
        advice = doubt or " A table with no header is read with --column."
        raise FileFormatError(f"{name}, {unit} {header.line}: in the header, {cause}.{advice}") from None
    return header


def _rival_of(header: Row, above: list[Row]) -> Row | None:
    """Return the row above that may be the real header. Then a mere cell holds the field's name."""
    if not above:
        return None
    filled = header.filled()
    if len(filled) == 1:
        # In one column, a title looks like a row. Only comments or a line that is set off are taken for it.
        rivals = [row for row in above if filled[0] in row.filled() or len(row.filled()) > 1]
        is_title = len(above) == len(above[0].filled()) == 1 and above[0].line < header.line - 1
        are_comments = all(row.cells[0].startswith("#") for row in above)
        return rivals[0] if rivals and not (is_title or are_comments) else None

    def is_spaced(row: Row) -> bool:
        return all(row.cells[index].startswith(" ") for index in row.filled()[1:])

    def looks_like_table(row: Row) -> bool:
        own = row.filled()
        if len(own) > 1 and is_spaced(row) and not is_spaced(header):  # prose, with a space after its commas
            return False
        return len(own) >= len(filled) or (len(own) == len(filled) - 1 and own[-1] == filled[-1])

    starts_with_number = header.cells[filled[0]].strip().isdigit()
    return next(filter(looks_like_table, above), above[0] if starts_with_number else None)


def wanted_indexes(first: Row, options: ReadOptions) -> list[int]:
    """Return where the wanted cells are, given the header or, with `column`, any row.

    An optional field that the table lacks is past the end of any row. Raise a `ValueError` for another.
    """
    if options.columns:
        return [number - 1 for number in options.columns]
    names = [optional_names([field], first.cells, True)[0] for field in options.required]
    names += optional_names(options.optional, first.cells, not names)
    return [sys.maxsize if name is None else first.cells.index(name) for name in names]


def cells_at(indexes: list[int], cells: list[str]) -> list[str]:
    """Return some of a row's cells. Those past its end are empty."""
    return [cells[index] if index < len(cells) else "" for index in indexes]


def gather(
    rows: Iterable[tuple[int, list[str]] | BadRecord], options: ReadOptions, name: str, extent: Extent
) -> Iterator[Records]:
    """Yield blocks of rows, each given as its line and its wanted cells."""
    width = len(options.columns or options.fields)
    values: list[str] = []
    lines: list[int] = []
    bad: list[BadRecord] = []
    size, limit = 0, options.max_document_size
    for row in rows:
        if isinstance(row, BadRecord):
            bad.append(row)
        else:
            line, cells = row
            lines.append(line)
            values += cells
            size += (length := len("".join(cells)))
            if length > limit:
                raise too_large(name, limit)
        size += ROW_OVERHEAD
        if size >= records.BLOCK_SIZE:
            yield Records([values[index::width] for index in range(width)], lines, bad, extent)
            values, lines, bad, size = [], [], [], 0
    yield Records([values[index::width] for index in range(width)], lines, bad, extent)
