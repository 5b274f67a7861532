"""The pickled states of jieba and of a tokenizer, with its stored recipe. The checksum is made to fit."""

import functools
import tempfile
from pathlib import Path

import msgspec

from fuzz import models
from fuzz.checks import SAMPLE, check_tokenizer
from fuzz.inputs import choice_of
from piecework import jieba
from piecework.cache import digest

_JIEBA = b"j"


@functools.cache
def _tokenizers():
    def load(model):
        with tempfile.TemporaryDirectory() as folder:
            return models.load(Path(folder), *model)

    return [load(model) for model in models.seeds()]


def seeds():
    for number, tokenizer in enumerate(_tokenizers()):
        _, _, recipe, settings, _ = tokenizer.__getstate__()
        yield bytes([number]), recipe, settings.encode()
    words = {"frequencies": {"今天天": 9, "好": 0}, "total": 59, "deleted": ["好"]}
    yield _JIEBA, "今天 50 t\n".encode(), msgspec.msgpack.encode(words)


def run(folder, kind, *state):
    (_run_jieba if kind == _JIEBA else _run_tokenizer)(kind, *state)


def _run_jieba(kind, dictionary, words):
    try:
        frequencies, total, deleted = msgspec.msgpack.decode(words, type=dict).values()
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return
    cutter = jieba.Tokenizer.__new__(jieba.Tokenizer)
    cutter.__setstate__((1, "dict.txt", (dictionary, frequencies, total), deleted, {}, {}))
    text = SAMPLE + "".join(frequencies) * 2
    assert "".join(cutter.lcut(text)) == text


def _run_tokenizer(kind, recipe, settings):
    cls, settings = type(choice_of(kind, _tokenizers())), settings.decode(errors="replace")
    tokenizer = cls.__new__(cls)
    tokenizer.__setstate__((1, digest(recipe, settings), recipe, settings, {}))
    check_tokenizer(tokenizer)
    tokenizer.__getstate__()
