"""The calls that the originals document work, and a hook that native code would pass by is refused."""

import pytest
from support import small

import piecework


@pytest.fixture
def pegasus(tmp_path):
    return small.load(tmp_path, "pegasus")


@pytest.mark.parametrize(
    ("cls", "hook"),
    [
        (piecework.PegasusChineseTokenizer, "_tokenize"),
        (piecework.PegasusChineseTokenizer, "pre_tokenizer"),
        (piecework.Speech2Text2Tokenizer, "build_inputs_with_special_tokens"),
        (piecework.Speech2Text2Tokenizer, "bpe"),
        (piecework.YuE2Tokenizer, "_convert_token_to_id"),
        (piecework.RoFormerTokenizer, "_tokenize"),
    ],
)
def test_an_overridden_hook_is_refused_by_name(cls, hook):
    for bases, members in ((cls,), {hook: print}), ((type("Mixin", (), {hook: print}), cls), {}):
        with pytest.raises(piecework.UnsupportedError, match=hook):
            type("Mine", bases, members)


@pytest.mark.parametrize("hook", ["pre_tokenizer", "_tokenize", "basic_tokenizer"])
def test_an_assigned_hook_is_refused_by_name(pegasus, hook):
    with pytest.raises(piecework.UnsupportedError, match=hook):
        setattr(pegasus, hook, list)


def test_an_added_token_of_an_older_library(tmp_path):
    class AddedToken:
        content, single_word, lstrip, rstrip, normalized = "量子", False, True, False, True

    tokenizer = small.load(tmp_path, "roformer")
    assert tokenizer.add_tokens([AddedToken()]) == 1
    assert tokenizer.added_tokens_decoder[len(small.WORDS)] == piecework.AddedToken("量子", lstrip=True)


@pytest.mark.parametrize("name", ["pad_to_max_seq_len", "pad_to_max_length"])
def test_the_first_keywords_for_padding(pegasus, name):
    assert pegasus("非常好", max_length=5, **{name: True}).input_ids == [8, 17, 1, 0, 0]
    assert pegasus("非常好", max_length=2, **{name: True}).input_ids == [8, 1]
    assert pegasus(["非常好", "好"], **{name: True}).input_ids == [[8, 17, 1], [17, 1, 0]]


def test_truncation_strategy(pegasus):
    assert pegasus("a b", "a b c", max_seq_len=5, truncation_strategy="only_first").input_ids == [
        29,
        29,
        30,
        31,
        1,
    ]


def test_paddles_methods(pegasus, tmp_path):
    assert pegasus.batch_encode(["非常好", ("好", "a")], 2).input_ids == [[8, 1], [17, 1]]
    assert pegasus.get_offset_mapping("非常好 Hello") == [(0, 2), (2, 3), (4, 9)]
    pegasus.save_resources(tmp_path / "saved")
    assert (tmp_path / "saved/vocab.txt").read_bytes() == (tmp_path / "vocab.txt").read_bytes()


def test_tokens_in_place_of_a_text(pegasus):
    assert pegasus(["a", "##s"], is_split_into_words="token").input_ids == [29, 39, 1]
    assert pegasus(["a"], ["##s"], is_split_into_words="token").input_ids == [29, 39, 1]
    batch = pegasus([["a", "##s"], ["?"]], is_split_into_words="token", padding=True)
    assert (batch.input_ids, batch.attention_mask) == ([[29, 39, 1], [4, 1, 0]], [[1, 1, 1], [1, 1, 0]])


def test_transformers_4s_names(tmp_path, caplog):
    tokenizer = small.load(tmp_path, "roformer", verbose=False, model_max_length=3)
    assert tokenizer("a b c").words() == [None, 0, 1, 2, None]
    assert not caplog.records
    tokenizer.additional_special_tokens_ids = [1, 2]
    assert tokenizer.additional_special_tokens == ["[unused1]", "[unused2]"]
