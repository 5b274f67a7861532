"""Draw views on a terminal: each token above its id."""

import itertools
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from piecework.cli.show.views import UNKNOWN_COLOUR, Cell, View

_LEAST_COLUMN_WIDTH = 36
_GUTTER = 4


def print_views(views: list[View]) -> None:
    """Print the views side by side or, if the terminal is too narrow, one below another."""
    console = Console()
    width = (console.width + _GUTTER) // len(views) - _GUTTER
    if width >= _LEAST_COLUMN_WIDTH and len(views) > 1:
        table = Table.grid()  # versions of rich disagree on whether padding is part of a width
        for view in views:
            table.add_column(width=width if view is views[-1] else width + _GUTTER, overflow="fold")
        table.add_row(*map(_heading, views))
        table.add_row(*(_body(view, width) for view in views))
        console.print(table)
    else:
        for view in views:
            console.print(_heading(view), _body(view, console.width), sep="\n")
            if view is not views[-1]:
                console.print()


def _heading(view: View) -> Text:
    return Text.assemble((view.model, "bold"), "\n", view.summary)


def _body(view: View, width: int) -> Text:
    body = Text(no_wrap=True)
    for line in view.lines:
        for row in _rows(line, width):
            body.append("\n")
            body.append(Text(" ").join(Text(label, style) for label, _, style in row))
            body.append("\n")
            body.append(" ".join(ids for _, ids, _ in row), "dim")
    return body


def _rows(line: list[Cell], width: int) -> Iterator[list[tuple[str, str, str]]]:
    """Wrap a line into rows of (label, ids, style), where a label and its ids are equally wide."""
    row: list[tuple[str, str, str]] = []
    used = 0
    for cell in line:
        parts = chop_cells(cell.label, width), chop_cells(cell.caption, width)
        for label, ids in itertools.zip_longest(*parts, fillvalue=""):
            size = max(cell_len(label), len(ids))
            if row and used + size > width:
                yield row
                row, used = [], 0
            row.append((set_cell_size(label, size), ids.ljust(size), _style(cell)))
            used += size + 1
    yield row


def _style(cell: Cell) -> str:
    if cell.colour is None:
        return "dim"
    return f"{'#ffffff' if cell.colour == UNKNOWN_COLOUR else '#000000'} on {cell.colour}"
