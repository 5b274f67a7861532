"""Small vocabulary files, and a comparison of the quick native readers with the plain ones."""

import json
import os
from array import array
from unittest import mock

from piecework import PieceworkError, _native
from piecework.engine.vocab_table import ids_of_tokens
from piecework.files import TextFile
from piecework.formats import tekken, tiktoken
from piecework.formats.tokenizer_json import TokenizerFile
from piecework.recipe.models import SCORES, TOKENS, Bpe, Unigram, merges_key, tokens_of

_TOKENS = ["a", "b", "ab", '"', "\\", "\n", "é", "中", "😀", "é中", 'ab"', "\\\n", "a/long token", ""]
_PAIRS = [["a", "b"], ["é", "中"], ["ab", '"'], ["\\", "\n"]]
_SCORES = [0, -0.0, -3, 12.5, -13.629973411560059, -0.00123, -9.123456789012346]


def tokenizer_files():
    """Return a tokenizer.json of each model, in several of the layouts that JSON allows."""
    vocab = {token: 2 * id_ for id_, token in enumerate(_TOKENS)}
    models = [
        {"type": "BPE", "vocab": vocab, "merges": _PAIRS},
        {"merges": ["#version: 0.2", *map(" ".join, _PAIRS)], "vocab": vocab},
        {"type": "BPE", "vocab": {**vocab, "#b": 1}, "merges": ["a #b"], "continuing_subword_prefix": "#"},
        {"type": "WordLevel", "vocab": vocab, "unk_token": "a"},
        {"type": "Unigram", "vocab": list(zip(_TOKENS, 2 * _SCORES, strict=True)), "unk_id": 13},
    ]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    added = [{"id": 0, "content": content, **flags} for content in ("中", '"model":{')]
    layouts = [{}, {"ensure_ascii": False, "separators": (",", ":")}, {"indent": "\t", "sort_keys": True}]
    documents = [{"added_tokens": added, "model": model} for model in models]
    return [json.dumps(document, **layout).encode() for document in documents for layout in layouts]


def read_tokenizer(file):
    recipe = TokenizerFile(file).recipe
    return recipe.model, recipe


def read_tekken(file):
    model, known = tekken.read_file(file)
    return model, (known.size, known.pattern, known.special_tokens())


def read_ranks(file):
    return tiktoken.read_model(file), None


READERS = read_tokenizer, read_tekken, read_ranks


def compare(read, data):
    """Require one result from both ways of reading. Return whether the quick one took the file."""
    with mock.patch.dict(os.environ, PIECEWORK_CACHE=os.devnull):
        quick = _outcome(read, data)
        with mock.patch.multiple(_native, find_json_members=lambda *_: None, read_tidy_ranks=lambda _: None):
            plain = _outcome(read, data)
            assert quick == plain
            if isinstance(quick, str) or not (tables := tokens_of(quick[0]).tables):
                return False
            model = plain[0]
            assert tables[TOKENS] == _native.StringTable.compile(ids_of_tokens(model))
    if isinstance(model, Unigram):
        assert tables[SCORES] == array("d", [score for _, score in model.pieces.value]).tobytes()
    if isinstance(model, Bpe):
        vocab = _native.StringTable(tables[TOKENS])
        merges = _native.resolve_merges(model.merges.value, vocab, model.continuing_prefix)
        assert quick[0].merges.tables[merges_key(model)] == merges
    return True


def _outcome(read, data):
    try:
        return read(TextFile("file", data))
    except PieceworkError as error:
        return repr(error)
