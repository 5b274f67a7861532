"""Keywords by term frequency and inverse document frequency (IDF)."""

import math
from collections import ChainMap, Counter
from collections.abc import Collection, MutableMapping
from typing import Any, cast

from piecework import jieba
from piecework.engine.dictionary import jieba_folder
from piecework.files import TextFile
from piecework.jieba import posseg
from piecework.jieba._files import FilePath
from piecework.jieba._idf import DEFAULT_NAME, IdfTable, idf_table
from piecework.jieba._keywords import (
    Extract,
    KeywordExtractor,
    Keywords,
    Selection,
    cutting_finder,
    tagging_finder,
)
from piecework.jieba._texts import Texts, map_texts, strdecode

__all__ = ["DEFAULT_IDF", "TFIDF", "IDFLoader", "KeywordExtractor"]

DEFAULT_IDF = str(jieba_folder() / DEFAULT_NAME)


class IDFLoader:
    """Reads a file of lines "word IDF"."""

    def __init__(self, idf_path: FilePath | None = None) -> None:
        self.path: FilePath = ""
        self.idf_freq: MutableMapping[str, float] = {}
        self.median_idf = 0.0
        if idf_path:
            self.set_new_path(idf_path)

    def set_new_path(self, new_idf_path: FilePath) -> None:
        """Read a file in place of the last one."""
        table = idf_table(None if new_idf_path == DEFAULT_IDF else TextFile.read(new_idf_path))
        self.path, self.median_idf = new_idf_path, table.median
        self.idf_freq = ChainMap({}, cast(MutableMapping[str, float], table))

    def get_idf(self) -> tuple[MutableMapping[str, float], float]:
        """Return each word's IDF, and their median."""
        return self.idf_freq, self.median_idf


class TFIDF(KeywordExtractor):
    """Weighs words by the IDFs of the file at `idf_path`, or by jieba's. Other words get `median_idf`.

    A program may change or replace `tokenizer`, `postokenizer`, `stop_words`, `idf_freq` and `median_idf`.
    """

    def __init__(self, idf_path: FilePath | None = None) -> None:
        self.tokenizer = jieba.dt
        self.postokenizer = posseg.dt
        self.stop_words = set(self.STOP_WORDS)
        self.idf_loader = IDFLoader(idf_path or DEFAULT_IDF)
        self.idf_freq, self.median_idf = self.idf_loader.get_idf()

    def set_idf_path(self, idf_path: FilePath) -> None:
        """Use the IDFs of another file, whose lines are "word IDF"."""
        self.idf_loader.set_new_path(idf_path)
        self.idf_freq, self.median_idf = self.idf_loader.get_idf()

    def extract_tags(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] | None = (),
        withFlag: bool = False,
    ) -> Keywords:
        """Return the `topK` heaviest words of a text, or all for None.

        `withWeight` gives (word, weight). `allowPOS` keeps only the words with these tags, and `withFlag`
        then gives pairs in place of words.
        """
        return self._extract(topK, withWeight, allowPOS, withFlag)((strdecode(sentence),))[0]

    def extract_tags_batch(
        self,
        sentences: Texts,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] | None = (),
        withFlag: bool = False,
        *,
        threads: int | None = None,
    ) -> list[Keywords]:
        """Return `extract_tags` of each text. By default, a thread works on each core."""
        return map_texts(self._extract(topK, withWeight, allowPOS, withFlag), sentences, threads)

    def _extract(
        self, top: int | None, with_weight: bool, tags: Collection[str] | None, with_flag: bool
    ) -> Extract:
        selection = Selection(top, with_weight, tags or (), with_flag and bool(tags))
        finder = tagging_finder(self.postokenizer) if selection.tags else cutting_finder(self.tokenizer)
        match self.idf_freq:
            case ChainMap(maps=[changes, IdfTable() as table]) if (
                finder and not changes and math.isfinite(self.median_idf)
            ):
                return selection.natively(finder.tf_idf, self.stop_words, table.native, self.median_idf)
        return lambda texts: [selection.of_weights(self._weigh(text, selection)) for text in texts]

    def _weigh(self, text: str, selection: Selection) -> dict[Any, float]:
        if selection.tags:
            pairs = (pair for pair in self.postokenizer.cut(text) if pair.flag in selection.tags)
            found = Counter((pair.word, pair if selection.with_flag else pair.word) for pair in pairs)
        else:
            found = Counter((word, word) for word in self.tokenizer.cut(text))
        counts = {term: count for term, count in found.items() if self._may_be_keyword(term[0])}
        total = sum(counts.values())
        return {
            key: count * (self.idf_freq.get(word, self.median_idf) / total)
            for (word, key), count in counts.items()
        }
