"""Tiny models, written by hand, for tests that edit or damage their files."""

import base64
import json

from support.models import fairseq_files
from support.texts import PROSE

WORDS = [
    *("[PAD]", "[unused1]", "[unused2]", "[unused3]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    *(
        "非常",
        "世界",
        "今天",
        "天气",
        "我们",
        "学习",
        "自然语言",
        "非",
        "常",
        "好",
        "今",
        "天",
        "气",
        "。",
        "##常",
    ),
    *("hello", "Hello", "cafe", "café", "caf", "e", "a", "b", "c", "s", "+", "<", ">", "/", ",", "!", "##s"),
    *("ferry", "##好", "杭", "研"),
]
RANKS = [*(bytes([byte]) for byte in range(256)), b"he", b"ll", b"hell", b"hello", b" w", "天".encode()[:2]]


def tiktoken_file(tokens):
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))


def _byte_level_files():
    from tokenizers import ByteLevelBPETokenizer

    trained = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>"]
    trained.train_from_iterator(PROSE, 400, min_frequency=1, special_tokens=special, show_progress=False)
    model = json.loads(trained.to_str())["model"]
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    return {
        "vocab.json": json.dumps(model["vocab"]).encode(),
        "merges.txt": f"#version: 0.2\n{merges}".encode(),
    }


def files_of(family):
    """Return the files of a small model of `family`, by name."""
    if family in ("bert", "roformer", "pegasus"):
        return {"vocab.txt": "".join(f"{word}\n" for word in WORDS).encode()}
    if family == "speech2text2":
        return fairseq_files(" ".join(PROSE[:7]), merges=60)
    if family == "yue2":
        config = json.dumps({"expected_vocab_size": len(RANKS)}).encode()
        return {"qwen.tiktoken": tiktoken_file(RANKS), "tokenizer_config.json": config}
    return _byte_level_files()


def write(folder, family=None, **json_files):
    """Write a small model, and JSON files: write(tmp_path, "bert", config={"model_type": "bert"})."""
    folder.mkdir(exist_ok=True)
    for name, content in (files_of(family) if family else {}).items():
        (folder / name).write_bytes(content)
    for name, value in json_files.items():
        (folder / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")
    return folder


def load(folder, family, **options):
    """Write a small model and load it."""
    import piecework

    return piecework.load(write(folder, family), family=family, **options)


def write_llama(folder, **config):
    """Write a small model of Llama 2's kind, with its class in tokenizer_config.json."""
    from tokenizers import Tokenizer, decoders, normalizers, processors
    from tokenizers.models import BPE

    words = ["▁a", "▁b", "▁f", "er", "ry", "▁fer", "▁ferry", "▁t", "he", "▁the"]
    pairs = [(word[:-1], word[-1]) for word in words[:5]] + [("▁f", "er"), ("▁fer", "ry"), ("▁", "t")]
    letters = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁abefhrty坐去"]
    vocab = {token: id_ for id_, token in enumerate([*letters, *words])}
    made = Tokenizer(
        BPE(vocab, [*pairs, ("h", "e"), ("▁t", "he")], unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    made.add_special_tokens(letters[:3])
    made.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    made.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    made.decoder = decoders.Sequence(steps)
    config = {"tokenizer_class": "LlamaTokenizer", **config}
    return write(folder, tokenizer=json.loads(made.to_str()), tokenizer_config=config)
