"""Padding, truncation and templates for ids that are already at hand."""

import copy
import itertools

import numpy as np
import pytest
from support import models
from support.texts import PROSE

from piecework import InputTypeError, LimitError, UsageError


def test_template_methods_agree_with_the_call(family):
    for texts in [PROSE[0]], PROSE[7:9]:
        ids = [family.encode(text, add_special_tokens=False) for text in texts]
        out = family(*texts, return_token_type_ids=True, return_special_tokens_mask=True)
        assert family.build_inputs_with_special_tokens(*ids) == out.input_ids
        assert family.create_token_type_ids_from_sequences(*ids) == out.token_type_ids
        assert family.get_special_tokens_mask(*ids) == out.special_tokens_mask
        assert family.num_special_tokens_to_add(pair=len(texts) == 2) == sum(out.special_tokens_mask)
        assert family.prepare_for_model(*ids) == family(*texts)


@pytest.fixture(scope="module", params=["right", "left"])
def twins(request):
    """Ours, and the same vocabulary in transformers' Python class."""
    from transformers import BertTokenizerLegacy

    sides = {"padding_side": request.param, "truncation_side": request.param}
    vocabulary = str(models.folder("bert-uncased") / "vocab.txt")
    theirs = BertTokenizerLegacy(
        vocabulary, model_input_names=["input_ids", "token_type_ids", "attention_mask"], **sides
    )
    return models.load("bert-uncased", **sides), theirs


def test_truncate_sequences_equals_transformers(twins):
    first, seconds = list(range(9)), [None, list(range(20, 27)), list(range(20, 29)), list(range(20, 32))]
    strategies = ["longest_first", "only_first", "only_second"]
    for second, count, strategy, stride in itertools.product(seconds, range(7), strategies, (0, 2, 50)):
        if second or strategy != "only_second":
            ours, theirs = (twin.truncate_sequences(first, second, count, strategy, stride) for twin in twins)
            assert ours == theirs


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"max_length": 8, "truncation": True, "return_length": True, "return_special_tokens_mask": True},
        {"max_length": 10, "truncation": "only_first", "stride": 2, "return_overflowing_tokens": True},
        {"max_length": 20, "padding": "max_length", "pad_to_multiple_of": 8},
    ],
)
def test_prepare_for_model_equals_transformers(twins, keywords):
    for second in None, [30, 31, 32, 33]:
        ours, theirs = (
            dict(twin.prepare_for_model(list(range(1, 10)), second, **keywords)) for twin in twins
        )
        assert ours == theirs


@pytest.mark.parametrize(
    "keywords",
    [{}, {"pad_to_multiple_of": 8}, {"padding": "max_length", "max_length": 9}, {"padding": False}],
)
def test_pad_equals_transformers_and_leaves_its_input_alone(twins, keywords):
    ours, theirs = twins
    rows = [{**ours(text, return_special_tokens_mask=True), "label": 0.5} for text in ("a", "b c d", "")]
    columns = {"input_ids": [row["input_ids"] for row in rows]}
    for given in rows, columns, rows[0]:
        before = copy.deepcopy(given)
        assert dict(ours.pad(given, **keywords)) == dict(theirs.pad(copy.deepcopy(given), **keywords))
        assert given == before


def test_pad_gives_tensors_for_tensors(bert):
    rows = bert.encode_batch(["a", "b c"])
    out = bert.pad([{"input_ids": row, "label": 1} for row in rows])
    assert isinstance(out.input_ids, np.ndarray)
    assert out.input_ids.tolist() == bert(["a", "b c"], padding=True).input_ids
    assert (out.attention_mask.tolist(), out.label.tolist()) == ([[1, 1, 1, 0], [1, 1, 1, 1]], [1, 1])


def test_pad_leaves_square_masks_as_they_are(bert):
    rows = [{"input_ids": ids, "attention_mask": np.tri(2, dtype=int)} for ids in ([7], [8, 9])]
    assert bert.pad(rows, return_tensors="np").attention_mask.tolist() == [[[1, 0], [1, 1]]] * 2


def test_pad_fills_offsets_too(bert):
    rows = [bert(text, return_offsets_mapping=True) for text in ("a", "b c")]
    assert bert.pad(rows) == bert(["a", "b c"], padding=True, return_offsets_mapping=True)


def test_bad_ids_and_rows_are_refused(bert):
    with pytest.raises(InputTypeError, match="32-bit"):
        bert.build_inputs_with_special_tokens([2**40])
    with pytest.raises(UsageError, match="'input_ids', but the keys are"):
        bert.pad({"ids": [[1]]})
    with pytest.raises(UsageError, match="'label' must have an entry for each"):
        bert.pad({"input_ids": [[1], [2]], "label": [0]})
    with pytest.raises(UsageError, match="another lacks it"):
        bert.pad([{"input_ids": [1], "label": 0}, {"input_ids": [2]}])
    with pytest.raises(InputTypeError, match="Unknown keyword 'truncation'"):
        bert.pad({"input_ids": [[1]]}, truncation=True)
    with pytest.raises(LimitError):
        bert.pad({"input_ids": [[1]] * 100}, padding="max_length", max_length=1 << 24)
