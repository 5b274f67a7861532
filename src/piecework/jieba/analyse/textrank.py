"""Keywords by TextRank: PageRank over words that stand near one another."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from piecework.jieba import posseg
from piecework.jieba._keywords import (
    Extract,
    KeywordExtractor,
    Keywords,
    Selection,
    is_method,
    tagging_finder,
)
from piecework.jieba._texts import Texts, map_texts, strdecode

__all__ = ["TextRank", "UndirectWeightedGraph"]

_NOUNS_AND_VERBS = ("ns", "n", "vn", "v")


class UndirectWeightedGraph:
    """The graph that TextRank ranks. `d` is the damping factor."""

    d = 0.85

    def __init__(self) -> None:
        self.graph: dict[Any, list[tuple[Any, Any, float]]] = defaultdict(list)

    def addEdge(self, start: Any, end: Any, weight: float) -> None:
        """Link two nodes, which must be hashable and sortable."""
        for node, neighbour in ((start, end), (end, start)):
            self.graph[node].append((node, neighbour, weight))

    def rank(self) -> dict[Any, float]:
        """Return each node's weight after ten rounds, scaled so that the greatest is 1."""
        totals = {node: sum(weight for _, _, weight in edges) for node, edges in self.graph.items()}
        ranks = {node: 1 / len(totals) for node in totals}
        for node in sorted(ranks) * 10:
            inflow = 0.0  # not by `sum`, whose rounding depends on Python's version
            for _, neighbour, weight in self.graph[node]:
                inflow += weight / totals[neighbour] * ranks[neighbour]
            ranks[node] = (1 - self.d) + self.d * inflow
        floor, most = min(ranks.values(), default=0) / 10, max(ranks.values(), default=0)
        return defaultdict(float, {node: (rank - floor) / (most - floor) for node, rank in ranks.items()})


class TextRank(KeywordExtractor):
    """Weighs words by their links to those that are less than `span` words away.

    A program may change or replace `tokenizer`, `stop_words`, `span` and `pairfilter`.
    """

    def __init__(self) -> None:
        self.tokenizer = self.postokenizer = posseg.dt
        self.stop_words = set(self.STOP_WORDS)
        self.pos_filt = frozenset(_NOUNS_AND_VERBS)
        self.span = 5

    def pairfilter(self, wp: posseg.pair) -> bool:
        """Return whether a word may be a keyword. `pos_filt` is the `allowPOS` of the present call."""
        return wp.flag in self.pos_filt and self._may_be_keyword(wp.word)

    def textrank(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = _NOUNS_AND_VERBS,
        withFlag: bool = False,
    ) -> Keywords:
        """Return the `topK` heaviest words of a text, or all for None, of those with a tag in `allowPOS`.

        `withWeight` gives (word, weight), and `withFlag` gives pairs in place of words.
        """
        return self._extract(topK, withWeight, allowPOS, withFlag)((strdecode(sentence),))[0]

    extract_tags = textrank

    def textrank_batch(
        self,
        sentences: Texts,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = _NOUNS_AND_VERBS,
        withFlag: bool = False,
        *,
        threads: int | None = None,
    ) -> list[Keywords]:
        """Return `textrank` of each text. By default, a thread works on each core."""
        return map_texts(self._extract(topK, withWeight, allowPOS, withFlag), sentences, threads)

    def _extract(self, top: int | None, with_weight: bool, tags: Collection[str], with_flag: bool) -> Extract:
        selection = Selection(top, with_weight, tags, with_flag and bool(tags))
        self.pos_filt = selection.tags
        finder, damping = tagging_finder(self.tokenizer), UndirectWeightedGraph.d
        if finder and is_method(self.pairfilter, _PAIRFILTER) and 0 <= self.span < 2**32 and 0 <= damping < 1:
            return selection.natively(finder.text_rank, self.stop_words, self.span, damping)
        return lambda texts: [selection.of_weights(self._weigh(text, selection)) for text in texts]

    def _weigh(self, text: str, selection: Selection) -> dict[Any, float]:
        nodes = [
            (pair if selection.with_flag else pair.word) if self.pairfilter(pair) else None
            for pair in self.tokenizer.cut(text)
        ]
        links = Counter(
            (node, later)
            for at, node in enumerate(nodes)
            if node is not None
            for later in nodes[at + 1 : at + max(self.span, 0)]
            if later is not None
        )
        graph = UndirectWeightedGraph()
        for (node, later), count in links.items():
            graph.addEdge(node, later, count)
        return graph.rank()


_PAIRFILTER = TextRank.pairfilter
