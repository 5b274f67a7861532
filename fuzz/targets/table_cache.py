"""The table cache: whatever the model, and whatever befell its entries, a second load does as the first.

What a table holds behind a sound checksum is trusted (docs/limits.md), so only the builders fill tables here,
from odd vocabularies. Where arrays lie is checked, so a table is also cut short and given a new checksum.
"""

import os
import struct
from unittest import mock

from fuzz import models
from fuzz.checks import SAMPLE
from piecework import FileFormatError, cache
from piecework.engine import models as stages, vocab_table

_EDIT = struct.Struct("<BBHB")  # the kind of edit, the entry, a place in it, a byte
_SEALED_CUT = 5
_READ_BY_PYTHON = ("outline", "sound", "content")


def seeds():
    for number, model in enumerate(models.seeds()):
        yield b"", *model
        yield _EDIT.pack(number % 6, number, 200, 1), *model


def run(folder, edits, *model):
    with mock.patch.dict(os.environ, PIECEWORK_CACHE=str(folder / "cache")):
        cold = _outcome(folder, model)
        entries = sorted((folder / "cache").iterdir())
        edits = list(_EDIT.iter_unpack(edits[: min(len(edits) // _EDIT.size, 4) * _EDIT.size]))
        for kind, number, place, byte in edits if entries else ():
            _edit(kind % 6, entries[number % len(entries)], place, byte, entries[byte % len(entries)])
        try:
            warm = _outcome(folder, model)
        except FileFormatError as error:
            assert any(kind % 6 == _SEALED_CUT for kind, *_ in edits), error
        else:
            assert warm == cold


def _outcome(folder, model):
    for value in [*vars(vocab_table).values(), *vars(stages).values()]:
        if hasattr(value, "cache_clear"):
            value.cache_clear()
    tokenizer = models.load(folder, *model)
    found = tokenizer(SAMPLE, return_offsets_mapping=True)
    return dict(found), tokenizer.decode(range(300)), tokenizer.fingerprint


def _edit(kind, entry, place, byte, other):
    data = entry.read_bytes()
    place %= len(data) + 1
    if kind != _SEALED_CUT:
        damaged = [
            data[:place],
            data[:place] + bytes([byte]) + data[place + 1 :],
            data[:place] + bytes(byte) + data[place:],
            data[place:],
            other.read_bytes(),
        ]
        entry.unlink()  # The first load may still have it mapped.
        entry.write_bytes(damaged[kind])
    elif not entry.name.startswith(_READ_BY_PYTHON) and (content := cache._read(entry)):
        cache._write(entry, bytes(content[:place]))
