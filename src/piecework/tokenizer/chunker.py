"""Decides where the chunks of a text start and end.

The text is encoded once, and its tokens' spans tell how far a budget reaches. A slice can have other tokens
alone than in its context, so each chunk is counted again, and shortened in the rare case that it is too long.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from piecework import _native
from piecework.errors import UsageError
from piecework.tokenizer import boundaries


class Chunker:
    """Yields the start, end and number of tokens of each chunk of one text."""

    def __init__(self, encoder: _native.Encoder, text: str, max_tokens: int, overlap: int) -> None:
        spans = encoder.encode_rows(_native.Texts([text]), detail=_native.Detail.SPANS).spans
        self._starts, self._ends = spans[:, 0].data, spans[:, 1].data
        self._count = encoder.count
        self._text = text
        self._max_tokens = max_tokens
        self._overlap = overlap

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        start = covered = 0
        while covered < len(self._text):
            if fitted := self._fit(start, covered):
                covered, n_tokens = fitted
                yield start, covered, n_tokens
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
        text = self._text
        if limit >= len(text):
            return len(text)
        filled = self._ahead(start, self._max_tokens // 4)
        early = None
        for rank in boundaries.RANKS:
            boundary = boundaries.last(text, rank, covered, limit)
            if boundary is None:
                continue
            end = boundaries.after_space(text, boundary, limit)
            # A heading does not get a chunk to itself for the sake of a paragraph that is cut up anyway.
            if end >= filled or self._next_fits(end, rank):
                return end
            early = early or end
        return boundaries.grapheme_start(text, covered, limit) if filled <= limit or not early else early

    def _next_fits(self, start: int, rank: int) -> bool:
        """Whether a chunk from `start` could end at a boundary of this rank or a better one."""
        limit = self._ahead(start, self._max_tokens - self._overlap)
        found = (boundaries.last(self._text, better, start, limit) for better in range(rank + 1))
        return limit >= len(self._text) or any(found)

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
        text = self._text
        for rank in boundaries.RANKS:
            # A boundary lies before its whitespace, and so can be a little below the start that it gives.
            boundary = boundaries.first(text, rank, max(low - 2, 0), high)
            if boundary is not None and low <= (place := boundaries.after_space(text, boundary, end)) < end:
                return place
        return low

    def _ahead(self, place: int, tokens: int) -> int:
        """Return the place that is about this many tokens further on."""
        index = bisect_right(self._ends, place) + tokens
        return self._starts[index] if index < len(self._starts) else len(self._text)

    def _back(self, place: int, tokens: int) -> int:
        """Return the place that is about this many tokens earlier."""
        index = bisect_left(self._starts, place) - tokens
        return self._starts[index] if index >= 0 else 0
