"""Arguments as callers give them, checked with errors that name them."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from piecework.errors import InputTypeError, UsageError


def choice(name: str, value: object, choices: Any) -> Any:
    """Return the one of `choices`, a tuple or a `Literal` type, that `value` or an enum's member names."""
    value, choices = getattr(value, "value", value), get_args(choices) or choices
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r:.40}.")
    return value


def whole_number(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """Return `value` as an int from `least` to `most`."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputTypeError(f"{name} must be an int, not {type(value).__name__}.")
    if (number := operator.index(value)) < least:
        raise UsageError(f"{name} must be at least {least}, not {number}.")
    if most is not None and number > most:
        raise UsageError(f"{name} must be at most {most:,}, not {number:,}.")
    return number


def checked_flag(name: str, value: Any) -> bool:
    """Return an option that is on or off. A string like "false" would count as on, so it is refused."""
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r:.40}.")
    return bool(value)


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


def as_id(value: Any) -> int:
    """Return one id as an int."""
    try:
        return operator.index(value)
    except TypeError:
        raise InputTypeError(f"An id must be an integer, not {type(value).__name__}.") from None
