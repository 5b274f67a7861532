"""A tokenizer's pickled state, with the stored recipe in it. The checksum is made to fit."""

import functools
import tempfile
from pathlib import Path

from fuzz import models
from fuzz.checks import check_tokenizer
from fuzz.inputs import choice_of
from piecework.cache import digest


@functools.cache
def _tokenizers():
    def load(model):
        with tempfile.TemporaryDirectory() as folder:
            return models.load(Path(folder), *model)

    return [load(model) for model in models.seeds()]


def seeds():
    for number, tokenizer in enumerate(_tokenizers()):
        _, _, recipe, settings, _ = tokenizer.__getstate__()
        yield bytes([number]), recipe, settings.encode()


def run(folder, kind, recipe, settings):
    cls, settings = type(choice_of(kind, _tokenizers())), settings.decode(errors="replace")
    tokenizer = cls.__new__(cls)
    tokenizer.__setstate__((1, digest(recipe, settings), recipe, settings, {}))
    check_tokenizer(tokenizer)
    tokenizer.__getstate__()
