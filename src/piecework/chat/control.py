"""Encode a chat so that only the template, never a message, can write a control token.

A control token in a message is fenced with two private characters, and encoded as text. That alone gives
transformers' ids, but misses a token that comes together later: from two blocks of content, in a key,
after a `replace` in the template, or in the normaliser. So the chat is rendered once more, with a fence
around every character that could start a control token. If that changes the control tokens, it wins.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from piecework.chat.sandbox import literals
from piecework.chat.segments import Segment, text_of
from piecework.engine import Engine
from piecework.errors import UsageError

_OPEN, _CLOSE = "\U000f0000", "\U000f0001"
_FENCES = re.compile(f"[{_OPEN}{_CLOSE}]")

Encode = Callable[[str], list[int]]


class ControlTokenGuard:
    """Control tokens are the special ones, and those `listed` or else those that `template` spells."""

    def __init__(
        self,
        engine: Engine,
        encode: Encode,
        template: str,
        listed: Iterable[str] | None,
        unknown_id: int | None,
    ) -> None:
        added = engine.recipe.added_tokens
        if listed is None:
            spelled = "\0".join(literals(template))
            listed = [entry.content for entry in added if entry.content.strip() and entry.content in spelled]
        chosen = set(listed)
        controls = [entry for entry in added if entry.special or entry.content in chosen]
        names = sorted((entry.content for entry in controls), key=len, reverse=True)
        signs = {sign[0] for name in names if (sign := re.search(r"[^\w\s]", name))}
        tokens = "|".join(map(re.escape, names)) or "(?!)"
        # Any sign beyond ASCII may be normalised to one that starts a token.
        starts = "|".join([tokens, *map(re.escape, sorted(signs)), r"[^\0-\x7f\w]"])
        self._tokens, self._starts = re.compile(tokens), re.compile(starts)
        self._fenced = re.compile(f"{_OPEN}({starts}){_CLOSE}|{_FENCES.pattern}")
        self._ids = {entry.id for entry in controls} - {unknown_id}
        self._encode = encode
        self._encode_bare: Encode = Engine(engine.recipe.replace(added_tokens=())).encoder(False).encode

    def encode(self, inputs: dict[str, Any], render: Callable[[dict[str, Any]], list[Segment]]) -> list[int]:
        """Return the ids of what `render` makes of the untrusted `inputs`."""
        usual = {name: _fence(value, self._tokens, keys=False) for name, value in inputs.items()}
        strict = {name: _fence(value, self._starts, keys=True) for name, value in inputs.items()}
        ids = self._encode_segments(self._unfenced(render(usual)))
        if strict == usual:
            return ids
        strict_ids = self._encode_segments(self._unfenced(render(strict)))
        return ids if self._controls_in(ids) == self._controls_in(strict_ids) else strict_ids

    def _controls_in(self, ids: list[int]) -> list[int]:
        return [token for token in ids if token in self._ids]

    def _unfenced(self, segments: list[Segment]) -> list[Segment]:
        """A fence that the template has parted from its twin still breaks the text."""
        parts = self._fenced.split(text_of(segments))
        return [Segment(part or "", from_message=place % 2 == 1) for place, part in enumerate(parts)]

    def _encode_segments(self, segments: list[Segment]) -> list[int]:
        ids = self._encode(segments[0].text)
        for text, from_message, _ in segments[1:]:
            ids += self._as_text(text) if from_message else _continuing(self._encode, text)
        return ids

    def _as_text(self, text: str) -> list[int]:
        ids = _continuing(self._encode_bare, text)
        if not self._controls_in(ids):
            return ids
        if len(text) == 1:
            raise UsageError(f"{text!r} cannot be written as plain text: its only token is a control token.")
        # The model itself knows it.
        return [token for character in text for token in self._as_text(character)]


def _continuing(encode: Encode, text: str) -> list[int]:
    """Encode text from the middle of a chat: a newline in front takes any prefix that starts a text."""
    if not text:
        return []
    newline, ids = encode("\n"), encode("\n" + text)
    return ids[len(newline) :] if ids[: len(newline)] == newline else encode(text)


def _fence(value: Any, pattern: re.Pattern[str], keys: bool) -> Any:
    if isinstance(value, str):
        return pattern.sub(rf"{_OPEN}\g<0>{_CLOSE}", _FENCES.sub("", value))
    if isinstance(value, dict):
        return {
            _fence(key, pattern, keys) if keys else key: _fence(item, pattern, keys)
            for key, item in value.items()
        }
    return [_fence(item, pattern, keys) for item in value] if isinstance(value, (list, tuple)) else value
