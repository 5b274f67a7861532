"""The quick way through a tokenizer.json: native code reads its large members straight into tables.

It names no fault. A file that is not plainly sound goes the plain way, which makes an object of each token.
"""

from collections.abc import Mapping

from piecework import _native
from piecework.formats.tokenizer_json.model import Tokens
from piecework.recipe.models import SCORES, TOKENS, Bpe, Model, Unigram, merges_key, tokens_of


def read_tables(model: Model, large: Mapping[str, memoryview]) -> Tokens | None:
    """Check the large members, and leave their tables with `model` for the engine."""
    if "merges" in large and not isinstance(model, Bpe):
        return None  # nothing below would check it
    tables = tokens_of(model).tables
    if isinstance(model, Unigram):
        table, tables[SCORES] = _native.read_tidy_pieces(large["vocab"]) or (None, b"")
    else:
        table = _native.read_tidy_ids(large["vocab"])
    if table is None:
        return None
    tables[TOKENS], vocab = table, _native.StringTable(table)
    if isinstance(model, Bpe):
        if not (merges := _native.read_tidy_merges(large["merges"], vocab, model.continuing_prefix)):
            return None
        model.merges.tables[merges_key(model)] = merges
    return Tokens(len(vocab), vocab.find, lambda id_: _token_of(vocab, id_))


def _token_of(vocab: _native.StringTable, id_: int) -> str | None:
    token = vocab.bytes_of(id_) if 0 <= id_ < vocab.id_limit else None
    return None if token is None else token.decode()
