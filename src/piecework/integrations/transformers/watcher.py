"""Follow a Rust tokenizer, which users may edit at any time, with an engine that does the same."""

import json
from collections.abc import Hashable
from functools import cache, lru_cache, partial
from typing import Any

from piecework.cache import digest
from piecework.calls.plan import Plan
from piecework.engine import Engine
from piecework.engine.decoding import Decoder
from piecework.errors import UnsupportedError
from piecework.forks import cached_property
from piecework.formats.tokenizer_json import read_recipe
from piecework.integrations.transformers.decode_stream import make_relay
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.models import Unigram
from piecework.recipe.record import Lazy
from piecework.tokenizer.added_tokens import describe

_MODEL_SETTINGS = (
    *("byte_fallback", "continuing_subword_prefix", "dropout", "end_of_word_suffix"),
    *("fuse_unk", "ignore_merges", "max_input_chars_per_word", "unk_token"),
)
_MOST_PLANS = 256
_MOST_VERSIONS = 16


class Compiled:
    """The engine for one state of a Rust tokenizer, with all that is only good for that state."""

    def __init__(self, recipe: Recipe, decodes_as_added: bool, with_flaws: bool) -> None:
        self.engine = Engine(recipe, with_flaws)
        self._with_flaws = with_flaws
        self.plan = lru_cache(_MOST_PLANS)(partial(Plan, self.engine))
        self._decodes_as_added = decodes_as_added
        self.fast_paths: dict[Hashable, Any] = {}

    @cached_property
    def decoder(self) -> Decoder:
        """Before 0.23, tokenizers decodes a normalised added token as it was added, not as it matches."""
        if not self._decodes_as_added:
            return self.engine.decoder
        recipe = self.engine.recipe
        verbatim = tuple(entry.replace(normalized=False) for entry in recipe.added_tokens)
        return Engine(recipe.replace(added_tokens=verbatim), self._with_flaws).decoder

    @cached_property
    def relay(self) -> Any:
        """What `DecodeStream` decodes with."""
        engine = self.engine
        special_ids = [entry.id for entry in engine.recipe.added_tokens if entry.special]
        return make_relay(engine, special_ids, self.decoder.decode)


class BackendWatcher:
    """Compiles on demand. A part that was handed out may change in place, so it is checked at each call."""

    def __init__(self, rust: Any, with_flaws: bool) -> None:
        self._rust, self._with_flaws = rust, with_flaws
        self._watched: dict[str, Any] = {}
        self._versions: dict[Hashable, Compiled] = {}  # translation models swap templates at every call
        self._stages: dict[Hashable, Recipe] = {}  # as read for each version. Adding tokens keeps them

    def for_copy(self, rust: Any) -> "BackendWatcher":
        """Return a watcher for a new copy of the Rust tokenizer. The two share what is compiled so far."""
        other = BackendWatcher(rust, self._with_flaws)
        other._take_over(self, self._state())
        return other

    def watch(self, name: str) -> Any:
        """Return the part of this name, and notice any change to it from now on."""
        part, before = getattr(self._rust, name), None if name in self._watched else self._state()
        self._watched = {**self._watched, name: part}
        if before is not None:
            self._take_over(self, before)
        return part

    def is_watched(self, name: str) -> bool:
        """Say whether a part has been handed out."""
        return name in self._watched

    def forget(self, only_added_tokens: bool = False) -> None:
        """Take note of a change that `watch` cannot see: to the added tokens, or to the vocabulary."""
        self._versions = {}
        if not only_added_tokens:
            self._stages = {}

    def current(self) -> Compiled:
        """Return the engine for the tokenizer as it is now."""
        versions, state = self._versions, self._state() if self._watched else ()
        compiled = versions.get(state)
        if compiled is None:
            stages = self._stages
            if len(stages) >= _MOST_VERSIONS:
                stages.clear()
                versions.clear()
            if (recipe := stages.get(state)) is None:
                recipe = stages[state] = self._read()
            compiled = versions[state] = self._compile(recipe)
        return compiled

    def _state(self) -> Hashable:
        watched = self._watched
        return (*watched, *map(_state_of, watched, watched.values()))

    def _take_over(self, other: "BackendWatcher", state: Hashable) -> None:
        """Know the tokenizer, as it is now, for the one that `other` knows by `state`."""
        own = self._state()
        if recipe := other._stages.get(state):
            self._stages[own] = recipe
        if compiled := other._versions.get(state):
            self._versions[own] = compiled

    def _read(self) -> Recipe:
        try:
            document = self._rust.to_str()
        except Exception as error:  # tokenizers raises nothing narrower
            raise UnsupportedError(f"It has a part that is written in Python ({error}).") from error
        return _with_live_scores(read_recipe(document.encode(), "its tokenizer.json"), document)

    def _compile(self, recipe: Recipe) -> Compiled:
        """Reading a file numbers the added tokens anew, but the live ones have their ids already."""
        rust = self._rust
        added = sorted(rust.get_added_tokens_decoder().items())
        entries = tuple(AddedEntry(id=id_, **describe(token)) for id_, token in added)
        decodes_as_added = all(rust.id_to_token(entry.id) == entry.content for entry in entries)
        return Compiled(recipe.replace(added_tokens=entries), decodes_as_added, self._with_flaws)


def _with_live_scores(recipe: Recipe, document: str) -> Recipe:
    """A file's scores are read as tokenizers reads them, a bit off at times. A live model's are exact."""
    if not isinstance(recipe.model, Unigram):
        return recipe
    pieces = Lazy(
        digest("live", recipe.model.pieces.digest),
        lambda: [(piece, score) for piece, score in json.loads(document)["model"]["vocab"]],
    )
    return recipe.replace(model=recipe.model.replace(pieces=pieces))


def _state_of(name: str, part: Any) -> Hashable:
    """Return a value that changes when a part does, without reading a vocabulary or a character map."""
    kind = type(part).__name__
    if name == "model":
        return tuple([getattr(part, setting) for setting in _settings_of(part.__class__)])
    if part is None or kind == "Precompiled":
        return kind
    if name == "normalizer" and kind == "Sequence":
        return tuple(_state_of(name, part[index]) for index in range(len(part)))
    try:
        return bytes(part.__getstate__())
    except Exception:  # it is written in Python, which compiling will report
        return kind


@cache
def _settings_of(model_class: type) -> list[str]:
    return [setting for setting in _MODEL_SETTINGS if hasattr(model_class, setting)]
