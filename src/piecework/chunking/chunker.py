"""Decides where the chunks of a text start and end.

The text is encoded once, and its tokens' spans tell how far a budget reaches. A slice can have other tokens
alone than in its context, so each chunk is counted again, and shortened in the rare case that it is too long.

A unit is what no cut divides: a character, or one of Markdown's unbroken spans. Each span fits a chunk, so
any cut between units leaves a way on, unless whitespace comes first and takes up the room. Hence a cut before
whitespace is looked at once more.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import regex

from piecework import _native
from piecework.chunking.budget import Budget
from piecework.chunking.markdown import unbroken_spans
from piecework.errors import InputTypeError, UsageError
from piecework.stored import public

_RANKS = range(_native.NO_BOUNDARY)
"""The kinds of boundary, from a paragraph's end to a word's. See native/chunk/boundaries.hpp."""

_NO_BOUNDARY = bytes([_native.NO_BOUNDARY])
_VISIBLE = re.compile(r"\S")
_LINES_OR_SPACE = regex.compile(r"\s*[\n\r\f\u2028\u2029]|\s+")
_CLUSTER = regex.compile(r"\X")
_LOOK_BACK = 32
_SLACK = 8


@public("piecework.results")
class Chunk(NamedTuple):
    """The characters of a text from `start` to `end`, and the number of tokens that they have alone."""

    start: int
    end: int
    text: str
    n_tokens: int


class Chunker:
    """Yields the chunks of one text."""

    def __init__(self, text: str, budget: Budget) -> None:
        if not isinstance(text, str):
            raise InputTypeError(f"The text must be a str, not {type(text).__name__}.")
        tokens = budget.encoder.encode_rows(_native.Texts([text]), detail=_native.Detail.SPANS).spans
        self._starts, self._ends = tokens[:, 0].data, tokens[:, 1].data
        self._count = budget.encoder.count
        self._text = text
        self._budget = budget
        self._ranks = bytearray(_native.rank_boundaries(text))
        self._unbroken = unbroken_spans(text, self._fits)
        for start, end in self._unbroken:
            self._ranks[start + 1 : end] = _NO_BOUNDARY * (end - start - 1)

    def __iter__(self) -> Iterator[Chunk]:
        start = covered = 0
        while covered < len(self._text):
            if chunk := self._chunk(start, covered):
                yield chunk
                start, covered = self._next_start(start, chunk.end), chunk.end
            elif start < covered:  # The overlap leaves no room for what has to come next.
                start = covered
            else:
                character = self._text[start]
                raise UsageError(
                    f"The character {character!r} at index {start} takes {self._count(character)} tokens, "
                    f"which is too many for {self._budget}."
                )

    def _chunk(self, start: int, covered: int) -> Chunk | None:
        """Return a chunk that goes past `covered`, if there is one. An overlap must cause no worse cut."""
        limit, least = self._ahead(start, self._budget.room), self._least_end(covered)
        fitted = self._fit(start, least, limit) if least else None
        if not fitted and (start == covered or not least):
            fitted = self._fit(start, covered + 1, limit)
        if not fitted:
            return None
        end, excess = fitted
        if self._strands_space(end):
            end = self._spare_space(start, covered, end)
            if start < covered and self._strands_space(end):
                return None
        text = self._text[start:end]
        is_counted = end == fitted[0] and not self._budget.prefix
        return Chunk(start, end, text, self._budget.limit + excess if is_counted else self._count(text))

    def _fit(self, start: int, least: int, limit: int) -> tuple[int, int] | None:
        """Return the best end that fits, from `least` to about `limit`, and the chunk's excess."""
        caution = 1
        while True:
            end = self._best_end(start, least, max(limit, least))
            if (excess := self._budget.excess(self._text[start:end])) <= 0:
                return end, excess
            if end == least:
                return None
            # Doubling the step bounds the tries by a logarithm, however wrong the estimate is.
            limit = min(self._back(end, excess * caution), end - 1)
            if limit < least:
                limit = (least - 1 + end) // 2
            caution *= 2

    def _best_end(self, start: int, least: int, limit: int) -> int:
        if limit >= len(self._text):
            return len(self._text)
        limit = max(self._unit_at(limit)[0], least)
        filled = min(self._ahead(start, self._budget.room // 4), limit)
        for rank in _RANKS:
            if (boundary := self._ranks.rfind(rank, least, limit + 1)) >= 0:
                end = self._after_space(boundary, limit)
                # A title does not get a chunk to itself for the sake of a paragraph that is cut up anyway.
                if end >= filled or self._next_fits(end, rank):
                    return end
                least = boundary
        return max(self._unit_at(self._cluster_start(least - 1, limit))[0], least)

    def _next_fits(self, start: int, rank: int) -> bool:
        """Whether a chunk from `start` could end at a boundary of this rank or a better one."""
        limit = self._ahead(start, self._budget.room - self._budget.overlap)
        in_reach = self._ranks[start + 1 : limit + 1]
        return limit >= len(self._text) or any(better in in_reach for better in range(rank + 1))

    # Whitespace

    def _least_end(self, place: int) -> int | None:
        """Return the first end that gives a chunk from `place` something visible, if that is within reach."""
        visible = _VISIBLE.search(self._text, place, self._horizon(place))
        return self._unit_at(visible.start())[1] if visible else None

    def _strands_space(self, end: int) -> bool:
        """Whether the next chunk would start with whitespace, and so lack room for its first unit."""
        if not self._text[end : end + 1].isspace():
            return False
        least = self._least_end(end)
        # The unit needs room for the whitespace after it too, or the trouble only moves on.
        return not least or not self._fits(end, self._after_space(least, self._horizon(least)))

    def _spare_space(self, start: int, covered: int, end: int) -> int:
        """Move an end that strands whitespace: on, to take it, or back, so that the next chunk can."""
        if not _VISIBLE.search(self._text, covered, end):
            return end
        end = self._through_space(start, end)
        if not self._strands_space(end):
            return end
        content = self._text[covered:end].rstrip()
        last = self._unit_at(covered + len(content) - _last_cluster_length(content))[0]
        least = self._least_end(covered)
        if not least or last < least:
            return end
        further = self._through_space(last, end)
        following = self._least_end(further)
        helps = further == len(self._text) or (further > end and following and self._fits(further, following))
        earlier = self._fit(start, least, last) if helps else None
        return earlier[0] if earlier else end

    def _through_space(self, start: int, end: int) -> int:
        """Return how far into the whitespace at `end` a chunk from `start` can go."""
        horizon = self._horizon(end)
        visible = _VISIBLE.search(self._text, end, horizon)
        stop = max(self._unit_at(visible.start())[0], end) if visible else horizon
        if self._fits(start, stop):
            return stop
        return end + bisect_left(range(end + 1, stop), True, key=lambda place: not self._fits(start, place))

    # The overlap

    def _next_start(self, start: int, end: int) -> int:
        """Return the start of the overlap: the best boundary that keeps about half of it or more."""
        wanted = overlap = self._budget.overlap
        while wanted > 0 and end < len(self._text):
            low = max(self._back(end, wanted), start + 1)
            place = self._best_start(low, (low + end) // 2, end)
            excess = self._count(self._text[place:end]) - overlap
            if excess <= 0:
                return place
            wanted -= max(excess, overlap - wanted)
        return end

    def _best_start(self, low: int, high: int, end: int) -> int:
        # A boundary lies before its whitespace, and the start that it gives after it.
        lead_in = self._text[max(low - _LOOK_BACK, 0) : low]
        before_space = low - len(lead_in) + len(lead_in.rstrip())
        for rank in _RANKS:
            boundary = self._ranks.find(rank, before_space, high + 1)
            if boundary >= 0 and low <= (place := self._after_space(boundary, end)) < end:
                return place
        unit_start, unit_end = self._unit_at(low)
        return low if unit_start == low else self._after_space(unit_end, end)

    # Places

    def _fits(self, start: int, end: int) -> bool:
        return end <= self._horizon(start) and self._budget.excess(self._text[start:end]) <= 0

    def _unit_at(self, place: int) -> tuple[int, int]:
        """Return the start and end of the unbroken span that has this character, or else of the character."""
        index = bisect_left(self._unbroken, (place + 1,))
        if index and place < self._unbroken[index - 1][1]:
            return self._unbroken[index - 1]
        return place, place + 1

    def _after_space(self, boundary: int, limit: int) -> int:
        """Return where the whitespace after a boundary ends. Indentation stays with its line."""
        space = _LINES_OR_SPACE.match(self._text, boundary, limit)
        return space.end() - self._text.startswith("\r\n", space.end() - 1) if space else boundary

    def _cluster_start(self, low: int, place: int) -> int:
        """Move `place` back so that it parts no emoji or accented letter, if it then stays above `low`."""
        start = max(low, place - _LOOK_BACK)
        moved = place + 1 - _last_cluster_length(self._text[start : place + 1])
        return moved if moved > start else place

    def _ahead(self, place: int, tokens: int) -> int:
        """Return the place that is about this many tokens further on."""
        index = bisect_right(self._ends, place) + tokens
        return self._starts[index] if index < len(self._starts) else len(self._text)

    def _horizon(self, place: int) -> int:
        """Return a place that no chunk from here reaches. Looking no further keeps the time linear."""
        return self._ahead(place, 2 * self._budget.room + _SLACK)

    def _back(self, place: int, tokens: int) -> int:
        """Return the place that is about this many tokens earlier."""
        index = bisect_left(self._starts, place) - tokens
        return self._starts[index] if index >= 0 else 0


def _last_cluster_length(text: str) -> int:
    return len(_CLUSTER.findall(text[-_LOOK_BACK - 1 :])[-1])
