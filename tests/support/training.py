"""Seeded corpora with enough different words to train on, and small pipelines to train."""

import random
import re
from itertools import accumulate

import piecework
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.models import Bpe, FairseqBpe, RankedBpe, WordPiece
from piecework.recipe.pre_tokenizers import ByteLevel, WhitespaceSplit
from piecework.recipe.record import Lazy
from support.texts import PROSE


def documents(count, seed=0):
    """Return documents of real Chinese clauses and of made-up words, some of which are frequent."""
    shared, own = random.Random(0), random.Random(seed + 1)
    syllables = re.findall(r"[b-df-hj-np-tv-z][aeiouäö][nrst]?", " ".join(PROSE))
    words = ["".join(shared.choices(syllables, k=shared.randint(1, 4))) for _ in range(1500)]
    words += [*re.findall(r"[\u4e00-\u9fff]+", " ".join(PROSE)), *" ".join(PROSE[:4]).split(), "龘靐", "ꙮk"]
    shared.shuffle(words)
    weights = list(accumulate(1 / (rank + 20) for rank in range(len(words))))
    return [" ".join(own.choices(words, cum_weights=weights, k=60)) + ".\n" for _ in range(count)]


_UNKNOWN = Lazy.of({"<?>": 0})
_NO_MERGES = Lazy.of([])
BLANK_MODELS = {
    "characters": Bpe(_UNKNOWN, _NO_MERGES, "<?>"),
    "suffix": Bpe(_UNKNOWN, _NO_MERGES, "<?>", end_of_word_suffix="</w>"),
    "prefix": Bpe(_UNKNOWN, _NO_MERGES, "<?>", continuing_prefix="##"),
    "fallback": Bpe(_UNKNOWN, _NO_MERGES, "<?>", byte_fallback=True),
    "bytes": Bpe(Lazy.of({}), _NO_MERGES),
    "ranked": RankedBpe(Lazy.of({bytes([byte]): byte for byte in range(256)})),
    "fairseq": FairseqBpe(_UNKNOWN, _NO_MERGES, "<?>"),
    "wordpiece": WordPiece(_UNKNOWN, "<?>"),
}


def blank(kind):
    """Return an untrained tokenizer of a kind in BLANK_MODELS, whose words lie between spaces."""
    model = BLANK_MODELS[kind]
    pre_tokenizers = (
        (WhitespaceSplit(), ByteLevel(use_regex=False)) if kind == "bytes" else (WhitespaceSplit(),)
    )
    added = (AddedEntry("<?>", 0, special=True),) if getattr(model, "unk_token", None) else ()
    conventions = {"ranked": "tiktoken", "fairseq": "python"}.get(kind, "tokenizers")
    return piecework.Tokenizer(
        Recipe(model, pre_tokenizers=pre_tokenizers, added_tokens=added, conventions=conventions)
    )
