"""`chunks`: what always holds, and where it cuts."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, strategies as st
from support import models
from support.texts import PROSE, hard_texts

import piecework
from piecework import InputTypeError, UsageError
from piecework.chunking import Budget, Chunker
from piecework.tokenizer.state import state_of


def texts(chunks):
    return [chunk.text for chunk in chunks]


def assert_sound(tokenizer, text, max_tokens, overlap, prefix=""):
    chunks = tokenizer.chunks(text, max_tokens, overlap, prefix=prefix)
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert chunk.n_tokens == tokenizer.count(chunk.text)
        assert len(tokenizer.encode(prefix + chunk.text)) <= max_tokens
    for before, after in pairwise(chunks):
        assert before.start < after.start <= before.end < after.end
        assert tokenizer.count(text[after.start : before.end]) <= overlap
    assert (chunks[0].start, chunks[-1].end) == (0, len(text)) if text else chunks == []
    if not overlap:
        assert "".join(texts(chunks)) == text
    return chunks


@pytest.mark.parametrize("name", [*models.FAMILIES, "gpt2", "t5"])
@given(st.lists(hard_texts | st.sampled_from(PROSE), max_size=6).map("".join), st.integers(1, 40), st.data())
def test_chunks_cover_the_text_within_the_budget(tokenizer_of, name, text, room, data):
    tokenizer = tokenizer_of(name)
    prefix = data.draw(st.sampled_from(["", "", "passage: ", "un", "标题\n\n"]))
    taken = len(tokenizer.encode(prefix))
    max_tokens = max(taken + room, *(len(tokenizer.encode(prefix + character)) for character in {*text, " "}))
    assert_sound(tokenizer, text, max_tokens, data.draw(st.just(0) | st.integers(0, room - 1)), prefix)


@pytest.mark.parametrize("prefix", ["", "passage: "])
@pytest.mark.parametrize("name", ["bert-uncased", "gpt2", "t5", "roformer"])
def test_the_models_input_fills_the_budget(tokenizer_of, name, prefix):
    tokenizer = tokenizer_of(name)
    chunks = assert_sound(tokenizer, "word " * 500, 128, 0, prefix)
    assert max(len(tokenizer.encode(prefix + text)) for text in texts(chunks)) == 128


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"model_max_length": 512}, 256),
        ({"model_max_length": 77}, 77),
        ({"model_max_length": 512, "max_seq_length": 128}, 128),
        ({"model_max_length": 64, "max_seq_length": 128}, 64),
        ({"model_max_length": 0, "max_seq_length": None}, 256),
    ],
)
def test_the_default_budget_is_at_most_what_the_model_reads(bert, tmp_path, config, expected):
    bert.save_pretrained(tmp_path)
    file = tmp_path / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | config))
    tokenizer = piecework.load(tmp_path)
    assert len(tokenizer.encode(tokenizer.chunks("word " * 500)[0].text)) == expected
    assert tokenizer.chunks("word " * 500, 300)[0].n_tokens == 298
    extended = piecework.extend(tokenizer, ["zorp"], 1).tokenizer
    assert len(extended.encode(extended.chunks("word " * 500)[0].text)) == expected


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
        ["Hi there\n\n岛上只有一条路骑车要", "四十分钟"],
        ["Ferries\n\nOne came. Two went. Three sat. ", "Four stood. Five ran."],
    ],
)
def test_the_best_boundary_is_chosen(bert, expected):
    assert texts(bert.chunks("".join(expected), max_tokens=14)) == expected


def test_a_text_that_fits_is_one_chunk(gpt2):
    assert gpt2.chunks("One.\n\nTwo.", 6) == [(0, 10, "One.\n\nTwo.", 6)]


@pytest.mark.parametrize("cluster", ["e\u0301\u0323", "🧑🏿\u200d🍳", "\r\n"])
def test_a_cluster_stays_whole_where_it_fits(gpt2, cluster):
    for max_tokens in range(gpt2.count(cluster) + 1, 20):
        assert {text.replace(cluster, "") for text in texts(gpt2.chunks(cluster * 30, max_tokens))} == {""}


def test_the_overlap_starts_at_a_boundary(bert):
    text = "One came. Two went. Three sat. Four stood. Five ran."
    expected = ["One came. Two went. Three sat. ", "Three sat. Four stood. Five ran."]
    assert texts(bert.chunks(text, max_tokens=12, overlap=4)) == expected


def test_every_chunk_of_prose_overlaps_the_one_before(family):
    chunks = assert_sound(family, " ".join(PROSE[:7] * 3), 60, 10)
    assert all(after.start < before.end for before, after in pairwise(chunks))


@pytest.mark.parametrize(
    "unit",
    [
        *("a", " ", "\n", "灯", ". ", "\u0301", "🇳🇴", "x" * 200 + " ", "\u200b" * 99 + "灯"),
        *("# a\n", "# a\nb\n", "```\n", "a\n=\n", "a" + " \n\t" * 500),
    ],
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
    assert list(Chunker(text, Budget(Counting(), 64, 8, "", 0)))[-1][1] == len(text)
    assert sum(counted) < 5 * len(text)


def test_a_budget_too_small_for_one_character_is_an_error(gpt2):
    with pytest.raises(UsageError, match="'猫' at index 2 takes 3 tokens"):
        gpt2.chunks("a 猫", max_tokens=2)


def test_a_budget_that_the_rest_of_the_input_uses_up_is_an_error(bert):
    with pytest.raises(UsageError, match=r"max_tokens=2 \(less 2 for special tokens\) leaves no room"):
        bert.chunks("a", 2)
    with pytest.raises(
        UsageError, match=r"from 0 to 3 with max_tokens=8 \(less 4 for .* the prefix\), not 4"
    ):
        bert.chunks("a", 8, 4, prefix="passage: ")
    with pytest.raises(InputTypeError, match="prefix must be a str"):
        bert.chunks("a", prefix=None)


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
