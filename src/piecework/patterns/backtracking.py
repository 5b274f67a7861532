"""Run a pattern that has no automaton on the `regex` package, with the meaning of its dialect."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from time import process_time, thread_time

import regex

from piecework import _native
from piecework.errors import LimitError
from piecework.patterns import classes, tree
from piecework.patterns.syntax import parse
from piecework.recipe.patterns import Regex

Span = tuple[int, int]

# Processor time for one text. Ordinary patterns need a fiftieth of the rate, and runaway ones need years.
_BASE_SECONDS = 2.0
_SECONDS_PER_CHARACTER = 2e-5


def _spell(node: tree.Node) -> str:
    """Write a pattern without any flag or named class, whose meaning could differ."""
    match node:
        case tree.Characters(members):
            return classes.spell(members)
        case tree.Sequence(parts):
            return "".join(map(_spell, parts))
        case tree.Choice(branches):
            return f"(?:{'|'.join(map(_spell, branches))})"
        case tree.Repeat(body, least, most, lazy):
            return f"(?:{_spell(body)}){{{least},{'' if most is None else most}}}{'?' * lazy}"
        case tree.Atomic(body):
            return f"(?>{_spell(body)})"
        case tree.Look(body, behind, negated):
            return f"(?{'<' * behind}{'!' if negated else '='}{_spell(body)})"
        case tree.Capture(body):
            return f"({_spell(body)})"
        case tree.Backreference(number):
            return f"(?:\\{number})"
        case tree.SearchStart():
            return r"\G"


@lru_cache(maxsize=64)
def find_all(pattern: Regex) -> Callable[[str], list[Span]]:
    """Return a function from a text to the spans of all matches: `a*` in "baa" gives (0, 0) and (1, 3)."""
    parsed = parse(pattern)
    compiled = regex.compile(_spell(parsed.node), regex.VERSION1)

    def attempt(text: str, timeout: float) -> list[Span]:
        if parsed.may_be_empty:
            return _spans_with_empty_ones(compiled, text, timeout)
        # Giving up the GIL for each short match would cost more than the match.
        matches, found = compiled.finditer(text, concurrent=False, timeout=timeout), []
        while some := [match.span() for match in islice(matches, 1 << 12)]:
            found += some
            _native.poll_interrupt()
        return found

    def spans(text: str) -> list[Span]:
        seconds = _BASE_SECONDS + _SECONDS_PER_CHARACTER * len(text)
        # The package counts the time of all threads, so it gets more until this thread alone has had its due.
        timeout = 1.1 * seconds
        with suppress(MemoryError):
            while True:
                start = thread_time()
                with suppress(TimeoutError):
                    return attempt(text, timeout)
                if thread_time() - start >= seconds:
                    break
                timeout *= 2
        raise LimitError(
            f"The pattern {pattern.source!r:.200} backtracks too much on a text of {len(text):,} "
            f"characters (the limit is {seconds:.0f} s). Cut the text, or simplify the pattern."
        )

    return spans


def _spans_with_empty_ones(compiled: regex.Pattern[str], text: str, seconds: float) -> list[Span]:
    """Both references skip a character after an empty match, and drop one that touches the last match."""
    spans: list[Span] = []
    deadline = process_time() + seconds
    position, last_end = 0, -1
    while position <= len(text):
        _native.poll_interrupt()
        match = compiled.search(text, position, concurrent=False, timeout=max(deadline - process_time(), 0))
        if match is None:
            break
        start, end = match.span()
        if end > last_end:
            spans.append((start, end))
        position, last_end = end + (start == end), end
    return spans
