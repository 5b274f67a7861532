"""Inputs on which users of other tokenizers have met faults."""

import pytest

from piecework import InputTypeError, LimitError
from piecework.engine import Engine
from piecework.recipe import AddedEntry
from piecework.recipe.normalizers import NormalForm, Replace
from piecework.recipe.template import Marker, Template, TextSlot, TrimOffsets
from piecework.tokenizer.state import state_of, with_recipe


@pytest.mark.parametrize(
    ("character", "length", "tokens"),
    [("z", 1_000_000, 500_000), ("哈", 300_000, 75_000), pytest.param(" ", 1_000_000, 7813, id="Y3")],
)
def test_one_long_run(character, length, tokens, yue2):
    ids = yue2.encode(character * length)
    assert len(ids) == tokens
    assert yue2.decode(ids) == character * length


def test_surrogates_from_a_pdf(yue2, gpt2):
    assert yue2.encode("a\ud83cb") == yue2.encode("a\ufffdb") == [64, 5691, 65]
    assert yue2.encode("\ud83c\udfb5") == yue2.encode("🎵") == [145202]
    assert gpt2.encode("a\ud83c\udfb5") == gpt2.encode("a\ufffd\ufffd")


def test_marks_are_ordered_by_the_unicode_version_of_each_original(yue2):
    assert yue2.encode("x\u0315\u1df9") == [87, 157, 115, 117, 136, 243]
    as_tokenizers = with_recipe(
        yue2, state_of(yue2).recipe.replace(normalizers=(NormalForm("NFC", "tokenizers"),))
    )
    assert as_tokenizers.encode("x\u0315\u1df9") == [87, 136, 243, 157, 115, 117]


def test_letters_lose_only_their_accents(bert):
    assert bert.encode("Ōsaka Tōkyō", add_special_tokens=False) == [13000, 5522]


def test_a_document_may_mention_a_special_token(gpt2, yue2):
    assert gpt2.encode("a<|endoftext|>") == [64, 50256]
    assert gpt2.encode("a<|endoftext|>", split_special_tokens=True) == [64, 27, 91, 437, 1659, 5239, 91, 29]
    assert yue2.encode("<abc>") == [27, 13683, 29]


@pytest.mark.parametrize("text", [None, b"bytes", 7])
def test_only_a_str_is_text(text, gpt2):
    with pytest.raises(InputTypeError):
        Engine(state_of(gpt2).recipe).encoder(False).encode(text)


def test_normalisers_cannot_blow_a_text_up(gpt2):
    recipe = state_of(gpt2).recipe.replace(normalizers=(Replace("a", "a" * 10),) * 12)
    with pytest.raises(LimitError, match="grow"):
        Engine(recipe).encoder(False).encode("a")


@pytest.mark.parametrize(
    "stages",
    [
        {"template": Template(single=(Marker("a", 2**31),))},
        {"template": Template(pair=(TextSlot(0, type_id=2**31),))},
        {"template": Template(trims=(TrimOffsets(True),)), "added_tokens": (AddedEntry("a", 2**30),)},
    ],
)
def test_huge_ids_in_a_stored_recipe_are_refused(stages, gpt2):
    with pytest.raises(LimitError, match=r"2\*\*"):
        Engine(state_of(gpt2).recipe.replace(**stages))
