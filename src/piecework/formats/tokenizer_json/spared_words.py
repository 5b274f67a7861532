"""tokenizer.json's `Prepend` spares no words. A `Replace` after it takes the prefix away from them again."""

import re
from collections.abc import Sequence

from piecework.recipe.normalizers import Normalizer, Prepend, Replace
from piecework.recipe.patterns import Regex

_ESCAPE = re.compile(r"\\x\{([0-7][0-9a-f])\}")


def spelled_out(stages: Sequence[Normalizer]) -> tuple[Normalizer, ...]:
    """Return the same stages as tokenizers can run them."""
    match stages:
        case (Prepend(prefix, spared), *rest) if spared:
            pattern = rf"\A{_escaped(prefix)}(?={'|'.join(map(_escaped, spared))})"
            return Prepend(prefix), Replace(Regex(pattern), ""), *rest
    return tuple(stages)


def folded(stages: tuple[Normalizer, ...]) -> tuple[Normalizer, ...]:
    """Undo `spelled_out`. Thousands of words would be too many for a regular expression."""
    match stages:
        case (Prepend(prefix), Replace(Regex(pattern), ""), *rest):
            words = pattern.partition("(?=")[2].removesuffix(")").split("|")
            spared = tuple(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), word) for word in words)
            if spelled_out(short := (Prepend(prefix, spared), *rest)) == stages:
                return short
    return stages


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(c):02x}}}" if c.isascii() and not c.isalnum() else c for c in text)
