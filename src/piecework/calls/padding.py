"""Pad rows that are already encoded, as a data collator does."""

from collections.abc import Mapping, Sequence
from typing import Any

from piecework.calls import tensors
from piecework.calls.batch_encoding import BatchEncoding
from piecework.calls.options import CallOptions, Padding
from piecework.calls.plan import native_padding
from piecework.errors import InputTypeError, UsageError

Encoded = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def pad_encoded(encoded: Encoded, main: str, options: CallOptions) -> BatchEncoding:
    """Pad the column `main` and those that go with it, of one row or many. The input is left as it is."""
    columns = _columns(encoded, main)
    rows = columns[main]
    kind = options.tensors or tensors.kind_of(rows) or (tensors.kind_of(rows[0]) if len(rows) else None)
    columns = {name: _plain(column) for name, column in columns.items()}
    batched = not columns[main] or isinstance(columns[main][0], list)
    if not batched:
        columns = {name: [row] for name, row in columns.items()}
    rows = columns[main]
    for name, column in columns.items():
        if not isinstance(column, list) or len(column) != len(rows):
            raise UsageError(f"{name!r} must have an entry for each of the {len(rows)} rows of {main!r}.")
    if options.attention_mask and "attention_mask" not in columns:
        columns["attention_mask"] = [[1] * len(row) for row in rows]
    if pad := options.padding:
        width = native_padding(pad).width(longest=max(map(len, rows), default=0), rows=len(rows))
        gaps = [width - len(row) for row in rows]
        for name, filler in _fillers(main, pad).items():
            if name in columns and not (name == "attention_mask" and _holds_matrices(columns[name])):
                columns[name] = _padded(columns[name], gaps, filler, pad)
    if not batched:
        columns = {name: column[0] for name, column in columns.items()}
    return BatchEncoding(columns, tensor_type=kind)


def _fillers(main: str, pad: Padding) -> dict[str, object]:
    return {
        main: pad.id,
        "token_type_ids": pad.type_id,
        "attention_mask": 0,
        "special_tokens_mask": 1,
        "offset_mapping": (0, 0),
        "position_ids": 0,
    }


def _holds_matrices(masks: list[list[Any]]) -> bool:
    """Say whether each row's mask has more than one axis, and so is the caller's own to size."""
    return any(mask and isinstance(mask[0], list) for mask in masks)


def _padded(rows: list[list[Any]], gaps: list[int], filler: object, pad: Padding) -> list[list[Any]]:
    if pad.side == "left":
        return [[filler] * gap + row for row, gap in zip(rows, gaps, strict=True)]
    return [row + [filler] * gap for row, gap in zip(rows, gaps, strict=True)]


def _columns(encoded: Encoded, main: str) -> Mapping[str, Any]:
    if isinstance(encoded, list | tuple) and all(isinstance(row, Mapping) for row in encoded):
        names = list(encoded[0]) if encoded else [main]
        try:
            encoded = {name: [row[name] for row in encoded] for name in names}
        except KeyError as error:
            raise UsageError(f"The first row has {error}, but another lacks it.") from None
    if not isinstance(encoded, Mapping):
        raise InputTypeError(f"Expected a mapping or a list of mappings, not {type(encoded).__name__}.")
    if not hasattr(encoded.get(main), "__len__"):
        raise UsageError(f"Padding needs the ids under {main!r}, but the keys are {list(encoded)}.")
    return encoded


def _plain(value: Any, depth: int = 2) -> Any:
    """Return a column, and the rows in it, as lists."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return value
    if depth == 1 or not value or isinstance(value[0], int):
        return value if isinstance(value, list) else list(value)
    return [_plain(row, depth - 1) for row in value]
