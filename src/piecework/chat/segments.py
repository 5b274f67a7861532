"""Cut a rendered conversation into segments, and mask its tokens by those."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from piecework.calls.prompt import Segment

Span = tuple[int, int]


def segments_of(text: str, typed: Sequence[Span], said: Sequence[Span]) -> list[Segment]:
    """Cut a text at the spans that are `typed` in messages, and at those that the assistant has `said`."""
    if not typed and not said:
        return [Segment(text)]
    pieces = list(pairwise(sorted({0, len(text), *(end for span in (*typed, *said) for end in span)})))
    flags = zip(pieces, _overlaps(pieces, typed), _overlaps(pieces, said), strict=True)
    return [
        Segment(text[start:end], bool(is_typed), bool(is_said)) for (start, end), is_typed, is_said in flags
    ]


def assistant_mask(segments: Sequence[Segment], offsets: Iterable[Span]) -> list[int]:
    """Mark the tokens that overlap what the assistant says. Padding lies at (0, 0)."""
    spans = pairwise(accumulate((len(segment.text) for segment in segments), initial=0))
    return _overlaps(offsets, [span for span, part in zip(spans, segments, strict=True) if part.by_assistant])


def _overlaps(pieces: Iterable[Span], spans: Iterable[Span]) -> list[int]:
    """Return 1 for each piece, in order of place, that overlaps a span."""
    waiting = sorted((span for span in spans if span[0] < span[1]), reverse=True)
    flags = []
    for start, end in pieces:
        while waiting and waiting[-1][1] <= start:
            waiting.pop()
        flags.append(1 if waiting and waiting[-1][0] < end else 0)
    return flags
