"""One module a family: how its files and options become a recipe. Here is what they have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from piecework.errors import UnsupportedError, UsageError
from piecework.families.configuration import keywords_of
from piecework.files import json_bytes
from piecework.formats import folder as names
from piecework.formats.config import REFUSAL, Config
from piecework.formats.folder import ModelFolder
from piecework.recipe import Recipe
from piecework.recipe.normalizers import Lowercase
from piecework.recipe.template import Marker, Template
from piecework.tokenizer.added_tokens import AddedTable
from piecework.tokenizer.settings import TEMPLATE_OPTIONS
from piecework.tokenizer.special_tokens import LISTS
from piecework.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Self

PYTHON_HOOKS = (
    *("build_inputs_with_special_tokens", "create_token_type_ids_from_sequences", "prepare_for_tokenization"),
    *("convert_tokens_to_string", "tokenize"),
)
"""Public methods through which every call of an original that is written in Python passes."""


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
    _writes_token_maps: ClassVar[bool] = True
    """Whether its original reads special_tokens_map.json and added_tokens.json."""

    _hooks: ClassVar = (*Tokenizer._hooks, "backend_tokenizer")

    def _recipe_of(self, model: Any, options: Mapping[str, Any]) -> Recipe:
        """Return the stages that the constructor's `options` ask for."""
        raise NotImplementedError

    def _template(self) -> Template:
        return Template()

    def _build(self, model: Any, options: dict[str, Any], keywords: dict[str, Any]) -> None:
        markers = {name: keywords.pop(name, None) for name in TEMPLATE_OPTIONS}
        Tokenizer.__init__(self, self._recipe_of(model, options), **keywords)
        self._state.options = options
        self._state.set_template(self._template())  # Its tokens may have got their ids just now.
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
        if self._writes_token_maps:
            assigned = state.only_assigned()
            listed = {LISTS[0]: list(state.special.listed)} if state.special.listed else {}
            tokens = {**state.special.roles, **listed}.items()
            files[names.SPECIAL_TOKENS] = json_bytes({k: value for k, value in tokens if k not in assigned})
            id_of = state.vocab_table.id_of
            if added := {token: id_ for token, id_ in self.get_added_vocab().items() if id_of(token) is None}:
                files[names.ADDED_TOKENS] = json_bytes(added)
        implied = self._recipe_of(recipe.model, state.options).replace(template=self._template())
        self._require_ids_in_order(implied)
        plain = tuple(s.replace(keep=()) if isinstance(s, Lowercase) else s for s in recipe.normalizers)
        rest = beyond_files(state, recipe.replace(normalizers=plain), implied, type(self).__name__)
        config = {"tokenizer_class": self._class_name, **state.options, **rest}
        return files, {**config, REFUSAL: self._beyond_original(implied)}

    def _beyond_original(self, implied: Recipe) -> str | None:
        """Return why some release of the original class would give other ids, if one would."""
        recipe, special = self._state.recipe, self.all_special_tokens
        if recipe.template != implied.template:
            return "the original has no add_bos_token or add_eos_token"
        lowercases = any(isinstance(stage, Lowercase) for stage in recipe.normalizers)
        for entry in recipe.added_tokens:
            if entry.single_word:
                return f"the original may find {entry.content!r} inside a word"
            if lowercases and entry.content != entry.content.lower() and entry.content not in special:
                return f"the original may lowercase {entry.content!r}, which has no role"
        return None

    def _require_ids_in_order(self, implied: Recipe) -> None:
        """On loading, added tokens are added one by one, and that must give them their ids."""
        state = self._state
        rebuilt = AddedTable(implied, state.vocab_table)
        if implied.rules.counts_gaps_between_ids:
            rebuilt.place(self.added_tokens_decoder.items())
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


class ClassBeyondFile(Tokenizer):
    """A tokenizer whose class in transformers does more than its tokenizer.json says."""

    _defaults: ClassVar[Mapping[str, Any]]
    """Its own options, which tokenizer_config.json may give."""

    def __init__(self, recipe: Recipe, tokenizer_class: str, **keywords: Any) -> None:
        options = {name: keywords.pop(name, default) for name, default in self._defaults.items()}
        super().__init__(recipe, **keywords)
        self._set_options(**options, tokenizer_class=tokenizer_class)

    def _set_options(self, **changes: Any) -> None:
        options = {**self._state.options, **changes}
        self._state.set_template(self._template_for(options))
        self._state.options = options

    def _template_for(self, options: Mapping[str, Any]) -> Template:
        """Return the template under these options, or raise if they cannot be honoured."""
        return self._state.stages.template

    def _marker(self, token: str, asked_by: str) -> Marker:
        if (id_ := self._state.added.id_of(token)) is None:
            raise UsageError(f"{asked_by} cannot be honoured: the model has no token {token!r}.")
        return Marker(token, id_)

    def _saved_form(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        files, config = super()._saved_form()
        return files, {**config, **self._state.options}


def beyond_file_keywords(
    cls: type[ClassBeyondFile], class_name: str | None, keywords: dict[str, Any], other: dict[str, Any]
) -> dict[str, Any]:
    """Return the constructor's keywords, with the class's own options taken out of the `other` entries."""
    own = {name: value for name in cls._defaults if (value := other.pop(name, None)) is not None}
    return {**own, **keywords, "tokenizer_class": class_name or cls.__name__}
