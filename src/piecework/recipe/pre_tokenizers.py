"""Stages that cut text into the words that the model sees."""

from typing import Literal

from piecework.recipe.normalizers import Normalizer
from piecework.recipe.patterns import Pattern
from piecework.recipe.record import Record

Behavior = Literal["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
"""What becomes of a delimiter."""


class Split(Record):
    """Split at the matches of a pattern or, with `invert`, at what lies between them."""

    pattern: Pattern
    behavior: Behavior = "isolated"
    invert: bool = False


class SplitAt(Record):
    """Split at each character of a class of `piecework.unicode`."""

    characters: str
    behavior: Behavior


class WhitespaceSplit(Record):
    """Split at whitespace, and drop it."""


class Whitespace(Record):
    r"""Keep the matches of `\w+|[^\w\s]+`."""


class Punctuation(Record):
    """Split at BERT's punctuation."""

    behavior: Behavior = "isolated"


class BertSplit(Record):
    """Drop whitespace, and make each punctuation mark a word."""


class Digits(Record):
    """Part digits from other text, and with `individual` from each other."""

    individual: bool = False


class FixedLength(Record):
    """Cut after every `length` characters."""

    length: int


class UnicodeScripts(Record):
    """Cut where the script changes."""


class ByteLevel(Record):
    """Split by GPT-2's pattern if `use_regex`, then spell each word's bytes as `BytesToUnicode` does."""

    add_prefix_space: bool = False
    use_regex: bool = True


class Metaspace(Record):
    """Write spaces as `replacement`, put one in front, and with `split` cut before each."""

    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True


class Jieba(Record):
    """Cut along jieba's best route, with the HMM off. Whitespace comes out as words too."""

    dialect: Literal["jieba", "rjieba"]


class KeepWords(Record):
    """Let some words skip the later pre-tokenizers: those listed or, by default, those of the vocabulary.

    With `as_token` they skip the model too: each is one token, the unknown one if the vocabulary lacks it.
    """

    words: tuple[str, ...] | None = None
    as_token: bool = True


PreTokenizer = (
    Split
    | SplitAt
    | WhitespaceSplit
    | Whitespace
    | Punctuation
    | BertSplit
    | Digits
    | FixedLength
    | UnicodeScripts
    | ByteLevel
    | Metaspace
    | Jieba
    | KeepWords
    | Normalizer  # applied to each word on its own
)
