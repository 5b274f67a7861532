"""The stage that turns one word into ids, with its vocabulary."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from piecework.recipe.record import Lazy, Record

Vocab = Lazy[Mapping[str, int]]
Merges = Lazy[Sequence[tuple[str, str]]]
"""Pairs in order of rank. A repeated pair takes its last rank."""


class Bpe(Record):
    """BPE by a list of merges, as tokenizers runs it."""

    vocab: Vocab
    merges: Merges
    unk_token: str | None = None
    continuing_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False


class RankedBpe(Record):
    """Byte BPE as tiktoken runs it: a token's rank is its id, and its string is its bytes in base64."""

    ranks: Lazy[Mapping[bytes, int]]


class FairseqBpe(Record):
    """BPE whose merges mark a word's end with `</w>`, and whose vocabulary marks the rest with `@@`.

    Without `merges` it only decodes.
    """

    vocab: Vocab
    merges: Merges | None
    unk_token: str


class WordPiece(Record):
    """The longest known prefix, again and again. A word that gets stuck is one unknown token."""

    vocab: Vocab
    unk_token: str = "[UNK]"
    continuing_prefix: str = "##"
    max_word_length: int = 100


class Unigram(Record):
    """The split with the highest sum of scores. A piece's place in the list is its id."""

    pieces: Lazy[Sequence[tuple[str, float]]]
    unk_id: int | None = None
    byte_fallback: bool = False


class WordLevel(Record):
    """One token a word."""

    vocab: Vocab
    unk_token: str = "<unk>"


NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
Piece = tuple[str, float, int]
"""Its text, its score and its kind, which SentencePiece and GGUF number alike."""


class SentencePiece(Record):
    """All that sentencepiece does to a text, from normalising on. A piece's place in the list is its id.

    It runs on each stretch between added tokens. `dummy_space` says where such a stretch gets a space:
    "opening" is "prefix" for the one that opens the text, and nowhere for the others.
    """

    pieces: Lazy[Sequence[Piece]]
    algorithm: Literal["unigram", "bpe", "char"]
    unk_id: int | None = None
    byte_fallback: bool = False
    charsmap: bytes = b""
    dummy_space: Literal["prefix", "opening", "suffix", "none"] = "prefix"
    remove_extra_whitespaces: bool = False
    escape_whitespaces: bool = True


Model = Bpe | RankedBpe | FairseqBpe | WordPiece | Unigram | WordLevel | SentencePiece

TOKENS, SCORES = "tokens", "scores"
"""Keys in `Lazy.tables`: of a `StringTable`, and of the doubles that go with it by id."""


def merges_key(model: Bpe) -> str:
    """Return the key in `Lazy.tables` of merges as ids, which hold for one vocabulary and prefix."""
    return f"{model.vocab.digest} {model.continuing_prefix}"


def tokens_of(model: Model) -> Lazy[Any]:
    """Return the field that has the model's tokens."""
    if isinstance(model, Unigram | SentencePiece):
        return model.pieces
    return model.ranks if isinstance(model, RankedBpe) else model.vocab
