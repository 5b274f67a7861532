"""Streams on real vocabularies. tests/engine/test_decoding.py has them on every chain of decoders."""

import pytest
from hypothesis import given, strategies as st
from support import models
from support.texts import hard_texts


def pieces(stream, ids):
    return [*map(stream.push, ids), stream.flush()]


@pytest.mark.parametrize("name", [*models.FAMILIES, "t5"])
@given(hard_texts, st.lists(st.integers(-1, 22_000), max_size=8), st.booleans(), st.booleans())
def test_the_pieces_join_to_the_decoded_text(tokenizer_of, name, text, more_ids, skips, cleans_up):
    tokenizer = tokenizer_of(name)
    ids = tokenizer.encode(text) + more_ids
    options = {"skip_special_tokens": skips, "clean_up_tokenization_spaces": cleans_up}
    assert "".join(pieces(tokenizer.stream(**options), ids)) == tokenizer.decode(ids, **options)


def test_no_character_is_broken(gpt2):
    assert pieces(gpt2.stream(), [64, 13328, 234, 104, 275]) == ["a", " ", "", "猫", " b", ""]


def test_no_space_is_lost(xlm_roberta):
    assert pieces(xlm_roberta.stream(), [4127, 42141, 4, 71342]) == ["good", " morning", ",", " Bern", ""]


def test_a_prompt_decides_the_first_space_and_is_not_repeated(xlm_roberta):
    assert pieces(xlm_roberta.stream([4127]), [42141]) == [" morning", ""]


def test_a_character_that_the_prompt_began_comes_whole(gpt2):
    assert pieces(gpt2.stream([64, 13328]), [234, 104]) == ["", "猫", ""]


def test_several_ids_at_once(gpt2):
    assert pieces(gpt2.stream(), [[64, 13328], [], (234, 104)]) == ["a ", "", "猫", ""]


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("yue2", ["IA=="]),  # a space
        ("yue2", ["gA=="]),  # a continuation byte
        ("yue2", ["5w=="]),  # a first byte
        ("yue2", ["IA==", "Jw=="]),  # a space and an apostrophe
        ("yue2", ["<sep>"]),
        ("pegasus", ["1", "."]),
        ("pegasus", ["'"]),
        ("roformer", ["##s"]),
        ("speech2text2", ["a@@"]),
    ],
)
def test_an_endless_run_is_not_held_back(tokenizer_of, name, tokens):
    tokenizer = tokenizer_of(name)
    ids = tokenizer.convert_tokens_to_ids(tokens) * 2000
    options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": True}
    given_out = pieces(tokenizer.stream(**options), ids)
    assert "".join(given_out) == tokenizer.decode(ids, **options)
    assert max(map(len, given_out)) <= 12
