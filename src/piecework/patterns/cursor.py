"""Read a pattern from left to right, and report on it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from piecework.errors import LimitError, UnsupportedError
from piecework.recipe.patterns import Regex

MAX_DEPTH = 24
MAX_SIZE = 100_000


class Cursor:
    """A place in a pattern. `oniguruma` is true for tokenizers' dialect, and false for fancy-regex's."""

    def __init__(self, pattern: Regex) -> None:
        self.source = pattern.source
        self.oniguruma = pattern.dialect == "tokenizers"
        self.position = 0
        self._depth = 0
        self._work = 0
        if len(self.source) > MAX_SIZE:
            self.spend(len(self.source))

    def sees(self, *texts: str) -> bool:
        """Say whether one of the texts comes next."""
        return self.source.startswith(texts, self.position)

    def take(self, expected: str) -> re.Match[str] | None:
        """Move past the expression `expected` if it comes next."""
        match = re.compile(expected, re.DOTALL).match(self.source, self.position)
        if match:
            self.position = match.end()
        return match

    def next(self) -> str:
        """Move past one character, and return it."""
        match = self.take(".") or self.refuse("an unfinished group, class or escape")
        return match[0]

    def refuse(self, syntax: str) -> NoReturn:
        """Raise the error for syntax that is wrong, or has no exact translation."""
        raise UnsupportedError(
            f"The pattern {self.source!r:.200} cannot be run exactly: "
            f"it has {syntax}, near character {self.position}."
        )

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Enter a group or a class."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise LimitError(f"The pattern {self.source!r:.200} nests deeper than {MAX_DEPTH} levels.")
        yield
        self._depth -= 1

    def spend(self, size: int) -> None:
        """Count characters and ranges towards the limit on the size of the compiled pattern."""
        self._work += size
        if self._work > MAX_SIZE:
            raise LimitError(
                f"The pattern {self.source!r:.200} is too large: with its classes and repeats written out, "
                f"it has over {MAX_SIZE:,} parts."
            )
