"""Run a pattern that has no native kernel on the `regex` package, with the meaning of its dialect."""

from collections.abc import Callable
from functools import lru_cache
from time import process_time

import regex

from piecework.errors import LimitError
from piecework.patterns.syntax import Fragment, translate
from piecework.recipe.patterns import Regex

Span = tuple[int, int]

# Processor time for one text. Ordinary patterns need a fiftieth of the rate, and runaway ones need years.
_BASE_SECONDS = 2.0
_SECONDS_PER_CHARACTER = 2e-5


@lru_cache(maxsize=64)
def _compiled(pattern: Regex) -> tuple[regex.Pattern[str], Fragment]:
    translation = translate(pattern)
    return regex.compile(translation.source, regex.VERSION1), translation


def compile_regex(pattern: Regex) -> regex.Pattern[str]:
    """Return an equal pattern, or raise `UnsupportedError` with the name of the syntax that has none.

    Iterate with `find_all`: the package's own iterators treat empty matches differently.
    """
    return _compiled(pattern)[0]


def find_all(pattern: Regex) -> Callable[[str], list[Span]]:
    """Return a function from a text to the spans of all matches: `a*` in "baa" gives (0, 0) and (1, 3)."""
    compiled, translation = _compiled(pattern)

    def spans(text: str) -> list[Span]:
        seconds = _BASE_SECONDS + _SECONDS_PER_CHARACTER * len(text)
        try:
            if translation.may_be_empty:
                return _spans_with_empty_ones(compiled, text, seconds)
            # Giving up the GIL for each short match would cost more than the match.
            return [match.span() for match in compiled.finditer(text, concurrent=False, timeout=seconds)]
        except (TimeoutError, MemoryError):
            raise LimitError(
                f"The pattern {pattern.source!r:.200} backtracks too much on a text of {len(text):,} "
                f"characters (the limit is {seconds:.0f} s). Cut the text, or simplify the pattern."
            ) from None

    return spans


def _spans_with_empty_ones(compiled: regex.Pattern[str], text: str, seconds: float) -> list[Span]:
    """Both references skip a character after an empty match, and drop one that touches the last match."""
    spans: list[Span] = []
    deadline = process_time() + seconds
    position, last_end = 0, -1
    while position <= len(text):
        match = compiled.search(text, position, concurrent=False, timeout=max(deadline - process_time(), 0))
        if match is None:
            break
        start, end = match.span()
        if end > last_end:
            spans.append((start, end))
        position, last_end = end + (start == end), end
    return spans
