"""Slices at restarts, threads and early stops against the whole text on the plain chain."""

import random

import pytest
from support import models
from support.engines import IDS, SPANS, WORDS, assert_fast_equals_plain, plain_rows, reduced, rows_of
from support.pipelines import BYTE_TOKENS, metaspace, part, random_document, random_text, recipe_of, seeds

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


_SPACES = part("Replace", pattern={"String": " "}, content="▁")
WITHOUT_WORDS = {
    "llama2": {"normalizer": part("Sequence", normalizers=[part("Prepend", prepend="▁"), _SPACES])},
    "mistral": {"pre_tokenizer": metaspace("first", False)},
    "always": {"pre_tokenizer": metaspace("always", False)},
    "gemma": {
        "normalizer": _SPACES,
        "pre_tokenizer": part("Split", pattern={"String": " "}, behavior="MergedWithPrevious", invert=False),
    },
}


def without_words(style, merges, added=()):
    """Return a model whose pre-tokenizer, if it has one, never cuts."""
    tokens = [*BYTE_TOKENS, *"▁ab好，\n", *map("".join, merges)]
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}
    model = part("BPE", vocab=vocab, merges=merges, byte_fallback=True)
    return recipe_of({"model": model, "added_tokens": [], **WITHOUT_WORDS[style]}).replace(added_tokens=added)


@pytest.mark.usefixtures("no_table_cache")
@pytest.mark.parametrize("style", WITHOUT_WORDS)
def test_models_without_words_are_cut_only_where_no_merge_crosses(style):
    for rng in map(random.Random, seeds(25)):
        merges = sorted({tuple(rng.choices("▁▁ab好，\n", k=2)) for _ in range(rng.randint(1, 9))})
        contents = rng.sample(["<s>", "ba", "b好", " a", "▁b"], rng.randint(0, 1))
        added = tuple(AddedEntry(content, 999, normalized=rng.random() < 0.5) for content in contents)
        recipe = without_words(style, merges, added)
        texts = ["".join(rng.choices([*"aaabb   ▁好好，\né", "<s>"], k=400)) for _ in range(4)]
        assert_fast_equals_plain(recipe, texts)
        assert_stops_early_exactly(recipe, texts)


@pytest.mark.parametrize("style", WITHOUT_WORDS)
def test_a_model_without_words_is_sliced_if_its_merges_allow(style):
    def tokens_read(merges):
        encoder = Engine(without_words(style, merges)).encoder(False)
        return len(rows_of(encoder, ["ab " * 1000], IDS, enough=10)[0])

    assert tokens_read([("▁", "a"), ("▁", "▁")]) < 200
    assert tokens_read([("b", "▁")]) >= 2000
