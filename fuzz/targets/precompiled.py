"""SentencePiece's character map: any bytes as the map, applied to any text."""

import struct

from fuzz.checks import SAMPLE
from fuzz.inputs import text_of
from piecework.engine import Engine
from piecework.recipe import Recipe
from piecework.recipe.models import WordLevel
from piecework.recipe.normalizers import Precompiled
from piecework.recipe.pre_tokenizers import FixedLength
from piecework.recipe.record import Lazy

_MODEL = WordLevel(Lazy.of({"<unk>": 0}))


def charsmap_of(replacements):
    """Return the map of a small dict: a double-array trie in darts-clone's units, and the replacements."""
    units, bases, pool = {0: 0}, set(), bytearray()

    def place(index, rests):
        labels = sorted({rest[0] for rest in rests})
        base = next(
            b for b in range(1, 1 << 16) if b not in bases and all(b ^ x not in units for x in labels)
        )
        bases.add(base)
        units[index] |= (index ^ base) << 10 | (0 in labels) << 8
        units.update({base ^ label: label for label in labels})
        for label in labels:
            if label:
                place(base ^ label, {rest[1:]: value for rest, value in rests.items() if rest[0] == label})
            else:
                units[base] = 1 << 31 | len(pool)
                pool.extend(rests[b"\0"].encode() + b"\0")

    place(0, {key.encode() + b"\0": value for key, value in replacements.items()})
    trie = [units.get(index, 0) for index in range(max(units) + 1)]
    return struct.pack(f"<{len(trie) + 1}I", 4 * len(trie), *trie) + pool


def seeds():
    yield charsmap_of({"\1": "", "\2": "ab", "\3\4": " "}), b"\1a\2 \3\4\1\1b"
    yield charsmap_of({"\r\n": " ", "\n": "", "H": "天🌊"}), f"\n\r\n{SAMPLE}".encode()
    yield charsmap_of({"o\u0308": "ö", "é": "e", "天": "", "🌊": "a b"}), SAMPLE.encode()


def run(folder, charsmap, text):
    """The path that keeps offsets and the path that does not make the same text."""
    engine, text = Engine(Recipe(_MODEL, (Precompiled(charsmap),), (FixedLength(1),))), text_of(text)
    characters = engine.split(text)
    assert "".join(character for character, _ in characters) == engine.normalize(text)
    assert all(0 <= start <= end <= len(text) for _, (start, end) in characters)
