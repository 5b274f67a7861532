"""The tables of jieba's two hidden Markov models: one guesses words, and one words with their tags.

They are read from jieba's pickles of plain dicts, and only from files with the checksums below.
"""

import functools
from array import array
from itertools import product
from typing import Any

from piecework import _native, cache
from piecework.engine.dictionary import IDEOGRAPHS, read_jieba_file
from piecework.jieba._tags import MODEL_TAGS

_WORD_MODEL = {
    "finalseg/prob_start.p": "dfd45976dd4f8f2bc12535a680a178bf9e75eaa38bdfdcb844469e54468d6245",
    "finalseg/prob_trans.p": "ea7f50162ffa01db4973c7a8120b3c0233fbc5819fc0d617513535f1f2c7fedc",
    "finalseg/prob_emit.p": "1e1d1d835b0c77d234acaa6afa23a13ffce597a295be0d7a1ece6a0d440dcf08",
}
_TAG_MODEL = {
    "posseg/prob_start.p": "0fb0fbc6b1840d35a5a8499cff0ae75e06af788e348f9b4b8b9630804cd6cf09",
    "posseg/prob_trans.p": "236726f5a4efc2f023652925ca1e94f1fe4bfcb9d60224e9db3de0135b21385b",
    "posseg/prob_emit.p": "449b2304b6c73034187d3c8a6f26a7a20037f4ab45659844acd0ef2114171fa8",
    "posseg/char_state_tab.p": "c0ef4bb3d698eed188225d430ac291000b30c3d6e253a538d26b7ac9687424b1",
}
_PLACES = "BEMS"
_IMPOSSIBLE = -3.14e100  # jieba's logarithm of 0
((_FIRST, _LAST),) = IDEOGRAPHS["jieba"]


@functools.cache
def default_hmm() -> _native.JiebaHmm:
    """Return the model of `finalseg`, for the ideographs of jieba's blocks."""
    return _native.JiebaHmm(
        cache.cached("jieba-hmm", "".join(_WORD_MODEL.values()), _compile_word_model), _FIRST
    )


@functools.cache
def tag_hmm() -> _native.JiebaTagHmm:
    """Return the model of `posseg`."""
    return _native.JiebaTagHmm(
        cache.cached("jieba-tag-hmm", "".join(_TAG_MODEL.values()), _compile_tag_model)
    )


def _compile_word_model() -> bytes:
    """The rows that native/jieba/hmm.hpp describes."""
    starts, transitions, emissions = _read(_WORD_MODEL)
    rows = (starts, *(transitions[place] for place in _PLACES))
    values = [row.get(place, _IMPOSSIBLE) for row in rows for place in _PLACES]
    values += [
        emissions[place].get(ideograph, _IMPOSSIBLE) for ideograph in _ideographs() for place in _PLACES
    ]
    return array("d", values).tobytes()


def _compile_tag_model() -> bytes:
    starts, transitions, emissions, likely_states = _read(_TAG_MODEL)
    numbers = {state: number for number, state in enumerate(product(_PLACES, MODEL_TAGS))}
    emitted: dict[str, list[tuple[int, float]]] = {ideograph: [] for ideograph in _ideographs()}
    for state, number in numbers.items():
        for character, logarithm in emissions[state].items():
            emitted.get(character, []).append((number, logarithm))
    return _native.JiebaTagHmm.build(
        [starts[state] for state in numbers],
        [
            [(numbers[later], logarithm) for later, logarithm in transitions[state].items()]
            for state in numbers
        ],
        [[numbers[state] for state in likely_states.get(ideograph, ())] for ideograph in emitted],
        list(emitted.values()),
        _FIRST,
    )


def _ideographs() -> list[str]:
    return [*map(chr, range(_FIRST, _LAST + 1))]


def _read(files: dict[str, str]) -> list[Any]:
    import pickle

    return [pickle.loads(read_jieba_file(name, sha256)) for name, sha256 in files.items()]
