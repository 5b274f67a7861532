"""`encode_batch`: what it takes, and the arrays that it gives."""

import gc
import multiprocessing
import pickle
import sys
import types

import numpy as np
import pyarrow as pa
import pytest
from support.texts import HARD_TEXTS, PROSE

from piecework import InputTypeError, UsageError


@pytest.mark.parametrize("special", [True, False])
@pytest.mark.parametrize("threads", [1, 3])
def test_rows_equal_encode(family, special, threads):
    rows = family.encode_batch(HARD_TEXTS, add_special_tokens=special, threads=threads)
    assert rows.tolist() == [family.encode(text, add_special_tokens=special) for text in HARD_TEXTS]
    assert (rows.ids.dtype, rows.bounds.dtype, rows.offsets) == (np.int32, np.int64, None)


@pytest.mark.parametrize(
    "wrap",
    [
        iter,
        np.array,
        pa.array,
        lambda texts: pa.array(texts, pa.large_string()),
        lambda texts: pa.array(texts, pa.string_view()),
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pa.array([None, "before", *texts, "after"])[2:-1],
        lambda texts: pa.chunked_array([texts[:1], [], texts[1:5], texts[5:]], pa.string()),
    ],
)
@pytest.mark.parametrize("texts", [["", *PROSE], [""]], ids=["prose", "blank"])
def test_any_column_of_strings_will_do(roformer, wrap, texts):
    rows, expected = (roformer.encode_batch(given, offsets=True) for given in (wrap(texts), texts))
    for name in "ids", "bounds", "offsets":
        np.testing.assert_array_equal(getattr(rows, name), getattr(expected, name), strict=True)


@pytest.mark.parametrize("nothing", [[], pa.array([], pa.string()), pa.chunked_array([], pa.string())])
def test_no_texts_give_no_rows(gpt2, nothing):
    rows = gpt2.encode_batch(nothing, offsets=True)
    assert (list(rows), rows.bounds.tolist(), rows.offsets.shape) == ([], [0], (0, 2))
    assert rows.to_arrow().to_pylist() == []


def test_indexing_gives_views(bert):
    rows = bert.encode_batch(PROSE, offsets=True)
    assert rows[-1].tolist() == bert.encode(PROSE[-1])
    assert np.shares_memory(rows[1], rows.ids)
    for part in slice(2, 5), slice(None, None, -2), slice(5, 2), slice(99, None), slice(0, 0, -1):
        expected = bert.encode_batch(PROSE[part], offsets=True)
        assert (rows[part].tolist(), rows[part].offsets.tolist()) == (
            expected.tolist(),
            expected.offsets.tolist(),
        )
    with pytest.raises(IndexError):
        rows[len(PROSE)]


def test_arrow_shares_the_memory_and_keeps_it_alive(bert):
    rows = bert.encode_batch(PROSE)
    array, address = rows.to_arrow(), rows.ids.ctypes.data
    del rows
    gc.collect()
    assert (array.type, array.values.buffers()[1].address) == (pa.large_list(pa.int32()), address)
    assert array.to_pylist() == bert(PROSE).input_ids


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_encodes_after_its_parent_used_threads(roformer):
    texts = PROSE * 500
    expected = roformer.encode_batch(texts, threads=4).tolist()

    def check():
        assert roformer.encode_batch(texts, threads=4).tolist() == expected

    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_pickling(bert):
    rows = bert.encode_batch(PROSE, offsets=True)
    twin = pickle.loads(pickle.dumps(rows))
    assert (twin.tolist(), twin.offsets.tolist()) == (rows.tolist(), rows.offsets.tolist())


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("one text", InputTypeError, "not one str"),
        (None, InputTypeError, "not one NoneType"),
        (["a", None], InputTypeError, "Text 1 must be a str"),
        (pa.array([1]), InputTypeError, "not of int64"),
        (pa.chunked_array([["a"], ["b", None]]), UsageError, "Text 2 is null"),
    ],
)
def test_wrong_input_is_named(bert, texts, error, message):
    with pytest.raises(error, match=message):
        bert.encode_batch(texts)


@pytest.mark.parametrize(("threads", "error"), [(0, UsageError), (-1, UsageError), (1.5, InputTypeError)])
def test_wrong_thread_counts_are_refused(bert, threads, error):
    with pytest.raises(error, match="threads"):
        bert.encode_batch(["a"], threads=threads)


def test_pyarrow_may_be_half_imported_by_another_thread(bert, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", types.ModuleType("pyarrow"))
    assert bert.encode_batch(["a"]).tolist() == [[101, 1037, 102]]
