"""A GGUF file by hub name, from a stand-in for the hub on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.gguf_files import gguf, small_bpe

import piecework

NAME = "maker/tiny-GGUF"
SIZE = 40 << 30


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files`, each as if weights followed it, and counts the bytes of them that it sends."""

    def do_GET(self):
        files = self.server.files
        if "/resolve/" in self.path:
            start, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
            self.server.sent += last + 1 - start
            content = files[self.path.rpartition("/")[2]][start : last + 1]
            return self.reply(content.ljust(last + 1 - start, b"\0"), 206)
        listing = [{"type": "file", "path": name, "size": SIZE, "oid": "0" * 40} for name in files]
        info = {"id": NAME, "sha": self.server.commit, "siblings": [{"rfilename": name} for name in files]}
        return self.reply(
            json.dumps(listing if re.search("/tree/|/paths-info/", self.path) else info).encode()
        )

    def do_HEAD(self):
        self.reply(b"", 403)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def reply(self, content, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.sent, server.commit = {}, 0, "a" * 40
        where = {"endpoint": f"http://127.0.0.1:{server.server_port}", "cache_dir": tmp_path, "token": False}
        server.load = lambda **options: piecework.load(NAME, **where, **options)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_only_the_metadata_is_fetched_and_only_once(hub):
    hub.files = dict.fromkeys(
        ["tiny.Q4_0.gguf", "tiny.Q8_0.gguf"], gguf({"x": bytes(3 << 20)}, **small_bpe())
    )
    with pytest.raises(piecework.MissingFileError, match=NAME):
        hub.load(local_files_only=True)
    assert hub.load().encode("ab ab") == [256, 257]
    assert hub.load().name_or_path == NAME
    assert hub.load(local_files_only=True).encode("ab") == [256]
    assert hub.sent == 4 << 20


def test_a_new_commit_is_fetched_anew(hub):
    hub.files = {"tiny.gguf": gguf(**small_bpe())}
    assert hub.load().encode("ab") == [256]
    hub.files, hub.commit = {"tiny.gguf": gguf(**small_bpe(add_eos_token=True))}, "b" * 40
    assert hub.load().encode("ab") == hub.load(local_files_only=True).encode("ab") == [256, 258]


def test_one_of_several_models_must_be_named(hub):
    hub.files = {"a.gguf": gguf(**small_bpe()), "b.gguf": gguf(**small_bpe(add_eos_token=True))}
    with pytest.raises(piecework.UsageError, match=r"a\.gguf, b\.gguf"):
        hub.load()
    assert hub.load(gguf_file="b.gguf").encode("ab") == [256, 258]
    with pytest.raises(piecework.MissingFileError, match=r"c\.gguf"):
        hub.load(gguf_file="c.gguf")


def test_a_file_of_another_kind_is_refused_by_its_start(hub):
    hub.files = {"tiny.gguf": b"<!doctype html>"}
    with pytest.raises(piecework.FileFormatError, match=rf"{NAME}/tiny\.gguf: this is no GGUF"):
        hub.load()


def test_it_does_not_stand_in_for_a_tokenizer_json_that_cannot_be_fetched(hub):
    hub.files = {"tiny.gguf": gguf(**small_bpe()), "tokenizer.json": b""}
    with pytest.raises(piecework.MissingFileError, match="cannot be fetched"):
        hub.load()
