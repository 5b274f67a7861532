"""Ways to run the engine that tests hold equal."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from unittest import mock

from piecework import _native
from piecework.engine import Engine

IDS, SPANS, WORDS, SPELLINGS = _native.Detail


def rows_of(encoder, texts, detail, **options):
    """Return a list of tokens for each text. A token is (id,), (id, start, end) or (id, start, end, word)."""
    texts = texts if isinstance(texts, _native.Texts) else _native.Texts(texts)
    rows = encoder.encode_rows(texts, detail, **options)
    columns = [rows.ids, *rows.spans.T, rows.words][: {IDS: 1, SPANS: 3, WORDS: 4, SPELLINGS: 4}[detail]]
    tokens = list(zip(*(column.tolist() for column in columns), strict=True))
    return [tokens[start:end] for start, end in pairwise(rows.bounds.tolist())]


def reduced(rows, detail):
    """Return what a lesser detail should give, from rows with all of it."""
    return (
        rows if detail >= WORDS else [[token[: 3 if detail == SPANS else 1] for token in row] for row in rows]
    )


def plain_rows(recipe, texts):
    """Encode each text whole, on the chain that takes no short cut."""
    with mock.patch("piecework.engine.find_restarts", return_value=_native.Restarts()):
        return rows_of(Engine(recipe).encoder(False), texts, SPELLINGS)


def assert_fast_equals_plain(recipe, texts):
    """The second time round, the words come from the cache."""
    expected, encoder = plain_rows(recipe, texts), Engine(recipe).encoder(False)
    for detail in (IDS, SPANS, IDS, WORDS, SPANS):
        for text, row, wanted in zip(
            texts, rows_of(encoder, texts, detail), reduced(expected, detail), strict=True
        ):
            assert row == wanted, text


def run_python(*arguments, **variables):
    """Run a new interpreter that can import `support`, and return what it prints."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
