"""Work out where a recipe's whole pipeline starts afresh, so that a long text may be encoded in slices.

Two kinds of place are tried (native/pipeline/restarts.hpp): before the space in "a b", and before the stop in
"好。". A kind holds if a pre-tokenizer always cuts there, or else if no merge of the model crosses it, and if
nothing before that looks across the place. Any stage that is not known to be harmless rules out both.
"""

from collections.abc import Callable, Iterable

from piecework import _native
from piecework.engine.chains import drops_whitespace, live_pre_tokenizers
from piecework.engine.models import model_stage
from piecework.engine.steps import SPACE_MARK
from piecework.patterns import facts_of
from piecework.patterns.facts import RESTART_LETTERS, Restart
from piecework.recipe import AddedEntry, Recipe, normalizers, pre_tokenizers
from piecework.recipe.models import Bpe, SentencePiece
from piecework.recipe.pre_tokenizers import PreTokenizer

Kinds = frozenset[Restart]

_NEITHER, _SPACE, _STOP = Kinds(), Kinds({"space"}), Kinds({"stop"})
_BOTH = _SPACE | _STOP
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
    cut, untouched = _left_by_stages(recipe)
    kinds, padded = cut or (untouched and untouched & _seams_of(recipe)), any(map(_pads, recipe.normalizers))
    lowercasers = [part for part in recipe.normalizers if isinstance(part, normalizers.Lowercase)]
    kept = [(text, _PLAIN_LITERAL) for part in lowercasers for text in part.keep]
    prepends = any(isinstance(part, normalizers.Prepend) for part in recipe.normalizers)
    prepends |= isinstance(recipe.model, SentencePiece)
    for text, entry in (*added, *kept):
        if prepends and text[-1:].isalpha():  # a restart may follow it, and so be the start of a stretch
            kinds = _NEITHER
        if _may_reach_across_a_space(text.replace(SPACE_MARK, " "), entry, padded):
            kinds -= _SPACE
        if "，" in text or "。" in text or "," in text:  # NFKC makes the last of the first
            kinds -= _STOP
    has_map = any(isinstance(part, normalizers.Precompiled) for part in recipe.normalizers)
    if has_map and not (kinds and _keeps_letters(normalize)):
        kinds = _NEITHER
    # When the map deletes a text's first character, all its offsets lag, as in tokenizers.
    return _native.Restarts("space" in kinds, "stop" in kinds, for_spans=not has_map, inside_words=not cut)


def _may_reach_across_a_space(text: str, entry: AddedEntry, padded: bool) -> bool:
    if padded and entry.normalized and (entry.lstrip or " " in text):
        return True  # it may take the space that pads an ideograph together with the next
    if " " in (text if entry.single_word else text.lstrip()):
        return True
    return entry.rstrip and (text[-1:].isalpha() or not text[-1:].isascii())  # NFD ends й in a mark


def _pads(part: PreTokenizer) -> bool:
    return isinstance(part, normalizers.BertNormalizer) and part.handle_chinese_chars


def _left_by_stages(recipe: Recipe) -> tuple[Kinds, Kinds]:
    """Return the kinds at which a stage always cuts, and those that reach the model untouched."""
    if isinstance(recipe.model, SentencePiece):
        return _NEITHER, _NEITHER if recipe.normalizers else _SPACE
    cut, kinds, padded, marked = _NEITHER, _BOTH, False, False
    for place, part in enumerate((*recipe.normalizers, *live_pre_tokenizers(recipe))):
        if isinstance(part, normalizers.Prepend) and place < len(recipe.normalizers):
            continue  # it passes over what goes on from the slice before
        if marked and not _marks_spaces(part):
            kinds -= _SPACE
        if not padded or drops_whitespace(part):
            cut |= kinds & _always_cut_by(part)
        kinds &= _untouched_by(part) if not padded or isinstance(part, _CHARACTER_BY_CHARACTER) else _NEITHER
        padded |= _pads(part)
        marked |= _marks_spaces(part)
    return cut, _NEITHER if padded else kinds


def _marks_spaces(part: PreTokenizer) -> bool:
    is_metaspace = isinstance(part, pre_tokenizers.Metaspace) and part.replacement == SPACE_MARK
    return is_metaspace or part == normalizers.Replace(" ", SPACE_MARK)


def _always_cut_by(part: PreTokenizer) -> Kinds:
    match part:
        case pre_tokenizers.BertSplit() | pre_tokenizers.Whitespace() | pre_tokenizers.Jieba():
            return _BOTH
        case pre_tokenizers.Split(pattern, "removed", invert=True):
            return Kinds(facts_of(pattern).restarts_at)  # what no match starts or ends at is dropped
        case pre_tokenizers.Split(pattern, "isolated"):
            return Kinds(facts_of(pattern).cuts_at)
        case pre_tokenizers.ByteLevel(add_prefix_space, use_regex=True):
            return _SPACE if add_prefix_space else _BOTH
        case pre_tokenizers.Metaspace(split=True):
            return _SPACE
    return _SPACE if drops_whitespace(part) else _NEITHER


def _untouched_by(part: PreTokenizer) -> Kinds:
    match part:
        case normalizers.Precompiled():
            return _SPACE
        case normalizers.Strip(left=False) | pre_tokenizers.Punctuation("isolated"):
            return _BOTH
        case pre_tokenizers.Metaspace(prepend_scheme="always") if _marks_spaces(part):
            return _SPACE
        case pre_tokenizers.Metaspace() | normalizers.Replace() if _marks_spaces(part):
            return _BOTH
        case normalizers.Replace(pattern, content):
            facts = facts_of(pattern)
            return Kinds(facts.spares) | (_SPACE if content == " " and facts.spares_letters else _NEITHER)
        case pre_tokenizers.Split(pattern, "isolated"):
            return Kinds(facts_of(pattern).restarts_at)
    return _BOTH if isinstance(part, _CHARACTER_BY_CHARACTER) else _NEITHER


def _seams_of(recipe: Recipe) -> Kinds:
    if isinstance(recipe.model, SentencePiece):
        from piecework.engine.sentencepiece import restarts_at_spaces

        return _SPACE if restarts_at_spaces(recipe.model) else _NEITHER
    stage = model_stage(recipe.model) if isinstance(recipe.model, Bpe) else None
    seams = _native.ByteSeams.of(stage) if isinstance(stage, _native.Bpe) else None
    found = seams.restarts() if seams else _native.Restarts()
    return (_SPACE if found.before_space else _NEITHER) | (_STOP if found.before_chinese_stop else _NEITHER)


def _keeps_letters(normalize: Callable[[str], str]) -> bool:
    """A precompiled map could do anything, so try it on every letter that a restart can follow."""
    allowed = "".join(chr(code) for first, last in RESTART_LETTERS for code in range(first, last + 1))
    probe = " ".join(filter(str.isalpha, allowed))
    words = normalize(probe).split(" ")
    is_plain = set("".join(words)) <= set(allowed)
    return is_plain and len(words) == len(probe) // 2 + 1 and all(word[:1].isalpha() for word in words)
