"""Work out where a recipe's whole pipeline starts afresh, so that a long text may be encoded in slices.

Two kinds of place are tried (native/pipeline/restarts.hpp): before the space in "a b", and before the stop in
"好。". A kind holds if a pre-tokenizer always cuts there, and nothing before it looks across the place.
Any stage that is not known to be harmless rules out both.
"""

from collections.abc import Callable, Iterable

from piecework import _native
from piecework.engine import sentencepiece
from piecework.engine.chains import drops_whitespace
from piecework.engine.steps import cutter_of
from piecework.patterns import program_of
from piecework.recipe import AddedEntry, Recipe, normalizers, pre_tokenizers
from piecework.recipe.models import SentencePiece
from piecework.recipe.pre_tokenizers import PreTokenizer

_SPACE, _STOP = "space", "stop"
_BOTH = frozenset({_SPACE, _STOP})
_NEITHER = frozenset[str]()
_PLAIN_LITERAL = AddedEntry("", _native.NO_ID)

_CHARACTER_BY_CHARACTER = (
    normalizers.BertNormalizer,
    normalizers.JoinSurrogates,
    normalizers.Lowercase,
    normalizers.Nmt,
    normalizers.NormalForm,
    normalizers.StripAccents,
    pre_tokenizers.Digits,
)


def find_restarts(
    recipe: Recipe, added: Iterable[tuple[str, AddedEntry]], normalize: Callable[[str], str]
) -> _native.Restarts:
    """`added` has each added token that is matched, after the text that it matches."""
    kinds, padded = _left_by_stages(recipe), any(map(_pads, recipe.normalizers))
    lowercasers = [part for part in recipe.normalizers if isinstance(part, normalizers.Lowercase)]
    kept = [(text, _PLAIN_LITERAL) for part in lowercasers for text in part.keep]
    for text, entry in (*added, *kept):
        if _may_reach_across_a_space(text, entry, padded):
            kinds -= {_SPACE}
        if isinstance(recipe.model, SentencePiece) and text[-1:].isalpha():
            kinds -= {_SPACE}  # A slice that starts just after it would not know that a stretch starts too.
        if "，" in text or "。" in text or "," in text:  # NFKC makes the last of the first
            kinds -= {_STOP}
    has_map = any(isinstance(part, normalizers.Precompiled) for part in recipe.normalizers)
    if has_map and not (kinds and _keeps_letters(normalize)):
        kinds = _NEITHER
    # When the map deletes a text's first character, all its offsets lag, as in tokenizers.
    return _native.Restarts(_SPACE in kinds, _STOP in kinds, for_spans=not has_map)


def _may_reach_across_a_space(text: str, entry: AddedEntry, padded: bool) -> bool:
    if padded and entry.normalized and (entry.lstrip or " " in text):
        return True  # it may take the space that pads an ideograph together with the next
    if " " in text and (entry.single_word or not text.isspace()):
        return True
    return entry.rstrip and (text[-1:].isalpha() or not text[-1:].isascii())  # NFD ends й in a mark


def _pads(part: PreTokenizer) -> bool:
    return isinstance(part, normalizers.BertNormalizer) and part.handle_chinese_chars


def _left_by_stages(recipe: Recipe) -> frozenset[str]:
    if isinstance(recipe.model, SentencePiece):
        restarts = not recipe.normalizers and sentencepiece.restarts_at_spaces(recipe.model)
        return _BOTH - {_STOP} if restarts else _NEITHER
    kinds, padded = _BOTH, False
    for part in (*recipe.normalizers, *recipe.pre_tokenizers):
        if cuts := _always_cut_by(part):
            return kinds & cuts if drops_whitespace(part) or not padded else _NEITHER
        kinds &= _untouched_by(part) if not padded or isinstance(part, _CHARACTER_BY_CHARACTER) else _NEITHER
        padded |= _pads(part)
    return _NEITHER


def _always_cut_by(part: PreTokenizer) -> frozenset[str]:
    match part:
        case pre_tokenizers.BertSplit() | pre_tokenizers.Whitespace() | pre_tokenizers.Jieba():
            return _BOTH
        case pre_tokenizers.Split() if cutter_of(part) and program_of(part.pattern).at_restarts == "ends":
            return _BOTH
        case pre_tokenizers.ByteLevel(add_prefix_space, use_regex=True):
            return _BOTH - {_STOP} if add_prefix_space else _BOTH
        case pre_tokenizers.Metaspace(split=True):
            return _BOTH - {_STOP}
    return _BOTH - {_STOP} if drops_whitespace(part) else _NEITHER


def _untouched_by(part: PreTokenizer) -> frozenset[str]:
    match part:
        case normalizers.Precompiled():
            return _BOTH - {_STOP}
        case normalizers.Strip(left=False) | pre_tokenizers.Punctuation("isolated"):
            return _BOTH
        case normalizers.Replace(pattern) if program_of(pattern).at_restarts == "never_touches":
            return _BOTH
        case pre_tokenizers.Split(pattern, "isolated") if program_of(pattern).at_restarts == "never_crosses":
            return _BOTH
    return _BOTH if isinstance(part, _CHARACTER_BY_CHARACTER) else _NEITHER


def _keeps_letters(normalize: Callable[[str], str]) -> bool:
    """A precompiled map could do anything, so try it on every letter that a restart can follow."""
    bounds = (0x41, 0x5A), (0x61, 0x7A), (0x410, 0x44F), (0x4E00, 0x9FA5)
    probe = " ".join(chr(code) for first, last in bounds for code in range(first, last + 1))
    words = normalize(probe).split(" ")
    return len(words) == len(probe) // 2 + 1 and all(word[:1].isalpha() for word in words)
