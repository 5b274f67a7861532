"""Write GGUF files that hold a tokenizer and no weights."""

import json
import struct

_TYPES = {bool: (7, "?"), int: (5, "i"), float: (6, "f"), str: (8, None)}


def _bare(value):
    if isinstance(value, str):
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack(f"<{_TYPES[type(value)][1]}", value)


def _typed(value):
    if isinstance(value, bytes):
        return struct.pack("<IIQ", 9, 0, len(value)) + value
    if isinstance(value, list):
        head = struct.pack("<IIQ", 9, _TYPES[type(value[0]) if value else str][0], len(value))
        return head + b"".join(map(_bare, value))
    return struct.pack("<I", _TYPES[type(value)][0]) + _bare(value)


def gguf(other=(), **tokenizer):
    """Return a file. Keywords are keys after "tokenizer.ggml.", and None leaves one out."""
    values = {"general.architecture": "test", "test.block_count": 2, "test.ratios": [0.5, 2.0], **dict(other)}
    values |= {f"tokenizer.ggml.{key}": value for key, value in tokenizer.items() if value is not None}
    head = b"GGUF" + struct.pack("<IQQ", 3, 0, len(values))
    return head + b"".join(_bare(key) + _typed(value) for key, value in values.items())


def keys_of_json(path):
    """Return the tokens of a tokenizer.json with their types, and its merges."""
    written = json.loads(path.read_bytes())
    vocab, merges = written["model"]["vocab"], written["model"].get("merges")
    added = {token["content"]: token for token in written["added_tokens"]}
    tokens = [*sorted(vocab, key=vocab.get), *(text for text in added if text not in vocab)]
    return {
        "tokens": tokens,
        "token_type": [1 if text not in added else 3 if added[text]["special"] else 4 for text in tokens],
        "merges": merges and [merge if isinstance(merge, str) else " ".join(merge) for merge in merges],
    }


def keys_of_model(model):
    """Return the pieces of a `SentencePiece` model."""
    tokens, scores, kinds = map(list, zip(*model.pieces.value, strict=True))
    return {"tokens": tokens, "scores": scores, "token_type": kinds}


def small_bpe(**changes):
    """Return the keys of a byte-level model with two merges and a control token."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]
    tokens = [*map(chr, printable), "ab", "Ġab", "<|stop|>"]
    keys = {"tokens": tokens, "token_type": [1] * 258 + [3], "merges": ["a b", "Ġ ab"], "eos_token_id": 258}
    return {"model": "gpt2", "pre": "qwen2", **keys, **changes}
