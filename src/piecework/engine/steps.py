"""Translate a recipe's normalisers and pre-tokenizers into steps: what the native stages can do.

To add one, give it a case here, and one in `restarts.py` if long texts may be sliced.
"""

import functools
from typing import get_args

from piecework import _native
from piecework.patterns import program_of
from piecework.recipe import normalizers, patterns, pre_tokenizers
from piecework.recipe.normalizers import Normalizer
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import Behavior, KeepWords, PreTokenizer
from piecework.recipe.record import Record
from piecework.unicode import char_map, char_set, characters


class Rewrite(Record):
    """Run a normaliser; with `opening_only`, just on the word that opens the text."""

    normalizer: _native.Normalizer
    opening_only: bool = False


class Cut(Record):
    """Cut wherever any of the cutters does, and drop nothing."""

    cutters: tuple[_native.Cutter, ...]


class Divide(Record):
    """Split at a matcher's matches."""

    matcher: _native.Matcher
    behavior: Behavior
    invert: bool = False

    def stage(self, then: _native.Stage) -> _native.Stage:
        """Return the stage that does this."""
        return _native.Splitting(self.matcher, get_args(Behavior).index(self.behavior), self.invert, then)


Step = Rewrite | Cut | Divide | KeepWords

BYTES_TO_UNICODE = Rewrite(_native.BytesToUnicode())


def cutter_of(split: pre_tokenizers.Split) -> _native.Cutter | None:
    """Return the cutter that does all that `split` asks for, if there is one."""
    program = program_of(split.pattern)
    drops_nothing = split.behavior == "removed" and split.invert and program.covers_all_text
    return program.cutter if split.behavior == "isolated" or drops_nothing else None


@functools.lru_cache(maxsize=256)
def steps_of(part: PreTokenizer) -> tuple[Step, ...]:
    """Return the steps that do what a normaliser or a pre-tokenizer says."""
    match part:
        case pre_tokenizers.Split(pattern, behavior, invert):
            cutter = cutter_of(part)
            return (Cut((cutter,)) if cutter else Divide(program_of(pattern).matcher(), behavior, invert),)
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
            return steps_of(
                pre_tokenizers.SplitAt("tokenizers.digit", "isolated" if individual else "contiguous")
            )
        case pre_tokenizers.FixedLength(length):
            return (Cut((_native.CutEvery(min(max(length, 1), 1 << 31)),)),)
        case pre_tokenizers.UnicodeScripts():
            scripts = char_map("tokenizers.script")
            # What comes before the first character that has a script is dropped.
            return (Rewrite(_native.Strip(~scripts.keys(), True, False)), Cut((_native.CutScripts(scripts),)))
        case pre_tokenizers.ByteLevel(add_prefix_space, use_regex):
            prefix = [Rewrite(_native.Prepend(" ", unless_there=True))] if add_prefix_space else []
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
        case normalizers.Replace(pattern, content):
            return [_native.Replace(program_of(pattern).matcher(), content)]
        case normalizers.Prepend(prefix):
            return [_native.Prepend(prefix, unless_there=False)]
        case normalizers.Precompiled(charsmap):
            return [_native.Precompiled(charsmap, char_map("grapheme.kind"))]
        case normalizers.BytesToUnicode():
            return [BYTES_TO_UNICODE.normalizer]
        case normalizers.JoinSurrogates():
            return [_native.JoinSurrogates()]


@functools.cache
def _normal_form(form: str, tables: str) -> _native.Normalizer:
    return _native.NormalForm(
        decompositions=char_map(f"{tables}.compatible" if "K" in form else f"{tables}.canonical"),
        combining_classes=char_map(f"{tables}.combining"),
        compositions=char_map(f"{tables}.compositions") if form.endswith("C") else None,
        covering=tables == "python",
    )


def _metaspace(part: pre_tokenizers.Metaspace) -> tuple[Step, ...]:
    steps: list[Step] = [Rewrite(_native.Substitute(characters(" "), part.replacement))]
    if part.prepend_scheme != "never":
        prepend = _native.Prepend(part.replacement, unless_there=True)
        steps.append(Rewrite(prepend, opening_only=part.prepend_scheme == "first"))
    if part.split:
        steps.append(Cut((_native.CutBefore(characters(part.replacement)),)))
    return tuple(steps)
