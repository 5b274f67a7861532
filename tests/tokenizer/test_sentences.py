"""`encode` on a short text runs no Python, and nothing but its speed may show that."""

import copy
import inspect
import json
import pickle
import weakref
from unittest import mock

import pytest
from hypothesis import given, strategies as st
from support import small

import piecework


@pytest.fixture
def tokenizer(tmp_path):
    return small.load(tmp_path, "bert")


def assert_ways_agree(tokenizer, text):
    for _ in range(2):  # the first call prepares the short way
        assert tokenizer.encode(text) == tokenizer(text)["input_ids"]
        for flag in (True, False, 0, 1):
            expected = tokenizer(text, add_special_tokens=bool(flag))["input_ids"]
            assert tokenizer.encode(text, add_special_tokens=flag) == expected
            assert tokenizer.encode(text=text, add_special_tokens=flag) == expected


@given(st.text(), st.sampled_from([1, 100]))
def test_the_ids_are_those_of_a_call(family, text, repeats):
    assert_ways_agree(family, text * repeats)


@pytest.mark.parametrize(
    "change",
    [
        lambda tokenizer: tokenizer.add_tokens(["ferry b"]),
        lambda tokenizer: tokenizer.add_special_tokens({"cls_token": "[MASK]"}),
        lambda tokenizer: setattr(tokenizer, "sep_token", "[MASK]"),
        lambda tokenizer: setattr(tokenizer, "split_special_tokens", True),
    ],
)
def test_a_change_shows_in_the_next_call(tokenizer, change):
    text = "a ferry b [PAD]"
    before = [tokenizer.encode(text) for _ in range(2)]
    change(tokenizer)
    assert tokenizer.encode(text) not in before
    assert_ways_agree(tokenizer, text)


def test_other_arguments_keep_their_meaning(tokenizer):
    first, _, last = tokenizer.encode("a")
    assert tokenizer.encode("a b", max_length=3, truncation=True) == tokenizer.encode("a")
    assert tokenizer.encode("", text_pair="b") == [first, last, *tokenizer.encode("b")[1:]]
    with pytest.raises(piecework.PieceworkError, match="add_special_token"):
        tokenizer.encode("a", add_special_token=False)
    with pytest.raises(piecework.InputTypeError):
        tokenizer.encode(b"a")


def test_an_error_of_the_model_is_raised_every_time(tmp_path):
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "<missing>"}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": model}))
    tokenizer = piecework.load(tmp_path / "tokenizer.json")
    for _ in range(2):
        assert tokenizer.encode("a") == [0]
        with pytest.raises(piecework.PieceworkError, match="unknown"):
            tokenizer.encode("b")


def test_encode_is_an_ordinary_method(tokenizer):
    encode, expected = tokenizer.encode, tokenizer.encode("hello")
    assert list(inspect.signature(encode).parameters)[:2] == ["text", "text_pair"]
    assert pickle.loads(pickle.dumps(encode.__func__)) is piecework.Tokenizer.encode  # as cloudpickle does
    for same in pickle.loads(pickle.dumps(encode)), copy.deepcopy(encode), weakref.WeakMethod(encode)():
        assert same("hello") == expected
    with mock.patch.object(piecework.Tokenizer, "encode", return_value=[7]):
        assert tokenizer.encode("hello") == [7]
    assert tokenizer.encode("hello") == expected
