"""Stages that rewrite text.

A `str` field that names characters is a class of `piecework.unicode`. The originals follow
different Unicode versions, so `unicode` says whose tables apply: those of tokenizers 0.23, or of
Python 3.11 (whatever the interpreter).
"""

from typing import Literal

from piecework.recipe.patterns import Pattern
from piecework.recipe.record import Record

UnicodeTables = Literal["tokenizers", "python"]


class NormalForm(Record):
    """One of Unicode's four normal forms."""

    form: Literal["NFC", "NFD", "NFKC", "NFKD"]
    unicode: UnicodeTables = "tokenizers"


class Lowercase(Record):
    """Lowercase each character on its own, except inside the literals of `keep` (the first listed wins)."""

    unicode: UnicodeTables = "tokenizers"
    keep: tuple[str, ...] = ()


class BertNormalizer(Record):
    """BERT's clean-up, spaces around ideographs, accent stripping and lower case, in that order."""

    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


class Clean(Record):
    """Delete the characters of one class, and turn those of another into a space."""

    removed: str
    spaces: str | None = None


class Pad(Record):
    """Put a space on both sides of each character of a class."""

    characters: str


class StripAccents(Record):
    """Delete combining marks, without decomposing first."""


class Nmt(Record):
    """SentencePiece's clean-up of control characters and odd spaces."""


class Strip(Record):
    """Delete whitespace at the ends."""

    left: bool = True
    right: bool = True


class Replace(Record):
    """Replace each match with `content`."""

    pattern: Pattern
    content: str


class Prepend(Record):
    """Put `prefix` in front of a text that is not empty, and does not start with a `spared` word.

    An added word is sought as it is normalised, so it would be found only after a space unless it is spared.
    """

    prefix: str
    spared: tuple[str, ...] = ()


class Precompiled(Record):
    """SentencePiece's compiled character map."""

    charsmap: bytes


class BytesToUnicode(Record):
    """Write each UTF-8 byte as one printable character, as GPT-2's vocabulary does."""


def bytes_to_unicode(text: str | bytes) -> str:
    """Do what `BytesToUnicode` does: "ä b" gives "Ã¤Ġb"."""
    return (text.encode() if isinstance(text, str) else text).decode("latin-1").translate(_STAND_INS)


def unicode_to_bytes(spelled: str) -> bytes | None:
    """Undo `bytes_to_unicode`, or return None for a text that it cannot make."""
    found = spelled.translate(_BYTES).encode("latin-1", "replace")
    return found if bytes_to_unicode(found) == spelled else None


_STAND_INS = {byte: 0x100 + place for place, byte in enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD])}
_BYTES = {stand_in: byte for byte, stand_in in _STAND_INS.items()}


class JoinSurrogates(Record):
    """Turn a surrogate pair into the character that it spells, and any other surrogate into U+FFFD."""


Normalizer = (
    NormalForm
    | Lowercase
    | BertNormalizer
    | Clean
    | Pad
    | StripAccents
    | Nmt
    | Strip
    | Replace
    | Prepend
    | Precompiled
    | BytesToUnicode
    | JoinSurrogates
)
