"""One module a family: how its files and options become a recipe. Here is what they have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from piecework.errors import UnsupportedError
from piecework.families.configuration import keywords_of
from piecework.files import json_bytes
from piecework.formats import folder as names
from piecework.formats.config import Config
from piecework.formats.folder import ModelFolder
from piecework.recipe import Recipe
from piecework.recipe.normalizers import Lowercase
from piecework.recipe.template import Template
from piecework.tokenizer.added_tokens import AddedTable
from piecework.tokenizer.settings import TEMPLATE_OPTIONS
from piecework.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Self


class Family(Tokenizer):
    """A tokenizer whose stages follow from its class and options, and whose files hold just a vocabulary.

    A family's constructor makes a model from its files, and hands it to `_build` with its options.
    """

    _class_name: ClassVar[str]
    _option_names: ClassVar[tuple[str, ...]]
    """The constructor's own keywords, which tokenizer_config.json may give."""
    _constructs_with_map: ClassVar[bool | None] = None
    """Whether special_tokens_map.json gives the constructor keywords. See `keywords_of`."""
    _published_max_lengths: ClassVar[Mapping[str, int]] = {}

    def _recipe_of(self, model: Any, options: Mapping[str, Any]) -> Recipe:
        """Return the stages that the constructor's `options` ask for."""
        raise NotImplementedError

    def _template(self) -> Template:
        return Template()

    def _build(self, model: Any, options: dict[str, Any], keywords: dict[str, Any]) -> None:
        markers = {name: keywords.pop(name, None) for name in TEMPLATE_OPTIONS}
        Tokenizer.__init__(self, self._recipe_of(model, options), **keywords)
        self._state.options = options
        self._state.change_stages(template=self._template())  # Its tokens may have got their ids just now.
        for name, adds in markers.items():
            if adds is not None:
                setattr(self, name, adds)

    @classmethod
    def _from_folder(cls, folder: ModelFolder, config: Config, options: dict[str, Any]) -> Self:
        accepted = (*cls._option_names, *TEMPLATE_OPTIONS)
        keywords, other = keywords_of(config, options, accepted, cls._constructs_with_map)
        if folder.name in cls._published_max_lengths:
            keywords.setdefault("model_max_length", cls._published_max_lengths[folder.name])
        tokenizer = cls(**{**cls._file_arguments(folder), **keywords})
        tokenizer._state.other_config = other
        return tokenizer

    @classmethod
    def _file_arguments(cls, folder: ModelFolder) -> dict[str, Any]:
        return {"vocab_file": folder.path(cls.vocab_files_names["vocab_file"])}

    def _saved_form(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        from piecework.tokenizer.saving import beyond_files

        state, files = self._state, self._vocabulary_files()
        recipe = state.recipe
        if recipe.rules.writes_token_maps:
            files[names.SPECIAL_TOKENS] = json_bytes(self.special_tokens_map)
            if added := self.get_added_vocab():
                files[names.ADDED_TOKENS] = json_bytes(added)
        implied = self._recipe_of(recipe.model, state.options).replace(template=self._template())
        self._require_ids_in_order(implied)
        plain = tuple(s.replace(keep=()) if isinstance(s, Lowercase) else s for s in recipe.normalizers)
        rest = beyond_files(state, recipe.replace(normalizers=plain), implied, type(self).__name__)
        return files, {"tokenizer_class": self._class_name, **state.options, **rest}

    def _require_ids_in_order(self, implied: Recipe) -> None:
        """On loading, added tokens are added one by one, and that must give them their ids."""
        state = self._state
        rebuilt = AddedTable(implied, state.vocab_table)
        rebuilt.add(self.added_tokens_decoder.values(), special=False)
        if missing := rebuilt.by_content.keys() - state.added.by_content.keys():
            raise UnsupportedError(f"The files of a {self._class_name} cannot leave out {min(missing)!r}.")
        for entry in state.recipe.added_tokens:
            if rebuilt.id_of(entry.content) != entry.id:
                raise UnsupportedError(
                    f"The files of a {self._class_name} cannot give the added token {entry.content!r} the id "
                    f"{entry.id}: it would be read as {rebuilt.id_of(entry.content)}."
                )


F = TypeVar("F", bound=Family)


def from_folder(cls: type[F], folder: ModelFolder, config: Config, options: dict[str, Any]) -> F:
    """Load a family's class, or a user's subclass of it."""
    return cls._from_folder(folder, config, options)
