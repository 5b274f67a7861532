"""Link steps into chains of native stages.

The plain chain does what the recipe says, step by step. The fast chain is the same chain with a word cache
in it: text is cut into words early, and all that follows runs only for a word that is new.
"""

from collections.abc import Sequence

from piecework import _native
from piecework.engine import sentencepiece
from piecework.engine.models import model_stage, raw_byte_stage, unknown_id
from piecework.engine.steps import BYTES_TO_UNICODE, Cut, Divide, Rewrite, Step, steps_of
from piecework.engine.vocab_table import string_table
from piecework.recipe import Recipe
from piecework.recipe.models import SentencePiece
from piecework.recipe.normalizers import BertNormalizer
from piecework.recipe.pre_tokenizers import (
    BertSplit,
    Jieba,
    KeepWords,
    PreTokenizer,
    SplitAt,
    Whitespace,
    WhitespaceSplit,
)
from piecework.recipe.record import Record
from piecework.unicode import char_set, characters


class CutOut(Record):
    """Cut out added tokens. Each rule is an id (`NO_ID` if it stays text), lstrip, rstrip and single_word."""

    texts: list[str]
    rules: list[tuple[int, bool, bool, bool]]


class Cache(Record):
    """Remember what the later steps make of each word."""


Link = Step | CutOut | Cache


def steps_of_all(parts: Sequence[PreTokenizer]) -> list[Link]:
    """Return the steps of several normalisers or pre-tokenizers."""
    return [step for part in parts for step in steps_of(part)]


def drops_whitespace(part: PreTokenizer) -> bool:
    """Tell whether a pre-tokenizer parts words at every space and newline, and keeps neither."""
    python_split = SplitAt("python.whitespace", "removed")
    return isinstance(part, WhitespaceSplit | Whitespace | BertSplit) or part == python_split


class Chains:
    """The chains of one recipe. `raw` and `normalized` cut out added tokens before and after normalising."""

    def __init__(self, recipe: Recipe, raw: list[Link], normalized: list[Link]) -> None:
        self._recipe = recipe
        self._raw = raw
        if recipe.rules.replaces_surrogates:
            self._raw = [Rewrite(_native.Substitute(_native.CharSet("D800-DFFF"), "\ufffd")), *raw]
        self._normalizing = steps_of_all(recipe.normalizers)
        self._normalized = normalized
        self._splitting = steps_of_all(recipe.pre_tokenizers)

    def words(self, spelled: bool) -> _native.Stage:
        """Return a chain that stops at the words. Without `spelled`, byte-level words stay raw bytes."""
        splitting = self._splitting[:-1] if self._spells_bytes() and not spelled else self._splitting
        words = _native.ShowingWords()
        return self._link([*self._raw, *self._normalizing, *self._normalized, *splitting], words, words)

    def fast_and_plain(self) -> tuple[_native.Stage, _native.Stage]:
        """Return the two chains that end in the model."""
        model, splitting = self._recipe.model, self._splitting
        if isinstance(model, SentencePiece) and not splitting:
            links = [*self._raw, *self._normalizing, *self._normalized]
            cached, uncached = sentencepiece.fast_and_plain(model)
            return self._link(links, cached, cached), self._link(links, uncached, uncached)
        if self._spells_bytes() and (last := raw_byte_stage(model)):
            splitting = splitting[:-1]
        else:
            last = model_stage(model)
        as_token = _native.WordLevel(string_table(model), unknown_id(model), spells_unknown=True)
        plain = [*self._normalizing, *self._normalized, *splitting]
        place, cutters = self._cache_place(plain, len(plain) - len(splitting))
        if place == len(plain) and isinstance(last, _native.Bpe) and (seams := last.seams()):
            cutters += (seams,)
        head, tail = plain[:place], plain[place:]
        if head and isinstance(cut := head[-1], Cut):
            head, cutters = head[:-1], cut.cutters + cutters
        fast = [*head, *([Cut(cutters)] if cutters else []), Cache(), *tail]
        return self._link(self._raw + fast, last, as_token), self._link(self._raw + plain, last, as_token)

    def _spells_bytes(self) -> bool:
        return self._splitting[-1:] == [BYTES_TO_UNICODE]

    def _cache_place(self, steps: list[Link], splitting: int) -> tuple[int, tuple[_native.Cutter, ...]]:
        """Return where the cache goes, and cuts that are made there which the later steps would make too."""
        normalizers, pre_tokenizers = self._recipe.normalizers, self._recipe.pre_tokenizers
        if any(isinstance(step, Rewrite) and step.opening_only for step in steps):
            return len(steps), ()  # a word's tokens may depend on its place
        if pre_tokenizers and drops_whitespace(pre_tokenizers[0]):
            spaces = _native.CutBefore(characters(" \t\n\r"))
            if pre_tokenizers[0] != BertSplit():
                return splitting, (spaces,)
            match normalizers:
                case (BertNormalizer(handle_chinese_chars=pads),) if not self._normalized:
                    # It changes characters one by one, and leaves each of these a word of its own.
                    alone = char_set("bert.punctuation", *["bert.ideograph"] * pads)
                    return 0, (spaces, _native.CutAround(alone))
            return splitting, (spaces, _native.CutAround(char_set("bert.punctuation")))
        if pre_tokenizers and isinstance(pre_tokenizers[0], Jieba):
            return splitting + 1, ()
        ends = [place + 1 for place, step in enumerate(steps) if isinstance(step, Cut | Divide)]
        return max(ends, default=len(steps)), ()

    def _link(self, links: list[Link], model: _native.Stage, as_token: _native.Stage) -> _native.Stage:
        stage = model
        for link in reversed(links):
            match link:
                case Rewrite(normalizer, opening_only):
                    stage = _native.Rewriting(normalizer, opening_only, stage)
                case Cut(cutters):
                    stage = _native.Cutting(cutters, stage)
                case Divide():
                    stage = link.stage(stage)
                case KeepWords():
                    stage = _native.KeepingWords(
                        self._kept(link), as_token if link.as_token else model, stage
                    )
                case CutOut(texts, rules):
                    habits, word = self._recipe.rules, char_set("tokenizers.word")
                    whitespace, in_span = char_set(habits.whitespace), habits.spans_hold_stripped_whitespace
                    stage = _native.AddedTokens(texts, rules, whitespace, word, in_span, stage)
                case Cache():
                    stage = _native.Caching(stage)
        return stage

    def _kept(self, keep: KeepWords) -> _native.StringTable:
        if keep.words is None:
            return string_table(self._recipe.model)
        return _native.StringTable(_native.StringTable.compile(dict.fromkeys(keep.words, 0)))
