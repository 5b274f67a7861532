"""Slices at restarts, threads and early stops against the whole text on the plain chain."""

import random

import pytest
from support import models
from support.engines import IDS, SPANS, WORDS, assert_fast_equals_plain, plain_rows, reduced, rows_of
from support.pipelines import random_document, random_text, recipe_of, seeds

from piecework.engine import Engine
from piecework.recipe import AddedEntry
from piecework.recipe.normalizers import BertNormalizer, NormalForm
from piecework.tokenizer.state import state_of

REAL = [*models.FAMILIES, "gpt2", "bert-chinese", "roberta", "t5", "xlm-roberta"]


def assert_stops_early_exactly(recipe, texts):
    """Each value of `enough` makes the engine slice at other restarts."""
    encoder, plain = Engine(recipe).encoder(False), plain_rows(recipe, texts)
    for detail in (IDS, SPANS, WORDS):
        wholes = reduced(plain, detail)
        for enough in (1, 9, 20, 45, 100):
            starts = rows_of(encoder, texts, detail, enough=enough)
            ends = rows_of(encoder, texts, detail, enough=enough, from_end=True)
            for text, whole, start, end in zip(texts, wholes, starts, ends, strict=True):
                assert min(len(start), len(end)) >= min(enough, len(whole)), text
                assert start == whole[: len(start)], text
                assert end == whole[len(whole) - len(end) :], text


@pytest.mark.usefixtures("no_table_cache")
@pytest.mark.parametrize("seed", seeds(120))
def test_random_pipelines(seed):
    rng, recipe = random.Random(seed), recipe_of(random_document(seed))
    texts = [random_text(rng, 60) for _ in range(8)]
    assert_fast_equals_plain(recipe, texts)
    assert_stops_early_exactly(recipe, texts)


@pytest.mark.parametrize("name", REAL)
def test_real_models(name, tokenizer_of):
    texts = [random_text(random.Random(seed), 60) for seed in seeds(30)]
    assert_fast_equals_plain(state_of(tokenizer_of(name)).recipe, texts)
    assert_stops_early_exactly(state_of(tokenizer_of(name)).recipe, texts)


@pytest.mark.parametrize("name", REAL)
def test_threads_share_long_texts_and_short_ones(name, tokenizer_of):
    rng, recipe = random.Random(0), state_of(tokenizer_of(name)).recipe
    short = [random_text(rng, 20) for _ in range(500)]
    texts = ["", *short[:50], "".join(short * 2), "", *short]
    encoder, plain = Engine(recipe).encoder(False), plain_rows(recipe, texts)
    framed = [[(7, 0, 0, -1), *row, (8, 0, 0, -1)] for row in plain]
    for detail, threads in (IDS, 1), (IDS, 4), (SPANS, 3), (WORDS, 2):
        rows = rows_of(encoder, texts, detail, threads=threads, before=(7,), after=(8,))
        assert rows == reduced(framed, detail)
    assert [encoder.count(text) for text in texts] == [len(row) for row in plain]


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("from_end", [False, True])
def test_most_of_a_long_text_is_left_unread(name, from_end, tokenizer_of):
    encoder = Engine(state_of(tokenizer_of(name)).recipe).encoder(False)
    [row] = rows_of(encoder, ["the ferry leaves " * 1000], IDS, enough=10, from_end=from_end)
    assert 10 <= len(row) < 200


@pytest.mark.parametrize(
    ("normalizer", "content", "flags", "text"),
    [
        (NormalForm("NFD"), "й", {"rstrip": True}, "й a"),
        (NormalForm("NFKC"), "好,", {}, "好，"),
        (BertNormalizer(), "a", {"lstrip": True}, "好 a"),
        (BertNormalizer(), "  ", {}, "好 好"),
        (BertNormalizer(), " ", {"rstrip": True}, "好 好"),
    ],
)
def test_no_slice_ends_inside_what_an_added_token_takes(normalizer, content, flags, text, bert):
    added = AddedEntry(content, len(bert), normalized=True, **flags)
    recipe = state_of(bert).recipe.replace(normalizers=(normalizer,), added_tokens=(added,))
    assert_stops_early_exactly(recipe, [text * 100])
