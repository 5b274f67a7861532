"""Link the stages of a `SentencePiece` model, which normalises and cuts for itself.

sentencepiece searches a whole text at once. No piece crosses a place that none spans, so the text is cut at
such places, and the word cache gets what lies between. The native stages write "▁" as a space.
"""

import functools
import json
import re
from collections.abc import Iterator

from piecework import _native
from piecework.cache import cached, digest
from piecework.engine.models import unknown_id
from piecework.engine.vocab_table import string_table
from piecework.errors import LimitError
from piecework.recipe.models import NORMAL, UNUSED, USER_DEFINED, SentencePiece
from piecework.recipe.record import Record
from piecework.unicode import characters

_LONGEST_PIECE = 7999  # in bytes, as in sentencepiece
_LONGEST_UNUSED_PIECE = 100  # sentencepiece may give up on taking a longer one apart
_UNKNOWN_PENALTY = 10

_Row = tuple[str, int, float, int]
"""A piece as the native stages spell it, with its id, its score and its kind."""


class _Survey(Record):
    """What the stages around a model must know of its pieces."""

    symbols: list[str]  # the user-defined ones, as written
    cuts_after_spaces: bool  # and not before them
    space_neighbours: str  # the characters that some piece has on that side of a space
    loners: str  # the ASCII characters that no longer piece holds
    restarts_at_spaces: bool


@functools.lru_cache(maxsize=16)
def fast_and_plain(model: SentencePiece) -> tuple[_native.Stage, _native.Stage]:
    """Return the two chains that take a stretch of text to its tokens."""
    survey, vocab, unknown = _survey(model), string_table(model), unknown_id(model)
    fallback = _native.Fallback(vocab, unknown, model.byte_fallback, model.escape_whitespaces)
    tables = cached("sentencepiece", _key(model), lambda: _compile(model))
    last: _native.FloatUnigram | _native.SentencePieceBpe
    if model.algorithm == "unigram":
        last = _native.FloatUnigram(tables, fallback)
        caching: _native.Stage = _native.Settling(last, _native.Caching(_native.Drafting(last)))
    else:
        last = _native.SentencePieceBpe(tables, fallback)
        caching = _native.Caching(last)

    edge = 0 if survey.cuts_after_spaces else -1
    neighbours = bytes(character.encode()[edge] for character in survey.space_neighbours)
    spaces = _native.SpaceCutter(neighbours, survey.cuts_after_spaces)
    seams = [*filter(None, [_native.CutAround(characters(survey.loners)), last.seams()])]
    normalizer = _native.SentencePieceNormalizer(
        model.charsmap,
        survey.symbols,
        adds_prefix=model.dummy_space in ("prefix", "opening"),
        adds_suffix=model.dummy_space == "suffix",
        removes_extra_spaces=model.remove_extra_whitespaces,
        escapes_spaces=model.escape_whitespaces,
    )

    def sentence(words: _native.Stage) -> _native.Stage:
        fused = _native.NO_ID if model.byte_fallback else unknown
        return _native.Sentence(normalizer, model.dummy_space == "opening", fused, _frozen(model, words))

    return sentence(_native.Cutting([spaces], seams, caching)), sentence(_native.Cutting([spaces], [], last))


def restarts_at_spaces(model: SentencePiece) -> bool:
    """Say whether a text may be sliced at a space between two letters. A Unigram's sums run on past it."""
    is_local = model.algorithm != "unigram" and not model.charsmap and model.dummy_space != "suffix"
    return is_local and _survey(model).restarts_at_spaces


def _frozen(model: SentencePiece, words: _native.Stage) -> _native.Stage:
    """BPE cuts out its user-defined symbols before it merges, whereas Unigram gives them a high score."""
    symbols = [] if model.algorithm == "unigram" else _survey(model).symbols
    found = {
        text: string_table(model).find(symbol) for symbol in symbols if (text := _spelled(model, symbol))
    }
    rules = [(id_ or 0, False, False, False) for id_ in found.values()]
    return (
        _native.AddedTokens([*found], rules, characters(""), characters(""), False, words) if found else words
    )


def _key(model: SentencePiece) -> str:
    return digest(model.pieces.digest, model.algorithm, f"{model.escape_whitespaces} {model.byte_fallback}")


def _spelled(model: SentencePiece, piece: str) -> str:
    """Return "" for a piece that no normalised text holds."""
    if not model.escape_whitespaces:
        return piece
    return "" if " " in piece else piece.replace("▁", " ")


def _rows(model: SentencePiece) -> Iterator[_Row]:
    """Yield the pieces that the search may use."""
    kinds = (NORMAL, USER_DEFINED) if model.algorithm == "unigram" else (NORMAL, UNUSED)
    for id_, (piece, score, kind) in enumerate(model.pieces.value):
        size, text = len(piece.encode()), _spelled(model, piece)
        if size > (_LONGEST_UNUSED_PIECE if kind == UNUSED and kind in kinds else _LONGEST_PIECE):
            raise LimitError(f"The piece {piece!r:.40} is too long.")
        if kind in kinds and text and (model.algorithm != "char" or len(text) == 1):
            yield text, id_, 0.1 * (size - 1) if kind == USER_DEFINED else score, kind


def _compile(model: SentencePiece) -> bytes:
    rows = [(text, id_, score, kind == UNUSED) for text, id_, score, kind in _rows(model)]
    if model.algorithm != "unigram":
        return _native.SentencePieceBpe.compile(rows)
    lowest = min((score for _, score, kind in model.pieces.value if kind == NORMAL), default=0)
    return _native.FloatUnigram.compile(rows, lowest - _UNKNOWN_PENALTY)


@functools.lru_cache(maxsize=16)
def _survey(model: SentencePiece) -> _Survey:
    found = cached("survey", _key(model), lambda: json.dumps(vars(_take_survey(model))).encode())
    return _Survey(**json.loads(bytes(found)))


def _take_survey(model: SentencePiece) -> _Survey:
    texts = [row[0] for row in _rows(model)]
    longer = [text for text in texts if len(text) > 1]
    symbols = [piece for piece, _, kind in model.pieces.value if kind == USER_DEFINED and piece]
    before = {text[at - 1] for text in longer if " " in text[1:] for at in _spaces_in(text) if at}
    after = {text[at + 1] for text in longer if " " in text[:-1] for at in _spaces_in(text[:-1])}
    cuts_after = len(after) < len(before)
    # A letter, a space and a letter: no piece or symbol has the first two, and the space is no unknown token.
    spans = any(character.isalpha() or not character.isascii() for character in before)
    spans |= any(re.search("[^ ▁][ ▁]", symbol) for symbol in symbols)
    return _Survey(
        symbols,
        cuts_after,
        "".join(sorted(after if cuts_after else before)),
        "".join(sorted({*map(chr, range(0x80))} - {*"".join(longer)})),
        not spans and (model.byte_fallback or " " in texts),
    )


def _spaces_in(text: str) -> list[int]:
    return [at for at, character in enumerate(text) if character == " "]
