"""CSV and its kin. The top of the file shows the delimiter, and the first quotation marks what those mean."""

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from piecework.corpus import tables
from piecework.corpus.lines import cut_blocks
from piecework.corpus.options import Quoting, ReadOptions
from piecework.corpus.records import UNDECODABLE, BadRecord, Extent, Records, is_text
from piecework.corpus.streams import Stream
from piecework.corpus.tables import Row, is_empty
from piecework.errors import FileFormatError

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\uffff"  # a noncharacter
# Files with these are as often written with no quoting at all.
_QUOTING_VARIES = "\t|"
# So many characters are read ahead to tell.
_LOOK_AHEAD = 4 << 20

_Read = tuple[int, list[str]] | BadRecord


class _Table(NamedTuple):
    """A file's layout."""

    delimiter: str
    first: Row  # the header, or the first row of a table without one
    has_header: bool
    wanted: list[int]

    def rows(self, lines: Iterable[str], start: int, quoting: Quoting) -> Iterator[_Read]:
        """Yield the rows that are records, and their lines, of which the first is `start`."""
        cells, width = self.first.cells, len(self.first.cells)
        is_spaced = width > 1 and all(cell.startswith(" ") for cell in cells[1:])
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoting == "csv" else csv.QUOTE_NONE,
            skipinitialspace=is_spaced and (self.has_header or self.delimiter != "\t"),
            strict=True,
        )
        header = cells if self.has_header and width > 1 else None  # files joined by `cat` repeat it

        def named(line: int) -> str:
            end = start + reader.line_num - 1
            return "the row" if end == line else f"the row from here to line {end}"

        while True:
            line = start + reader.line_num
            try:
                row = next(reader, None)
            except csv.Error as error:
                advice = "if quotation marks are plain text in this file, pass --quoting none"
                yield BadRecord(line, f"{named(line)} cannot be read: {error} ({advice})")
                continue
            if row is None:
                return
            if is_empty(row) or row == header:
                continue
            if len(row) == width or (len(row) > width and is_empty(row[width:])):
                yield line, row
            else:
                yield BadRecord(
                    line,
                    f"{named(line)} has {len(row)} cell{'s' * (len(row) > 1)} where line {self.first.line} "
                    f"has {width}; a cell that holds {self.delimiter!r} or a line end must be quoted",
                )

    def wanted_cells(self, rows: Iterable[_Read]) -> Iterator[_Read]:
        """Leave out the other cells, which need not be valid text."""
        first, *others = wanted = self.wanted
        for row in rows:
            if isinstance(row, BadRecord):
                yield row
            else:
                line, cells = row
                cells = tables.cells_at(wanted, cells) if others else [cells[first]]
                yield (line, cells) if is_text("".join(cells)) else BadRecord(line, UNDECODABLE)


def read_delimited(stream: Stream, options: ReadOptions, is_tsv: bool) -> Iterator[Records]:
    """Yield the rows in blocks. A quoted cell may hold line ends, so only a reader from the start can cut."""
    # The module's limit is the whole process's, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), min(options.max_document_size, 2**31 - 1)))
    lines = _lines(stream, options.max_document_size)
    numbered = islice(enumerate(lines, 1), options.skip_lines, None)
    start, line = next(((number, line) for number, line in numbered if line.strip()), (0, ""))
    delimiters = "\t,;|" if is_tsv else _DELIMITERS
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', line):  # Excel's own way to say it
        start, line, delimiters = start + 1, next(lines, ""), declared[1]
    top = [line, *islice(lines, tables.MOST_LINES_ABOVE_HEADER)]
    table = _layout(top, start, options.delimiter or delimiters, options, stream.name)
    if table is None:
        return
    rest = chain(top[table.first.line - start :], lines)
    start, quoting = table.first.line, options.quoting
    if table.has_header:
        header = list(islice(rest, 1 + "".join(table.first.cells).count("\n")))
        start += len(header)
        if not quoting and header[0].rstrip("\n").split(table.delimiter) != table.first.cells:
            quoting = "csv"
    if quoting or table.delimiter not in _QUOTING_VARIES:
        rows = table.rows(rest, start, quoting or "csv")
    else:
        rows = _quoted_or_not(table, rest, start, stream.name)
    yield from tables.gather(table.wanted_cells(rows), options, stream.name, Extent())


def _lines(stream: Stream, limit: int) -> Iterator[str]:
    for block in cut_blocks(stream, None, False, limit):
        yield from io.StringIO(block.decode(errors="surrogateescape"), newline=None)


def _layout(top: list[str], start: int, delimiters: str, options: ReadOptions, name: str) -> _Table | None:
    """Read the top lines with each delimiter, and take the best reading. None stands for an empty table."""
    readings = {delimiter: _top_rows(top, start, delimiter, options.quoting) for delimiter in delimiters}
    if not all(readings.values()):
        return None
    if options.columns:
        delimiter = _steadiest(readings, name)
        first = readings[delimiter][0]
        if max(options.columns) > len(first.cells):
            raise FileFormatError(
                f"{name}, line {first.line}: there is no column {max(options.columns)}, as {delimiter!r} "
                f"divides the line into {len(first.cells)}. See --csv-delimiter and --skip-lines."
            )
    else:
        delimiter = max(readings, key=lambda delimiter: _merit(readings[delimiter], readings, options))
        first = tables.header_among(readings[delimiter], options, name)
        if delimiter == "," and len(readings) > 1 and _is_one_column(first, readings):
            delimiter = _NO_DELIMITER
    return _Table(delimiter, first, not options.columns, tables.wanted_indexes(first, options))


def _top_rows(top: list[str], start: int, delimiter: str, quoting: Quoting | None) -> list[Row]:
    """Return the rows that are not empty. Quotation marks that are not well formed are text."""
    lines, rows, index = [line.replace("\0", "") for line in top], [], 0
    while index < len(lines):
        cells, length = lines[index].rstrip("\n").split(delimiter), 1
        if quoting != "none":
            reader = csv.reader(lines[index:], delimiter=delimiter, strict=True)
            with contextlib.suppress(csv.Error):
                cells, length = next(reader), reader.line_num
        if not is_empty(cells):
            rows.append(Row(start + index, cells))
        index += length
    return rows


def _merit(rows: list[Row], readings: dict[str, list[Row]], options: ReadOptions) -> tuple[bool, int]:
    """The best reading names the field and has most cells. A line that another divides is no one name."""
    header = tables.naming_row(rows, options)
    same_line = (row for row in chain(*readings.values()) if header and row.line == header.line)
    if header and (len(header.cells) > 1 or all(len(row.cells) == 1 for row in same_line)):
        return True, len(header.cells)
    return False, sorted(len(row.cells) for row in rows)[len(rows) // 2]


def _is_one_column(header: Row, readings: dict[str, list[Row]]) -> bool:
    """Where ";" is the delimiter, a single column has bare commas. Rows that all divide alike are wider."""
    widths = ({len(row.cells) for row in rows if row.line > header.line} for rows in readings.values())
    return len(header.cells) == 1 and not any(len(found) == 1 and found != {1} for found in widths)


def _steadiest(readings: dict[str, list[Row]], name: str) -> str:
    """Return the delimiter that divides most rows as it does the first. Text seldom holds tabs."""
    shares = {
        delimiter: sum(len(row.cells) == len(rows[0].cells) for row in rows) / len(rows)
        for delimiter, rows in readings.items()
        if len(rows[0].cells) > 1
    }
    usual = next(iter(readings))
    if "\t" in shares or not shares or usual == "\t":
        return "\t" if "\t" in shares else usual
    best = [delimiter for delimiter, share in shares.items() if share == max(shares.values())]
    if len(best) > 1:
        raise FileFormatError(
            f"{name}: its cells could be divided by {' or '.join(map(repr, best))}. Name its --csv-delimiter."
        )
    return best[0]


def _quoted_or_not(table: _Table, lines: Iterator[str], start: int, name: str) -> Iterator[_Read]:
    """Both ways read the same up to a cell that starts with a quotation mark. The lines from there decide."""
    opens_quote = re.compile(f'(?:^|{re.escape(table.delimiter)})"').search
    ahead: list[str] = []

    def plain_lines() -> Iterator[str]:
        nonlocal start
        for line in lines:
            if '"' in line and opens_quote(line):
                ahead.append(line)
                return
            start += 1
            yield line

    while True:
        yield from table.rows(plain_lines(), start, "none")
        if not ahead:
            return
        size = 0
        while size < _LOOK_AHEAD and (line := next(lines, "")):
            ahead.append(line)
            size += len(line) + tables.ROW_OVERHEAD
        if quoting := _quoting_of(table, ahead, start, size >= _LOOK_AHEAD, name):
            yield from table.rows(chain(ahead, lines), start, quoting)
            return
        yield from table.rows(ahead, start, "none")
        start += len(ahead)
        ahead.clear()


def _quoting_of(table: _Table, lines: list[str], start: int, goes_on: bool, name: str) -> Quoting | None:
    """Return the one way in which the lines make sense, or None if the wanted cells are the same in both."""
    plain, quoted = list(table.rows(lines, start, "none")), list(table.rows(lines, start, "csv"))
    if list(table.wanted_cells(plain)) == list(table.wanted_cells(quoted)):
        return None
    if goes_on and len(quoted) > 1:
        quoted.pop()  # the lines may end within it
    plain_fits, quoted_fits = (
        not any(isinstance(row, BadRecord) for row in rows) for rows in (plain, quoted)
    )
    if plain_fits != quoted_fits:
        return "none" if plain_fits else "csv"

    # A writer that quotes doubles the marks within a cell, and leaves none in a cell without quotes.
    text, delimiter = "".join(lines), re.escape(table.delimiter)
    cell = rf'(?<![^{delimiter}\n])"[^"]*(?:""[^"]*)*"(?![^{delimiter}\n])'
    has_doubled = any('""' in found[1:-1] for found in re.findall(cell, text))
    has_stray = '"' in re.sub(cell, "", text)
    if has_doubled != has_stray:
        return "csv" if has_doubled else "none"
    raise FileFormatError(
        f"{name}, line {start}: the quotation marks may be part of the text, or may enclose cells, as "
        "spreadsheets write them. Pass --quoting none for the first, or --quoting csv for the second."
    )
