"""Folders, and the archives that are read as folders are."""

import gzip
import io
import lzma
import sys
import tarfile
import zipfile

import pytest
from support.corpora import json_lines, parquet, texts_of

from piecework import FileFormatError, LimitError, MissingFileError, TokenDataset, pack
from piecework.corpus import ReadOptions, archives, read_documents


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


@pytest.fixture(params=["folder", "zip", "tar", "tar.gz", "zip through a pipe"])
def folder_of(request, save, tmp_path, monkeypatch):
    def make(files):
        if request.param == "folder":
            for name, content in files.items():
                save(f"in/{name}", content)
            return tmp_path / "in"
        content = zipped(files) if "zip" in request.param else tarred(files)
        if "pipe" in request.param:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
            return "-"
        return save(f"in.{request.param}", gzip.compress(content) if "gz" in request.param else content)

    return make


def test_data_is_read_and_the_rest_left_out(folder_of, caplog):
    data = {
        "_posts/a.md": b"a",
        "b.csv.gz": gzip.compress(b"text\nb"),
        "c/d.parquet": parquet({"text": ["c"]}),
        "e.json": b'["d"]',
    }
    litter = (
        "_SUCCESS",
        "_temporary/0/a.txt",
        ".git/c.txt",
        "__MACOSX/a.txt",
        "~$a.xlsx",
        "README.md",
        "d.py",
    )
    assert texts_of(folder_of(data | dict.fromkeys(litter, b"x"))) == list("abcd")
    assert "left out 2" in caplog.text


@pytest.mark.parametrize("name", ["AA/wiki_00", "part-00001", "train.en", "b.jsonl.1", "b.gz"])
def test_a_file_whose_name_says_nothing_is_not_dropped(folder_of, name):
    files = {name: json_lines("a"), "z.jsonl": json_lines("b")}
    with pytest.raises(FileFormatError, match=f"{name}.*--input-format"):
        texts_of(folder_of(files))
    assert texts_of(folder_of(files), input_format="jsonl") == ["a", "b"]


def test_a_bad_record_is_named_by_its_file_and_line(folder_of, gpt2, tmp_path):
    files = {"a.jsonl": json_lines("ab"), "b.jsonl": json_lines("c") + b"{"}
    with pytest.raises(FileFormatError, match=r"/b\.jsonl, line 2"):
        texts_of(folder_of(files))
    pack(gpt2, folder_of(files), tmp_path / "out", on_error="skip")
    assert '/b.jsonl", "line": 2' in (tmp_path / "out.skipped.jsonl").read_text()
    assert list(map(gpt2.decode, TokenDataset(tmp_path / "out"))) == ["a", "b", "c"]


def test_folders_and_globs_are_read_in_order(save, tmp_path):
    for name in ("b/2.txt", "b/1.txt", "a.txt", "README.md", ".git/c.txt", "d.py", "_temporary/1.txt"):
        save(name, name)
    assert texts_of(tmp_path) == ["a.txt", "b/1.txt", "b/2.txt"]
    assert texts_of(f"{tmp_path}/**/[12].txt") == ["b/1.txt", "b/2.txt"]
    assert texts_of([tmp_path / "_temporary", tmp_path / "a.txt"]) == ["a.txt"]
    assert texts_of(f"{tmp_path}/_temporary/*") == ["_temporary/1.txt"]
    assert len(texts_of(f"{tmp_path}/**")) == len(texts_of(tmp_path, input_format="text")) == 5
    for missing in ("none.txt", "*.csv"):
        with pytest.raises(MissingFileError):
            texts_of(tmp_path / missing)


def test_an_archive_is_not_read_beside_what_came_out_of_it(save, tmp_path):
    save("all.zip", zipped({"a.txt": b"a"}))
    assert texts_of(tmp_path) == ["a"]
    save("a.txt", "a")
    with pytest.raises(FileFormatError, match="read twice"):
        texts_of(tmp_path)


def test_a_dataset_saved_to_disk(tmp_path, caplog):
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_dict({"text": list("abcd")})
    datasets.DatasetDict(train=data).save_to_disk(tmp_path, num_shards={"train": 2})
    datasets.load_from_disk(tmp_path).map(lambda _: {"text": "cached"})
    assert any(tmp_path.rglob("cache-*"))
    assert texts_of(tmp_path) == list("abcd") and "left out" not in caplog.text


def test_archives_within_archives_and_after_one_another(save):
    inner = lzma.compress(tarred({"a.txt": b"a"}))
    path = save("all.tar", tarred({"1.tar.xz": inner}) + tarred({"2.zip": zipped({"b.txt": b"b"})}))
    assert list(read_documents(path, ReadOptions())) == [
        ("a", f"{path}/1.tar.xz/a.txt", 1),
        ("b", f"{path}/2.zip/b.txt", 1),
    ]


TWO = {"a.txt": b"first", "b.txt": b"second"}
TAR, ZIP = tarred(TWO), zipped(TWO)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((TAR[:size], "cut short") for size in (514, 1024, 1100, 1538, 2048)),
        (TAR.replace(b"b.txt", b"c.txt"), "damaged"),
        (gzip.compress(TAR)[:-4], "gzip data is damaged"),
        (ZIP[:-30], "cut short"),
        (ZIP[:36] + b"x" + ZIP[37:], "a.txt cannot be unpacked"),
        (zipped({"[Content_Types].xml": b"", "word/document.xml": b""}), "a document that cannot be read"),
        (zipped({"README": b"a"}), "no file to read"),
    ],
    ids=lambda value: len(value),
)
def test_an_archive_that_cannot_be_read_whole(save, content, message):
    with pytest.raises(FileFormatError, match=message):
        texts_of(save("all", content))


def test_unpacking_has_limits(save, monkeypatch):
    content = b"a"
    for number in range(archives.MOST_LAYERS + 1):
        content = zipped({"a.zip" if number else "a.txt": content})
    with pytest.raises(LimitError, match="8 layers"):
        texts_of(save("a.zip", content))
    monkeypatch.setattr(archives, "UNPACKED_ALLOWANCE", 1000)
    for content in (lzma.compress(b"a\n" * 10**6), zipped({"a.txt": b"a" * 10**6})):
        with pytest.raises(LimitError, match="500 times its size"):
            texts_of(save("a.txt", content), text_unit="line")
