"""Chinese word segmentation with the interface and the results of jieba 0.42.1.

The functions here are the methods of `dt`, the default `Tokenizer`. Parts of speech are in `posseg`, and
keywords in `analyse`.
"""

from collections.abc import Iterator
from importlib import import_module
from itertools import chain
from typing import Any, NoReturn

from piecework.jieba import _patterns
from piecework.jieba._files import DEFAULT_DICT_NAME
from piecework.jieba._install import install
from piecework.jieba._texts import lines_of, refuse_paddle, strdecode
from piecework.jieba._tokenizer import Tokenizer
from piecework.threads import thread_count

__all__ = [
    "DEFAULT_DICT",
    "DEFAULT_DICT_NAME",
    "Tokenizer",
    "add_word",
    "calc",
    "cut",
    "cut_for_search",
    "del_word",
    "disable_parallel",
    "dt",
    "enable_paddle",
    "enable_parallel",
    "get_DAG",
    "get_FREQ",
    "get_dict_file",
    "initialize",
    "install",
    "lcut",
    "lcut_batch",
    "lcut_for_search",
    "lcut_for_search_batch",
    "load_userdict",
    "setLogLevel",
    "set_dictionary",
    "strdecode",
    "suggest_freq",
    "tokenize",
    "user_word_tag_tab",
]

__version__ = "0.42.1"  # of the jieba that this stands for

DEFAULT_DICT = None

dt = Tokenizer()

add_word = dt.add_word
calc = dt.calc
cut = dt.cut
cut_for_search = dt.cut_for_search
del_word = dt.del_word
get_DAG = dt.get_DAG
get_dict_file = dt.get_dict_file
get_FREQ = dt.get_FREQ
initialize = dt.initialize
lcut = dt.lcut
lcut_batch = dt.lcut_batch
lcut_for_search = dt.lcut_for_search
lcut_for_search_batch = dt.lcut_for_search_batch
load_userdict = dt.load_userdict
set_dictionary = dt.set_dictionary
suggest_freq = dt.suggest_freq
tokenize = dt.tokenize
user_word_tag_tab = dt.user_word_tag_tab

pool: int | None = None
"""The number of threads, after `enable_parallel`."""


def setLogLevel(log_level: int | str) -> None:
    """Set the level of the logger "piecework.jieba", which warns of doubtful dictionaries."""
    __getattr__("default_logger").setLevel(log_level)


def enable_paddle() -> NoReturn:
    """Raise an error: piecework does not run jieba's neural model."""
    refuse_paddle()


def enable_parallel(processnum: int | None = None) -> None:
    """Share a text's lines among threads, by default one a core, in `cut`, `cut_for_search` and `posseg`."""
    global pool, cut, cut_for_search
    pool, cut, cut_for_search = thread_count(processnum), _cut_lines, _cut_lines_for_search


def disable_parallel() -> None:
    """Undo `enable_parallel`."""
    global pool, cut, cut_for_search
    pool, cut, cut_for_search = None, dt.cut, dt.cut_for_search


def _cut_lines(
    sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
) -> Iterator[str]:
    if use_paddle:
        refuse_paddle()
    yield from chain.from_iterable(dt.lcut_batch(lines_of(sentence), cut_all, HMM, threads=pool))


def _cut_lines_for_search(sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
    yield from chain.from_iterable(dt.lcut_for_search_batch(lines_of(sentence), HMM, threads=pool))


def __getattr__(name: str) -> Any:
    if name in ("analyse", "finalseg", "posseg"):
        return import_module(f"{__name__}.{name}")
    if name == "default_logger":
        return import_module("logging").getLogger(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


_patterns.publish(
    __name__,
    re_userdict="^(.+?)( [0-9]+)?( [a-z]+)?$",
    re_eng="[a-zA-Z0-9]",
    re_han_default=f"([{_patterns.HAN}a-zA-Z0-9+#&\\._%\\-]+)",
    re_skip_default=_patterns.WHITESPACE,
)
