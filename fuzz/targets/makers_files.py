"""tekken.json, rank files named .model, and tokenizer.json of version 2.0. What loads must work, and save."""

import json

from support import makers
from support.pipelines import part

import piecework
from fuzz.checks import SAMPLE, check_tokenizer
from fuzz.inputs import write_files
from piecework.recipe import patterns

_NAMES = ("tekken.json", "tiktoken.model", "tokenizer.json", "tokenizer_config.json")


def seeds():
    layout = [{"ids": [0]}, {"seq": "A", "type_id": 1}, {"ids": [8, 8]}]
    documents = [
        makers.version_2(
            byte_level=True,
            piece_normalizer=part("PrefixSpace"),
            pre_tokenizer=part("Sequence", pretokenizers=[*map(makers.regex_split, ("1+", patterns.GPT2))]),
            post_processor=part("TemplateProcessing", single=layout, pair=[*layout, {"seq": "B"}]),
            role_to_token={"eos_token": "</s>"},
        ),
        makers.version_2(
            piece_normalizer=makers.piece_metaspace("always", "any_unicode"),
            pre_tokenizer=makers.SPLIT_AT_SPACES,
        ),
    ]
    models = [makers.files_of("tekken"), makers.files_of("kimi")]
    models += [{"tekken.json": json.dumps(makers.tekken(version="v3", special_tokens=None)).encode()}]
    models += [{"tokenizer.json": json.dumps(document).encode()} for document in documents]
    for files in models:
        yield tuple(files.get(name, b"") for name in _NAMES)


def run(folder, *files):
    write_files(folder, _NAMES, files)
    tokenizer = piecework.load(folder)
    check_tokenizer(tokenizer)
    tokenizer.save_pretrained(folder / "saved")
    assert piecework.load(folder / "saved").encode(SAMPLE) == tokenizer.encode(SAMPLE)
