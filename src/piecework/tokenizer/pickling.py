"""Pickles and copies. A pickle needs no file, and its bytes depend on what the tokenizer does and no more."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from piecework.cache import digest
from piecework.errors import FileFormatError
from piecework.stored import pickled_parts
from piecework.tokenizer.core import TokenizerCore

if TYPE_CHECKING:
    from typing_extensions import Self

_VERSION = 1
_REBUILT = ("_added", "_changing", "_vocab_table", "_listed", "_roles", "_stages")
"""The attributes of an instance that no class of ours defines."""


class PicklingMethods(TokenizerCore):
    """The state is a version, a checksum, the recipe, the settings as JSON, and the user's own attributes."""

    def __getstate__(self) -> tuple[Any, ...]:
        import json

        from piecework.formats.stored_recipe import write_recipe

        recipe = write_recipe(self._recipe)
        settings = json.dumps((self._keywords(), self._options, self._other_config), sort_keys=True)
        return _VERSION, digest(recipe, settings), recipe, settings, self._users_attributes()

    def __setstate__(self, state: Any) -> None:
        import json

        from piecework.formats.stored_recipe import SOURCE, read_recipe

        checksum, recipe, settings, attributes = pickled_parts(self, state, _VERSION, str, bytes, str, dict)
        if checksum != digest(recipe, settings):
            raise FileFormatError(f"{SOURCE} is damaged: its checksum does not match.")
        stages = read_recipe(recipe)
        try:
            keywords, self._options, self._other_config = map(dict, json.loads(settings))
            self._restore(stages, keywords)
        except (TypeError, ValueError, RecursionError) as error:
            raise FileFormatError(f"{SOURCE} is damaged: {error}") from None
        vars(self).update(attributes)

    def __copy__(self) -> Self:
        """Tables never change, so a copy shares them. Nothing that can change is shared."""
        other = type(self).__new__(type(self))
        other._options, other._other_config = self._options, self._other_config
        other._restore(self._recipe, self._keywords())
        other.name_or_path, other.vocab_file = self.name_or_path, self.vocab_file
        vars(other).update(self._users_attributes())
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from copy import deepcopy

        other = memo[id(self)] = self.__copy__()
        vars(other).update(deepcopy(self._users_attributes(), memo))
        return other

    def _users_attributes(self) -> dict[str, Any]:
        """Return what a user or a user's subclass has set, and `pad_token_type_id`, which is no setting."""
        classes = [base for base in type(self).__mro__ if base.__module__.partition(".")[0] == "piecework"]
        ours = {*_REBUILT, *(name for base in classes for name in vars(base))} - {"pad_token_type_id"}
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ours and name.removesuffix("_id") not in self._roles
        }
