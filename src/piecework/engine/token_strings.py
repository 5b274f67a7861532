"""The strings of an engine's tokens, and the trimming of offsets that depends on them."""

from collections.abc import Iterable, Mapping

from piecework import _native
from piecework.engine.vocab_table import VocabTable
from piecework.forks import cached_property
from piecework.recipe import Recipe
from piecework.recipe.models import Bpe, WordPiece
from piecework.recipe.pre_tokenizers import ByteLevel, KeepWords
from piecework.unicode import spelled_out

_BYTE_LEVEL_SPACE = "Ġ"


class _ById(dict[int, str]):
    """Each id's string, or "" if it has none. Where an added token has a model's id, it is the model's."""

    def __init__(self, recipe: Recipe, vocab_table: VocabTable, added: Mapping[int, str]) -> None:
        self._vocab_table = vocab_table
        for entry in recipe.added_tokens:
            is_own = vocab_table.token_of(entry.id) == entry.content
            self[entry.id] = entry.content if is_own else added[entry.id]

    def __missing__(self, id_: int) -> str:
        token = self[id_] = self._vocab_table.token_of(id_) or ""
        return token


class TokenStrings:
    """`added` has the text that each added token shows. Each part is built on first use."""

    def __init__(
        self, recipe: Recipe, vocab_table: VocabTable, added: Mapping[int, str], with_flaws: bool
    ) -> None:
        self._with_flaws = with_flaws
        self._recipe, self._vocab_table, self._added = recipe, vocab_table, added

    def tokens_of(self, ids: Iterable[int]) -> list[str]:
        """Return each id's string, or "" for an id that has none."""
        return list(map(self._by_id.__getitem__, ids))

    @cached_property
    def respelled_ids(self) -> frozenset[int]:
        """The ids that may show as another string: the unknown token, and some added tokens."""
        recipe = self._recipe
        keeps_words = any(isinstance(part, KeepWords) and part.as_token for part in recipe.pre_tokenizers)
        spells_unknown = keeps_words or not isinstance(recipe.model, Bpe | WordPiece)
        unknown = getattr(recipe.model, "unk_token", None) if spells_unknown else None
        ids = {
            getattr(recipe.model, "unk_id", None),
            self._vocab_table.id_of(unknown) if unknown else None,
        }
        for entry in recipe.added_tokens:
            is_respelled = self._added[entry.id] != self._by_id[entry.id]
            if entry.lstrip or entry.rstrip or entry.content == unknown or is_respelled:
                ids.add(entry.id)
        return frozenset(id_ for id_ in ids if id_ is not None)

    @cached_property
    def trimmer(self) -> _native.Trimmer | None:
        """What trims offsets, if the template does that."""
        trims = self._recipe.template.trims
        if not trims:
            return None
        # Not the shared one, which would keep the whole vocabulary.
        strings = _ById(self._recipe, self._vocab_table, self._added)
        limit = max(self._vocab_table.id_limit, max(strings, default=0) + 1)
        inserts_spaces = any(
            isinstance(part, ByteLevel) and part.add_prefix_space for part in self._recipe.pre_tokenizers
        )
        return _native.Trimmer(
            [strings[id_] for id_ in range(limit)],
            sorted(self.respelled_ids),
            spelled_out("bert.whitespace") + _BYTE_LEVEL_SPACE,
            [trim.add_prefix_space for trim in trims],
            inserts_spaces and not self._with_flaws,
        )

    @cached_property
    def _by_id(self) -> _ById:
        return _ById(self._recipe, self._vocab_table, self._added)
