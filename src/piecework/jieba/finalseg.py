"""Cut by the hidden Markov model alone, without the dictionary."""

import re
from collections.abc import Iterator

from piecework import jieba
from piecework.jieba import _patterns
from piecework.jieba._hmm import default_hmm
from piecework.jieba._texts import strdecode

__all__ = ["add_force_split", "cut"]

_HAN = f"([{_patterns.HAN}]+)"
_ALPHANUMERIC = r"([a-zA-Z0-9]+(?:\.\d+)?%?)"

Force_Split_Words = jieba.dt._deleted.keys()
"""A view of the words that the HMM may not guess, here and for `jieba.dt`."""


def add_force_split(word: str) -> None:
    """Stop the HMM from guessing a word, here and for `jieba.dt`."""
    jieba.dt._keep_apart(word)


def cut(sentence: str | bytes) -> Iterator[str]:
    """Yield the words that the HMM guesses in runs of ideographs, and what lies between the runs."""
    for number, part in enumerate(re.split(_HAN, strdecode(sentence))):
        if number % 2 == 0:
            yield from filter(None, re.split(_ALPHANUMERIC, part))
            continue
        for word in default_hmm().cut(part):
            yield from word if word in Force_Split_Words else (word,)


_patterns.publish(__name__, re_han=_HAN, re_skip=_ALPHANUMERIC)
