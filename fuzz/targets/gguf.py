"""A GGUF file of each kind. What loads must work."""

from support.gguf_files import gguf, small_bpe

import piecework
from fuzz.checks import check_tokenizer
from fuzz.targets.precompiled import charsmap_of


def seeds():
    yield (gguf({"tokenizer.chat_template": "{{ eos_token }}"}, **small_bpe(add_eos_token=True)),)
    tokens = ["<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "▁ab", "<x>"]
    keys = {
        "tokens": tokens,
        "scores": [-float(i // 2) for i in range(9)],
        "token_type": [2, 3, 3, 1, 1, 1, 1, 1, 4],
    }
    yield (gguf({"general.name": "phi3"}, model="llama", add_space_prefix=True, **keys),)
    yield (gguf(model="t5", unknown_token_id=0, precompiled_charsmap=charsmap_of({"H": "a b"}), **keys),)
    yield (gguf(model="gemma4", merges=["a b", "▁ ab"], bos_token_id=1, unknown_token_id=0, **keys),)
    yield (gguf(model="bert", unknown_token_id=0, cls_token_id=1, seperator_token_id=2, **keys),)


def run(folder, data):
    (folder / "m.gguf").write_bytes(data)
    check_tokenizer(piecework.load(folder / "m.gguf"))
