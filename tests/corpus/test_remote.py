"""Inputs behind URLs: stores in memory, and a web server on this machine."""

import contextlib
import gzip
import http.server
import threading
import time
import zipfile
from typing import ClassVar

import aiohttp
import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support.corpora import json_lines

from piecework import MissingFileError, PieceworkError
from piecework.corpus import ReadOptions, read_documents
from piecework.corpus.sources import find_sources

CSV = b"id,text\n1,c\n"


def texts_of(url):
    return [document.text for document in read_documents(url, ReadOptions())]


class HostedStore(MemoryFileSystem):
    """Like SFTP or HDFS, its URLs name a host. Like S3, it keeps its listings."""

    protocol = "hosted"
    store: ClassVar = {}
    pseudo_dirs: ClassVar = [""]

    def __init__(self, host):
        super().__init__()
        if host != "here":
            raise RuntimeError("no credentials")

    @classmethod
    def _strip_protocol(cls, path):
        return fsspec.utils.infer_storage_options(path)["path"].rstrip("/")

    @staticmethod
    def _get_kwargs_from_urls(path):
        return {"host": fsspec.utils.infer_storage_options(path).get("host")}

    def ls(self, path, detail=True, **options):
        entries = self.dircache.setdefault(path, super().ls(path, detail=True))
        return entries if detail else [entry["name"] for entry in entries]

    def find(self, path, **options):
        return fsspec.AbstractFileSystem.find(self, path, **options)

    def invalidate_cache(self, path=None):
        self.dircache.clear()


@pytest.fixture
def hosted():
    fsspec.register_implementation("hosted", HostedStore, clobber=True)
    store = HostedStore("here")
    store.store.clear()
    store.pipe({"/data/a.jsonl": json_lines("ab"), "/data/b/c.csv.gz": gzip.compress(CSV)})
    return store


@pytest.mark.parametrize("start", ["memory://", "memory:///", "hosted://here/"])
def test_files_folders_and_globs(hosted, start):
    fsspec.filesystem("memory").pipe({path: hosted.cat(path) for path in hosted.store})
    assert texts_of(f"{start}data") == texts_of(f"{start}data/") == ["a", "b", "c"]
    assert texts_of(f"{start}data/*.jsonl") == ["a", "b"]
    assert texts_of(f"{start}data/b/c.csv.gz") == ["c"]


def test_a_file_that_is_new_since_the_last_listing(hosted):
    assert len(texts_of("hosted://here/data")) == 3
    hosted.pipe("/data/d.txt", b"d")
    assert len(texts_of("hosted://here/data")) == 4


def test_chained_urls(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in {"a.jsonl": json_lines("ab"), "c.csv": CSV, ".hidden.txt": b"h"}.items():
            archive.writestr(name, content)
    url = (tmp_path / "all.zip").as_uri()
    assert texts_of(f"zip://c.csv::{url}") == texts_of(f"zip://*.csv::{url}") == ["c"]
    assert texts_of(f"zip://::{url}") == ["a", "b", "c"]


def test_a_stores_own_errors_become_messages(hosted):
    with pytest.raises(MissingFileError, match="hosted://me@there/data: RuntimeError: no credentials"):
        texts_of("hosted://me:secret@there/data")
    with pytest.raises(PieceworkError, match="nowhere"):
        texts_of("nowhere://bucket")


def test_names_hold_no_password(hosted):
    [source] = find_sources("hosted://me:secret@here/data/*.jsonl", None)
    assert source.name == "hosted://me@here/data/a.jsonl"


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves no ranges, and only to a request that keeps its signature as it was written."""

    body = json_lines("ab") * 30_000

    def do_HEAD(self):
        self.send_response(200 if self.path.endswith("?signature=a%2Fb") else 403)
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body[:9])
        time.sleep(0.3 if self.path.startswith("/slow") else 0)
        if not self.path.startswith("/cut"):
            with contextlib.suppress(ConnectionError):
                self.wfile.write(self.body[9:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_may_outlast_the_default_time_of_aiohttp(server, monkeypatch):
    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.1))
    fsspec.get_filesystem_class("http").clear_instance_cache()
    assert texts_of(f"{server}/slow.jsonl?signature=a%2Fb") == ["a", "b"] * 30_000


@pytest.mark.parametrize(
    ("path", "cause"), [("a.jsonl?signature=other", "403"), ("cut.jsonl?signature=a%2Fb", "not completed")]
)
def test_a_failed_download_gives_its_cause_but_not_its_signature(server, path, cause):
    with pytest.raises(MissingFileError, match=cause) as failure:
        texts_of(f"{server}/{path}")
    assert "signature" not in str(failure.value)
