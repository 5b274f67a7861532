"""A small corpus in every kind of file, and ways to pack it in small steps."""

import csv
import gzip
import io
import json
import random

from piecework.corpus import ReadOptions, blocks, read_documents, records
from piecework.packing import arranging, best_fit, units, writers

_WORDS = ["the", "quick", "Bern", "2024", "今天", "天气", "很好。", "naïve", "🎵", "\n", '"', "<|endoftext|>"]

# With these, a few hundred kilobytes make many units, blocks, piles and row groups.
SMALL_STEPS = [
    (units, "UNIT_SIZE", 20_000),
    (records, "BLOCK_SIZE", 3_000),
    (blocks, "_LEAST_FOR_ARROW", 2_000),
    (arranging, "SHUFFLE_MEMORY", 100_000),
    (best_fit, "WINDOW_TOKENS", 5_000),
    (writers, "_ROW_GROUP_SIZE", 30_000),
]

# `python -c COMMAND pack ...` is the command line in small steps, with tests/ on the path.
COMMAND = """
from support.corpora import SMALL_STEPS
for step in SMALL_STEPS:
    setattr(*step)
from piecework.cli import main
main()
"""


def documents(count, seed=0):
    """Return distinct texts, of which every fiftieth is empty."""
    draw = random.Random(seed)
    return [
        f"{number} " + " ".join(draw.choices(_WORDS, k=draw.randrange(60))) if number % 50 != 7 else ""
        for number in range(count)
    ]


def json_lines(texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts).encode()


def parquet(columns):
    import pyarrow.parquet

    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file)
    return file.getvalue()


def texts_of(inputs, **options):
    return [document.text for document in read_documents(inputs, ReadOptions(**options))]


def write_corpus(folder):
    """Fill a new folder with files of each format, and return their documents in order."""
    import pyarrow.parquet

    folder.mkdir()
    texts = documents(1500)
    (folder / "a.jsonl").write_bytes(json_lines(texts[:600]))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(json_lines(texts[600:900])))
    table = pyarrow.table({"text": texts[900:1300]})
    pyarrow.parquet.write_table(table, folder / "c.parquet", row_group_size=50, compression=None)
    with (folder / "d.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts[1300:-1])])
    (folder / "e.txt").write_bytes(texts[-1].encode())
    return texts


def contents(folder):
    """Return all that a folder holds, by name."""
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}
