"""Truncation and overflow windows, against slices of the whole text's ids."""

import itertools

import pytest
from support import models
from support.texts import PROSE

from piecework import LimitError, UsageError
from piecework.tokenizer.state import state_of

LONG = "\n".join(PROSE) * 60


def kept(ids, count, side):
    return ids[:count] if side == "right" else ids[len(ids) - count :]


@pytest.fixture(
    scope="module", params=itertools.product([*models.FAMILIES, "gpt2", "t5"], ["right", "left"]), ids=str
)
def tokenizer(request):
    name, side = request.param
    return models.load(name, truncation_side=side)


def bare(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False)


def test_stopping_early_keeps_the_ids_offsets_and_words_of_the_whole(tokenizer):
    whole, side = tokenizer(LONG, add_special_tokens=False, verbose=False)[0], tokenizer.truncation_side
    for count in 0, 1, 7, 512, 5000, len(whole) - 1, len(whole):
        cut = tokenizer(LONG, add_special_tokens=False, truncation=True, max_length=count)[0]
        for field in "ids", "offsets", "word_ids":
            assert getattr(cut, field) == kept(getattr(whole, field), count, side)


@pytest.mark.parametrize("room", [20, 21])
@pytest.mark.parametrize(
    "sizes", [(5, 30000), (30000, 5), (30000, 29950), (29950, 30000), (9000, 9000), (90, 30000)]
)
def test_pairs_share_the_room_as_their_originals_do(tokenizer, sizes, room):
    texts = [LONG[:size] for size in sizes]
    first, second = (bare(tokenizer, text) for text in texts)
    lengths = [len(first), len(second)]
    loses_ties = int(lengths[0] > lengths[1]) if state_of(tokenizer).recipe.conventions == "tokenizers" else 1
    while sum(lengths) > room:
        lengths[loses_ties if lengths[0] == lengths[1] else int(lengths[1] > lengths[0])] -= 1
    side = tokenizer.truncation_side
    expected = kept(first, lengths[0], side) + kept(second, lengths[1], side)
    assert tokenizer.encode(*texts, add_special_tokens=False, max_length=room) == expected


@pytest.mark.parametrize("stride", [0, 3, 9])
def test_windows_cover_the_second_text_and_repeat_the_first(tokenizer, stride):
    question, contexts = "Why?", [PROSE[0] + PROSE[8], "No", PROSE[5]]
    asked, expected, samples = bare(tokenizer, question), [], []
    for sample, context in enumerate(contexts):
        rest = bare(tokenizer, context)
        while True:
            window = kept(rest, min(10, len(rest)), tokenizer.truncation_side)
            expected.append(tokenizer.build_inputs_with_special_tokens(asked, window))
            samples.append(sample)
            if len(rest) <= 10:
                break
            rest = rest[10 - stride :] if tokenizer.truncation_side == "right" else rest[: stride - 10]
    length = len(asked) + 10 + tokenizer.num_special_tokens_to_add(pair=True)
    keywords = {"truncation": "only_second", "max_length": length, "stride": stride}
    out = tokenizer([question] * 3, contexts, return_overflowing_tokens=True, **keywords)
    assert (out.input_ids, out.overflow_to_sample_mapping) == (expected, samples)
    rows = tokenizer([question] * 3, contexts, **keywords).encodings
    assert [window.ids for row in rows for window in (row, *row.overflowing)] == expected


def test_a_stride_that_leaves_no_room_names_the_largest_allowed(bert):
    keywords = {"max_length": 6, "truncation": True, "return_overflowing_tokens": True}
    with pytest.raises(ValueError, match="largest stride allowed is 3"):
        bert("a b c d e f g h", stride=4, **keywords)
    windows = bert("a b c d e f g h", stride=1, **keywords).input_ids
    assert windows == [bert.encode(text) for text in ("a b c d", "d e f g", "g h")]


def test_a_pair_that_cannot_be_cut_enough_is_refused(family):
    with pytest.raises(UsageError, match="Only the first text may be cut"):
        family(PROSE[0], LONG, truncation="only_first", max_length=16)


def test_windows_cannot_take_all_memory(gpt2):
    with pytest.raises(LimitError, match="windows"):
        gpt2(LONG, LONG, truncation=True, max_length=2, return_overflowing_tokens=True)
