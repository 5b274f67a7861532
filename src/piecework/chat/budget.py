"""Limits on the work of a chat template, which is a program that came with a download.

Every value that a template makes is weighed. An operation that could make a huge one from small ones
is estimated before it runs.
"""

import re
import sys
from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from string import Formatter
from time import thread_time
from typing import Any, NamedTuple, NoReturn, TypeVar

from piecework._native import Meter
from piecework.errors import LimitError
from piecework.forks import cached_property

MAX_SECONDS = 5.0
"""Long conversations raise it."""
MAX_SIZE = 1 << 24
"""In characters, of the output and of any one value. Large inputs raise it to eight times their size."""
MAX_INTEGER_BITS = 4096

_FIRST_LOOK = 0.05  # in seconds. Most renderings end sooner, and never weigh their input.
_INPUT_PER_PERIOD = 1 << 18
_MESSAGES_PER_PERIOD = 500  # so few, as many templates look through all messages for each
_SMALL, _LARGE, _ITEM_WEIGHT = Meter.SMALL, Meter.LARGE, Meter.ITEM_WEIGHT
_VALUES_IN_ALL = 32  # of the largest size
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)
_FILLERS = frozenset({"batch", "center", "ljust", "rjust", "slice", "to_bytes", "zfill"})
_PER_CHARACTER = frozenset({"expandtabs", "translate", "urlize", "wordwrap"})
_QUADRATIC_SEARCHES = frozenset(
    {"lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip", "trim"}
)
ESTIMATED = frozenset(
    {*_FILLERS, *_PER_CHARACTER, *_QUADRATIC_SEARCHES, "format", "indent", "join", "replace", "round", "sum"}
)
"""The filters and methods that `allow_call` may refuse."""

T = TypeVar("T")


class _Large(NamedTuple):
    """A large value, its weight, and the part of that which it does not share with other values."""

    value: object
    weight: int
    own: int


def weigh(value: object, limit: float = float("inf"), known: Mapping[int, _Large] = {}) -> int:
    """Return about how many characters a value takes, or some number over `limit`."""
    weight, waiting = 0, [value]
    while waiting and weight <= limit:
        item = waiting.pop()
        if isinstance(item, (str, bytes)):
            weight += len(item)
        elif isinstance(item, int):
            weight += item.bit_length() // 3
        elif id(item) in known:
            weight += known[id(item)].weight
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


class Budget(Meter):
    """What one rendering may still spend. A template can change no value, so a weight stays true.

    Small values are accounted for by native/bindings/templates.cpp, and never come here.
    """

    def __init__(self, variables: Mapping[str, Any]) -> None:
        Meter.__init__(self, MAX_SIZE, _FIRST_LOOK)
        self._variables = variables
        self._large: dict[int, _Large] = {}

    @cached_property
    def _deadline(self) -> tuple[float, float]:
        """The seconds that are allowed, and this thread's processor time at their end."""
        messages = len(self._variables.get("messages", ()))
        seconds = MAX_SECONDS * (1 + self._input_size // _INPUT_PER_PERIOD + messages // _MESSAGES_PER_PERIOD)
        return seconds, thread_time() + seconds

    @cached_property
    def _input_size(self) -> int:
        return weigh(self._variables)

    @cached_property
    def max_size(self) -> int:
        """The size of the largest value."""
        return max(MAX_SIZE, 8 * self._input_size)

    def tick(self) -> None:
        """Stop a rendering that has used up its processor time, which is slower to read than the clock."""
        if self.is_due:
            seconds, deadline = self._deadline
            seconds_left = deadline - thread_time()
            if seconds_left <= 0:
                _refuse(f"runs for over {seconds:g} seconds")
            self.look_in(seconds_left)

    def allow(self, size: int) -> None:
        """Refuse a value of this size if it is too large."""
        if size > MAX_SIZE and size > self.max_size:
            _refuse(f"makes a value of over {self.max_size:,} characters")

    def charged(self, value: T) -> T:
        """Account for a new value, and return it."""
        if isinstance(value, str):
            size = len(value)
        elif isinstance(value, int):
            _allow_bits(value.bit_length())
            size = 0
        else:
            size = self._weigh(value)
        self._spend(value, size, size if size > _SMALL else 0)
        return value

    def sliced(self, value: Any) -> Any:
        """Account for a slice, which weighs no more than what it was cut from."""
        if isinstance(value, (str, bytes)):
            return self.charged(value)
        self._spend(None, 0, len(value))
        return value

    def joined(self, left: list[T], right: list[T]) -> list[T]:
        """Add two lists. Templates grow one item by item, so it is not weighed again each time."""
        both = left + right
        self._spend(both, self._weigh(left) + self._weigh(right), _ITEM_WEIGHT * len(both))
        return both

    def _weigh(self, value: object) -> int:
        weight = weigh(value, MAX_SIZE, self._large)
        return weight if weight <= MAX_SIZE else weigh(value, self.max_size, self._large)

    def _spend(self, value: object, weight: int, own: int) -> None:
        if self.is_due:
            self.tick()
        if weight < _LARGE:
            self.spent += own
        elif id(value) not in self._large:
            self.allow(weight)
            self._large[id(value)] = _Large(value, weight, own)
            self.spent += own
        if self.spent > self.sweep_at:
            self._sweep()

    def _sweep(self) -> None:
        """Give back the large values that the template has let go of."""
        unheld = _Large([], 0, 0)
        for key, large in reversed(list(self._large.items())):
            if sys.getrefcount(large.value) <= sys.getrefcount(unheld.value):
                self.spent -= self._large.pop(key).own
        self.sweep_at = self.spent + MAX_SIZE
        if self.spent > _VALUES_IN_ALL * self.max_size:
            _refuse(f"makes over {_VALUES_IN_ALL * self.max_size:,} characters in all")

    def allow_operator(self, operator: str, left: Any, right: Any) -> None:
        """Refuse a product, a power or a `%` whose result would be too large."""
        if operator == "%" and isinstance(left, (str, bytes)):
            self.allow_call("format", left, right if isinstance(right, tuple) else (right,))
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            _allow_bits((abs(left).bit_length() - 1) * right if left else 0)
        elif operator == "*" and isinstance(left, int) != isinstance(right, int):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            self.allow(count * self._weigh(repeated))

    def allow_call(self, name: str, subject: Any, arguments: tuple[Any, ...]) -> None:
        """Refuse a filter or a method of `subject` whose result or work would be too large."""
        if name in _FILLERS:
            self.allow(self._largest(arguments) * (_ITEM_WEIGHT if name in ("batch", "slice") else 1))
        elif name in _PER_CHARACTER:
            self.allow(weigh(subject) * self._largest(arguments) // (16 if name == "wordwrap" else 1))
        elif name in _QUADRATIC_SEARCHES:
            self.allow(weigh(subject) * (self._weigh(arguments) // 256) if arguments else 0)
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
        sizes = (abs(value) if isinstance(value, int) else self._weigh(value) for value in arguments)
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
