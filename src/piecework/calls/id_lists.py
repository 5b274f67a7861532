"""Truncate, wrap and pad ids that are already at hand, as a data collator does."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from piecework.calls import tensors
from piecework.calls.batch_encoding import BatchEncoding
from piecework.calls.plan import CallOptions, Padding, Plan, Truncation, native_padding, native_truncation
from piecework.errors import InputTypeError, UsageError

T = TypeVar("T")
Encoded = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def cut_lists(
    first: list[T], second: list[T] | None, cut: Truncation
) -> tuple[list[T], list[T] | None, list[T]]:
    """Cut lists that are too long as transformers' Python classes do. Return them, and the overflow."""
    if second is None and cut.strategy == "only_second":
        raise UsageError("Only the second text may be cut, but there is none. Use 'longest_first'.")
    lists = first, second or []
    kept = native_truncation(cut, odd_to_first=True).keep([len(items) for items in lists], cut.max_length)

    def parted(index: int) -> tuple[list[T], list[T]]:
        items, overlap = lists[index], min(cut.stride, kept[index])
        if cut.side == "left":
            start = len(items) - kept[index]
            return items[start:], items[: start + overlap]
        return items[: kept[index]], items[kept[index] - overlap :]

    (first, first_rest), (second_kept, second_rest) = parted(0), parted(1)
    if second is None:
        return first, None, first_rest
    return first, second_kept, {"only_first": first_rest, "only_second": second_rest}.get(cut.strategy, [])


def prepare_ids(plan: Plan, ids: Sequence[int], pair_ids: Sequence[int] | None) -> dict[str, Any]:
    """Return the columns for the ids of one text or two. What is cut comes as a list, not as windows."""
    asked = plan.options
    first, second = list(ids), None if pair_ids is None else list(pair_ids)
    excess, overflow = 0, list[int]()
    if cut := asked.truncation:
        if asked.overflow and second is not None and cut.strategy == "longest_first":
            raise UsageError("A pair's overflow needs truncation='only_first' or 'only_second'.")
        markers = plan.engine.recipe.template.marker_count(second is not None) * asked.add_special_tokens
        if excess := max(0, len(first) + len(second or ()) + markers - cut.max_length):
            room = max(0, cut.max_length - markers)
            first, second, overflow = cut_lists(first, second, cut._replace(max_length=room))
    columns = plan.arrange(first, second)
    if asked.overflow:
        columns.update(overflowing_tokens=overflow, num_truncated_tokens=excess)
    if asked.length:
        columns["length"] = len(columns["input_ids"])
    return columns


def prepare_rows(plan: Plan, samples: list[list[list[int]]], batched: bool) -> BatchEncoding:
    """Do what a call does, for samples that are the ids of one text or two."""
    options = plan.options
    if options.offset_mapping:
        raise UsageError("Tokens that are given as such have no offsets.")
    unpadded = Plan(plan.engine, options._replace(padding=None))
    rows = [prepare_ids(unpadded, first, second[0] if second else None) for first, *second in samples]
    return pad_encoded(rows if batched or options.tensors else rows[0], "input_ids", options)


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
        "assistant_masks": 0,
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
