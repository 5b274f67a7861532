"""Chinese word segmentation with the interface and the results of jieba 0.42.1.

The functions here are the methods of `dt`, the default `Tokenizer`.
"""

from piecework.jieba._tokenizer import Tokenizer

__all__ = [
    "Tokenizer",
    "add_word",
    "cut",
    "cut_for_search",
    "del_word",
    "dt",
    "get_FREQ",
    "initialize",
    "lcut",
    "lcut_for_search",
    "load_userdict",
    "setLogLevel",
    "set_dictionary",
    "suggest_freq",
    "tokenize",
    "user_word_tag_tab",
]

dt = Tokenizer()

add_word = dt.add_word
cut = dt.cut
cut_for_search = dt.cut_for_search
del_word = dt.del_word
get_FREQ = dt.get_FREQ
initialize = dt.initialize
lcut = dt.lcut
lcut_for_search = dt.lcut_for_search
load_userdict = dt.load_userdict
set_dictionary = dt.set_dictionary
suggest_freq = dt.suggest_freq
tokenize = dt.tokenize
user_word_tag_tab = dt.user_word_tag_tab


def setLogLevel(log_level: int | str) -> None:
    """Set the level of the logger "piecework.jieba", which warns of user words that can never match."""
    import logging

    logging.getLogger(__name__).setLevel(log_level)
