"""Compile a recipe's model into the last stage of a chain. Engines with equal models share it."""

import functools
from collections.abc import Callable

from piecework import _native
from piecework.cache import cached
from piecework.engine.vocab_table import string_table
from piecework.errors import FileFormatError, UnsupportedError
from piecework.recipe.models import (
    SCORES,
    Bpe,
    FairseqBpe,
    Model,
    RankedBpe,
    SentencePiece,
    Unigram,
    WordLevel,
    WordPiece,
    merges_key,
)


def _tables(kind: str, model: Model, compile_tables: Callable[[], bytes]) -> memoryview:
    return cached(kind, repr(model), compile_tables)


def unknown_id(model: Model) -> int:
    """Return the id of the unknown token, or `NO_ID`."""
    if isinstance(model, RankedBpe):
        return _native.NO_ID
    if isinstance(model, Unigram | SentencePiece):
        if model.unk_id is not None and not 0 <= model.unk_id < string_table(model).id_limit:
            raise FileFormatError(f"The model's unk_id, {model.unk_id}, is outside its vocabulary.")
        found = model.unk_id
    else:
        found = None if model.unk_token is None else string_table(model).find(model.unk_token)
    return _native.NO_ID if found is None else found


@functools.lru_cache(maxsize=16)
def model_stage(model: Model) -> _native.Stage:
    """Return the stage that encodes one word."""
    vocab, unknown = string_table(model), unknown_id(model)
    match model:
        case RankedBpe():
            return _native.ByteBpe(_tables("ranks", model, lambda: _native.ByteBpe.compile_ranks(vocab)))
        case Bpe():
            return _char_bpe(model)
        case FairseqBpe(_, merges):
            tables = _tables(
                "fairseq", model, lambda: _native.FairseqBpe.compile(vocab, merges and merges.value)
            )
            return _native.FairseqBpe(tables, vocab, unknown)
        case WordPiece(_, _, prefix, max_word_length):
            tables = _tables("wordpiece", model, lambda: _native.WordPiece.compile(vocab, prefix))
            return _native.WordPiece(tables, unknown, min(max_word_length, 1 << 31))
        case Unigram():
            return _native.Unigram(
                _tables("unigram", model, lambda: _compile_unigram(model)),
                vocab,
                unknown,
                model.byte_fallback,
            )
        case SentencePiece():
            raise UnsupportedError("A SentencePiece model cuts its own words, and takes no pre-tokenizer.")
        case WordLevel():
            return _native.WordLevel(vocab, unknown, spells_unknown=False)


@functools.lru_cache(maxsize=16)
def raw_byte_stage(model: Model) -> _native.Stage | None:
    """Return a stage that does the work of `BytesToUnicode` and `model` together, if there is one.

    Spelling maps bytes to characters one to one. So if each of those is a token, whatever its place in the
    word, merging the bytes themselves gives the same ids.
    """
    if not isinstance(model, Bpe) or model.continuing_prefix or model.end_of_word_suffix:
        return None
    vocab, whole_words = string_table(model), model.ignore_merges
    tables = _tables(
        "bytes", model, lambda: _native.ByteBpe.compile_spelled(vocab, _merges_by_id(model), whole_words)
    )
    return _native.ByteBpe(tables) if tables else None


def _char_bpe(model: Bpe) -> _native.Stage:
    vocab = string_table(model)
    options = _native.CharBpeOptions(
        unknown_token=model.unk_token,
        continuing_prefix=model.continuing_prefix,
        end_suffix=model.end_of_word_suffix,
        fuse_unknown=model.fuse_unk,
        byte_fallback=model.byte_fallback,
        whole_words=model.ignore_merges,
    )
    tables = _tables("bpe", model, lambda: _native.CharBpe.compile(vocab, _merges_by_id(model), options))
    return _native.CharBpe(tables, vocab, options)


def _merges_by_id(model: Bpe) -> bytes:
    fresh = model.merges.tables.pop(merges_key(model), None)
    return fresh or _native.resolve_merges(model.merges.value, string_table(model), model.continuing_prefix)


def _compile_unigram(model: Unigram) -> bytes:
    from array import array

    pieces = model.pieces
    scores = pieces.tables.pop(SCORES, None) or array("d", [score for _, score in pieces.value]).tobytes()
    return _native.Unigram.compile(string_table(model), scores)
