"""Translate a recipe's normalisers and pre-tokenizers into steps: what the native stages can do.

To add one, give it a case here, and one in `restarts.py` if long texts may be sliced.
"""

import functools
from typing import Literal, get_args

from piecework import _native
from piecework.patterns import cutter_of, facts_of, matcher_of
from piecework.recipe import normalizers, patterns, pre_tokenizers
from piecework.recipe.normalizers import Normalizer
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import Behavior, KeepWords, PreTokenizer
from piecework.recipe.record import Record
from piecework.unicode import char_map, char_set, characters, ranges

Scope = Literal["all", "opening", "starts"]
"""What is rewritten: all, just the word that opens the text, or all but what goes on from another slice."""


class Rewrite(Record):
    """Run a normaliser. If it is a shortcut, `otherwise` does the same for a text that it gives up on."""

    normalizer: _native.Normalizer
    scope: Scope = "all"
    otherwise: tuple[_native.Normalizer, ...] = ()

    def stage(self, then: _native.Stage) -> _native.Stage:
        """Return the stage that does this."""
        scope, detour = get_args(Scope).index(self.scope), None
        for normalizer in reversed(self.otherwise):
            detour = _native.Rewriting(normalizer, scope, detour or then)
        return _native.Rewriting(self.normalizer, scope, then, detour)


class Cut(Record):
    """Cut wherever any of the cutters does, and drop nothing. `like` is a pattern that cuts the same way."""

    cutters: tuple[_native.Cutter, ...]
    like: Regex | None = None


class Divide(Record):
    """Split at a matcher's matches. `like` is a pattern that cuts the same way."""

    matcher: _native.Matcher
    behavior: Behavior
    invert: bool = False
    like: Regex | None = None

    def stage(self, then: _native.Stage) -> _native.Stage:
        """Return the stage that does this."""
        return _native.Splitting(self.matcher, get_args(Behavior).index(self.behavior), self.invert, then)


Step = Rewrite | Cut | Divide | KeepWords

BYTES_TO_UNICODE = Rewrite(_native.BytesToUnicode())
SPACE_MARK = "▁"
SPACES_TO_MARKS = Rewrite(_native.Substitute(characters(" "), SPACE_MARK))


def _only_cuts(split: pre_tokenizers.Split) -> bool:
    """Tell whether a split drops nothing, and cuts at both ends of each match."""
    keeps_matches = split.behavior == "removed" and split.invert
    return split.behavior == "isolated" or (keeps_matches and facts_of(split.pattern).covers_all_text)


@functools.lru_cache(maxsize=256)
def steps_of(part: PreTokenizer) -> tuple[Step, ...]:
    """Return the steps that do what a normaliser or a pre-tokenizer says."""
    match part:
        case pre_tokenizers.Split(pattern, behavior, invert):
            if isinstance(pattern, Regex) and _only_cuts(part) and (cutter := cutter_of(pattern)):
                return (Cut((cutter,), pattern),)
            return (Divide(matcher_of(pattern), behavior, invert),)
        case pre_tokenizers.SplitAt(name, behavior):
            return (Divide(_native.RunMatcher(char_set(name), most=1), behavior),)
        case pre_tokenizers.WhitespaceSplit():
            return steps_of(pre_tokenizers.SplitAt("bert.whitespace", "removed"))
        case pre_tokenizers.Whitespace():
            words = pre_tokenizers.SplitAt("tokenizers.word", "contiguous")
            return steps_of(pre_tokenizers.WhitespaceSplit()) + steps_of(words)
        case pre_tokenizers.Punctuation(behavior):
            return steps_of(pre_tokenizers.SplitAt("bert.punctuation", behavior))
        case pre_tokenizers.BertSplit():
            return steps_of(pre_tokenizers.WhitespaceSplit()) + steps_of(pre_tokenizers.Punctuation())
        case pre_tokenizers.Digits(individual):
            digits = "".join(f"{chr(first)}-{chr(last)}" for first, last in ranges("tokenizers.digit"))
            like = Regex(f"[{digits}]" if individual else f"[{digits}]+")
            matcher = _native.RunMatcher(char_set("tokenizers.digit"), most=1)
            return (Divide(matcher, "isolated" if individual else "contiguous", like=like),)
        case pre_tokenizers.FixedLength(length):
            return (Cut((_native.CutEvery(min(max(length, 1), 1 << 31)),)),)
        case pre_tokenizers.UnicodeScripts():
            scripts = char_map("tokenizers.script")
            # What comes before the first character that has a script is dropped.
            return (Rewrite(_native.Strip(~scripts.keys(), True, False)), Cut((_native.CutScripts(scripts),)))
        case pre_tokenizers.ByteLevel(add_prefix_space, use_regex):
            prefix = [Rewrite(_native.Prepend(" ", unless_before=[" "]))] if add_prefix_space else []
            cuts = steps_of(pre_tokenizers.Split(Regex(patterns.GPT2))) if use_regex else ()
            return (*prefix, *cuts, BYTES_TO_UNICODE)
        case pre_tokenizers.Metaspace():
            return _metaspace(part)
        case pre_tokenizers.Jieba(dialect):
            from piecework.engine.dictionary import jieba_cutter

            return (Cut((jieba_cutter(dialect),)),)
        case KeepWords():
            return (part,)
        case _:
            return tuple(map(Rewrite, _normalizers(part)))


def _normalizers(part: Normalizer) -> list[_native.Normalizer]:
    match part:
        case normalizers.NormalForm(form, tables):
            return [_normal_form(form, tables)]
        case normalizers.Lowercase(tables, keep):
            return [_native.MapChars(char_map(f"{tables}.lowercase"), keep)]
        case normalizers.BertNormalizer(clean_text, handle_chinese_chars, strip_accents, lowercase):
            strips = lowercase if strip_accents is None else strip_accents
            parts: list[tuple[bool, Normalizer]] = [
                (clean_text, normalizers.Clean("bert.removed", "bert.space")),
                (handle_chinese_chars, normalizers.Pad("bert.ideograph")),
                (strips, normalizers.NormalForm("NFD")),
                (strips, normalizers.Clean("bert.accent")),
                (lowercase, normalizers.Lowercase()),
            ]
            return [normalizer for wanted, each in parts if wanted for normalizer in _normalizers(each)]
        case normalizers.Clean(removed, spaces):
            classes = (removed, ""), (spaces, " ")
            return [_native.Substitute(char_set(name), result) for name, result in classes if name]
        case normalizers.Pad(name):
            return [_native.Pad(char_set(name))]
        case normalizers.StripAccents():
            return _normalizers(normalizers.Clean("tokenizers.mark"))
        case normalizers.Nmt():
            return _normalizers(normalizers.Clean("nmt.removed", "nmt.space"))
        case normalizers.Strip(left, right):
            return [_native.Strip(char_set("bert.whitespace"), left, right)]
        case normalizers.Replace(" ", content) if content == SPACE_MARK:
            return [SPACES_TO_MARKS.normalizer]
        case normalizers.Replace(pattern, content):
            return [_native.Replace(matcher_of(pattern), content)]
        case normalizers.Prepend(prefix, spared):
            return [_native.Prepend(prefix, unless_before=spared)]
        case normalizers.Precompiled(charsmap):
            return [_native.Precompiled(charsmap, char_map("grapheme.kind"))]
        case normalizers.BytesToUnicode():
            return [BYTES_TO_UNICODE.normalizer]
        case normalizers.JoinSurrogates():
            return [_native.JoinSurrogates()]


@functools.cache
def folded(bert: normalizers.BertNormalizer) -> Rewrite:
    """Return one step that does the work of all the steps of BERT's normaliser."""
    strips = bert.lowercase if bert.strip_accents is None else bert.strip_accents
    nothing = characters("")
    folding = _native.BertFolding(
        removed=char_set("bert.removed") if bert.clean_text else nothing,
        spaces=char_set("bert.space") if bert.clean_text else nothing,
        padded=char_set("bert.ideograph") if bert.handle_chinese_chars else nothing,
        nfd=_normal_form("NFD", "tokenizers") if strips else None,
        accents=char_set("bert.accent") if strips else nothing,
        lowercase=char_map("tokenizers.lowercase") if bert.lowercase else None,
    )
    return Rewrite(folding, otherwise=tuple(_normalizers(bert)))


@functools.cache
def _normal_form(form: str, tables: str) -> _native.NormalForm:
    return _native.NormalForm(
        decompositions=char_map(f"{tables}.compatible" if "K" in form else f"{tables}.canonical"),
        combining_classes=char_map(f"{tables}.combining"),
        compositions=char_map(f"{tables}.compositions") if form.endswith("C") else None,
        covering=tables == "python",
    )


def _metaspace(part: pre_tokenizers.Metaspace) -> tuple[Step, ...]:
    """Spaces are replaced last, so that the word cache can come before that."""
    mark, steps = part.replacement, list[Step]()
    spaces = characters(" " + mark)
    if part.prepend_scheme != "never":
        scope: Scope = "opening" if part.prepend_scheme == "first" else "all"
        steps.append(Rewrite(_native.Prepend(mark, unless_before=[" ", mark]), scope))
    if part.split:
        steps.append(Cut((_native.CutBefore(spaces),)))
    if mark == SPACE_MARK:
        return *steps, SPACES_TO_MARKS
    return *steps, Rewrite(_native.Substitute(characters(" "), mark))
