"""Excel workbooks: the rows of every visible sheet that has the wanted columns."""

import datetime
import logging
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import IO, Any

from piecework.corpus import tables
from piecework.corpus.options import ReadOptions
from piecework.corpus.records import BadRecord, Extent, Records
from piecework.corpus.streams import damage_errors
from piecework.corpus.tables import Row, is_empty
from piecework.errors import FileFormatError
from piecework.extras import require

# How a cell stores the control characters that XML cannot, CR above all. openpyxl leaves them so.
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")

_Cells = tuple[int, Sequence[Any]]  # a row's number, and openpyxl's cells

_log = logging.getLogger("piecework")


def read_workbook(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[Records]:
    """Yield the rows in blocks, sheet by sheet."""
    openpyxl = require("openpyxl", "Reading a workbook", extra="corpus")

    @cache
    def book(results: bool) -> Any:
        """openpyxl gives either formulas or their results, and few sheets need both."""
        with warnings.catch_warnings():  # of styles and extensions that it would lose in saving
            warnings.simplefilter("ignore")
            return openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)

    with damage_errors(f"{name} is a damaged workbook"):
        sheets = book(False).worksheets
        tops = {sheet.title: _top(_Sheet(book, sheet.title), options) for sheet in sheets}
        visible = [sheet.title for sheet in sheets if sheet.sheet_state == "visible" and tops[sheet.title]]
        chosen = [title for title in visible if options.columns or tables.naming_row(tops[title], options)]
        for title in chosen or visible:  # with none chosen, the first gives the error
            member = f"/{title}" if len(sheets) > 1 else ""
            top = tops.pop(title)
            first = top[0] if options.columns else tables.header_among(top, options, name + member, "row")
            rows = _wanted_cells(_Sheet(book, title), first, options, name + member)
            yield from tables.gather(rows, options, name + member, Extent(0, "row", member))
    if others := [title for title, top in tops.items() if top]:
        _log.warning("%s: left out the sheets %s, which are hidden or lack the field.", name, others)


class _Sheet:
    """One pass over a sheet's rows, with the result of each formula in its place."""

    def __init__(self, book: Callable[[bool], Any], title: str) -> None:
        self._book, self._title = book, title
        self._results: Iterator[_Cells] | None = None

    def _rows(self, results: bool) -> Iterator[_Cells]:
        sheet = self._book(results)[self._title]
        sheet.reset_dimensions()  # some writers state too few rows
        return enumerate(sheet.iter_rows(), 1)

    def rows_after(self, skipped: int) -> Iterator[_Cells]:
        for number, cells in islice(self._rows(False), skipped, None):
            if any(cell.data_type == "f" for cell in cells):
                self._results = self._results or self._rows(True)
                results = next(row for found, row in self._results if found == number)
                cells = [
                    cell if result.value is None and result.data_type == "n" else result
                    for cell, result in zip(cells, results, strict=True)
                ]
            yield number, cells


def _top(sheet: _Sheet, options: ReadOptions) -> list[Row]:
    rows = (Row(number, _shown(cells)) for number, cells in sheet.rows_after(options.skip_lines or 0))
    return list(islice((row for row in rows if row.filled()), tables.MOST_LINES_ABOVE_HEADER + 1))


def _wanted_cells(
    sheet: _Sheet, first: Row, options: ReadOptions, name: str
) -> Iterator[tuple[int, list[str]] | BadRecord]:
    wanted, width = tables.wanted_indexes(first, options), 0
    header = first.cells if not options.columns and len(first.filled()) > 1 else None
    for number, cells in sheet.rows_after(first.line - bool(options.columns)):
        shown = _shown(cells)
        if is_empty(shown) or shown == header:
            continue
        width = max(width, len(cells))
        kinds = {cells[index].data_type for index in wanted if index < len(cells)}
        if "f" in kinds:
            yield BadRecord(number, "the cell holds a formula whose result was not saved")
        elif "e" in kinds:
            yield BadRecord(number, "the cell holds an error, such as #N/A, and no text")
        else:
            yield number, tables.cells_at(wanted, shown)
    if max(options.columns, default=0) > width:
        raise FileFormatError(f"{name} has only {width} columns, not {max(options.columns)}.")


def _shown(cells: Sequence[Any]) -> list[str]:
    return [_as_text(cell.value) for cell in cells]


def _as_text(value: object) -> str:
    """Return a value in one plain spelling, whatever format its cell has."""
    if isinstance(value, str):
        text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
        return text.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
