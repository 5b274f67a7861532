import io
import json
import os
import sys
from itertools import chain

import numpy as np
import pyarrow.parquet
import pytest
import xxhash
from support.corpora import contents, documents, json_lines

from piecework import FileFormatError, InputTypeError, LimitError, TokenDataset, UsageError, pack
from piecework.corpus import records
from piecework.packing import arranging, units
from piecework.packing.workspace import Workspace

pytestmark = pytest.mark.usefixtures("small_steps")

EVERYTHING = {"eod": True, "shuffle": True, "validation": 0.1, "shard_size": 40_000, "seed": 5}


def rows_of(prefix, **options):
    return [row.tolist() for row in TokenDataset(prefix, **options)]


def flat(rows):
    return list(chain.from_iterable(rows))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "id_type"), [("gpt2", np.uint16), ("yue2", np.int32)])
def test_megatron_reads_our_files_and_would_write_the_same(tokenizer_of, name, id_type, corpus, tmp_path):
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    tokenizer = tokenizer_of(name)
    pack(tokenizer, corpus, tmp_path / "ours")
    expected = [tokenizer.encode(text, split_special_tokens=True) for text in documents(1500)]
    data = megatron.IndexedDataset(str(tmp_path / "ours"))
    assert [data[i].tolist() for i in range(len(data))] == [row for row in expected if row]
    assert np.diff(data.document_indices).tolist() == [bool(row) for row in expected]

    builder = megatron.IndexedDatasetBuilder(str(tmp_path / "theirs.bin"), dtype=id_type)
    for row in expected:
        builder.add_document(row, [len(row)] if row else [])
    builder.finalize(str(tmp_path / "theirs.idx"))
    files = contents(tmp_path)
    assert (files["ours.bin"], files["ours.idx"]) == (files["theirs.bin"], files["theirs.idx"])
    assert rows_of(tmp_path / "theirs") == expected


def test_each_family_packs_as_it_encodes(family, corpus, tmp_path):
    pack(family, corpus / "a.jsonl", tmp_path / "out")
    pack(family, corpus / "a.jsonl", tmp_path / "bare", add_special_tokens=False)
    for name, adds in ("out", True), ("bare", False):
        rows = [
            family.encode(text, None, adds, split_special_tokens=True) if text else []
            for text in documents(600)
        ]
        assert rows_of(tmp_path / name) == rows


def test_special_tokens_stand_around_a_document_and_only_there(bert, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(json_lines(["a [SEP]", " ", "\ud7ff b"]))
    pack(bert, tmp_path / "in.jsonl", tmp_path / "out", eod=True)
    assert rows_of(tmp_path / "out") == [[101, 1037, 1031, 19802, 1033, 102], [], [101, 100, 1038, 102]]
    pack(bert, tmp_path / "in.jsonl", tmp_path / "other", eod="[unused0]")
    assert rows_of(tmp_path / "other")[2] == [101, 100, 1038, 102, 1]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, [64, 65]),
        ({"format": "bin"}, [64, 50256, 65, 50256]),
        ({"format": "npy"}, [64, 50256, 65, 50256]),
        ({"row_length": 2}, [64, 50256, 65, 50256]),
        ({"format": "bin", "eod": False}, [64, 65]),
    ],
)
def test_documents_are_kept_apart_where_the_output_does_not_record_their_ends(gpt2, save, options, ids):
    path = save("in.json", '["a", "", "b"]')
    pack(gpt2, path, path.with_name("out"), **options)
    assert flat(rows_of(path.with_name("out"), length=1)) == ids


def test_the_end_token_of_a_model_that_names_none(tokenizer_of, save):
    path = save("in.txt", "a")
    assert pack(tokenizer_of("yue2"), path, path.with_name("out"), format="bin").settings.eod == 151643


def test_rendered_chats_keep_their_control_tokens_and_end_once(gpt2, save):
    path = save("in.jsonl", json_lines(["", "a<|endoftext|>b", "a<|endoftext|>", "<|endoftext|>"]))
    pack(gpt2, path, path.with_name("out"), eod=True, split_special_tokens=False)
    assert rows_of(path.with_name("out")) == [[], [64, 50256, 65, 50256], [64, 50256], [50256]]


def test_a_job_that_version_1_finished_stays_finished(gpt2, corpus, tmp_path):
    pack(gpt2, corpus / "a.jsonl", tmp_path / "out")
    stored = json.loads((tmp_path / "out.manifest.json").read_bytes())
    stored |= {"version": 1, "settings": dict(list(stored["settings"].items())[:15])}
    (tmp_path / "out.manifest.json").write_text(json.dumps(stored))
    assert pack(gpt2, corpus / "a.jsonl", tmp_path / "out").version == 1


def test_a_unigram_model_finds_no_special_piece_in_the_text(t5, tmp_path):
    texts = ["a </s> b", *documents(20)]
    (tmp_path / "in.jsonl").write_bytes(json_lines(texts))
    pack(t5, tmp_path / "in.jsonl", tmp_path / "out", add_special_tokens=False)
    first, *others = rows_of(tmp_path / "out")
    assert t5.eos_token_id not in first and t5.convert_tokens_to_ids("/") in first
    assert others == [t5.encode(text, add_special_tokens=False) for text in texts[1:]]


def test_each_format_holds_the_same_ids(gpt2, corpus, gpt2_documents, tmp_path):
    for name in ("megatron", "bin", "npy", "parquet"):
        pack(gpt2, corpus, tmp_path / name, format=name, eod=True)
    assert rows_of(tmp_path / "megatron") == gpt2_documents
    assert np.fromfile(tmp_path / "bin.bin", np.uint16).tolist() == flat(gpt2_documents)
    assert np.load(tmp_path / "npy.npy").tolist() == flat(gpt2_documents)
    assert pyarrow.parquet.read_table(tmp_path / "parquet.parquet")["input_ids"].to_pylist() == gpt2_documents


@pytest.mark.parametrize("name", ["megatron", "bin", "npy", "parquet"])
def test_the_manifest_describes_the_files(gpt2, corpus, gpt2_documents, tmp_path, name):
    manifest = pack(gpt2, corpus, tmp_path / "out", format=name, **EVERYTHING)
    files = contents(tmp_path)
    stored = json.loads(files.pop("out.manifest.json"))
    assert {file.name: (file.size, file.xxh3_128) for file in manifest.files()} == {
        name: (len(content), xxhash.xxh3_128_hexdigest(content)) for name, content in files.items()
    }
    assert (stored["version"], stored["settings"]["tokenizer_fingerprint"]) == (2, gpt2.fingerprint)
    assert (stored["documents"], stored["tokens"]) == (1500, len(flat(gpt2_documents)))
    assert [entry["documents"] for entry in stored["inputs"]] == [600, 300, 400, 199, 1]


@pytest.mark.parametrize("name", ["megatron", "bin", "npy"])
def test_rows_of_one_length(gpt2, corpus, gpt2_documents, tmp_path, name):
    manifest = pack(gpt2, corpus, tmp_path / "out", format=name, eod=True, row_length=5000, shard_size=25_000)
    ids = flat(gpt2_documents)
    assert rows_of(tmp_path / "out") == [
        ids[start : start + 5000] for start in range(0, len(ids) - 4999, 5000)
    ]
    assert manifest.dropped_tokens == len(ids) % 5000
    if name == "npy":
        assert np.load(tmp_path / "out-00000.npy").shape == (2, 5000)


@pytest.mark.parametrize("size", [100, 30_000])
def test_shards_are_as_full_as_whole_documents_allow(gpt2, corpus, gpt2_documents, tmp_path, size):
    inputs, expected = corpus / "d.csv", gpt2_documents[1300:-1]
    shards = pack(gpt2, inputs, tmp_path / "out", eod=True, shard_size=size).splits["train"]
    assert rows_of(tmp_path / "out") == expected
    first = 0
    for shard in shards:
        held, first = expected[first : first + shard.rows], first + shard.rows
        assert shard.tokens and (2 * shard.tokens <= size or sum(map(bool, held)) == 1)
        assert first == len(expected) or 2 * (shard.tokens + len(expected[first])) > size


def test_shuffle_and_split_keep_every_document(gpt2, corpus, gpt2_documents, tmp_path):
    pack(gpt2, corpus, tmp_path / "out", **EVERYTHING)
    train, validation = rows_of(tmp_path / "out"), rows_of(tmp_path / "out", split="validation")
    assert sorted(train + validation) == sorted(gpt2_documents)
    assert 110 < len(validation) < 190
    places = [gpt2_documents.index(row) for row in train if row]
    assert abs(np.corrcoef(places, range(len(places)))[0, 1]) < 0.1
    assert abs(np.corrcoef(places[1:], places[:-1])[0, 1]) < 0.1
    pack(gpt2, corpus, tmp_path / "other", **EVERYTHING | {"seed": 6})
    assert rows_of(tmp_path / "other", split="validation") != validation


def test_the_bytes_depend_on_neither_workers_nor_step_sizes(gpt2, corpus, tmp_path, monkeypatch):
    pack(gpt2, corpus, tmp_path / "one/out", threads=1, **EVERYTHING)
    pack(gpt2, corpus, tmp_path / "many/out", threads=7, **EVERYTHING)
    monkeypatch.setattr(units, "UNIT_SIZE", 1 << 30)
    monkeypatch.setattr(records, "BLOCK_SIZE", 50_000)
    monkeypatch.setattr(arranging, "SHUFFLE_MEMORY", 1 << 30)
    pack(gpt2, corpus, tmp_path / "whole/out", **EVERYTHING)
    monkeypatch.setattr(arranging, "SHUFFLE_MEMORY", 2000)
    pack(gpt2, corpus, tmp_path / "piles/out", **EVERYTHING)
    first, *others = map(contents, tmp_path.iterdir())
    assert others == [first] * 3


def test_a_bad_record_stops_the_run_or_is_listed(gpt2, tmp_path, caplog):
    good = json_lines(documents(400))
    (tmp_path / "in.jsonl").write_bytes(good + b"\n{oops\n" + good + b'{"text": 1}')
    with pytest.raises(FileFormatError, match=r"in\.jsonl, line 402: this is not a whole JSON"):
        pack(gpt2, tmp_path / "in.jsonl", tmp_path / "out/a")
    assert list(contents(tmp_path / "out")) == ["a.unfinished"]
    manifest = pack(gpt2, tmp_path / "in.jsonl", tmp_path / "out/a", on_error="skip")
    assert "Resuming" in caplog.text
    assert (manifest.documents, manifest.skipped) == (800, 2)
    listed = (tmp_path / "out/a.skipped.jsonl").read_text().splitlines()
    assert [json.loads(line)["line"] for line in listed] == [402, 803]


def test_existing_output_is_replaced_only_on_request(gpt2, bert, tmp_path):
    source, prefix = tmp_path / "in.jsonl", tmp_path / "out/a"
    source.write_bytes(json_lines(documents(100)))
    manifest = pack(gpt2, source, prefix, shard_size=5000)
    before = contents(prefix.parent)
    assert pack(gpt2, source, prefix, shard_size=5000) == manifest
    with pytest.raises(UsageError, match="with shard_size 5000, not None"):
        pack(gpt2, source, prefix)
    with pytest.raises(UsageError, match="tokenizer_fingerprint"):
        pack(bert, source, prefix, shard_size=5000)
    os.utime(source, (1, 1))
    with pytest.raises(UsageError, match=r"in\.jsonl has changed"):
        pack(gpt2, source, prefix, shard_size=5000)
    assert contents(prefix.parent) == before

    pack(gpt2, source, prefix, format="npy", overwrite=True)
    assert sorted(contents(prefix.parent)) == ["a.manifest.json", "a.npy"]
    prefix.with_suffix(".npy").write_bytes(b"mine")
    with pytest.raises(UsageError, match="missing or damaged"):
        pack(gpt2, source, prefix, format="npy")
    prefix.with_suffix(".manifest.json").unlink()
    with pytest.raises(UsageError, match=r"a\.npy exists"):
        pack(gpt2, source, prefix, format="npy")


def test_output_and_inputs_may_share_a_folder(gpt2, tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a", None]}), tmp_path / "in.parquet")
    options = {"format": "parquet", "on_error": "skip", "overwrite": True}
    assert pack(gpt2, tmp_path, tmp_path / "out", **options) == pack(
        gpt2, tmp_path, tmp_path / "out", **options
    )
    with pytest.raises(UsageError, match="would replace the input"):
        pack(gpt2, tmp_path / "in.parquet", tmp_path / "in", **options)


def test_two_runs_cannot_share_an_output(gpt2, corpus, tmp_path):
    with Workspace(str(tmp_path / "out")).locked(), pytest.raises(UsageError, match="Another run"):
        pack(gpt2, corpus, tmp_path / "out")


def test_standard_input(gpt2, gpt2_documents, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json_lines(documents(200)))))
    pack(gpt2, "-", tmp_path / "out", eod=True)
    assert rows_of(tmp_path / "out") == gpt2_documents[:200]
    with pytest.raises(UsageError, match="may have changed"):
        pack(gpt2, "-", tmp_path / "out", eod=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"format": "zip"}, UsageError, "one of 'megatron'"),
        ({"row_length": 0}, UsageError, "row_length cannot be 0"),
        ({"shard_size": "1GB"}, UsageError, "shard_size cannot be '1GB'"),
        ({"validation": 1}, UsageError, "validation cannot be 1"),
        ({"validation": float("nan")}, UsageError, "validation cannot be nan"),
        ({"threads": 0}, UsageError, "threads"),
        ({"eod": "<nothing>"}, UsageError, "not in the vocabulary"),
        ({"eod": 3}, InputTypeError, "token's text"),
        ({"validation": 1e-9}, UsageError, "validation split would be empty"),
        ({"row_length": 10**9}, UsageError, "train split would be empty"),
        ({"field": "body", "on_error": "skip"}, FileFormatError, "no tokens"),
        ({"max_document_size": 10}, LimitError, "more than 10 bytes"),
    ],
)
def test_what_cannot_be_done_is_refused(gpt2, corpus, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        pack(gpt2, corpus / "a.jsonl", tmp_path / "out", **options)
    assert set(contents(tmp_path)) <= {"out.unfinished"}
