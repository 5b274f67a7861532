"""Random combinations of components against tokenizers: ids, offsets, word ids and tokens."""

import random

import pytest
from support.pipelines import (
    BYTE_TOKENS,
    metaspace,
    part,
    random_document,
    random_text,
    recipe_of,
    reference_of,
    seeds,
)

from piecework import Tokenizer

pytestmark = pytest.mark.usefixtures("no_table_cache")


def offsets_overrun(model):
    """tokenizers spells an affix in fallback bytes too, and counts those as bytes of the text."""
    return model.get("byte_fallback") and (
        model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
    )


def assert_agree(document, texts):
    tokenizer, reference = Tokenizer(recipe_of(document)), reference_of(document)
    for text in texts:
        found = tokenizer(text, return_offsets_mapping=True)
        assert all(0 <= start <= end <= len(text) for start, end in found["offset_mapping"]), text
        try:
            expected = reference.encode(text)
        except BaseException as panic:
            # It panics where a token of whitespace lies in what its neighbour has stripped.
            if "AddedVocabulary bad split" not in str(panic):
                raise
            continue
        assert tokenizer.encode(text) == found["input_ids"] == expected.ids, text
        assert (found.tokens(), found.word_ids()) == (expected.tokens, expected.word_ids), text
        assert found["offset_mapping"] == expected.offsets or offsets_overrun(document["model"]), text


def with_added(content, *flags, **document):
    names = "lstrip", "rstrip", "single_word", "normalized", "special"
    added = {"id": 0, "content": content, **{name: name in flags for name in names}}
    model = part("BPE", vocab={"a": 0, "b": 1, " ": 2, "▁": 3}, merges=[])
    return {"model": model, "added_tokens": [added], **document}


@pytest.mark.parametrize("seed", seeds(300))
def test_random_pipelines(seed):
    rng = random.Random(seed)
    assert_agree(random_document(seed), [random_text(rng, size) for size in [0, 1, 2, 3, 5, 8, 13, 40] * 3])


def test_a_token_shows_the_whitespace_that_it_really_took():
    assert_agree(with_added(" a", "lstrip", "rstrip"), [" a a "])


def test_the_models_own_token_keeps_its_string_beside_an_added_one_with_its_id():
    assert_agree(with_added("a", "normalized", normalizer=part("Prepend", prepend="▁")), ["ba", "ab"])


def test_all_bytes_of_the_first_character_open_the_text():
    pre_tokenizers = part("Sequence", pretokenizers=[part("FixedLength", length=1), metaspace("first", True)])
    assert_agree(
        with_added("<s>", normalizer=part("ByteLevel"), pre_tokenizer=pre_tokenizers), ["\ufffda", "éa"]
    )


def test_offsets_of_a_long_run_of_fallback_bytes():
    """In quadratic time, this takes many minutes."""
    model = part("Unigram", vocab=[[token, -1.0] for token in ("<unk>", *BYTE_TOKENS)], unk_id=0)
    document = {"model": {**model, "byte_fallback": True}, "normalizer": part("NFD"), "added_tokens": []}
    assert_agree(document, ["é" * 10])
    found = Tokenizer(recipe_of(document))("é" * 200_000, return_offsets_mapping=True)
    assert found["offset_mapping"] == [(0, 200_000)] * 600_000


def test_a_token_that_is_normalised_to_nothing_never_matches():
    document = with_added("\n", "normalized", normalizer=part("Strip", strip_left=True, strip_right=True))
    assert Tokenizer(recipe_of(document))("ab\n").word_ids() == [0, 0]
