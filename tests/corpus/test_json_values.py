"""JSON arrays and indented objects, against Python's own parser."""

import json

import pytest
from hypothesis import given, settings, strategies as st
from support.corpora import texts_of

from piecework import FileFormatError, LimitError
from piecework.corpus import ReadOptions, read_documents, records

STRINGS = st.text('"\\[]{},:\n a中', max_size=8)
VALUES = st.recursive(
    STRINGS | st.none() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(STRINGS, inner, max_size=3),
    max_leaves=4,
)
RECORDS = st.lists(st.fixed_dictionaries({"before": VALUES, "text": STRINGS, "after": VALUES}), max_size=4)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(RECORDS, st.sampled_from([None, 0, 2]), st.booleans(), st.integers(3, 60))
def test_records_are_found_wherever_blocks_end(tmp_path_factory, rows, indent, ensure_ascii, block_size):
    path = tmp_path_factory.getbasetemp() / "values.json"
    array = json.dumps(rows, indent=indent, ensure_ascii=ensure_ascii)
    objects = "".join(json.dumps(row, indent=1) for row in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK_SIZE", block_size)
        for content, times in (array, 1), (objects, 1), (array + objects + array, 3):
            path.write_bytes(content.encode())
            found = [(line, text) for text, _, line in read_documents(path, ReadOptions())]
            assert found == list(enumerate([row["text"] for row in rows] * times, 1))


@pytest.mark.parametrize(
    "content", ['["a", "b"]', '[\n "a",\n "b",\n]', '{"id": 1,\n "text": "a"}\n{"text": "b"}']
)
def test_other_layouts(save, content):
    assert texts_of(save("a.json", content)) == texts_of(save("unnamed", content)) == ["a", "b"]


@pytest.mark.parametrize("content", ["[1] A footnote", '["Hello" he said]', "[Intro]\nla la", "{a}"])
def test_prose_in_brackets_stays_text(save, content):
    assert texts_of(save("unnamed", content)) == [content]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"text": "a"}, {"text": null}]', "record 2: .*holds null"),
        ('[{"text": "a"} {"text": "b"}]', "record 1: .*Extra data"),
        ('[{"text": "a"}] and more', "record 2: this is not a whole JSON object"),
        ('[{"text": "a"},\n{"text": "b"}', "line 2: .*cut short"),
        ('[\n{"text": "5" nails"},\n{"text": "b"}]', "line 2: .*string is not closed"),
        ('[{"text": "a\rb"}]', "record 1: .*control character"),
        ('[{"text": "a"}]\n]', "line 2: .*closes nothing"),
        ('["id", "text"]\n["1", "a"]', "record 1: .*found a string"),
        ('{\n "data": [{"text": "a"}]}', "record 1: there is no field 'text' .found 'data'"),
    ],
)
def test_bad_json_gets_its_place_and_cause(save, content, message):
    with pytest.raises(FileFormatError, match=f"a.json, {message}"):
        texts_of(save("a.json", content))


def test_a_bad_record_alone_is_skipped(save):
    assert texts_of(save("a.json", '[{"text": "a"}, 1, {"text": }, {"text": "b"}]'), on_error="skip") == [
        "a",
        "b",
    ]


def test_the_limit_is_on_a_record_and_not_on_the_array(save):
    assert len(texts_of(save("a.json", json.dumps(["a"] * 1000)), max_document_size=100)) == 1000
    for size in (200, 3_000_000):
        with pytest.raises(LimitError):
            texts_of(save("a.json", json.dumps(["a" * size])), max_document_size=100)
