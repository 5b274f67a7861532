"""The word caches, on words that their keys could take for one another."""

import random

import pytest
from support.engines import assert_fast_equals_plain

from piecework.tokenizer.state import state_of


def near_twins(rng):
    stems = ["".join(rng.choices("ab\0ÿ渡", k=rng.randrange(1, 20))) for _ in range(150)]
    return [stem + end for stem in stems for end in ("", "\0", "\0\0", "a")]


@pytest.mark.parametrize("family", ["yue2", "bert", "speech2text2"])
def test_words_that_differ_only_in_their_ends_keep_their_own_tokens(family, request):
    rng = random.Random(0)
    words = near_twins(rng)
    texts = [" ".join(rng.choices(words, k=1500)) for _ in range(6)]
    assert_fast_equals_plain(state_of(request.getfixturevalue(family)).recipe, texts)


@pytest.mark.parametrize("length", [3, 30, 255, 256, 257])
def test_a_new_word_may_fill_a_whole_batch(yue2, length):
    word = "".join(random.Random(length).choices("qxzjQXZ", k=length - 1))
    assert_fast_equals_plain(state_of(yue2).recipe, [f" {word}" * 1100, f" {word}y the" * 1100])
