"""Pegasus and Speech2Text2 answer as their originals did. scripts/record_originals.py asks those."""

import json

import pytest
from support import originals

import piecework

CLASSES = {"pegasus": piecework.PegasusChineseTokenizer, "speech2text2": piecework.Speech2Text2Tokenizer}
RECORDINGS = sorted(originals.FOLDER.glob("*/*.jsonl"))


def test_both_families_are_recorded():
    assert {path.parent.name for path in RECORDINGS} == set(CLASSES)


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_answers_are_the_originals(path, tmp_path):
    family = path.parent.name
    setup, *questions = map(json.loads, path.read_bytes().splitlines())
    folder = originals.vocabulary(family, setup["vocabulary"], tmp_path)
    assert originals.digest(folder) == setup["sha256"], "This is not the vocabulary that was recorded."

    tokenizer = originals.set_up(CLASSES[family], folder, setup)
    assert originals.sizes(tokenizer) == setup["answers"]
    for question in questions:
        assert {**question, "answers": originals.ask(tokenizer, question)} == question

    texts = {question["text"]: question["answers"]["ids"] for question in questions if "text" in question}
    assert tokenizer(list(texts))["input_ids"] == list(texts.values())
