"""Any text through 256 pipelines: the fast chain against the plain one, offsets, slices and truncation."""

import functools
import tempfile
from pathlib import Path

from support import small
from support.engines import IDS, SPANS, reduced, rows_of
from support.pipelines import random_document, recipe_of
from support.texts import PROSE

from fuzz.checks import SAMPLE, check_encoding
from fuzz.inputs import choice_of, text_of
from piecework import Tokenizer
from piecework.tokenizer.state import state_of

_FAMILIES = ("yue2", "speech2text2", "roformer", "pegasus", "gpt2", "roberta", "bert")


@functools.cache
def _tokenizer(number):
    if number >= len(_FAMILIES):
        return Tokenizer(recipe_of(random_document(number)))
    with tempfile.TemporaryDirectory() as folder:
        return small.load(Path(folder), _FAMILIES[number])


def seeds():
    for number in range(48):
        text = f"{PROSE[number % len(PROSE)]} {SAMPLE}".encode() + bytes(range(0x80 + number, 0x100, 16))
        yield bytes([number]), bytes([number]), text


def run(folder, pipeline, size, text):
    tokenizer, text = _tokenizer(choice_of(pipeline, range(256))), text_of(text)
    size = choice_of(size, range(1, 257))
    if size == 256:  # long enough to be sliced, and shared among threads
        text *= 70_000 // (len(text) + 1)
    encoder = state_of(tokenizer).engine.encoder(size % 8 == 7)
    rows = check_encoding(encoder, [text])
    [ids] = reduced(rows, IDS)
    assert [(id_,) for id_ in encoder.encode(text)] == ids and encoder.count(text) == len(ids)
    assert rows_of(encoder, [text, text], SPANS, threads=2) == reduced(rows, SPANS) * 2
    assert rows_of(encoder, [text], IDS, enough=size)[0][:size] == ids[:size]
    assert rows_of(encoder, [text], IDS, enough=size, from_end=True)[0][-size:] == ids[-size:]
    if len(text) < 200:
        options = {"max_length": size + 8, "stride": 1, "return_offsets_mapping": True}
        tokenizer(text, "a", truncation="only_first", return_overflowing_tokens=True, **options)
        assert all(chunk.text == text[chunk.start : chunk.end] for chunk in tokenizer.chunks(text, size + 8))
