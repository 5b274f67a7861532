"""Limits on the work of a chat template, which is a program that came with a download.

Every value that a template makes is weighed. An operation that could make a huge one from small ones
is estimated before it runs.
"""

import re
from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from string import Formatter
from time import monotonic, thread_time
from typing import Any, NoReturn, TypeVar

from piecework.errors import LimitError

MAX_SECONDS = 5.0
MAX_SIZE = 1 << 24
"""In characters, of the output and of any one value. Large inputs raise it to eight times their size."""
MAX_INTEGER_BITS = 4096

_ITEM_WEIGHT = 16
_VALUES_IN_ALL = 32  # of the largest size
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)
_FILLERS = frozenset({"batch", "center", "ljust", "rjust", "slice", "to_bytes", "zfill"})
_PER_CHARACTER = frozenset({"expandtabs", "translate", "urlize", "wordwrap"})
_QUADRATIC_SEARCHES = frozenset(
    {"lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip", "trim"}
)

T = TypeVar("T")


def weigh(value: object, limit: float = float("inf")) -> int:
    """Return about how many characters a value takes, or some number over `limit`."""
    weight, waiting = 0, [value]
    while waiting and weight <= limit:
        item = waiting.pop()
        if isinstance(item, (str, bytes)):
            weight += len(item)
        elif isinstance(item, int):
            weight += item.bit_length() // 3
        elif isinstance(item, dict):
            weight += _ITEM_WEIGHT * len(item)
            waiting += item
            waiting += item.values()
        elif isinstance(item, range):
            weight += _ITEM_WEIGHT * len(item)
        elif isinstance(item, _COLLECTIONS):
            weight += _ITEM_WEIGHT * len(item)
            waiting += item
    return weight


class Budget:
    """What one rendering may still spend."""

    def __init__(self, variables: object) -> None:
        self.max_size = max(MAX_SIZE, 8 * weigh(variables))
        self._characters_left = _VALUES_IN_ALL * self.max_size
        self._deadline = thread_time() + MAX_SECONDS
        self._next_look = monotonic() + MAX_SECONDS

    def tick(self) -> None:
        """Stop a rendering that has used up its processor time, which is slower to read than the clock."""
        if monotonic() > self._next_look:
            seconds_left = self._deadline - thread_time()
            if seconds_left <= 0:
                _refuse(f"runs for over {MAX_SECONDS:g} seconds")
            self._next_look = monotonic() + seconds_left

    def allow(self, size: int) -> None:
        """Refuse a value of this size if it is too large."""
        if size > self.max_size:
            _refuse(f"makes a value of over {self.max_size:,} characters")

    def spend(self, size: int) -> None:
        """Account for a new value of this size."""
        self.allow(size)
        self.tick()
        self._characters_left -= size + _ITEM_WEIGHT
        if self._characters_left < 0:
            _refuse(f"makes over {_VALUES_IN_ALL * self.max_size:,} characters in all")

    def charged(self, value: T) -> T:
        """Account for a new value, and return it."""
        if isinstance(value, int):
            _allow_bits(value.bit_length())
        self.spend(len(value) if isinstance(value, str) else weigh(value, self.max_size))
        return value

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items of a loop while there is time."""
        for item in items:
            self.tick()
            yield item

    def allow_operator(self, operator: str, left: Any, right: Any) -> None:
        """Refuse a product, a power or a `%` whose result would be too large."""
        if operator == "%" and isinstance(left, (str, bytes)):
            self.allow_call("format", left, right if isinstance(right, tuple) else (right,))
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            _allow_bits((abs(left).bit_length() - 1) * right if left else 0)
        elif operator == "*" and isinstance(left, int) != isinstance(right, int):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            self.allow(count * weigh(repeated, self.max_size))

    def allow_call(self, name: str, subject: Any, arguments: tuple[Any, ...]) -> None:
        """Refuse a filter or a method of `subject` whose result or work would be too large."""
        if name in _FILLERS:
            self.allow(self._largest(arguments) * (_ITEM_WEIGHT if name in ("batch", "slice") else 1))
        elif name in _PER_CHARACTER:
            self.allow(weigh(subject) * self._largest(arguments) // (16 if name == "wordwrap" else 1))
        elif name in _QUADRATIC_SEARCHES:
            self.allow(weigh(subject) * (weigh(arguments, self.max_size) // 256))
        elif name == "round":
            _allow_bits(self._largest(arguments))
        elif name == "indent":
            self.allow(len(str(subject).splitlines()) * self._largest(arguments))
        elif name == "join":
            self.allow(len(subject) * weigh(arguments[:1]))
        elif name == "sum" and any(isinstance(start, _COLLECTIONS) for start in arguments):
            self.allow(len(subject) * weigh(subject) // 256)
        elif name == "replace" and len(arguments) > 1:
            texts = subject, *arguments[:2]
            text, old, new = (
                part.decode("latin-1") if isinstance(part, bytes) else str(part) for part in texts
            )
            self.allow(text.count(old) * len(new))
        elif name == "format":
            self.allow(self._formatted_size(str(subject), arguments))

    def _largest(self, arguments: tuple[Any, ...]) -> int:
        sizes = (abs(value) if isinstance(value, int) else weigh(value, self.max_size) for value in arguments)
        return max(sizes, default=0)

    def _formatted_size(self, form: str, arguments: tuple[Any, ...]) -> int:
        """Take every number in a format for a width, and let every field show the largest argument."""
        try:
            nested = any("{" in (spec or "") for _, _, spec, _ in Formatter().parse(form))
        except ValueError:  # a format for %, or one that str.format refuses
            nested = False
        if nested:
            _refuse("computes the width of a field")
        widths = sum(int(digits.lstrip("0")[:18] or 0) for digits in re.findall(r"\d+", form))
        shown = self._largest(arguments if "*" in form else tuple([value] for value in arguments))
        return widths + (form.count("%") + form.count("{")) * shown


def _allow_bits(bits: int) -> None:
    if bits > MAX_INTEGER_BITS:
        _refuse(f"makes a number of over {MAX_INTEGER_BITS:,} bits")


def _refuse(excess: str) -> NoReturn:
    raise LimitError(f"The chat template was stopped: it {excess}.")
