"""Tokens that lie beyond a model's reserved ids stay beyond them."""

import pytest
from support import models
from support.training import documents

import piecework
from piecework.tokenizer.state import state_of

CORPUS = documents(30)


@pytest.fixture(scope="module")
def with_added():
    tokenizer = models.load("yue2")
    tokenizer.add_tokens(["zorp"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<solo>"]})
    return tokenizer


def added_ids(tokenizer):
    return tokenizer.encode("zorp<solo>", split_special_tokens=False)


def reopened(result, folder):
    result.save(folder)
    return piecework.load(folder)


@pytest.mark.parametrize("fit", [piecework.train, piecework.prune])
def test_added_tokens_stay_after_the_music_ids(with_added, fit, tmp_path):
    result = fit(with_added, CORPUS, 602)
    for tokenizer in (result.tokenizer, reopened(result, tmp_path)):
        assert len(tokenizer.get_vocab()) == 602
        assert state_of(tokenizer).reserved_ids == range(600, 33370)
        assert added_ids(tokenizer) == [33370, 33371]
        assert len(tokenizer) == 33372


def test_pruning_maps_no_two_ids_to_one(with_added):
    id_map = piecework.prune(with_added, CORPUS, 602).id_map
    assert sorted(id_map.values()) == list(range(33372))
    assert [id_map[id] for id in (184620, 184621, 184622)] == [33369, 33370, 33371]


def test_new_tokens_follow_the_added_ones(with_added, tmp_path):
    result = piecework.extend(with_added, CORPUS, 3)
    assert list(result.spellings) == [184623, 184624, 184625]
    assert added_ids(result.tokenizer) == added_ids(reopened(result, tmp_path)) == [184621, 184622]
