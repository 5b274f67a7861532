"""Ids as callers hold them: one, a row or a batch, in a list, an array or a tensor."""

from collections.abc import Iterable, Mapping
from typing import Any

from piecework.errors import InputTypeError


def as_sequence(ids: Any) -> Any:
    """Return a list, or an array of at least one dimension. A lone id gives a list of one."""
    if type(ids) is list:
        return ids
    if type(ids) is int:
        return [ids]
    if hasattr(ids, "detach"):  # a tensor of torch or Paddle, on any device
        ids = ids.detach().cpu().numpy()
    if hasattr(ids, "ndim") and hasattr(ids, "tolist"):
        return [ids.tolist()] if ids.ndim == 0 else ids
    if isinstance(ids, Mapping) and "input_ids" in ids:
        return as_sequence(ids["input_ids"])
    if hasattr(ids, "__index__"):
        return [ids]
    if isinstance(ids, str | bytes | bytearray | Mapping) or not isinstance(ids, Iterable):
        raise InputTypeError(f"Expected an id or a sequence of ids, not {type(ids).__name__}.")
    return list(ids)


def is_batch(sequence: Any) -> bool:
    """Whether a result of `as_sequence` holds rows of ids, and not ids."""
    if type(sequence) is not list and sequence.ndim > 1:
        return True
    first = next(iter(sequence), 0)
    if type(first) is int:
        return False
    return bool(first.ndim) if hasattr(first, "ndim") else isinstance(first, Iterable)
