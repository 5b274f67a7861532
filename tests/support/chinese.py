"""The real jieba, and texts that exercise its dictionary."""

import copy
import functools
import importlib.resources
import random
import warnings
from collections import ChainMap

from hypothesis import strategies as st

from support.texts import hard_texts

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # its escape sequences, and pkg_resources
    import jieba
    from jieba import finalseg


@functools.cache
def dictionary():
    """Return jieba's frequencies, with 0 for the beginnings of words, and their total."""
    return jieba.Tokenizer.gen_pfdict((importlib.resources.files("jieba") / "dict.txt").open("rb"))


def original(path=None):
    """Return a new tokenizer of the real jieba, which has written no cache and remembers no deleted word."""
    finalseg.Force_Split_Words.clear()
    tokenizer = jieba.Tokenizer()
    frequencies, tokenizer.total = tokenizer.gen_pfdict(path.open("rb")) if path else dictionary()
    tokenizer.FREQ, tokenizer.initialized = dict(frequencies), True
    return tokenizer


def results(tokenizer, text):
    """Return what a tokenizer, ours or jieba's, makes of a text in every mode."""
    found = [tokenizer.lcut(text, cut_all=True)]
    for hmm in (False, True):
        found += [tokenizer.lcut(text, HMM=hmm), tokenizer.lcut_for_search(text, HMM=hmm)]
        found += [list(tokenizer.tokenize(text, mode, HMM=hmm)) for mode in ("default", "search")]
    return found


@functools.cache
def words():
    """Return the dictionary's words and their beginnings."""
    return list(dictionary()[0])


def word_salad(seed, count, breaks=("，", " ", "\r\n", "a", "7", "+")):
    """Return `count` random words, beginnings of words and `breaks`, run together."""
    choose = random.Random(seed)
    return "".join(
        choose.choice(breaks if breaks and choose.random() < 0.2 else words()) for _ in range(count)
    )


# Repeats tie, some of these begin words but are none, and the letters begin words such as "AB型" and "c++".
_tricky = st.text("谢呵哈的中国人民共和長江型股超鬱龘鿖㐁𠮷ABCTc+&#.%14s \r\n，", max_size=30)
chinese_texts = st.one_of(hard_texts, _tricky, st.builds(word_salad, st.integers(), st.integers(1, 40)))
"""A strategy."""


def original_module(name):
    """Return the real jieba.posseg or jieba.analyse, which take seconds to import."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return importlib.import_module(f"jieba.{name}")


def original_tagger(tokenizer=None):
    """Return the real POSTokenizer with jieba's tags, without reading them again."""
    posseg = original_module("posseg")
    tagger = object.__new__(posseg.POSTokenizer)
    tagger.tokenizer, tagger.word_tag_tab = tokenizer or original(), ChainMap({}, posseg.dt.word_tag_tab)
    return tagger


def original_extractors():
    """Return the real TFIDF and TextRank, on a tokenizer of their own."""
    analyse, tagger = original_module("analyse"), original_tagger()
    tfidf, textrank = copy.copy(analyse.default_tfidf), analyse.TextRank()
    tfidf.tokenizer, tfidf.stop_words = tagger.tokenizer, set(tfidf.STOP_WORDS)
    tfidf.postokenizer = textrank.tokenizer = tagger
    tfidf.idf_loader = copy.copy(tfidf.idf_loader)
    return tfidf, textrank
