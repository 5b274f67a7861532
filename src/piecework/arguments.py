"""Checks of single arguments, with errors that name them."""

import operator
from typing import Any

from piecework.errors import InputTypeError, UsageError
from piecework.threads import default_threads

_MOST_THREADS = 1024


def choice(name: str, value: object, choices: tuple[str, ...]) -> Any:
    """Return the one of `choices` that `value` names. It may be a member of transformers' enums."""
    value = getattr(value, "value", value)
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name}={value!r} is not one of {', '.join(map(repr, choices))}.")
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


def thread_count(threads: Any) -> int:
    """Return how many threads a `threads` argument asks for. None means one a core."""
    return min(default_threads() if threads is None else whole_number("threads", threads, 1), _MOST_THREADS)
