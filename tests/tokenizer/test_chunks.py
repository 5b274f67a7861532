"""`chunks`: what always holds, and where it cuts."""

from itertools import pairwise

import pytest
from hypothesis import given, strategies as st
from support import models
from support.texts import PROSE, hard_texts

from piecework import InputTypeError, UsageError
from piecework.chunking import Chunker
from piecework.tokenizer.state import state_of


def texts(chunks):
    return [chunk.text for chunk in chunks]


def assert_sound(tokenizer, text, max_tokens, overlap):
    chunks = tokenizer.chunks(text, max_tokens, overlap)
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert chunk.n_tokens == tokenizer.count(chunk.text) <= max_tokens
    for before, after in pairwise(chunks):
        assert before.start < after.start <= before.end < after.end
        assert tokenizer.count(text[after.start : before.end]) <= overlap
    assert (chunks[0].start, chunks[-1].end) == (0, len(text)) if text else chunks == []
    if not overlap:
        assert "".join(texts(chunks)) == text
    return chunks


@pytest.mark.parametrize("name", [*models.FAMILIES, "gpt2", "t5"])
@given(st.lists(hard_texts | st.sampled_from(PROSE), max_size=6).map("".join), st.integers(1, 40), st.data())
def test_chunks_cover_the_text_within_the_budget(tokenizer_of, name, text, max_tokens, data):
    tokenizer = tokenizer_of(name)
    max_tokens = max(max_tokens, *map(tokenizer.count, {*text, " "}))
    assert_sound(tokenizer, text, max_tokens, data.draw(st.just(0) | st.integers(0, max_tokens - 1)))


@pytest.mark.parametrize(
    "expected",
    [
        ["One came. Two went.\n\n", "Three sat. Four stood. Five ran."],
        ["One came. Two went.\r\n\r\n", "Three sat. Four stood. Five ran."],
        ["Hi.\n\n", "Three sat. Four stood. Five ran. Six fell."],
        ["One came and\nsat down. ", "Two went, and\nthen three stood up."],
        ['She said "go home." ', "Dr. Lee, e.g. he went."],
        ["It costs 3.5 now, ", "or so the baker told us last week"],
        ["one two three four five six seven eight nine ten eleven twelve ", "thirteen"],
        ["if a:\n    b(c)\n", "    d(e, f, g)\n"],
        ["她说：“灯不能灭。”", "风很大，船没有开。"],
        ["岛上只有一条路，", "骑车要四十分钟"],
        ["Ferries\n\nOne came. Two went. Three sat. ", "Four stood. Five ran."],
    ],
)
def test_the_best_boundary_is_chosen(bert, expected):
    assert texts(bert.chunks("".join(expected), max_tokens=12)) == expected


def test_a_text_that_fits_is_one_chunk(gpt2):
    assert gpt2.chunks("One.\n\nTwo.", 6) == [(0, 10, "One.\n\nTwo.", 6)]


@pytest.mark.parametrize("cluster", ["e\u0301\u0323", "🧑🏿\u200d🍳", "\r\n"])
def test_a_cluster_stays_whole_where_it_fits(gpt2, cluster):
    for max_tokens in range(gpt2.count(cluster) + 1, 20):
        assert {text.replace(cluster, "") for text in texts(gpt2.chunks(cluster * 30, max_tokens))} == {""}


def test_the_overlap_starts_at_a_boundary(bert):
    text = "One came. Two went. Three sat. Four stood. Five ran."
    expected = ["One came. Two went. Three sat. ", "Three sat. Four stood. Five ran."]
    assert texts(bert.chunks(text, max_tokens=10, overlap=4)) == expected


def test_every_chunk_of_prose_overlaps_the_one_before(family):
    chunks = assert_sound(family, " ".join(PROSE[:7] * 3), 60, 10)
    assert all(after.start < before.end for before, after in pairwise(chunks))


@pytest.mark.parametrize(
    "unit", ["a", " ", "\n", "灯", ". ", "\u0301", "🇳🇴", "x" * 200 + " ", "\u200b" * 99 + "灯"]
)
@pytest.mark.parametrize("name", ["yue2", "roformer"])
def test_a_long_run_is_encoded_only_a_few_times_over(tokenizer_of, name, unit):
    encoder, counted = state_of(tokenizer_of(name)).engine.encoder(False), []

    class Counting:
        encode_rows = encoder.encode_rows

        def count(self, text):
            counted.append(len(text))
            return encoder.count(text)

    text = unit * (30_000 // len(unit))
    assert list(Chunker(Counting(), text, 64, 8))[-1][1] == len(text)
    assert sum(counted) < 5 * len(text)


def test_a_budget_too_small_for_one_character_is_an_error(gpt2):
    with pytest.raises(UsageError, match="'猫' at index 2 takes 3 tokens"):
        gpt2.chunks("a 猫", max_tokens=2)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("a", 0), UsageError),
        (("a", 4, 4), UsageError),
        (("a", 4, -1), UsageError),
        (("a", 4.5), InputTypeError),
        (("a", 4, None), InputTypeError),
        ((["a"], 4), InputTypeError),
    ],
)
def test_wrong_arguments_are_errors(gpt2, arguments, error):
    with pytest.raises(error):
        gpt2.chunks(*arguments)
