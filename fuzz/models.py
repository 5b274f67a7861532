"""Small models as the parts of an input: a byte that chooses the family, then the files of `NAMES`."""

import base64
import functools
import json

from support import small
from support.pipelines import BYTE_TOKENS, byte_level, metaspace, part, split

import piecework
from fuzz.inputs import choice_of, write_files
from fuzz.targets.precompiled import charsmap_of
from piecework.recipe import patterns

FAMILIES = (None, "bert", "roformer", "pegasus", "gpt2", "roberta", "speech2text2", "yue2", "tiktoken")
NAMES = (
    *("tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "qwen.tiktoken", "tokenizer_config.json"),
    *("special_tokens_map.json", "added_tokens.json", "config.json"),
)

_TOKENS = [
    "<unk>",
    "<s>",
    "a",
    "b",
    "e",
    "▁",
    "天",
    "气",
    "Ġ",
    "ab",
    "▁a",
    "天气",
    "##b",
    *BYTE_TOKENS[0xE4:0xE7],
]
_VOCAB = {token: id_ for id_, token in enumerate(_TOKENS)}
_FLAGS = {"lstrip": True, "rstrip": False, "single_word": False, "normalized": False, "special": True}


def load(folder, family, *files):
    """Write the files of an input, and load them."""
    write_files(folder, NAMES, files)
    family = choice_of(family, FAMILIES)
    return piecework.load(folder, family, **{"pattern": patterns.CL100K} if family == "tiktoken" else {})


@functools.cache
def seeds():
    """Return a model of each family, and tokenizer.json files that hold every component between them."""
    settings = {
        "tokenizer_config.json": {
            "model_max_length": 8,
            "do_lower_case": False,
            "padding_side": "left",
            "additional_special_tokens": ["<x>"],
            "added_tokens_decoder": {"4": {"content": "[UNK]", **_FLAGS}},
        },
        "special_tokens_map.json": {
            "mask_token": {"content": "[MASK]", "lstrip": True},
            "pad_token": "[PAD]",
        },
        "added_tokens.json": {"<new>": len(small.WORDS)},
        "config.json": {"model_type": "roformer", "tokenizer_class": "BertTokenizer"},
    }
    models = [(None, {"tokenizer.json": json.dumps(document).encode()}) for document in _documents()]
    models += [(family, small.files_of(family)) for family in FAMILIES[1:-1]]
    models += [("tiktoken", {"qwen.tiktoken": small.tiktoken_file(small.RANKS)})]
    configured = small.files_of("bert") | {
        name: json.dumps(value).encode() for name, value in settings.items()
    }
    models += [(family, configured) for family in (None, "roformer")]
    return [
        (bytes([FAMILIES.index(family)]), *(files.get(name, b"") for name in NAMES))
        for family, files in models
    ]


def _documents():
    charsmap = base64.b64encode(charsmap_of({"\n": " ", "\1": ""})).decode()
    bert_flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    spaces = part("Replace", pattern={"String": "▁"}, content=" ")
    marker = {"SpecialToken": {"id": "<s>", "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 1}} for name in "AB")
    markers = {"cls": ["<s>", 1], "sep": ["<s>", 1]}
    merges = [["a", "b"], ["▁", "a"], ["天", "气"]]
    yield _document(
        part("BPE", vocab=_VOCAB, merges=merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True),
        [part("Prepend", prepend="▁"), part("Replace", pattern={"Regex": r"\s{1,2}|x(?=y)"}, content="▁")],
        [],
        [spaces, part("ByteFallback"), part("Fuse"), part("Strip", content=" ", start=1, stop=0)],
        part(
            "TemplateProcessing",
            single=[marker, first],
            pair=[first, marker, second],
            special_tokens={"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
        ),
    )
    yield _document(
        part("BPE", vocab=_VOCAB, merges=["a ##b"], continuing_subword_prefix="##", end_of_word_suffix="e"),
        [part("NFKD"), part("StripAccents"), part("Lowercase"), part("ByteLevel")],
        [part("Whitespace"), part("Digits", individual_digits=True), part("FixedLength", length=3)],
        [part("BPEDecoder", suffix="e")],
    )
    files = small.files_of("gpt2")
    merges = files["merges.txt"].decode().splitlines()[1:30]
    yield _document(
        part("BPE", vocab=json.loads(files["vocab.json"]), merges=merges, ignore_merges=True),
        [part("NFC")],
        [split(patterns.QWEN), byte_level()],
        [byte_level()],
        part("RobertaProcessing", **markers, trim_offsets=True, add_prefix_space=True),
    )
    limits = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
    yield _document(
        part("WordPiece", vocab=_VOCAB, unk_token="<unk>", **limits),
        [part("BertNormalizer", **bert_flags)],
        [part("BertPreTokenizer")],
        [part("WordPiece", prefix="##", cleanup=True)],
        part("BertProcessing", **markers),
    )
    yield _document(
        part("Unigram", vocab=[[t, -1.5 * len(t)] for t in _TOKENS], unk_id=0, byte_fallback=True),
        [
            part("Precompiled", precompiled_charsmap=charsmap),
            part("Strip", strip_left=True, strip_right=True),
        ],
        [part("WhitespaceSplit"), metaspace("first", True)],
        [metaspace("first", True)],
    )
    yield _document(
        part("WordLevel", vocab=_VOCAB, unk_token="<unk>"),
        [part("Nmt")],
        [
            split(r"(?i:a|[^\p{L}b-e]+?)\b", "MergedWithNext"),
            part("CharDelimiterSplit", delimiter="e"),
            part("Punctuation", behavior="Contiguous"),
            part("UnicodeScripts"),
        ],
        [part("CTC", pad_token="<s>", word_delimiter_token="▁", cleanup=True)],
        part("Sequence", processors=[{**byte_level(True), "trim_offsets": True}]),
    )


def _document(model, normalizers, pre_tokenizers, decoders, template=None):
    return {
        "added_tokens": [{"id": 1, "content": "<s>", **_FLAGS}, {"id": 99, "content": "b c", **_FLAGS}],
        "normalizer": part("Sequence", normalizers=normalizers),
        "pre_tokenizer": part("Sequence", pretokenizers=pre_tokenizers),
        "decoder": part("Sequence", decoders=decoders),
        "post_processor": template,
        "padding": {"direction": "Left", "pad_token": "<s>"},
        "model": model,
    }
