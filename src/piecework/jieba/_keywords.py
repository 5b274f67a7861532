"""What TF-IDF and TextRank share: stop words, and turning weights into a result.

Both run natively. Where a program has replaced a part, such as the tokenizer, their plain twins run instead.
"""

import operator
import sys
from collections.abc import Callable, Collection, Container, Mapping
from typing import Any, ClassVar

from piecework import _native
from piecework.errors import InputTypeError
from piecework.files import TextFile
from piecework.jieba import posseg
from piecework.jieba._files import FilePath, text_of
from piecework.jieba._hmm import default_hmm
from piecework.jieba._tags import numbers_of
from piecework.jieba._tokenizer import Tokenizer
from piecework.stored import public

Keywords = list[Any]
"""Words or pairs, each perhaps in a tuple with its weight."""
Extract = Callable[[tuple[str, ...]], list[Keywords]]


@public("piecework.jieba.analyse.tfidf")
class KeywordExtractor:
    """The base of `TFIDF` and `TextRank`. A word whose lower case is in `stop_words` is no keyword."""

    STOP_WORDS: ClassVar[set[str]] = set(
        "all an and are as at be by can for from has have if in is it not of on one or that the then this "  # noqa: SIM905
        "to we which with you".split()
    )
    stop_words: set[str]

    def set_stop_words(self, stop_words_path: FilePath) -> None:
        """Add the stop words of a file, which has one on each line."""
        lines = text_of(TextFile.read(stop_words_path)).splitlines()
        self.stop_words.update(word for line in lines if (word := line.strip().lower()))

    def _may_be_keyword(self, word: str) -> bool:
        return len(word.strip()) >= 2 and word.lower() not in self.stop_words


class Selection:
    """The arguments that say which keywords a caller gets, and in what form."""

    def __init__(self, top: int | None, with_weight: bool, tags: Collection[str], with_flag: bool) -> None:
        try:
            self._top = operator.index(top) if top else None
        except TypeError:
            raise InputTypeError(f"topK must be an int or None, not {type(top).__name__}.") from None
        self._with_weight = bool(with_weight)
        self.tags = frozenset(tags)
        self.with_flag = bool(with_flag)

    def of_weights(self, weights: Mapping[Any, float]) -> Keywords:
        """Return the heaviest keys. Equals keep their order."""
        ranked = sorted(weights.items(), key=operator.itemgetter(1), reverse=True)[: self._top]
        return ranked if self._with_weight else [key for key, _ in ranked]

    def natively(
        self, weigh: Callable[..., list[Keywords]], stop_words: Container[str], *more: object
    ) -> Extract:
        """Return a function of texts that runs a method of `JiebaWordFinder`."""
        top = self._top or sys.maxsize
        most = min(top, sys.maxsize) if top > 0 else sys.maxsize
        pairs = posseg._PAIRS if self.with_flag else None
        choice = _native.JiebaKeywordChoice(stop_words, numbers_of(self.tags), pairs, most, self._with_weight)
        if top < 0:
            return lambda texts: [keywords[:top] for keywords in weigh(texts, choice, *more)]
        return lambda texts: weigh(texts, choice, *more)


def cutting_finder(tokenizer: Any) -> _native.JiebaWordFinder | None:
    """Return what finds the words of `tokenizer.cut` natively, unless that is the program's own code."""
    if is_method(tokenizer.cut, Tokenizer.cut) and is_method(tokenizer.lcut, Tokenizer.lcut):
        return _native.JiebaWordFinder.cutting(tokenizer.cut.__self__._load().segmenter, default_hmm())
    return None


def tagging_finder(tokenizer: Any) -> _native.JiebaWordFinder | None:
    """As `cutting_finder`, for words with tags."""
    own = posseg.POSTokenizer
    if is_method(tokenizer.cut, own.cut) and is_method(tokenizer.lcut, own.lcut):
        return own._finder(tokenizer.cut.__self__, HMM=True)
    return None


def is_method(bound: object, function: object) -> bool:
    """Return whether a method has been neither overridden nor replaced."""
    return getattr(bound, "__func__", None) is function
