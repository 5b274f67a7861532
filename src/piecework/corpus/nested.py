"""Get back the lists and objects that a file had to flatten: in a cell's text, or in Arrow's types."""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

# NumPy prints an array without commas, and so `datasets` writes one to CSV.
_STRING_OR_GAP = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)|(?<=})\s+(?={)""", re.DOTALL)

UNREADABLE = object()
"""Stands for a value of Arrow's that has bytes which are not UTF-8, or JSON that is not whole."""

_Restore = Callable[[Any], Any]


def decoded(cell: str) -> Any:
    """Return the value that a cell spells, as JSON or as pandas prints it. Raise a `ValueError` if none."""
    try:
        return json.loads(cell, strict=False)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at its character {error.pos + 1}"
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    try:
        return ast.literal_eval(_STRING_OR_GAP.sub(lambda found: found[1] or ",", cell.strip()))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise ValueError(cause) from None


def arrow_values(column: Any) -> list[Any]:
    """Return a column's values as they were before Arrow gave them one type."""
    restore = _restorer(column.type)
    try:
        return list(map(restore, column.to_pylist()))
    except (ValueError, RecursionError):
        if len(column) == 1:
            return [UNREADABLE]
        return [arrow_values(column.slice(row, 1))[0] for row in range(len(column))]


def _restorer(kind: Any) -> _Restore:
    """A struct has the keys of all rows, so a null in one is taken for a key that its row did not have."""
    import pyarrow

    if getattr(kind, "extension_name", "") == "arrow.json":
        return lambda text: text and json.loads(text)
    if pyarrow.types.is_struct(kind):
        members = {member.name: _restorer(member.type) for member in kind}
        return lambda row: row and {key: members[key](item) for key, item in row.items() if item is not None}
    if pyarrow.types.is_map(kind):
        inner = _restorer(kind.item_type)
        return lambda pairs: None if pairs is None else {key: inner(item) for key, item in pairs}
    if hasattr(kind, "value_field"):
        inner = _restorer(kind.value_type)
        return lambda items: items and list(map(inner, items))
    return lambda value: value.decode() if type(value) is bytes else value
