"""Tokens that are cut out of the text as literals, and the table that gives them ids."""

from collections.abc import Iterable, Mapping
from typing import Any

from piecework.engine.limits import LONGEST_ADDED_TOKEN
from piecework.engine.vocab_table import VocabTable
from piecework.errors import InputTypeError, LimitError, UsageError
from piecework.recipe import AddedEntry, Recipe
from piecework.stored import public

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_FIELDS = ("content", *_FLAGS)


@public("piecework")
class AddedToken:
    """A token for `add_tokens` or `add_special_tokens`, with the rules by which it matches.

    `single_word` keeps it from matching inside a word. With `lstrip` and `rstrip` it swallows the whitespace
    on that side. If `normalized`, which is the default unless it is `special`, it matches after lower-casing
    and the like. The `AddedToken` of tokenizers or PaddleNLP is accepted wherever this class is.
    """

    content: str
    single_word: bool
    lstrip: bool
    rstrip: bool
    special: bool

    def __init__(
        self,
        content: str,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        normalized: bool | None = None,
        special: bool = False,
    ) -> None:
        if not isinstance(content, str):
            raise InputTypeError(f"A token must be a str or an AddedToken, not {type(content).__name__}.")
        self.content = content
        self.single_word = bool(single_word)
        self.lstrip = bool(lstrip)
        self.rstrip = bool(rstrip)
        self.special = bool(special)
        self._normalized = normalized

    @property
    def normalized(self) -> bool:
        """Whether it matches in the normalised text."""
        return not self.special if self._normalized is None else bool(self._normalized)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        flags = self.single_word, self.lstrip, self.rstrip, self._normalized, self.special
        return type(self), (self.content, *flags)

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        flags = ", ".join(f"{flag}={getattr(self, flag)}" for flag in _FLAGS)
        return f"AddedToken({self.content!r}, {flags})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AddedToken) and describe(self) == describe(other)

    def __hash__(self) -> int:
        return hash(self.content)


Token = str | AddedToken


def describe(token: AddedToken | AddedEntry) -> dict[str, Any]:
    """Return a token's content and flags, as configuration files hold them."""
    return {
        "content": token.content,
        "single_word": token.single_word,
        "lstrip": token.lstrip,
        "rstrip": token.rstrip,
        "normalized": token.normalized,
        "special": token.special,
    }


_PLAIN_FIELDS = {special: describe(AddedToken("", special=special)) for special in (False, True)}


def as_token(value: Any, special: bool = False) -> Token:
    """Check a token of the caller's, of another library or of a configuration file. None is changed."""
    if isinstance(value, str) or (isinstance(value, AddedToken) and (value.special or not special)):
        return value
    if isinstance(value, AddedToken):
        fields = {**describe(value), "normalized": value._normalized}
    elif isinstance(value, Mapping) and "content" in value:
        fields = {name: value.get(name) for name in _FIELDS}
    elif all(hasattr(value, name) for name in _FIELDS[:-1]) and not hasattr(value, "special"):
        fields = {"special": False, **{name: getattr(value, name) for name in _FIELDS[:-1]}}  # an older class
    elif all(hasattr(value, name) for name in _FIELDS):
        fields = describe(value)
        if special and not value.special:
            fields["normalized"] = _normalized_once_special(value)
    else:
        raise InputTypeError(f"A token must be a str or an AddedToken, not {type(value).__name__}.")
    fields["special"] = special or fields["special"]
    return AddedToken(**fields)


def _normalized_once_special(token: Any) -> bool:
    """tokenizers hides whether `normalized` was given or follows from `special`, so try it out."""
    token.special = True
    normalized = bool(token.normalized)
    token.special = False
    return normalized


class AddedTable:
    """The added tokens of one tokenizer. Adding one takes constant time."""

    def __init__(self, recipe: Recipe, vocab_table: VocabTable) -> None:
        self.by_content: dict[str, AddedEntry] = {}
        self.by_id: dict[int, AddedEntry] = {}
        self._vocab_table = vocab_table
        self._rules = recipe.rules
        self._beyond_model = 0
        self._next_id = vocab_table.id_limit if self._rules.counts_gaps_between_ids else len(vocab_table)
        for entry in recipe.added_tokens:
            self._put(entry, self._known_id(entry.content) is None)

    @property
    def total(self) -> int:
        """The size of the whole vocabulary. tiktoken counts the gaps between its ids too."""
        return (
            self._next_id
            if self._rules.counts_gaps_between_ids
            else len(self._vocab_table) + self._beyond_model
        )

    def id_of(self, content: str) -> int | None:
        """Return the id of an added token or else of one of the model's."""
        entry = self.by_content.get(content)
        return entry.id if entry else self._vocab_table.id_of(content)

    def holds(self, id_: int, token: Token) -> bool:
        """Say whether adding `token` would change nothing, and leave it with this id."""
        entry = self.by_id.get(id_)
        return entry is not None and not isinstance(token, str) and describe(entry) == describe(token)

    def add(
        self, tokens: Iterable[Token], special: bool, lowercase: bool = False, reserved: range = range(0)
    ) -> int:
        """Add tokens by the recipe's rules, and count them as those do. None gets a `reserved` id."""
        entries = [self._entry(token, special, lowercase) for token in tokens if str(token)]
        count = 0
        for fields in entries:
            known = self._known_id(fields["content"])
            if self._rules.adds_only_new_tokens and known is not None and not fields["special"]:
                continue
            free = reserved.stop if self._next_id in reserved else self._next_id
            entry = AddedEntry(id=free if known is None else known, **fields)
            changed = known is None or entry != self.by_content.get(entry.content)
            count += known is None if self._rules.adds_only_new_tokens else changed
            self._put(entry, known is None)
        return count

    def place(self, tokens: Iterable[tuple[int, Token]]) -> None:
        """Give new tokens the ids that they come with, where those are free."""
        for id_, token in tokens:
            is_free = id_ not in self.by_id and self._vocab_table.token_of(id_) is None
            if is_free and str(token) and str(token) not in self.by_content:
                self._put(AddedEntry(id=id_, **self._entry(token, False, False)), is_new=True)

    def _entry(self, token: Token, special: bool, lowercase: bool) -> dict[str, Any]:
        fields = (
            {**_PLAIN_FIELDS[bool(special)], "content": token} if isinstance(token, str) else describe(token)
        )
        try:
            fields["content"].encode()
        except UnicodeEncodeError:
            raise UsageError(f"The token {fields['content']!a} holds a lone surrogate.") from None
        if self._rules.added_tokens_strip and (isinstance(token, str) or not fields["special"]):
            fields.update(lstrip=True, rstrip=True)
        if self._rules.added_tokens_match_normalized:
            fields["normalized"] = False
            if lowercase and not fields["special"]:
                fields["content"] = fields["content"].lower()
        if len(fields["content"]) > LONGEST_ADDED_TOKEN:
            raise LimitError(
                f"An added token may have {LONGEST_ADDED_TOKEN} characters: {str(token)!r:.40}..."
            )
        return fields

    def _known_id(self, content: str) -> int | None:
        if entry := self.by_content.get(content):
            return entry.id
        return self._vocab_table.id_of(content) if self._rules.model_has_added_tokens else None

    def _put(self, entry: AddedEntry, is_new: bool) -> None:
        self._beyond_model += is_new
        self.by_content[entry.content] = self.by_id[entry.id] = entry
        if entry.id >= self._next_id:
            self._next_id = entry.id + 1
