"""Find the spans of a conversation once for all that differ from it only in their words.

A skeleton is what a template writes around the texts of a sample. A real conversation is still rendered. If
that gives the same skeleton around its own texts, character for character, then the template has treated it
as the sample: it has dropped no more, and has begun and ended each turn in the same place. If not, the
skeleton is not used. What templates and `turns` look for in a text, its tags and its ends, is in the sample.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from piecework._native import holds_any
from piecework.chat.control import Inputs
from piecework.chat.sandbox import compiled
from piecework.chat.segments import Span
from piecework.chat.turns import core_of, is_bare
from piecework.engine.guarded import any_of
from piecework.errors import UsageError

Analyse = Callable[[Inputs], tuple[str, Sequence[Span]]]
"""Renders a conversation, and finds its spans the long way."""

# For each field of a message, its name and the pieces around its texts.
_Fields = tuple[tuple[str, ...], ...]
# A message that is one bare text, as most are, is given by its role alone.
_Shape = tuple[str | _Fields, ...]

_TEXT_FIELDS = frozenset({"content", "thinking", "reasoning_content", "reasoning"})
_STEM = "Sample5820473916x"
_SAMPLE = re.compile(_STEM + r"(\d{8})")
_MOST_KEPT = 1 << 22  # in characters of shapes and skeletons


class Skeleton(NamedTuple):
    """Between each two of the `pieces` stands the text whose number is in `slots`.

    Each of the `bounds` of the spans is the number of a piece, and a place in that.
    """

    pieces: list[str]
    slots: list[int]
    bounds: list[tuple[int, int]]

    def spans(self, text: str, texts: list[str]) -> list[Span] | None:
        """Return the spans in the `text` of a conversation, or None if its `texts` do not fit."""
        parts = [""] * (2 * len(self.pieces) - 1)
        parts[::2], parts[1::2] = self.pieces, [texts[slot] for slot in self.slots]
        if "".join(parts) != text:
            return None
        starts = [*accumulate(map(len, parts), initial=0)]
        places = [starts[2 * piece] + place for piece, place in self.bounds]
        return list(zip(places[::2], places[1::2], strict=True))


class Skeletons:
    """Those of one template."""

    def __init__(self, template: str, analyse: Analyse) -> None:
        self._analyse = analyse
        self._names = {"role", "content", "tool_calls", *re.findall(r"\w+", template)}
        sought = compiled(template).sought
        self._tags = tuple(tag for tag in sought if type(tag) is str and re.match(r"[<\[/].", tag))
        self._at_tags = re.compile(f"({any_of(self._tags).pattern})")
        self._known: dict[tuple[_Shape, str], Skeleton | None] = {}
        self._size = 0

    def find(self, inputs: Inputs, texts: list[str]) -> Skeleton | None:
        """Return the skeleton that a conversation should fit, and add what fills it to `texts`."""
        if (shape := self._shape(inputs, texts)) is None:
            return None
        key = shape, repr(inputs | {"messages": None}) if len(inputs) > 3 else ""
        try:
            skeleton = self._known[key]
        except KeyError:
            skeleton = self._skeleton(inputs, shape)
            self._size += (size := len(repr((key, skeleton))))
            if self._size > _MOST_KEPT:
                self._known, self._size = {}, size
            self._known[key] = skeleton
        return skeleton

    def _shape(self, inputs: Inputs, texts: list[str]) -> _Shape | None:
        """Add the conversation's texts to `texts`, and return all the rest. Tools are too seldom alike."""
        if inputs["tools"] or inputs["documents"]:
            return None
        shape: list[str | _Fields] = []
        has_tags = holds_any(inputs["messages"], self._tags)
        for message in inputs["messages"]:
            content = message["content"]
            if len(message) == 2 and not has_tags and type(content) is str and is_bare(content):
                shape.append(message["role"])
                texts.append(content)
                continue
            fields = []
            for name, value in message.items():
                if name not in self._names:  # such as a data set's own ids and scores
                    continue
                if type(value) is not str:
                    return None
                fields.append((name, *self._around(value, texts)) if name in _TEXT_FIELDS else (name, value))
            shape.append(tuple(fields))
        return tuple(shape)

    def _around(self, value: str, texts: list[str]) -> list[str]:
        pieces = [""]
        for part in self._at_tags.split(value):
            start, end = core_of(part)
            if start == end or part in self._tags:
                pieces[-1] += part
            else:
                pieces[-1] += part[:start]
                texts.append(part[start:end])
                pieces.append(part[end:])
        return pieces

    def _skeleton(self, inputs: Inputs, shape: _Shape) -> Skeleton | None:
        samples = (f"{_STEM}{number:08}" for number in range(10**8))
        listed = ((("role", each), ("content", "", "")) if isinstance(each, str) else each for each in shape)
        messages = [
            {name: first + "".join(next(samples) + piece for piece in rest) for name, first, *rest in fields}
            for fields in listed
        ]
        if _STEM in repr((shape, inputs | {"messages": None})):
            return None
        try:
            text, spans = self._analyse(inputs | {"messages": messages})
        except UsageError:
            return None
        found = list(_SAMPLE.finditer(text))
        starts, pieces, bounds = [0, *(each.end() for each in found)], _SAMPLE.split(text)[::2], []
        for bound in (bound for span in spans for bound in span):
            piece = bisect_right(starts, bound) - 1
            if bound - starts[piece] > len(pieces[piece]):
                return None
            bounds.append((piece, bound - starts[piece]))
        return Skeleton(pieces, [int(each[1]) for each in found], bounds)
