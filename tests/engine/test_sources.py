"""Text reaches the engine in Python's four layouts of a str, and as UTF-8."""

import random

import numpy as np
import pytest
from support.engines import IDS, SPANS, WORDS, plain_rows, reduced, rows_of

from piecework import PieceworkError, _native
from piecework.engine import Engine
from piecework.recipe import Recipe, patterns
from piecework.recipe.models import RankedBpe
from piecework.recipe.pre_tokenizers import Split
from piecework.recipe.record import Lazy

ALPHABETS = {
    "ascii": "ab \0\x7f",
    "latin1": "ab \x7f\x80éÿ",
    "ucs2": "a \x80ÿĀя\u07ff\u0800中。\ud7ff\ue000\uffff",
    "ucs4": "a é\u07ff\u0800中。\uffff\U00010000😀\U0010ffff",
}
BYTES = Recipe(
    RankedBpe(Lazy.of({bytes([byte]): byte for byte in range(256)})),
    pre_tokenizers=(Split(patterns.Regex(patterns.QWEN)),),
)


def as_utf8(texts):
    return _native.Texts.from_utf8(b"".join(texts), np.cumsum([0, *map(len, texts)], dtype=np.int64))


@pytest.fixture(scope="module", params=ALPHABETS)
def texts(request):
    """Every length up to a few vectors, of one character and of many, and one that is cut into slices."""
    rng, alphabet = random.Random(0), ALPHABETS[request.param]
    mixed = ["".join(rng.choices(alphabet, k=length)) for length in (*range(140), 70_000)]
    return [*mixed, *(character * length + alphabet[-1] for character in alphabet for length in (15, 32, 65))]


def test_each_byte_spans_its_character(texts):
    expected = [[(byte, at, at + 1) for at, c in enumerate(text) for byte in c.encode()] for text in texts]
    encoder = Engine(BYTES).encoder(False)
    assert rows_of(encoder, texts, SPANS) == expected
    assert [bytes(encoder.encode(text)) for text in texts] == [text.encode() for text in texts]


def test_utf8_gives_what_str_gives(texts):
    encoder, expected = Engine(BYTES).encoder(False), plain_rows(BYTES, texts)
    for detail in (IDS, SPANS, WORDS):
        rows = rows_of(encoder, as_utf8([text.encode() for text in texts]), detail, threads=2)
        assert rows == reduced(expected, detail)


@pytest.mark.parametrize(
    "bad", [b"\x80", b"\xc0\x80", b"\xe4\xb8", b"\xe0\x80\x80", b"\xf4\x90\x80\x80", b"\xf0\x9f\x98", b"\xff"]
)
@pytest.mark.parametrize("before", [0, 31, 40_000])
def test_invalid_utf8_is_refused(bad, before):
    for after in (b"", b" b" * 40):
        with pytest.raises(PieceworkError, match="UTF-8"):
            rows_of(Engine(BYTES).encoder(False), as_utf8([b"a " * before + bad + after]), IDS)
