"""The ids of recent turns, as a client sends the whole history with each new message."""

from collections.abc import Callable, Iterable

from piecework.chat.sandbox import compiled
from piecework.recipe import AddedEntry, Recipe

MAX_SIZE = 1 << 22
"""In characters and ids together."""
_TURN_SIZE = 64  # for an entry itself


class History:
    """Cuts a text before a token at which encoding starts afresh, so a turn has ids of its own."""

    def __init__(self, recipe: Recipe, template: str, controls: Iterable[str]) -> None:
        spelled, wanted = "\0".join(sorted(compiled(template).literals)), set(controls)
        cuts = [e.content for e in recipe.added_tokens if e.content in wanted and e.content in spelled]
        usable = [e.content for e in recipe.added_tokens if e.content in cuts and _starts_afresh(e, recipe)]
        self._cut = max(usable, key=spelled.count, default=None)
        self._ids: dict[str, list[int]] = {}
        self._size = 0

    def encode(self, encode: Callable[[str], list[int]], text: str) -> list[int]:
        """Return `encode(text)`."""
        if self._cut is None or len(text) > MAX_SIZE // 2:
            return encode(text)
        opening, *turns = text.split(self._cut)
        ids = encode(opening)
        for turn in turns:
            if (known := self._ids.get(turn)) is None:
                known = encode(self._cut + turn)
                self._size += len(turn) + len(known) + _TURN_SIZE
                if self._size > MAX_SIZE:
                    self._ids, self._size = {}, len(turn) + len(known)
                self._ids[turn] = known
            ids += known
        return ids


def _starts_afresh(entry: AddedEntry, recipe: Recipe) -> bool:
    """Say whether a token is found wherever it is spelled, and nothing before it looks at it."""
    token = entry.content
    is_late = entry.normalized or recipe.rules.added_tokens_match_normalized
    if is_late or entry.lstrip or entry.single_word or token[0] not in "<[":
        return False
    others = [other.content for other in recipe.added_tokens]
    ends = (other[at:] for other in others for at in range(1, len(other)) if other[at] == token[0])
    longer = any(other != token and other.startswith(token) for other in others)
    return not longer and not any(end.startswith(token) or token.startswith(end) for end in ends)
