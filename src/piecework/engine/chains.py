"""Link steps into chains of native stages.

The plain chain does what the recipe says, step by step. The fast chain is the same chain with a word cache
in it: text is cut into words early, and all that follows runs only for a word that is new.
"""

from collections.abc import Sequence
from itertools import groupby

from piecework import _native
from piecework.engine.models import model_stage, raw_byte_stage, unknown_id
from piecework.engine.steps import (
    BYTES_TO_UNICODE,
    SPACES_TO_MARKS,
    Cut,
    Divide,
    Rewrite,
    Step,
    folded,
    steps_of,
)
from piecework.engine.vocab_table import string_table
from piecework.patterns import cutter_of, facts_of
from piecework.recipe import Recipe
from piecework.recipe.models import Model, SentencePiece
from piecework.recipe.normalizers import BertNormalizer, Normalizer, Prepend
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import (
    BertSplit,
    Jieba,
    KeepWords,
    PreTokenizer,
    Split,
    SplitAt,
    Whitespace,
    WhitespaceSplit,
)
from piecework.recipe.record import Record
from piecework.unicode import char_set, characters

_ASCII_PUNCTUATION = r"""!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"""


class CutOut(Record):
    """Cut out added tokens. Each rule is an id (`NO_ID` if it stays text), lstrip, rstrip and single_word."""

    texts: list[str]
    rules: list[tuple[int, bool, bool, bool]]


class Cache(Record):
    """Cut a text into words, and those at `seams`. Remember what the later steps make of each part."""

    cutters: tuple[_native.Cutter, ...]
    seams: tuple[_native.Cutter, ...]


Link = Step | CutOut | Cache


def steps_of_all(parts: Sequence[PreTokenizer]) -> list[Link]:
    """Return the steps of several normalisers or pre-tokenizers."""
    return [step for part in parts for step in steps_of(part)]


def drops_whitespace(part: PreTokenizer) -> bool:
    """Tell whether a pre-tokenizer parts words at every space and newline, and keeps neither."""
    python_split = SplitAt("python.whitespace", "removed")
    return isinstance(part, WhitespaceSplit | Whitespace | BertSplit) or part == python_split


def live_pre_tokenizers(recipe: Recipe) -> tuple[PreTokenizer, ...]:
    """Leave out a split at spaces that comes when none is left, as Gemma's does."""
    match recipe.pre_tokenizers:
        case (Split(" ", invert=False), *rest) if steps_of_all(recipe.normalizers)[-1:] == [SPACES_TO_MARKS]:
            return tuple(rest)
    return recipe.pre_tokenizers


def _last_stage(model: Model, steps: list[Link]) -> tuple[_native.Stage, list[Link]]:
    """Return the model's stage, and the steps that it leaves to others."""
    if steps[-1:] == [BYTES_TO_UNICODE] and (last := raw_byte_stage(model)):
        return last, steps[:-1]
    return model_stage(model), steps


def _reading_spaces(last: _native.Stage, steps: list[Link]) -> _native.Stage | None:
    """Return a stage that does the work of `SPACES_TO_MARKS` and `last` together, if there is one."""
    if not isinstance(last, _native.CharBpe) or any(isinstance(step, KeepWords) for step in steps):
        return None  # a kept word goes to the model with its spaces as they are
    return _native.reading_spaces_as_marks(last)


def _normalizing_steps(part: Normalizer) -> list[Step]:
    steps = steps_of(part)
    return [step.replace(scope="starts") if isinstance(part, Prepend) else step for step in steps]


def _fast_normalizing_steps(part: Normalizer) -> list[Step]:
    return [folded(part)] if isinstance(part, BertNormalizer) else _normalizing_steps(part)


def _with_patterns_joined(steps: list[Link]) -> list[Link]:
    """Let one automaton do each run of steps that cut by patterns."""
    joined: list[Link] = []
    for _, group in groupby(steps, lambda step: _like(step) is None):
        run = list(group)
        chain = [pattern for step in run if (pattern := _like(step))]
        cutter = cutter_of(*chain) if len(chain) > 1 else None
        joined += [Cut((cutter,))] if cutter else run
    return joined


def _like(step: Link) -> Regex | None:
    return step.like if isinstance(step, Cut | Divide) else None


def _makes_words(step: Link) -> bool:
    """Tell whether a step is likely to leave short words. Only speed depends on the answer."""
    pattern = _like(step)
    return "space" in facts_of(pattern).cuts_at if pattern else isinstance(step, Cut)


class Chains:
    """The chains of one recipe. `raw` and `normalized` cut out added tokens before and after normalising."""

    def __init__(self, recipe: Recipe, raw: list[Link], normalized: list[Link]) -> None:
        self._recipe = recipe
        self._raw = raw
        if recipe.rules.replaces_surrogates:
            self._raw = [Rewrite(_native.Substitute(_native.CharSet("D800-DFFF"), "\ufffd")), *raw]
        self._normalizing = [step for part in recipe.normalizers for step in _normalizing_steps(part)]
        self._normalized = normalized
        self._splitting = steps_of_all(recipe.pre_tokenizers)

    def words(self, spelled: bool) -> _native.Stage:
        """Return a chain that stops at the words. Without `spelled`, byte-level words stay raw bytes."""
        splitting = self._splitting[:-1] if self._spells_bytes() and not spelled else self._splitting
        words = _native.ShowingWords()
        return self._link([*self._raw, *self._normalizing, *self._normalized, *splitting], words, words)

    def fast_and_plain(self) -> tuple[_native.Stage, _native.Stage]:
        """Return the two chains that end in the model."""
        model, normalizing = self._recipe.model, [*self._normalizing, *self._normalized]
        if isinstance(model, SentencePiece) and not self._splitting:
            from piecework.engine import sentencepiece

            links = [*self._raw, *normalizing]
            cached, uncached = sentencepiece.fast_and_plain(model)
            return self._link(links, cached, cached), self._link(links, uncached, uncached)
        as_token = _native.WordLevel(string_table(model), unknown_id(model), spells_unknown=True)
        last, splitting = _last_stage(model, self._splitting)
        plain = self._link([*self._raw, *normalizing, *splitting], last, as_token)

        _, splitting = _last_stage(model, steps_of_all(live_pre_tokenizers(self._recipe)))
        normalizing = [step for part in self._recipe.normalizers for step in _fast_normalizing_steps(part)]
        normalizing += self._normalized
        steps = [*normalizing, *_with_patterns_joined(splitting)]
        if steps[-1:] == [SPACES_TO_MARKS] and (reading := _reading_spaces(last, steps)):
            last, steps = reading, steps[:-1]
        place, cutters = self._cache_place(steps, len(normalizing))
        if any(isinstance(step, Rewrite) and step.scope != "all" for step in steps[place:]):
            place, cutters = len(steps), ()  # a word's tokens may depend on its place
        seams: tuple[_native.Cutter, ...] = ()
        if place == len(steps) and isinstance(last, _native.Bpe):
            has_words = cutters or any(map(_makes_words, splitting))
            seams = tuple(filter(None, [None if has_words else _native.ByteSeams.of(last), last.seams()]))
        head, tail = steps[:place], steps[place:]
        if head and isinstance(cut := head[-1], Cut):
            head, cutters = head[:-1], cut.cutters + cutters
        fast = [*self._raw, *head, Cache(cutters, seams), *tail]
        return self._link(fast, last, as_token), plain

    def _spells_bytes(self) -> bool:
        return self._splitting[-1:] == [BYTES_TO_UNICODE]

    def _cache_place(self, steps: list[Link], splitting: int) -> tuple[int, tuple[_native.Cutter, ...]]:
        """Return where the cache goes, and cuts that are made there which the later steps would make too."""
        normalizers, pre_tokenizers = self._recipe.normalizers, self._recipe.pre_tokenizers
        if pre_tokenizers and drops_whitespace(pre_tokenizers[0]):
            spaces = _native.CutBefore(characters(" \t\n\r"))
            if pre_tokenizers[0] != BertSplit():
                return splitting, (spaces,)
            cutters = spaces, _native.CutAround(characters(_ASCII_PUNCTUATION))
            match normalizers:
                case (BertNormalizer(handle_chinese_chars=pads),) if not self._normalized:
                    # It changes characters one by one, and leaves each of these a word of its own.
                    return 0, (*cutters, *[_native.CutAroundHan()] * pads)
            return splitting, (spaces, _native.CutAround(char_set("bert.punctuation")))
        match pre_tokenizers:
            case (Jieba(), *_):
                return splitting + 1, ()
            case (Split(pattern, "removed", invert=True), *_) if isinstance(steps[splitting], Divide):
                if facts_of(pattern).restarts_at_any_space:
                    return splitting, (_native.CutBefore(characters(" ")),)
        ends = [place + 1 for place, step in enumerate(steps) if isinstance(step, Cut | Divide)]
        return max(ends, default=len(steps)), ()

    def _link(self, links: list[Link], model: _native.Stage, as_token: _native.Stage) -> _native.Stage:
        stage = model
        for link in reversed(links):
            match link:
                case Cut(cutters):
                    stage = _native.Cutting(cutters, (), stage)
                case Rewrite() | Divide():
                    stage = link.stage(stage)
                case KeepWords():
                    stage = _native.KeepingWords(
                        self._kept(link), as_token if link.as_token else model, stage
                    )
                case CutOut(texts, rules):
                    habits, word = self._recipe.rules, char_set("tokenizers.word")
                    whitespace, in_span = char_set(habits.whitespace), habits.spans_hold_stripped_whitespace
                    stage = _native.AddedTokens(texts, rules, whitespace, word, in_span, stage)
                case Cache(cutters, seams):
                    stage = _native.Caching(stage)
                    if cutters or seams:
                        stage = _native.Cutting(cutters, seams, stage)
        return stage

    def _kept(self, keep: KeepWords) -> _native.StringTable:
        if keep.words is None:
            return string_table(self._recipe.model)
        return _native.StringTable(_native.StringTable.compile(dict.fromkeys(keep.words, 0)))
