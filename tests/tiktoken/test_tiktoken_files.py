"""Encodings by name, and their files. OpenAI's place is taken by a server on this machine."""

import hashlib
import json
import pickle
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import tiktoken as original
import tiktoken.load as original_load
from support import models, small
from tiktoken_ext import openai_public

import piecework
from piecework import tiktoken
from piecework.formats.encodings import OPENAI
from piecework.tiktoken import load, registry

FILE = small.tiktoken_file(small.RANKS)
HASH = hashlib.sha256(FILE).hexdigest()
PATH = "/encodings/cl100k_base.tiktoken"
REAL_HOST = registry._HOST


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        data = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(data) + self.server.withheld))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """It has a small file as cl100k_base's. The cache is empty, and no encoding has been made."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.withheld = {PATH: FILE}, [], 0
        server.address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(registry, "_HOST", server.address)
        monkeypatch.setattr(registry, "ENCODINGS", {})
        monkeypatch.setattr(
            registry, "OPENAI", {**OPENAI, "cl100k_base": OPENAI["cl100k_base"].replace(sha256=HASH)}
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", openai_public.ENCODING_CONSTRUCTORS)
def test_an_encoding_has_tiktokens_files_hashes_pattern_and_special_tokens(name, monkeypatch):
    asked = []

    def ask(*arguments, **keywords):
        asked.extend([*arguments, *keywords.values()])
        return FILE

    monkeypatch.setattr(registry, "_HOST", REAL_HOST)  # Its addresses are only noted, by `ask`.
    monkeypatch.setattr(registry, "OPENAI", OPENAI)
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", ask)
    monkeypatch.setattr(load, "read_file_cached", ask)
    monkeypatch.setattr(openai_public, "data_gym_to_mergeable_bpe_ranks", ask)
    ours, theirs = registry._openai(name), getattr(openai_public, name)()
    assert sorted(asked[: len(asked) // 2]) == sorted(asked[len(asked) // 2 :])
    for key in ("name", "pat_str", "special_tokens"):
        assert ours[key] == theirs[key]


def test_names_and_models_are_tiktokens():
    assert tiktoken.list_encoding_names() == original.list_encoding_names()
    assert tiktoken.model.MODEL_TO_ENCODING == original.model.MODEL_TO_ENCODING
    assert tiktoken.model.MODEL_PREFIX_TO_ENCODING == original.model.MODEL_PREFIX_TO_ENCODING
    for model in (f"{prefix}x" for prefix in original.model.MODEL_PREFIX_TO_ENCODING):
        assert tiktoken.encoding_name_for_model(model) == original.encoding_name_for_model(model)
    with pytest.raises(KeyError, match="gpt-0"):
        tiktoken.encoding_for_model("gpt-0")
    for name in ("gpt-4", None, []):
        with pytest.raises(ValueError, match="Unknown encoding"):
            tiktoken.get_encoding(name)


def test_an_encoding_is_fetched_once_and_pickled_by_name(server):
    encoding = tiktoken.encoding_for_model("gpt-4")
    assert encoding.encode("hello<|endoftext|>", allowed_special="all") == [259, 100257]
    assert encoding is tiktoken.get_encoding("cl100k_base")
    pickled = pickle.dumps(encoding)
    registry.ENCODINGS.clear()
    assert len(pickled) < 100
    assert pickle.loads(pickled).encode("hello") == [259]
    assert server.asked == [PATH]


@pytest.mark.parametrize("variable", ["TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR", None])
@pytest.mark.parametrize("order", [(load, original_load), (original_load, load)], ids=["ours", "theirs"])
def test_the_cache_is_shared_with_tiktoken(server, tmp_path, monkeypatch, variable, order):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.delenv("DATA_GYM_CACHE_DIR", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "chosen"))
    first, second = (module.load_tiktoken_bpe(server.address + PATH, HASH) for module in order)
    assert first == second
    assert server.asked == [PATH]


def test_an_empty_name_turns_the_cache_off(server, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    assert [load.read_file_cached(server.address + PATH) for _ in range(2)] == [FILE, FILE]
    assert server.asked == [PATH, PATH]


def test_a_damaged_entry_is_fetched_again(server, tmp_path):
    load.read_file_cached(server.address + PATH)
    [entry] = (tmp_path / "cache").iterdir()
    entry.write_bytes(FILE[:-9])
    assert tiktoken.get_encoding("cl100k_base").encode("hello") == [259]
    assert entry.read_bytes() == FILE


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"files": {PATH: FILE[:-9]}}, ValueError, "Hash mismatch"),
        ({"files": {}}, OSError, "404.*To work offline, save it as .*cache"),
        ({"withheld": 9}, OSError, "9 more expected"),
        ({"withheld": 1 << 40}, piecework.LimitError, "512 MiB"),
    ],
)
def test_a_bad_download_is_refused_and_not_cached(server, tmp_path, change, error, message):
    vars(server).update(change)
    with pytest.raises(error, match=message):
        tiktoken.get_encoding("cl100k_base")
    assert not (tmp_path / "cache").exists()


def test_only_a_chosen_cache_must_be_writable(server, tmp_path, monkeypatch):
    for name in ("cache", "data-gym-cache"):
        (tmp_path / name).touch()
    with pytest.raises(piecework.OutputError, match="Cannot cache"):
        load.read_file_cached(server.address + PATH)
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert load.read_file_cached(server.address + PATH) == FILE


def test_a_local_file_is_read_anew_and_checked(tmp_path):
    for ranks in ({b"a": 1, b"b": 0}, {b"c": 0}):
        load.dump_tiktoken_bpe(ranks, tmp_path / "mine.tiktoken")
        assert load.load_tiktoken_bpe(tmp_path / "mine.tiktoken") == ranks
    with pytest.raises(ValueError, match="Hash mismatch"):
        load.load_tiktoken_bpe(tmp_path / "mine.tiktoken", HASH)


def test_gpt2_is_made_of_its_two_files(server, tmp_path):
    merges, vocab = (models.folder("gpt2") / name for name in ("merges.txt", "vocab.json"))
    ids = json.loads(vocab.read_bytes())
    server.files["/gpt-2/encodings/main/vocab.bpe"] = merges.read_bytes()
    server.files["/gpt-2/encodings/main/encoder.json"] = json.dumps(ids).encode()
    load.dump_tiktoken_bpe(tiktoken.get_encoding("gpt2")._mergeable_ranks, tmp_path / "r50k")
    assert hashlib.sha256((tmp_path / "r50k").read_bytes()).hexdigest() == OPENAI["r50k_base"].sha256

    (tmp_path / "swapped.json").write_text(json.dumps({**ids, "!": 1, '"': 0}))
    with pytest.raises(piecework.FileFormatError, match=r"swapped\.json"):
        load.data_gym_to_mergeable_bpe_ranks(merges, tmp_path / "swapped.json")
    assert (
        load.data_gym_to_mergeable_bpe_ranks(merges, tmp_path / "swapped.json", None, None, True)[b"!"] == 1
    )


def test_a_plug_in_adds_an_encoding(tmp_path, monkeypatch, request):
    (tmp_path / "tiktoken_ext").mkdir()
    (tmp_path / "tiktoken_ext/mine.py").write_text(
        "ranks = {bytes([byte]): byte for byte in range(256)}\n"
        "arguments = dict(name='mine', pat_str='.', mergeable_ranks=ranks, special_tokens={})\n"
        "ENCODING_CONSTRUCTORS = {'mine': lambda: arguments}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(registry._plugged_in.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("tiktoken_ext.mine"))
    registry._plugged_in.cache_clear()
    assert tiktoken.list_encoding_names()[-1] == "mine"
    assert tiktoken.get_encoding("mine").encode("ab") == [97, 98]
