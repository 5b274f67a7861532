"""Encode a text in which only some spellings of a control token are that token.

Those are swapped for stand-ins of the same length, so offsets hold. The guarded recipe knows the control
tokens by their stand-ins alone, so that neither the text, the normaliser nor the model can make another.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from piecework.engine.special_free import without_tokens
from piecework.engine.vocab_table import VocabTable
from piecework.recipe import Recipe
from piecework.recipe.models import SentencePiece
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import ByteLevel, Metaspace, Split

_PRIVATE_USE = range(0xF0000, 0x110000)
_PRIVATE_CHARACTER = re.compile("[\U000f0000-\U0010ffff]")


class Controls(NamedTuple):
    """Control tokens. If they are `isolated`, no token joins a mere spelling of one to the text around it."""

    tokens: frozenset[str]
    isolated: bool = False
    first_stand_in: int = _PRIVATE_USE.start

    def clear_of(self, texts: Iterable[str]) -> "Controls":
        """Move the stand-ins to characters that no text has. If there are none, the texts lose some."""
        used = {ord(character) for text in texts for character in _PRIVATE_CHARACTER.findall(text)}
        size = len(self.tokens) + 1
        free = (start for start in _PRIVATE_USE[:-size:size] if used.isdisjoint(range(start, start + size)))
        return self._replace(first_stand_in=next(free, _PRIVATE_USE.start))


def any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that finds the longest of some texts."""
    return re.compile("|".join(map(re.escape, sorted(texts, key=lambda text: (-len(text), text)))) or "(?!)")


class StandIns:
    """The stand-ins for the control tokens of a recipe, and the `recipe` that reads them."""

    def __init__(self, recipe: Recipe, controls: Controls) -> None:
        tokens = [entry.content for entry in recipe.added_tokens if entry.content in controls.tokens]
        first = controls.first_stand_in
        self._of = {token: chr(first + place) * len(token) for place, token in enumerate(tokens)}
        self._token_of = {stand_in: token for token, stand_in in self._of.items()}
        self._tokens = any_of(tokens)
        self._taken = re.compile(f"[{chr(first)}-{chr(first + len(tokens))}]")
        added = tuple(
            entry.replace(content=self._of[entry.content], normalized=False, single_word=False)
            if entry.content in self._of
            else entry
            for entry in recipe.added_tokens
        )
        model, id_of = recipe.model, VocabTable(recipe.model).id_of
        if recipe.rules.model_has_added_tokens and (known := {t for t in tokens if id_of(t) is not None}):
            model = without_tokens(model, frozenset(known))
        stages = list(recipe.pre_tokenizers)
        if controls.isolated and tokens and not isinstance(model, SentencePiece):  # that cuts for itself
            prefixes = any(
                isinstance(stage, Metaspace) or (isinstance(stage, ByteLevel) and stage.add_prefix_space)
                for stage in stages
            )
            # Before such a stage, a cut would put a space into the text.
            stages.insert(len(stages) if prefixes else 0, Split(Regex(_shapes_of(tokens)), "isolated"))
        self.recipe = recipe.replace(added_tokens=added, model=model, pre_tokenizers=tuple(stages))

    def as_text(self, text: str) -> str:
        """Return a text that has no control token."""
        return self._taken.sub("\ufffd", text)

    def spelled(self, token: str) -> str:
        """Return a token's string as the text had it."""
        return self._token_of.get(token.strip(), token)

    def as_tokens(self, text: str) -> str:
        """Return a text that has every control token that it spells."""
        return self._tokens.sub(lambda found: self._of[found[0]], self.as_text(text))


def _shapes_of(tokens: list[str]) -> str:
    """Return a pattern for tokens. It is short even for thousands of them, as those differ in a number."""
    shapes = {re.sub(r"[0-9]+", "[0-9]+", re.escape(token)): None for token in sorted(tokens, key=len)[::-1]}
    return "|".join(shapes)
