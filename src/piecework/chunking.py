"""Decides where the chunks of a text start and end.

The text is encoded once, and its tokens' spans tell how far a budget reaches. A slice can have other tokens
alone than in its context, so each chunk is counted again, and shortened in the rare case that it is too long.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import regex

from piecework import _native
from piecework.arguments import whole_number
from piecework.errors import InputTypeError, UsageError
from piecework.stored import public

_RANKS = range(_native.NO_BOUNDARY)
"""The kinds of boundary, from a paragraph's end to a word's. See native/chunk/boundaries.hpp."""

_LINES_OR_SPACE = regex.compile(r"\s*[\n\r\f\u2028\u2029]|\s+")
_CLUSTER = regex.compile(r"\X")
_LOOK_BACK = 32


@public("piecework.results")
class Chunk(NamedTuple):
    """The characters of a text from `start` to `end`, and the number of tokens that they have alone."""

    start: int
    end: int
    text: str
    n_tokens: int


class Chunker:
    """Yields the chunks of one text."""

    def __init__(self, encoder: _native.Encoder, text: str, max_tokens: int, overlap: int) -> None:
        if not isinstance(text, str):
            raise InputTypeError(f"The text must be a str, not {type(text).__name__}.")
        max_tokens, overlap = whole_number("max_tokens", max_tokens, 1), whole_number("overlap", overlap)
        if overlap >= max_tokens:
            raise UsageError(f"overlap must be from 0 to {max_tokens - 1} (below max_tokens), not {overlap}.")
        spans = encoder.encode_rows(_native.Texts([text]), detail=_native.Detail.SPANS).spans
        self._starts, self._ends = spans[:, 0].data, spans[:, 1].data
        self._ranks = _native.rank_boundaries(text)
        self._count = encoder.count
        self._text = text
        self._max_tokens = max_tokens
        self._overlap = overlap

    def __iter__(self) -> Iterator[Chunk]:
        start = covered = 0
        while covered < len(self._text):
            if fitted := self._fit(start, covered):
                covered, n_tokens = fitted
                yield Chunk(start, covered, self._text[start:covered], n_tokens)
                start = self._next_start(start, covered)
            elif start < covered:  # The overlap leaves no room for anything new.
                start = covered
            else:
                character = self._text[start]
                raise UsageError(
                    f"max_tokens is {self._max_tokens}, but the character {character!r} at index {start} "
                    f"takes {self._count(character)} tokens."
                )

    def _fit(self, start: int, covered: int) -> tuple[int, int] | None:
        """Return the end and count of a chunk that goes past `covered`, if there is one."""
        limit, caution = self._ahead(start, self._max_tokens), 1
        while True:
            end = self._best_end(start, covered, max(limit, covered + 1))
            n_tokens = self._count(self._text[start:end])
            if n_tokens <= self._max_tokens:
                return end, n_tokens
            if end == covered + 1:
                return None
            # Doubling the step bounds the tries by a logarithm, however wrong the estimate is.
            limit = min(self._back(end, (n_tokens - self._max_tokens) * caution), end - 1)
            if limit <= covered:
                limit = (covered + end) // 2
            caution *= 2

    def _best_end(self, start: int, covered: int, limit: int) -> int:
        if limit >= len(self._text):
            return len(self._text)
        filled = min(self._ahead(start, self._max_tokens // 4), limit)
        for rank in _RANKS:
            if (boundary := self._ranks.rfind(rank, covered + 1, limit + 1)) >= 0:
                end = self._after_space(boundary, limit)
                # A heading does not get a chunk to itself for the sake of a paragraph that is cut up anyway.
                if end >= filled or self._next_fits(end, rank):
                    return end
        return self._cluster_start(covered, limit)

    def _next_fits(self, start: int, rank: int) -> bool:
        """Whether a chunk from `start` could end at a boundary of this rank or a better one."""
        limit = self._ahead(start, self._max_tokens - self._overlap)
        in_reach = self._ranks[start + 1 : limit + 1]
        return limit >= len(self._text) or any(better in in_reach for better in range(rank + 1))

    def _next_start(self, start: int, end: int) -> int:
        """Return the start of the overlap: the best boundary that keeps about half of it or more."""
        wanted = self._overlap
        while wanted > 0 and end < len(self._text):
            low = max(self._back(end, wanted), start + 1)
            place = self._best_start(low, (low + end) // 2, end)
            excess = self._count(self._text[place:end]) - self._overlap
            if excess <= 0:
                return place
            wanted -= max(excess, self._overlap - wanted)
        return end

    def _best_start(self, low: int, high: int, end: int) -> int:
        # A boundary lies before its whitespace, and the start that it gives after it.
        lead_in = self._text[max(low - _LOOK_BACK, 0) : low]
        before_space = low - len(lead_in) + len(lead_in.rstrip())
        for rank in _RANKS:
            boundary = self._ranks.find(rank, before_space, high + 1)
            if boundary >= 0 and low <= (place := self._after_space(boundary, end)) < end:
                return place
        return low

    def _after_space(self, boundary: int, limit: int) -> int:
        """Return where the whitespace after a boundary ends. Indentation stays with its line."""
        space = _LINES_OR_SPACE.match(self._text, boundary, limit)
        return space.end() - self._text.startswith("\r\n", space.end() - 1) if space else boundary

    def _cluster_start(self, low: int, place: int) -> int:
        """Move `place` back so that it parts no emoji or accented letter, if it then stays above `low`."""
        start = max(low, place - _LOOK_BACK)
        moved = place + 1 - len(_CLUSTER.findall(self._text[start : place + 1])[-1])
        return moved if moved > start else place

    def _ahead(self, place: int, tokens: int) -> int:
        """Return the place that is about this many tokens further on."""
        index = bisect_right(self._ends, place) + tokens
        return self._starts[index] if index < len(self._starts) else len(self._text)

    def _back(self, place: int, tokens: int) -> int:
        """Return the place that is about this many tokens earlier."""
        index = bisect_left(self._starts, place) - tokens
        return self._starts[index] if index >= 0 else 0
