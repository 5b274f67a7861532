"""Tiny models in the layouts of Mistral's and Kimi's own files, and of what tokenizers 1.0 saves."""

import base64
import json

from piecework.recipe import patterns
from support import small
from support.pipelines import part

TEKKEN_NAMES = ["<unk>", "<s>", "</s>", "[INST]", "<pad>"]
TEKKEN_FIRST = 24


def tekken(**changes):
    """Return a tekken.json whose last token is past the size. `changes` replace members, its config's too."""
    config = {
        "pattern": patterns.O200K,
        "default_vocab_size": TEKKEN_FIRST + len(small.RANKS) - 1,
        "default_num_special_tokens": TEKKEN_FIRST,
        "version": "v11",
    }
    config |= {key: changes.pop(key) for key in config.keys() & changes}
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(small.RANKS)
    ]
    special = [
        {"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(TEKKEN_NAMES)
    ]
    return {"config": config, "vocab": vocab, "special_tokens": special, **changes}


def files_of(maker):
    """Return the files of a small model of "tekken" or "kimi", by name."""
    if maker == "tekken":
        return {"tekken.json": json.dumps(tekken()).encode()}
    tokens = {0: ("[BOS]", True), 1: ("[EOS]", True), 3: ("<tool>", False)}
    config = {
        "tokenizer_class": "TikTokenTokenizer",
        "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
        "added_tokens_decoder": {
            len(small.RANKS) + place: {"content": name, "special": special, "normalized": False}
            for place, (name, special) in tokens.items()
        },
        "bos_token": "[BOS]",
        "eos_token": "[EOS]",
    }
    ranks = small.tiktoken_file(small.RANKS)
    return {"tiktoken.model": ranks, "tokenizer_config.json": json.dumps(config).encode()}


def write(folder, maker):
    """Write those files, and return the folder."""
    for name, content in files_of(maker).items():
        (folder / name).write_bytes(content)
    return folder


def regex_split(pattern, syntax="fancy_regex"):
    return part("Split", pattern={"Regex": {"pattern": pattern, "syntax": syntax}})


def piece_metaspace(prepend="always", whitespace_match="only_space"):
    return part("Metaspace", replacement="▁", prepend=prepend, whitespace_match=whitespace_match)


SPLIT_AT_SPACES = part("Split", pattern={"String": "▁"}, behavior="MergedWithNext", invert=False)


def version_2(byte_level=False, **members):
    """Return a tokenizer.json of version 2.0. Its added token has the id 8."""
    vocab = {token: id_ for id_, token in enumerate(["<s>", "a", "b", "ab", "▁", "Ġ", "Ċ", "1"])}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "control"), False)
    return {
        "version": "2.0",
        "added_tokens": [{"id": 0, "content": "</s>", "special": True, **flags}],
        "model": part("BPE", vocab=vocab, merges=[["a", "b"]], byte_level=byte_level),
        **members,
    }
