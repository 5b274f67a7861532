"""The word caches, on words that their keys could take for one another, and the backlog of new words."""

import random

import numpy as np
import pytest
from support.engines import IDS, assert_fast_equals_plain, plain_rows, reduced, rows_of
from support.pipelines import seeds

import piecework
from piecework import _native
from piecework.engine import Engine
from piecework.tokenizer.state import state_of


def random_word(rng, *lengths):
    return " " + "".join(rng.choices("qxzjkvw", k=rng.randrange(*lengths)))


def near_twins(rng):
    stems = ["".join(rng.choices("ab\0ÿ渡", k=rng.randrange(1, 20))) for _ in range(150)]
    return [stem + end for stem in stems for end in ("", "\0", "\0\0", "a")]


@pytest.mark.parametrize("family", ["yue2", "bert", "speech2text2"])
def test_words_that_differ_only_in_their_ends_keep_their_own_tokens(family, request):
    rng = random.Random(0)
    words = near_twins(rng)
    texts = [" ".join(rng.choices(words, k=1500)) for _ in range(6)]
    assert_fast_equals_plain(state_of(request.getfixturevalue(family)).recipe, texts)


@pytest.mark.parametrize("length", [3, 30, 31, 255, 256, 257])
def test_a_new_word_may_fill_a_whole_batch(yue2, length):
    word = "".join(random.Random(length).choices("qxzjQXZ", k=length - 1))
    count = min(3200, 100_000 // length)  # more words or bytes than a backlog holds
    assert_fast_equals_plain(state_of(yue2).recipe, [f" {word}" * count, f" {word}y the" * count])


@pytest.mark.parametrize("family", ["yue2", "bert"])
@pytest.mark.parametrize("seed", seeds(3))
def test_new_words_of_many_texts_each_end_up_in_their_own_row(family, seed, request):
    """A word may gain tokens or, if BERT drops it, lose its one. Either moves the end of each later row."""
    rng = random.Random(seed)
    kinds = [lambda: "", lambda: "\0 ", lambda: "[SEP]", lambda: "the ", lambda: random_word(rng, 12)]
    sizes = rng.choices([0, 1, 3, 40, 3000], [20, 40, 40, 10, 1], k=1000)
    texts = ["".join(rng.choice(kinds)() for _ in range(size)) for size in sizes]
    texts.insert(500, "\0 " * 17000 + "the end")  # two slices, and fewer tokens than words
    assert_fast_equals_plain(state_of(request.getfixturevalue(family)).recipe, texts)


def test_a_long_word_is_forgotten_once_its_place_is_written_over(yue2):
    rng = random.Random(0)
    words = [random_word(rng, 120, 200) for _ in range(7000)]  # more than the ring holds
    texts = ["".join(words[at : at + 100] + rng.choices(words[: at + 1], k=30)) for at in range(0, 7000, 100)]
    recipe = state_of(yue2).recipe
    assert rows_of(Engine(recipe).encoder(False), texts, IDS) == reduced(plain_rows(recipe, texts), IDS)


def test_an_error_leaves_no_words_behind_for_the_next_call(yue2):
    encoder = Engine(state_of(yue2).recipe).encoder(False)
    column = _native.Texts.from_utf8(b" zqxjv kwpf\xff", np.array([0, 11, 12]))
    with pytest.raises(piecework.PieceworkError, match="not valid UTF-8"):
        encoder.encode_rows(column)
    assert encoder.encode("Hello vjxqz") == yue2.encode("Hello vjxqz")
