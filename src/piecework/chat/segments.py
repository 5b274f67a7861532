"""A rendered conversation, as a list of segments."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple


class Segment(NamedTuple):
    """A stretch of a conversation. One that is known to be `from_message` is encoded as plain text."""

    text: str
    from_message: bool = False
    by_assistant: bool = False


def segments_of(text: str, said: Iterable[tuple[int, int]]) -> list[Segment]:
    """Cut a text at the spans that the assistant has `said`."""
    segments, done = list[Segment](), 0
    for start, end in said:
        start, end = max(start, done), max(end, done)
        segments += Segment(text[done:start]), Segment(text[start:end], by_assistant=True)
        done = end
    return [*segments, Segment(text[done:])]


def text_of(segments: Iterable[Segment]) -> str:
    """Return the whole text."""
    return "".join([segment.text for segment in segments])


def assistant_mask(segments: Sequence[Segment], offsets: Iterable[tuple[int, int]]) -> list[int]:
    """Mark the tokens that overlap what the assistant says. Padding lies at (0, 0)."""
    ends = accumulate(len(segment.text) for segment in segments)
    waiting = [
        (end - len(part.text), end) for part, end in zip(segments, ends, strict=True) if part.by_assistant
    ]
    waiting.reverse()
    mask = []
    for start, end in offsets:
        while waiting and waiting[-1][1] <= start:
            waiting.pop()
        mask.append(int(bool(waiting) and waiting[-1][0] < end))
    return mask
