"""Every kind of file, as editors and checkouts leave it."""

import io
import random

import pytest
from support import small
from support.texts import PROSE

import piecework
from piecework import files, jieba
from piecework.recipe.record import Lazy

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
    ("pegasus", "added_tokens.json"),
    ("roberta", "merges.txt"),
    ("tiktoken", "ranks.tiktoken"),
    ("bert", "config.json"),
    ("bert", "additional_chat_templates/tools.jinja"),
]
WRITTEN = {
    "ranks.tiktoken": small.tiktoken_file(small.RANKS),
    "config.json": b'{\n"model_type": "distilbert"\n}\n',
    "additional_chat_templates/tools.jinja": b"{{ 1 }}\n{{ 2 }}",
}
WORDS = "量子 50 n\n茶壶 30\n量子茶壶 90 n\n"
HARMLESS = {
    "bom": lambda content: content.encode("utf-8-sig"),
    "crlf": lambda content: content.replace("\n", "\r\n").encode(),
    "cr": lambda content: content.replace("\n", "\r").encode(),
    "utf-16": lambda content: content.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda content: f"\ufeff{content}".encode("utf-16-be"),
    "utf-32": lambda content: content.encode("utf-32"),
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
    if name in WRITTEN:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(WRITTEN[name])
    if family == "tiktoken":
        small.write(folder, tokenizer_config={"pattern": r"\S+|\s"})
    if not (folder / name).exists():
        tokenizer = piecework.load(folder, family, chat_template="{{ 1 }}\n{{ 2 }}", **CONFIG)
        tokenizer.add_tokens(["渡轮"])
        tokenizer.save_pretrained(folder)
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


def jieba_of(path, is_whole):
    cutter = jieba.Tokenizer(path if is_whole else None)
    if not is_whole:
        cutter.load_userdict(path)
    return cutter.total, cutter.lcut("量子茶壶很贵")


@pytest.mark.parametrize("is_whole", [True, False], ids=["dictionary", "user words"])
def test_jiebas_files_read_the_same_or_name_the_cause(tmp_path, is_whole):
    path = tmp_path / "words.txt"
    path.write_bytes(WORDS.encode())
    clean = jieba_of(path, is_whole)
    for way, resave in HARMLESS.items():
        path.write_bytes(resave(WORDS))
        assert jieba_of(path, is_whole) == clean, way
    for cause in HARMFUL.keys() - {"is empty"}:
        path.write_bytes(HARMFUL[cause](WORDS.encode()))
        with pytest.raises(piecework.FileFormatError, match=f"words.txt.*{cause}"):
            jieba_of(path, is_whole)


def test_an_open_lfs_pointer_is_no_list_of_words():
    with pytest.raises(piecework.FileFormatError, match="Git LFS"):
        jieba.Tokenizer().load_userdict(io.BytesIO(HARMFUL["Git LFS"](b"")))


@pytest.mark.parametrize("name", ["out.manifest.json", "out.idx", "out.bin"])
def test_token_files_after_a_checkout(tmp_path, name):
    (tmp_path / "in.txt").write_text("hello a b")
    piecework.pack(small.load(tmp_path / "model", "bert"), tmp_path / "in.txt", tmp_path / "out")
    manifest = tmp_path / "out.manifest.json"
    content, ids = manifest.read_text(), piecework.TokenDataset(manifest)[0].tolist()
    for way, resave in HARMLESS.items():
        manifest.write_bytes(resave(content))
        assert piecework.TokenDataset(manifest)[0].tolist() == ids, way
    (tmp_path / name).write_bytes(HARMFUL["Git LFS"](b""))
    with pytest.raises(piecework.FileFormatError, match=f"{name} is a Git LFS pointer"):
        piecework.TokenDataset(manifest)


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
        sparse.truncate(files.MAX_FILE_SIZE + 1)
    with pytest.raises(piecework.LimitError, match=r"vocab\.txt"):
        piecework.load(tmp_path, "bert")


def test_content_is_parsed_once_when_new_and_then_only_on_demand(tmp_path, monkeypatch):
    monkeypatch.setenv("PIECEWORK_CACHE", str(tmp_path / "cache"))
    parsed = []

    def parse(file):
        parsed.append(file.name)
        return file.lines()

    assert Lazy.read(files.TextFile("first", b"a\nb"), "lines", parse).value == ["a", "b"]
    second = Lazy.read(files.TextFile("second", b"a\nb"), "lines", parse)
    assert parsed == ["first"]
    assert second.value == ["a", "b"]


def test_a_loaded_tokenizer_does_not_see_later_edits(tmp_path):
    small.load(tmp_path, "speech2text2")
    warm = piecework.load(tmp_path, "speech2text2")
    (tmp_path / "merges.txt").write_text("x y\n")
    assert len(warm.bpe_ranks) == 60
