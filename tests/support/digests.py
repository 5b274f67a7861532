"""Print digests of what the installed piecework does, to compare two builds: python -m support.digests

A line covers the ids, offsets, decoded text and chunks of one real model, on long and short texts.
"""

import hashlib
import random

import piecework
from support import models
from support.texts import FRAGMENTS, HARD_TEXTS, PROSE, SURROGATE_TEXTS


def sample_texts():
    """Only `random()` gives the same numbers in every version of Python."""
    draw = random.Random(0).random
    parts = [*PROSE, *(fragment for group in FRAGMENTS.values() for fragment in group)]
    mixed = ["".join(parts[int(draw() * len(parts))] for _ in range(count % 40)) for count in range(1000)]
    characters = "".join(map(chr, range(0, 0x110000, 13)))
    return [*HARD_TEXTS, *SURROGATE_TEXTS, *mixed, " ".join(mixed), characters]


def results_of(tokenizer, texts):
    rows = tokenizer.encode_batch(texts, offsets=True, threads=2)
    ids = [tokenizer.encode(text) for text in texts]
    assert rows.tolist() == ids
    return ids, rows.offsets.tolist(), tokenizer.batch_decode(ids), tokenizer.chunks(texts[-2], 100)


def print_digest(name, results):
    print(name, hashlib.sha256(ascii(results).encode()).hexdigest()[:32])


def main():
    texts = sample_texts()
    for name in (*models.FAMILIES, *models.HUB):
        print_digest(name, results_of(models.load(name), texts))
    print_digest("jieba", [(piecework.jieba.lcut(text), piecework.jieba.lcut(text, True)) for text in texts])
    for name in ("gpt2", "roformer"):
        trained = piecework.train(models.load(name), texts[:-1], vocab_size=1000).tokenizer
        print_digest(f"trained-{name}", results_of(trained, texts))


if __name__ == "__main__":
    main()
