"""Every kind of file, as editors and checkouts leave it."""

import random

import pytest
from support import small
from support.texts import PROSE

import piecework
from piecework.formats import text

CONFIG = {"model_max_length": 77, "pad_token": "的"}
FILES = [
    ("bert", "vocab.txt"),
    ("roformer", "vocab.txt"),
    ("pegasus", "vocab.txt"),
    ("speech2text2", "vocab.json"),
    ("speech2text2", "merges.txt"),
    ("gpt2", "vocab.json"),
    ("gpt2", "merges.txt"),
    ("yue2", "qwen.tiktoken"),
    ("gpt2", "tokenizer.json"),
    ("gpt2", "tokenizer_config.json"),
    ("gpt2", "chat_template.jinja"),
    ("pegasus", "special_tokens_map.json"),
]
HARMLESS = {
    "bom": lambda content: content.encode("utf-8-sig"),
    "crlf": lambda content: content.replace("\n", "\r\n").encode(),
    "cr": lambda content: content.replace("\n", "\r").encode(),
    "utf-16": lambda content: content.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda content: f"\ufeff{content}".encode("utf-16-be"),
    "no last newline": lambda content: content.removesuffix("\n").encode(),
}
HARMFUL = {
    "is empty": lambda data: b"",
    "Git LFS": lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "web page": lambda data: b"<!DOCTYPE html>\n<html></html>",
    "not valid UTF-8": lambda data: random.Random(0).randbytes(999),
    "cut short": lambda data: data[: len(data) // 2].decode(errors="ignore").encode() + "天".encode()[:2],
    "without a byte order mark": lambda data: data.decode().encode("utf-16-le"),
}


def folder_with(tmp_path, family, name):
    folder = small.write(tmp_path, family)
    if not (folder / name).exists():
        piecework.load(folder, family, chat_template="{{ 1 }}\n{{ 2 }}", **CONFIG).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("family", "name"), FILES)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, family, name):
    folder = folder_with(tmp_path, family, name)
    clean, content = piecework.load(folder, family), (folder / name).read_bytes().decode()
    for way, resave in HARMLESS.items():
        (folder / name).write_bytes(resave(content))
        loaded = piecework.load(folder, family)
        assert loaded.__getstate__() == clean.__getstate__(), way
        assert loaded(PROSE) == clean(PROSE), way


@pytest.mark.parametrize(("family", "name"), FILES)
def test_a_damaged_file_fails_the_load_with_its_name_and_the_cause(tmp_path, family, name):
    folder = folder_with(tmp_path, family, name)
    data = (folder / name).read_bytes()
    for cause, damage in HARMFUL.items():
        (folder / name).write_bytes(damage(data))
        with pytest.raises(piecework.FileFormatError, match=f"{name}.*{cause}"):
            piecework.load(folder, family)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"a": 1,\n"b" 2, "and more": 3}', "line 3: this is not valid JSON"),
        ('{\n"a": 1,\n"b', "line 3.*cut short"),
        ("[1]", "expected a JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a": -1}', "from token to id"),
        ('{"a": 1.5}', "from token to id"),
        ('{"a": 4000000000}', "from token to id"),
        ("{}", "is empty"),
    ],
    ids=range(8),
)
def test_json_errors(tmp_path, content, message):
    (tmp_path / "vocab.json").write_text(content)
    with pytest.raises(piecework.FileFormatError, match=message):
        piecework.load(tmp_path, "speech2text2")


def test_another_encoding_is_reported_with_its_line(tmp_path):
    (tmp_path / "vocab.txt").write_bytes("[UNK]\na\n天气\nb\n".encode("gbk"))
    with pytest.raises(piecework.FileFormatError, match=r"line 3.*another encoding"):
        piecework.load(tmp_path, "bert")


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "vocab.txt").open("wb") as sparse:
        sparse.truncate(text.MAX_FILE_SIZE + 1)
    with pytest.raises(piecework.LimitError, match=r"vocab\.txt"):
        piecework.load(tmp_path, "bert")


def test_content_is_parsed_once_when_new_and_then_only_on_demand(tmp_path, monkeypatch):
    monkeypatch.setenv("PIECEWORK_CACHE", str(tmp_path / "cache"))
    parsed = []

    def parse(file):
        parsed.append(file.name)
        return file.lines()

    assert text.TextFile("first", b"a\nb").lazy("lines", parse).value == ["a", "b"]
    second = text.TextFile("second", b"a\nb").lazy("lines", parse)
    assert parsed == ["first"]
    assert second.value == ["a", "b"]


def test_a_loaded_tokenizer_does_not_see_later_edits(tmp_path):
    small.load(tmp_path, "speech2text2")
    warm = piecework.load(tmp_path, "speech2text2")
    (tmp_path / "merges.txt").write_text("x y\n")
    assert len(warm.bpe_ranks) == 60
