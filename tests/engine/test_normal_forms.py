"""Normalisers on every character, and on marks in every order."""

import random
import sys
import unicodedata

import pytest
from support.engines import SPANS, SPELLINGS, reduced, rows_of
from support.pipelines import part, precompiled, recipe_of, reference_of, seeds

from piecework.engine import Engine
from piecework.recipe import Recipe
from piecework.recipe.models import WordLevel
from piecework.recipe.normalizers import NormalForm
from piecework.recipe.record import Lazy

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]


@pytest.fixture(scope="module")
def texts():
    """The planes that have characters to normalise, then decomposed letters with other marks mixed in."""
    codes = [*range(0xD800), *range(0xE000, 0x20000), *range(0x2F800, 0x2FB00), sys.maxunicode]
    characters = [*map(chr, codes)]
    marks = [c for c in characters if unicodedata.combining(c)]
    composed = [c for c in characters if unicodedata.decomposition(c)]
    joiners = (
        "가각\u1100\u1161\u11a7\u11a8\u0301\u0323\u0308\u0345\u0b47\u0b3e\u0f73\u200d\r\n🇳😀क\u094d\u0600a "
    )
    texts = ["".join(characters[at : at + 500]) for at in range(0, len(characters), 500)]
    for rng in map(random.Random, seeds(300)):
        parts = [rng.choice(rng.choice([marks, composed, joiners])) for _ in range(30)]
        texts.append("".join(unicodedata.normalize("NFD", p) if rng.random() < 0.5 else p for p in parts))
    return texts


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="the tables are those of Python 3.11")
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_pythons_forms_equal_unicodedata(form, texts):
    engine = Engine(Recipe(WordLevel(Lazy.of({})), normalizers=(NormalForm(form, "python"),)))
    for text in texts:
        assert engine.normalize(text) == unicodedata.normalize(form, text), ascii(text)


@pytest.mark.parametrize(
    "kind", [*FORMS, "Lowercase", "StripAccents", "Nmt", "BertNormalizer", "Precompiled"]
)
def test_characters_and_their_origins_equal_those_of_tokenizers(kind, texts):
    bert = {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}
    options = bert if kind == "BertNormalizer" else {}
    document = {
        "normalizer": precompiled() if kind == "Precompiled" else part(kind, **options),
        "pre_tokenizer": part("FixedLength", length=1),
        "model": part("WordLevel", vocab={"?": 0}, unk_token="?"),
    }
    engine, reference = Engine(recipe_of(document)), reference_of(document)
    for text in texts:
        assert engine.normalize(text) == reference.normalizer.normalize_str(text), ascii(text)
        if len(text) < 200:
            assert [span for _, span in engine.split(text)] == reference.encode(text).offsets, ascii(text)


@pytest.mark.parametrize(("lowercase", "strip_accents"), [(True, None), (True, False), (False, True)])
def test_berts_one_pass_equals_its_steps(lowercase, strip_accents, texts):
    """The texts are short, since one mark that stays sends a whole text through the steps."""
    texts = [text[at : at + 10] for text in texts for at in range(0, len(text), 10)]
    flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": strip_accents}
    vocab = {character: id_ for id_, character in enumerate(sorted(set("".join(texts))))}
    document = {
        "normalizer": part("BertNormalizer", lowercase=lowercase, **flags),
        "pre_tokenizer": part("FixedLength", length=1),
        "model": part("WordLevel", vocab=vocab, unk_token="?"),
    }
    encoder = Engine(recipe_of(document)).encoder(False)
    assert rows_of(encoder, texts, SPANS) == reduced(rows_of(encoder, texts, SPELLINGS), SPANS)
