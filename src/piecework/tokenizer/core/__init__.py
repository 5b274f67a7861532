"""The state that all of a tokenizer's methods share."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from piecework.errors import FileFormatError, InputTypeError
from piecework.recipe import Recipe
from piecework.tokenizer.added_tokens import as_token
from piecework.tokenizer.settings import Settings
from piecework.tokenizer.special_tokens import ROLES, SpecialTokens

if TYPE_CHECKING:
    from typing_extensions import Self


class TokenizerCore(SpecialTokens, Settings):
    """A recipe with its engine, special tokens and settings.

    `_engine` is replaced whole on any change, so a call reads it once. `_options` are a family's constructor
    arguments, and `_other_config` the entries of tokenizer_config.json that are only carried along.
    """

    _options: Mapping[str, Any] = {}
    _other_config: Mapping[str, Any] = {}

    def __init__(self, recipe: Recipe, **settings: Any) -> None:
        if not isinstance(recipe, Recipe):
            raise InputTypeError(
                f"A Tokenizer is not made from a {type(recipe).__name__}. Use piecework.load."
            )
        saved = settings.pop("added_tokens_decoder", None) or {}
        special = self._assemble(recipe, settings)
        self._add_saved(saved)
        self._add([token for token in special if str(token) not in self._added.by_content], special=True)
        self._publish_own_roles()

    def _assemble(self, recipe: Recipe, keywords: dict[str, Any]) -> list[Any]:
        """Set all state, adding no token. Return the special tokens that `keywords` name."""
        self._take_settings(keywords)
        special = self._take_special_tokens(keywords)
        if keywords:
            raise InputTypeError(f"{type(self).__name__} has no option {', '.join(map(repr, keywords))}.")
        self._take_recipe(recipe)
        return special

    def _add_saved(self, saved: Mapping[int, Any]) -> None:
        """Add the tokens of a saved tokenizer in the order of their ids, which gives them those ids again."""
        tokens = [(int(id_), as_token(token)) for id_, token in saved.items()]
        if all(self._added.holds(id_, token) for id_, token in tokens):  # as tokenizer.json has them too
            return
        tokens.sort(key=lambda item: item[0])
        self._add([token for _, token in tokens], special=False)
        moved = [(id_, str(token)) for id_, token in tokens if self._added.id_of(str(token)) != id_]
        if not moved:
            return
        id_, content = moved[0]
        message = (
            f"{self.name_or_path or type(self).__name__}: the added token {content!r} was saved with the id "
            f"{id_}, but gets {self._added.id_of(content)}. The vocabulary has gained or lost lines, perhaps "
            "blank ones, or added_tokens.json or tokenizer_config.json is another model's."
        )
        if not self._stages.rules.saved_ids_may_move:
            raise FileFormatError(message)
        warnings.warn(message, stacklevel=2)  # transformers goes on with the new id, and so must we.

    def _keywords(self) -> dict[str, Any]:
        """Return the settings and special tokens, as plain data."""
        return {**self._settings(), **self._special_tokens()}

    def _restore(self, recipe: Recipe, keywords: Mapping[str, Any]) -> None:
        self._assemble(recipe, dict(keywords))
        self._publish_own_roles()

    def _with_recipe(self, recipe: Recipe) -> Self:
        """Return a tokenizer of this class and these settings that runs `recipe`.

        It keeps the special tokens that the recipe has.
        """
        other = type(self).__new__(type(self))
        other._options = self._options
        other._restore(recipe, self._keywords())
        other._roles = {role: t for role, t in self._roles.items() if other._added.id_of(t) is not None}
        other._listed = tuple(token for token in self._listed if other._added.id_of(token) is not None)
        return other

    @property
    def _reserved_ids(self) -> range:
        """The ids that the model uses for something other than tokens."""
        return range(0)

    @property
    def fingerprint(self) -> str:
        """A hex digest of all that decides ids. It is the same in every process, whatever was loaded."""
        from piecework.formats.stored_recipe import fingerprint

        return fingerprint(self._recipe, self.split_special_tokens)

    def __repr__(self) -> str:
        roles = "".join(f", {role}={self._roles[role]!r}" for role in ROLES if role in self._roles)
        return f"{type(self).__name__}(name_or_path={self.name_or_path!r}, tokens={len(self)}{roles})"
