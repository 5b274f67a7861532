import json
import pickle
import shutil
import struct
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support.corpora import json_lines

from piecework import (
    FileFormatError,
    MissingFileError,
    PieceworkError,
    TokenDataset,
    UnsupportedError,
    UsageError,
    pack,
)


@pytest.fixture(scope="module")
def packed(gpt2, corpus, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("packed") / "out"
    pack(gpt2, corpus, prefix, eod=True, shard_size=4000)
    return prefix


@pytest.fixture
def tiny(gpt2, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(json_lines(["a b", "", "c"]))
    pack(gpt2, tmp_path / "in.jsonl", tmp_path / "out")
    return tmp_path / "out"


def test_documents_by_position(packed, gpt2_documents):
    data = TokenDataset(packed)
    assert len(data) == 1500 and data[0].dtype == np.int64
    for position in (0, 7, np.int64(900), -1):
        assert data[position].tolist() == gpt2_documents[position]
    with pytest.raises(IndexError):
        data[1500]


def test_windows_cross_documents_and_shards(packed, gpt2_documents):
    ids = list(chain.from_iterable(gpt2_documents))
    assert np.concatenate(list(TokenDataset(packed, length=4500))).tolist() == ids[: len(ids) // 4500 * 4500]


def test_a_pickle_holds_no_ids(packed):
    data = TokenDataset(f"{packed}.manifest.json")
    expected, state = [row.tolist() for row in data], pickle.dumps(data)
    assert len(state) < 50_000 and [row.tolist() for row in pickle.loads(state)] == expected


def test_a_torch_loader_with_workers(packed):
    torch = pytest.importorskip("torch")
    data = TokenDataset(packed, length=512)
    batches = torch.cat(list(torch.utils.data.DataLoader(data, batch_size=64, num_workers=1)))
    assert batches.dtype == torch.int64 and np.array_equal(batches, list(data))


def test_megatron_documents_of_several_sequences(tmp_path):
    np.arange(6, dtype="<i4").tofile(tmp_path / "a.bin")
    index = struct.pack("<9sQBQQ3i3q3q", b"MMIDIDX", 1, 4, 3, 3, 1, 2, 3, 0, 4, 12, 0, 2, 3)
    (tmp_path / "a.idx").write_bytes(index)
    assert [row.tolist() for row in TokenDataset(tmp_path / "a.idx")] == [[0, 1, 2], [3, 4, 5]]


def test_files_of_version_1_are_still_read_and_written(gpt2, tmp_path):
    kept = Path(__file__).parent / "version_1"
    (tmp_path / "in.jsonl").write_bytes(json_lines([*"abcdefg", "", "Hello world"]))
    pack(gpt2, tmp_path / "in.jsonl", tmp_path / "out", eod=True, shuffle=True, validation=0.3)
    for split in ("train", "validation"):
        old, new = (
            [row.tolist() for row in TokenDataset(folder / "out", split)] for folder in (kept, tmp_path)
        )
        assert old == new
    assert (kept / "out.idx").read_bytes() == (tmp_path / "out.idx").read_bytes()


def test_what_cannot_be_served(gpt2, tiny, tmp_path):
    for name in ("bin", "parquet"):
        pack(gpt2, tmp_path / "in.jsonl", tmp_path / name, format=name, eod=False)
    assert TokenDataset(tmp_path / "bin", length=3)[0].tolist() == gpt2.encode("a b") + gpt2.encode("c")
    with pytest.raises(UsageError, match="Pass length="):
        TokenDataset(tmp_path / "bin")
    with pytest.raises(UnsupportedError, match="Parquet"):
        TokenDataset(tmp_path / "parquet")
    with pytest.raises(UsageError, match="no split 'validation'"):
        TokenDataset(tiny, split="validation")
    with pytest.raises(MissingFileError, match="Found neither"):
        TokenDataset(tmp_path / "none")
    tiny.with_suffix(".bin").write_bytes(b"\0\0")
    with pytest.raises(FileFormatError, match="cut short"):
        TokenDataset(tiny)


@pytest.mark.parametrize(
    "name", ["../out.bin", "/tmp/out.bin", "sub/out.bin", "..\\out.bin", "C:out.bin", ".."]
)
def test_a_manifest_names_only_files_beside_it(tiny, name):
    path = tiny.with_suffix(".manifest.json")
    path.write_text(path.read_text().replace('"out.bin"', json.dumps(name)))
    with pytest.raises(FileFormatError, match="manifest's folder"):
        TokenDataset(tiny)


def test_overwriting_spares_the_files_of_another_output(gpt2, tiny, tmp_path):
    shutil.copy(tiny.with_suffix(".manifest.json"), tmp_path / "copy.manifest.json")
    pack(gpt2, tmp_path / "in.jsonl", tmp_path / "copy", overwrite=True)
    assert len(TokenDataset(tiny)) == 3


def test_a_newer_manifest_is_refused(tiny):
    tiny.with_suffix(".manifest.json").write_text('{"version": 3}')
    with pytest.raises(UnsupportedError, match="format 3"):
        TokenDataset(tiny)


@pytest.mark.parametrize("suffix", [".idx", ".manifest.json"])
def test_damage_is_refused_or_harmless(tiny, suffix):
    path = tiny.with_suffix(suffix)
    sound, ids = path.read_bytes(), np.concatenate(list(TokenDataset(tiny)))

    @settings(max_examples=200)
    @given(st.integers(0, len(sound)), st.integers(0, 8), st.binary(max_size=8))
    def check(place, removed, inserted):
        path.write_bytes(sound[:place] + inserted + sound[place + (removed or len(inserted)) :])
        try:
            data = TokenDataset(tiny)
        except PieceworkError:
            return
        assert np.array_equal(np.concatenate(list(data)), ids)

    check()
