"""Ids are int objects that the extension lays out itself. Nothing but `is` may tell them from Python's."""

import gc
import json
import marshal
import pickle
import sys
import tracemalloc

import numpy as np
import pytest

from piecework import Tokenizer
from piecework.recipe import Recipe
from piecework.recipe.models import WordLevel
from piecework.recipe.record import Lazy

IDS = [0, 1, 127, 128, 256, 257, 511, 512, 2**15, 2**19 - 1, 2**19]
USES = [
    *(type, repr, hash, bool, float, sys.getsizeof, int.bit_length, gc.is_tracked, json.dumps, pickle.dumps),
    lambda id_: marshal.loads(marshal.dumps(id_)),
    lambda id_: np.array([id_]).tobytes(),
    lambda id_: (id_ + 1, id_ - id_, -id_, ~id_, id_**5, id_ << 70, divmod(id_, 7), id_ & 255, id_ < 257),
    lambda id_: (range(2**20)[id_], id_.to_bytes(3, "big"), chr(id_)),
]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(Recipe(WordLevel(Lazy.of({str(id_): id_ for id_ in IDS}))))


def ids_of(tokenizer):
    return [tokenizer.encode(str(id_))[0] for id_ in IDS]


def test_an_id_does_all_that_an_int_does(tokenizer):
    tracemalloc.start()
    try:
        ids = ids_of(tokenizer)
        assert [list(map(use, ids)) for use in USES] == [list(map(use, IDS)) for use in USES]
    finally:
        tracemalloc.stop()
    assert all(ours is plain for ours, plain in zip(ids, IDS, strict=True) if plain <= 256)
    assert tokenizer.decode(ids) == tokenizer.decode(IDS)


def test_an_id_is_neither_changed_nor_freed_by_its_last_user(tokenizer):
    count = sys.getrefcount(tokenizer.encode("257")[0])
    for _ in range(2000):
        number = tokenizer.encode("257").pop()
        number += 1
    gc.collect()
    after = sys.getrefcount(tokenizer.encode("257")[0])
    assert after == count and ids_of(tokenizer) == IDS
