"""From records to documents: check that the wanted fields hold text, and join them."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from piecework.corpus.options import ReadOptions
from piecework.corpus.records import BadRecord, Extent, Records, too_large
from piecework.errors import FileFormatError

_JSON_KINDS = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


class Texts(NamedTuple):
    """The documents of a block."""

    texts: Any  # a list of str, or an Arrow array of large strings
    lines: Sequence[int]
    bad: list[BadRecord]
    extent: Extent


def describe_value(value: object) -> str:
    """Name the kind of a JSON value."""
    return _JSON_KINDS.get(type(value), "a number")


def pick_texts(records: Records, options: ReadOptions, source: str) -> Texts:
    """Return each record's fields, joined by a newline. Arrow's strings stay in Arrow if all are sound."""
    source += records.extent.member
    picked = _pick(records, options, source)
    if _holds_more(picked.texts, options.max_document_size):
        raise too_large(source, options.max_document_size)
    return picked


def _pick(records: Records, options: ReadOptions, source: str) -> Texts:
    columns, lines, bad, extent = records
    names = [f"column {n}" for n in options.columns] or [f"field {name!r}" for name in options.fields]
    if not isinstance(columns[0], list):
        columns = [_as_strings(column, name, source) for column, name in zip(columns, names, strict=True)]
        if all(column.type == "large_string" and not column.null_count for column in columns):
            return Texts(columns[0] if len(columns) == 1 else _join_in_arrow(columns), lines, bad, extent)
        columns = [column.cast("large_binary").to_pylist() for column in columns]
    elif all(set(map(type, column)) <= {str} for column in columns):
        texts = columns[0] if len(columns) == 1 else list(map("\n".join, zip(*columns, strict=True)))
        return Texts(texts, lines, bad, extent)

    texts, good, bad = [], [], bad.copy()
    for line, *values in zip(lines, *columns, strict=True):
        try:
            texts.append("\n".join(map(_as_text, values, names)))
        except ValueError as error:
            bad.append(BadRecord(line, str(error)))
        else:
            good.append(line)
    return Texts(texts, good, sorted(bad), extent)


def _as_text(value: object, name: str) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ValueError(f"the {name} is not UTF-8") from None
    if not isinstance(value, str):
        raise ValueError(f"the {name} holds {describe_value(value)}, not a string")
    return value


def _as_strings(column: Any, name: str, source: str) -> Any:
    """Return large strings if they are all UTF-8, and otherwise bytes. Arrow checks that in a cast."""
    import pyarrow

    if column.type == pyarrow.large_string():
        return column
    values = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
    if str(values).removeprefix("large_").removesuffix("_view") not in ("string", "binary", "null"):
        raise FileFormatError(f"{source}: the {name} holds {column.type}, not strings.")
    column = column.cast(pyarrow.large_binary())
    with contextlib.suppress(pyarrow.ArrowInvalid):
        return column.cast(pyarrow.large_string())
    return column


def _holds_more(texts: Any, limit: int) -> bool:
    """Whether a text has more than `limit` bytes of UTF-8."""
    if not isinstance(texts, list):
        return texts.nbytes > limit and any(len(cell.as_buffer()) > limit for cell in texts)
    may = 4 * max(map(len, texts), default=0) > limit
    return may and any(len(text.encode(errors="surrogatepass")) > limit for text in texts)


def _join_in_arrow(columns: list[Any]) -> Any:
    import pyarrow.compute

    return pyarrow.compute.binary_join_element_wise(*columns, pyarrow.scalar("\n", columns[0].type))
