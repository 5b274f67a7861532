"""A tokenizer's tokens: looking them up, and adding to them."""

import operator
from _thread import allocate_lock
from collections.abc import Iterable, Sequence
from typing import Any, overload

from piecework.engine import Engine, VocabTable
from piecework.errors import InputTypeError
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.normalizers import Lowercase
from piecework.tokenizer.added_tokens import AddedTable, AddedToken, Token, as_token, describe


class _EngineOnDemand:
    """Makes `_engine` on the first use after a change, so that a loop of `add_tokens` is not quadratic.

    The instance's attribute then hides this descriptor, and calls pay nothing for it.
    """

    def __get__(self, tokenizer: "Vocabulary", owner: type) -> Engine:
        if tokenizer is None:
            return self
        with tokenizer._changing:
            engine = vars(tokenizer)["_engine"] = Engine(tokenizer._current_recipe())
        return engine


class Vocabulary:
    """The recipe, its engine and its tokens."""

    _engine = _EngineOnDemand()

    def _take_recipe(self, recipe: Recipe) -> None:
        self._changing = allocate_lock()
        self._stages = recipe
        self._vocab_table = VocabTable(recipe.model)
        self._added = AddedTable(recipe, self._vocab_table)
        vars(self).pop("_engine", None)

    def _change_stages(self, **changes: Any) -> None:
        with self._changing:
            self._stages = self._stages.replace(**changes)
            vars(self).pop("_engine", None)

    def _current_recipe(self) -> Recipe:
        added = sorted(self._added.by_content.values(), key=operator.attrgetter("id"))
        recipe = self._stages.replace(added_tokens=tuple(added))
        if not recipe.rules.added_tokens_match_normalized:
            return recipe
        keep = tuple(sorted(self._added.by_content))
        stages = (s.replace(keep=keep) if isinstance(s, Lowercase) else s for s in recipe.normalizers)
        return recipe.replace(normalizers=tuple(stages))

    @property
    def _recipe(self) -> Recipe:
        """What this tokenizer is, as frozen data."""
        return self._engine.recipe

    @property
    def vocab_size(self) -> int:
        """The number of tokens without those added to the model's. `len` counts both."""
        return len(self._vocab_table)

    def __len__(self) -> int:
        return self._added.total

    def get_vocab(self) -> dict[str, int]:
        """Return every token with its id, added ones too."""
        return {**self._vocab_table.as_dict(), **self.get_added_vocab()}

    @property
    def vocab(self) -> Any:
        """Every token with its id. Each use makes a new dict, so keep it."""
        return self.get_vocab()

    def get_added_vocab(self) -> dict[str, int]:
        """Return the added tokens with their ids."""
        entries: Sequence[AddedEntry] = self._recipe.added_tokens
        if self._stages.rules.adds_only_new_tokens:
            entries = [entry for entry in entries if self._vocab_table.id_of(entry.content) is None]
        return {entry.content: entry.id for entry in entries}

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        """The same as `get_added_vocab()`."""
        return self.get_added_vocab()

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        """The tokens that are cut out of the text, with their rules, by id."""
        return {id_: AddedToken(**describe(entry)) for id_, entry in sorted(self._added.by_id.items())}

    def add_tokens(self, new_tokens: Token | Sequence[Token], special_tokens: bool = False) -> int:
        """Add tokens that are never split, and return their number. New ones get ids from `len(self)` on.

        A model needs as many embeddings: `model.resize_token_embeddings(len(tokenizer))`.
        """
        given = new_tokens if isinstance(new_tokens, list | tuple) else [new_tokens] if new_tokens else []
        lowercase = any(isinstance(stage, Lowercase) for stage in self._stages.normalizers)
        return self._add([as_token(token, special_tokens) for token in given], special_tokens, lowercase)

    def _add(self, tokens: Sequence[Token], special: bool, lowercase: bool = False) -> int:
        if not tokens:
            return 0
        with self._changing:
            count = self._added.add(tokens, special, lowercase)
            vars(self).pop("_engine", None)
        return count

    @overload
    def convert_tokens_to_ids(self, tokens: Token | None) -> int | None: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[Token]) -> list[int | None]: ...
    def convert_tokens_to_ids(self, tokens: Any) -> Any:
        """Return the id of a token, or a list for several. An unknown token gives `unk_token_id`."""
        if tokens is None:
            return None
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            return self._id_or_unknown(tokens)
        return [self._id_or_unknown(token) for token in tokens]

    def _id_or_unknown(self, token: Any) -> int | None:
        found = self._added.id_of(token if type(token) is str else str(as_token(token)))
        if found is None and (unknown := self._unknown_token()) is not None:
            return self._added.id_of(unknown)
        return found

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str | None: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[int], skip_special_tokens: bool = False
    ) -> list[str | None]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """Return the token of an id, or a list for several.

        An id without a token gives None, or the unknown token in Speech2Text2 and Pegasus.
        """
        ids = ids.tolist() if hasattr(ids, "tolist") else ids
        if not isinstance(ids, Iterable):
            return self._token_of(_as_id(ids))
        skipped = self._skipped_ids() if skip_special_tokens else ()
        return [self._token_of(id_) for id_ in map(_as_id, ids) if id_ not in skipped]

    def _token_of(self, id_: int) -> str | None:
        if entry := self._added.by_id.get(id_):
            return self._engine.added_text(entry)
        token = self._vocab_table.token_of(id_) if 0 <= id_ < self._vocab_table.id_limit else None
        return self._unknown_token() if token is None and self._stages.rules.unknown_id_gives_unk else token

    def _unknown_token(self) -> str | None:
        raise NotImplementedError

    def _skipped_ids(self) -> frozenset[int]:
        raise NotImplementedError


def _as_id(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputTypeError(f"An id must be an integer, not {type(value).__name__}.") from None
