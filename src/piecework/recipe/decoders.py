"""Stages that turn token strings back into text. Each maps a list of strings to a list of strings."""

from typing import Literal

from piecework.recipe.patterns import Pattern
from piecework.recipe.record import Record


class ByteLevelDecoder(Record):
    """Read GPT-2's printable characters as the bytes that they stand for."""


class RawBytesDecoder(Record):
    """Join the bytes of a `RankedBpe`'s tokens. An added token gives its name."""


class WordPieceDecoder(Record):
    """Join a token that has `prefix` to the one before it, and put a space before any other."""

    prefix: str = "##"
    cleanup: bool = True


class MetaspaceDecoder(Record):
    """Turn `replacement` back into spaces."""

    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"


class SuffixDecoder(Record):
    """Turn the end-of-word `suffix` into a space."""

    suffix: str = "</w>"


class CtcDecoder(Record):
    """Drop repeats and padding."""

    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


class ByteFallbackDecoder(Record):
    """Read runs of tokens like `<0x41>` as UTF-8."""


class FuseDecoder(Record):
    """Join all tokens into one."""


class StripDecoder(Record):
    """Take up to `start` and `stop` copies of `content` off the ends of each token."""

    content: str
    start: int
    stop: int


class ReplaceDecoder(Record):
    """Replace each match inside each token."""

    pattern: Pattern
    content: str


class FairseqDecoder(Record):
    """Join with spaces, except after `@@`."""


class ChineseDecoder(Record):
    """Join WordPiece tokens, with spaces only where mixed Chinese and English text has them."""


class SentencePieceDecoder(Record):
    """Turn "▁" into spaces and, with `byte_fallback`, tokens like `<0x41>` into UTF-8, as sentencepiece does.

    `drops_space` says which tokens lose a leading "▁": the first, or all until there is text. The whole text
    then goes through `charsmap`, a denormaliser's.
    """

    drops_space: Literal["never", "first", "until_text"] = "first"
    byte_fallback: bool = False
    charsmap: bytes = b""


Decoder = (
    ByteLevelDecoder
    | RawBytesDecoder
    | WordPieceDecoder
    | MetaspaceDecoder
    | SuffixDecoder
    | CtcDecoder
    | ByteFallbackDecoder
    | FuseDecoder
    | StripDecoder
    | ReplaceDecoder
    | FairseqDecoder
    | ChineseDecoder
    | SentencePieceDecoder
)
