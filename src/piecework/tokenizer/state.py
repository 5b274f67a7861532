"""All that a tokenizer is besides its plain settings. Other packages reach it through `state_of` alone."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from piecework import _native
from piecework.engine import Engine
from piecework.engine.vocab_table import VocabTable
from piecework.errors import FileFormatError, UsageError
from piecework.forks import new_lock
from piecework.recipe import Recipe
from piecework.recipe.decoders import ByteLevelDecoder
from piecework.recipe.normalizers import Lowercase, Prepend
from piecework.recipe.record import Record
from piecework.recipe.template import Marker, Template, TextSlot, surrounding_template
from piecework.tokenizer.added_tokens import AddedTable, Token, as_token
from piecework.tokenizer.settings import settings_of, take_settings
from piecework.tokenizer.special_tokens import LISTS, SpecialTokens

if TYPE_CHECKING:
    from piecework.calls.plan import Plan
    from piecework.engine.decoding import Decoder

_STARTS, _ENDS = ("bos_token", "cls_token"), ("eos_token", "sep_token")


class Traits(Record):
    """What a family's class does otherwise than the rest."""

    takes_paddle_keywords: bool = False
    never_skipped_ids: tuple[int, ...] = ()
    reserved_ids: Callable[[AddedTable], range] | None = None  # for something other than tokens


class TokenizerState:
    """A recipe with its added and special tokens, and the engine and the plans that follow from those.

    `stages` is the recipe but for its added tokens, which are in `added`. `options` are a family's own
    arguments, and `other_config` the entries of tokenizer_config.json that are only carried along.
    """

    options: Mapping[str, Any] = {}
    other_config: Mapping[str, Any] = {}
    model_file = b""  # a SentencePiece model as it was read, with the trainer's options that no recipe has
    has_warned_of_length = False

    def __init__(self, recipe: Recipe, special: SpecialTokens, traits: Traits) -> None:
        self.stages = recipe
        self.vocab_table = VocabTable(recipe.model)
        self.added = AddedTable(recipe, self.vocab_table)
        self.special = special
        self.traits = traits
        self.derived: dict[str, Any] = {}  # the values of attributes that follow from the model alone
        self.plans: dict[Hashable, Plan] = {}  # replaced on any change, so that none is stored late
        self._variants: dict[Hashable, TokenizerState] = {}  # likewise
        self.sentence_encoders: dict[bool, _native.SentenceEncoder] = {}  # likewise; native code reads it
        self._built: Engine | None = None
        self._decoder_by_role: tuple[object, Decoder] | None = None
        self._changing = new_lock()

    @property
    def engine(self) -> Engine:
        """It is made on the first use after a change, so that a loop of `add_tokens` is not quadratic."""
        if engine := self._built:
            return engine
        with self._changing:
            engine = self._built = self._built or Engine(self._current_recipe())
        return engine

    @property
    def recipe(self) -> Recipe:
        """What the tokenizer is now, as frozen data."""
        return self.engine.recipe

    def sentence_encoder(self, split_special_tokens: bool) -> _native.SentenceEncoder | None:
        """Return what encodes one short text, if the template only puts ids around it."""
        made, engine = self.sentence_encoders, self.engine
        if engine.frame and split_special_tokens not in made:
            new = _native.SentenceEncoder(engine.encoder(split_special_tokens), *engine.frame)
            made.setdefault(split_special_tokens, new)  # never replaced, as another thread may be using it
        return made.get(split_special_tokens)

    def _current_recipe(self) -> Recipe:
        added = sorted(self.added.by_content.values(), key=operator.attrgetter("id"))
        recipe = self.stages.replace(added_tokens=tuple(added))
        if not recipe.rules.added_tokens_match_normalized:
            return recipe
        keep = tuple(sorted(self.added.by_content))
        stages = (s.replace(keep=keep) if isinstance(s, Lowercase) else s for s in recipe.normalizers)
        return recipe.replace(normalizers=tuple(stages))

    def change_stages(self, **changes: Any) -> None:
        """Replace fields of the recipe, but neither the model nor the added tokens."""
        with self._changing:
            self.stages = self.stages.replace(**changes)
            self._changed()

    def set_template(self, template: Template) -> None:
        """Replace the template. The encoders stay, with their word caches: translation does this often."""
        with self._changing:
            self.stages = self.stages.replace(template=template)
            self._changed(self._built and self._built.with_template(template))

    def _changed(self, engine: Engine | None = None) -> None:
        self._built, self.plans, self._variants, self.sentence_encoders = engine, {}, {}, {}

    def variant(self, key: Hashable, change: Callable[[Recipe], Recipe]) -> TokenizerState:
        """Return the state for a changed recipe, such as that for a target text. It is kept under `key`."""
        variants = self._variants
        if key not in variants:
            variants[key] = self.with_recipe(change(self.recipe))
        return variants[key]

    def with_recipe(self, recipe: Recipe, special: SpecialTokens | None = None) -> TokenizerState:
        """Return the state of a tokenizer like this one that runs `recipe`."""
        other = TokenizerState(recipe, special or self.special, self.traits)
        other.options = self.options
        return other

    # Tokens and ids

    @property
    def reserved_ids(self) -> range:
        """The ids that the model uses for something other than tokens."""
        return self.traits.reserved_ids(self.added) if self.traits.reserved_ids else range(0)

    def id_or_unknown(self, token: Any) -> int | None:
        """Return a token's id, or else that of the unknown token."""
        found = self.added.id_of(token if type(token) is str else str(as_token(token)))
        if found is None and (unknown := self.special.roles.get("unk_token")) is not None:
            return self.added.id_of(unknown)
        return found

    def token_of(self, id_: int) -> str | None:
        """Return an id's token, as it shows."""
        if entry := self.added.by_id.get(id_):
            return self.engine.added_text(entry)
        token = self.vocab_table.token_of(id_)
        if token is None and self.stages.rules.unknown_id_gives_unk:
            return self.special.roles.get("unk_token")
        return token

    def added_vocab(self) -> dict[str, int]:
        """Return the added tokens with their ids."""
        only_new, id_of = self.stages.rules.adds_only_new_tokens, self.vocab_table.id_of
        return {e.content: e.id for e in self.recipe.added_tokens if not only_new or id_of(e.content) is None}

    def add(self, tokens: Sequence[Token], special: bool, lowercase: bool = False) -> int:
        """Add tokens, and return their number."""
        if not tokens:
            return 0
        with self._changing:
            count = self.added.add(tokens, special, lowercase, self.reserved_ids)
            self._changed()
        return count

    def add_words(self, tokens: Sequence[Token], special: bool) -> int:
        """Add the tokens of `add_tokens`, which mean what they spell.

        A byte-level vocabulary has "é" for the byte 0xE9. That is not the word, which the model spells well.
        """
        stages = self.stages
        if not special and ByteLevelDecoder() in (stages.decoders or ()):
            id_of = self.vocab_table.id_of
            tokens = [token for token in tokens if str(token).isascii() or id_of(str(token)) is None]
        new = dict.fromkeys(word for word in map(str, tokens) if word not in self.added.by_content)
        count = self.add(tokens, special, any(isinstance(stage, Lowercase) for stage in stages.normalizers))
        match stages.normalizers:
            case (Prepend(prefix, spared), *rest):
                entries = filter(None, map(self.added.by_content.get, new))
                if words := [e.content for e in entries if e.normalized and not (e.special or e.single_word)]:
                    self.change_stages(normalizers=(Prepend(prefix, (*spared, *words)), *rest))
        return count

    def add_saved(self, saved: Mapping[int, Any], source: str) -> None:
        """Add the tokens of a saved tokenizer so that they get their ids again."""
        tokens = [(int(id_), as_token(token)) for id_, token in saved.items()]
        if all(self.added.holds(id_, token) for id_, token in tokens):  # as tokenizer.json has them too
            return
        tokens.sort(key=lambda item: item[0])
        listed = set(self.added.by_content) if self.stages.rules.fits_tokenizer_json else ()
        if self.stages.rules.counts_gaps_between_ids:
            self.added.place(tokens)
        self.add([token for _, token in tokens], special=False)
        for id_, token in tokens:
            # Every library follows tokenizer.json where that lists the token too.
            if (got := self.added.id_of(str(token))) != id_ and str(token) not in listed:
                raise FileFormatError(
                    f"{source}: the added token {str(token)!r} was saved with the id {id_}, but gets {got}. "
                    "The vocabulary has gained or lost lines, perhaps blank ones, or added_tokens.json or "
                    "tokenizer_config.json is another model's."
                )

    # Special tokens

    def set_special(self, special: SpecialTokens) -> None:
        """Replace the special tokens, in the template too. That adds none to the vocabulary."""
        former, self.special = self.special, special
        try:
            self.follow_roles(former.roles)
        except UsageError:
            self.special = former
            raise
        self._changed(self._built)

    def follow_roles(self, former: Mapping[str, str]) -> None:
        """Give each token in the template that had a role in `former` the token that has the role now."""
        roles, template = self.special.roles, self.stages.template
        changed = {role for role, token in former.items() if roles.get(role, token) != token}

        def followed(parts: tuple[TextSlot | Marker, ...]) -> Iterator[TextSlot | Marker]:
            for place, part in enumerate(parts):
                if isinstance(part, Marker):
                    had = [role for role in (*_STARTS, *_ENDS) if former.get(role) == part.token]
                    if set(had) & set(_STARTS) and set(had) & set(_ENDS):  # as in GPT-2: its place tells
                        had = [role for role in had if (role in _STARTS) == _opens(parts, place)]
                    if role := next((role for role in had if role in changed), None):
                        part = self.marker(role).replace(type_id=part.type_id)
                yield part

        if changed:
            single, pair = tuple(followed(template.single)), tuple(followed(template.pair))
            self.set_template(template.replace(single=single, pair=pair))
            new = {
                part.token
                for part in {*single, *pair} - {*template.single, *template.pair}
                if isinstance(part, Marker)
            }
            self.add(sorted(new - self.added.by_content.keys()), special=True)

    def role_id(self, role: str) -> int | None:
        """Return the id of the token that plays a role."""
        token = self.special.roles.get(role)
        return None if token is None else self.id_or_unknown(token)

    def only_assigned(self) -> dict[str, Any]:
        """Return the roles, and the list, whose tokens were assigned without becoming added tokens."""
        added, listed = self.added.by_content, self.special.listed
        roles = {role: t for role, t in self.special.roles.items() if t not in added and role != "unk_token"}
        return roles if all(token in added for token in listed) else {**roles, LISTS[0]: list(listed)}

    def special_tokens_map(self) -> dict[str, Any]:
        """Return each role that is set, with its token."""
        roles, listed = self.special.roles, self.special.listed
        has_list = listed and self.stages.rules.map_has_additional_tokens
        return {**roles, "additional_special_tokens": list(listed)} if has_list else dict(roles)

    def all_special_tokens(self) -> list[str]:
        """Return the tokens with a role, then the additional ones."""
        tokens = [*self.special.roles.values(), *self.special.listed]
        if self.stages.rules.lists_tokens_without_role:
            tokens += [entry.content for entry in self.recipe.added_tokens if entry.special]
        return list(dict.fromkeys(tokens))

    def all_special_ids(self) -> list[int]:
        """Return the ids of `all_special_tokens`."""
        return [id_ for id_ in map(self.id_or_unknown, self.all_special_tokens()) if id_ is not None]

    def skipped_ids(self) -> set[int]:
        """Return the ids that have a role now, and so are left out by `skip_special_tokens`."""
        return set(self.all_special_ids()).difference(self.traits.never_skipped_ids)

    def decoder(self, skips_special_tokens: bool) -> Decoder:
        """Return the decoder. The Python originals skip by role, whatever a token was added as."""
        engine = self._built or self.engine
        if not skips_special_tokens or engine.recipe.rules.skips != "by_role":
            return engine.decoder
        key, made = (engine, self.special), self._decoder_by_role
        if made is None or made[0] != key:
            made = self._decoder_by_role = key, engine.decoder_skipping(self.skipped_ids())
        return made[1]

    # The template

    def marker(self, role: str) -> Marker:
        """Return the token of a role as part of a template."""
        token = self.special.roles.get(role)
        id_ = None if token is None else self.added.id_of(token)
        if token is None or id_ is None:
            raise UsageError(
                f"The template needs a {role} that is in the vocabulary, but it is {token!r}. "
                "add_special_tokens adds one."
            )
        return Marker(token, id_)

    @property
    def adds_bos(self) -> bool:
        """Whether the template starts with the start token."""
        return self._plays(self.stages.template.single[:1], "bos_token")

    @property
    def adds_eos(self) -> bool:
        """Whether the template ends with the end token."""
        return self._plays(self.stages.template.single[-1:], "eos_token")

    def _plays(self, parts: tuple[TextSlot | Marker, ...], role: str) -> bool:
        return any(isinstance(part, Marker) and part.token == self.special.roles.get(role) for part in parts)

    def surround(self, with_bos: bool, with_eos: bool) -> None:
        """Make the template put just these around each text, unless it has them already."""
        if (with_bos, with_eos) != (self.adds_bos, self.adds_eos):
            self.set_template(self.surrounding(with_bos, with_eos))

    def surrounding(self, with_bos: bool, with_eos: bool) -> Template:
        """Return the template that puts the start and end tokens around each text."""
        bos = self.marker("bos_token") if with_bos else None
        eos = self.marker("eos_token") if with_eos else None
        return surrounding_template(bos, eos).replace(trims=self.stages.template.trims)


def _opens(parts: tuple[TextSlot | Marker, ...], place: int) -> bool:
    """Say whether a marker starts a text: it is the first, or lies between another marker and a text."""
    before, after = parts[place - 1 : place], parts[place + 1 : place + 2]
    return place == 0 or [type(part) for part in (*before, *after)] == [Marker, TextSlot]


class HasState(Protocol):
    """A `Tokenizer`."""

    _state: TokenizerState


T = TypeVar("T", bound=HasState)


def state_of(tokenizer: HasState) -> TokenizerState:
    """Return a tokenizer's state."""
    return tokenizer._state


def attach(tokenizer: HasState, state: TokenizerState) -> None:
    """Give a tokenizer its state, and attributes for its own roles. A `__getattr__` would slow every call."""
    tokenizer._state = state
    for role, token in state.special.own_roles.items():
        vars(tokenizer).update({role: token, f"{role}_id": state.id_or_unknown(token)})


def with_state(tokenizer: T, state: TokenizerState) -> T:
    """Return a new tokenizer of the same class and settings."""
    other = type(tokenizer).__new__(type(tokenizer))
    take_settings(other, settings_of(tokenizer))
    attach(other, state)
    return other


def with_recipe(tokenizer: T, recipe: Recipe) -> T:
    """Return a tokenizer like this one that runs `recipe`. It keeps the special tokens that are in it."""
    state = state_of(tokenizer).with_recipe(recipe)
    if length := state_of(tokenizer).other_config.get("max_seq_length"):  # Others may be of the old files.
        state.other_config = {"max_seq_length": length}
    special, id_of = state.special, state.added.id_of
    roles = {role: token for role, token in special.roles.items() if id_of(token) is not None}
    state.special = SpecialTokens(roles, tuple(token for token in special.listed if id_of(token) is not None))
    return with_state(tokenizer, state)
