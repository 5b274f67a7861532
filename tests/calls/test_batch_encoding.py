"""The mapping that a call returns, and its tensors."""

import sys
import types

import numpy as np
import pytest
from support.texts import PROSE

from piecework import BatchEncoding, MissingExtraError, UsageError
from piecework.calls import tensors

FLAGS = ["offsets_mapping", "special_tokens_mask", "length", "overflowing_tokens"]
ALL_COLUMNS = {"padding": True, "truncation": True, "max_length": 24} | {
    f"return_{flag}": True for flag in FLAGS
}


@pytest.mark.parametrize("kind", ["np", "pt"])
@pytest.mark.parametrize("texts", [PROSE, PROSE[0]], ids=["batch", "one"])
def test_tensors_equal_transformers(bert, reference_of, kind, texts):
    if kind == "pt":
        pytest.importorskip("torch")
    ours = bert(texts, return_tensors=kind, **ALL_COLUMNS)
    theirs = reference_of("bert-uncased")(texts, return_tensors=kind, **ALL_COLUMNS)
    converted = bert(texts, **ALL_COLUMNS).convert_to_tensors(kind)
    assert list(ours) == list(theirs)
    for name, expected in theirs.items():
        for column in ours[name], converted[name]:
            assert (type(column), column.dtype, column.tolist()) == (
                type(expected),
                expected.dtype,
                expected.tolist(),
            )


def test_rows_of_unequal_length(bert):
    rows = bert(["a", "b c"], return_tensors="np").input_ids
    assert (rows.dtype, [row.tolist() for row in rows]) == (object, bert(["a", "b c"]).input_ids)
    pytest.importorskip("torch")
    with pytest.raises(UsageError, match="padding=True"):
        bert(["a", "b c"], return_tensors="pt")


def test_paddle_is_handed_the_filled_array(bert, monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle", None)
    with pytest.raises(MissingExtraError, match="paddle"):
        bert("a", return_tensors="pd")
    monkeypatch.setitem(sys.modules, "paddle", types.SimpleNamespace(to_tensor=lambda array: [array]))
    try:
        [array] = bert("a", return_tensors="pd").input_ids
    finally:
        tensors._library.cache_clear()
    assert (array.dtype, array.tolist()) == (np.int64, [[101, 1037, 102]])


def test_to_moves_tensors_and_never_casts_them(bert):
    torch = pytest.importorskip("torch")
    batch = bert("a", return_tensors="pt")
    batch["note"] = "kept"
    with pytest.warns(UserWarning, match="not cast"):
        assert batch.to(torch.float16).input_ids.dtype == torch.int64
    assert (batch.to("meta").input_ids.device.type, batch.note) == ("meta", "kept")


def test_it_is_a_mapping_with_attributes(bert):
    batch = bert(["a", "b c"])
    assert {**batch}["input_ids"] is batch.input_ids
    assert not hasattr(batch, "labels")
    assert batch.copy().tokens(-1) == batch[1].tokens == ["[CLS]", "b", "c", "[SEP]"]
    assert batch.token_to_chars(1, -2).start == 2


def test_columns_without_text_say_so():
    batch = BatchEncoding({"input_ids": [[1], [2]], "weights": [0.5, 1.0]})
    assert (batch.is_fast, batch[1:]) == (False, {"input_ids": [[2]], "weights": [1.0]})
    assert batch.convert_to_tensors("np").weights.tolist() == [0.5, 1.0]
    with pytest.raises(UsageError, match="knows no text"):
        batch.word_ids()
