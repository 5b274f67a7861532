"""Inputs behind URLs: stores in memory, and a web server on this machine."""

import contextlib
import gzip
import http.server
import io
import itertools
import pickle
import threading
import time
import traceback
import zipfile
from typing import ClassVar

import aiohttp
import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support.corpora import json_lines, parquet, texts_of

from piecework import FileFormatError, MissingFileError, PieceworkError, TokenDataset, UsageError, pack
from piecework.corpus import web
from piecework.corpus.sources import Source, find_sources
from piecework.corpus.urls import without_secrets

CSV = b"id,text\n1,c\n"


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
    with pytest.raises(MissingFileError, match="hosted://there/data: RuntimeError: no credentials"):
        texts_of("hosted://me:secret@there/data")
    with pytest.raises(PieceworkError, match="nowhere"):
        texts_of("nowhere://bucket")


def test_a_url_lists_what_a_path_does(hosted, save, tmp_path):
    hosted.store.clear()
    for name in (
        "a.txt",
        "b/c.txt",
        "b/README.md",
        "b/.old/d.txt",
        "_temporary/0/e.txt",
        "_SUCCESS",
        "C#/f.txt",
    ):
        hosted.pipe(f"/data/{name}", save(f"data/{name}", name).read_bytes())
    for pattern in ("", "*", "**/*.txt", "b/.old/*", "*/?.txt"):
        expected = texts_of(f"{tmp_path}/data/{pattern}")
        assert texts_of(f"file://{tmp_path}/data/{pattern}") == expected
        for path in hosted.store:
            fsspec.filesystem("memory").pipe(f"/same{path}", hosted.store[path].getvalue())
        assert texts_of(f"memory://same/data/{pattern}") == expected


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://SECRET@h/a?SECRET#SECRET", "https://h/a"),
        ("sftp://me@SECRET.org:SECRET@h:22/a@b?key=SECRET", "sftp://h:22/a@b"),
        ("s3://SECRET:SECRET/SECRET#SECRET@bucket/a?SECRET", "s3://bucket/a"),
        ("ftp://me:[SECRET::SECRET@h/a", "ftp://h/a"),
        ("http://me:SECRET@[::1]:80/a?next=a::s3://SECRET", "http://[::1]:80/a"),
        (
            "simplecache::zip://a.csv::az://SECRET@h/b.zip?sig=SECRET",
            "simplecache::zip://a.csv::az://h/b.zip",
        ),
        ("hf://datasets/me/set@main/a", "hf://datasets/me/set@main/a"),
        ("what?.txt", "what?.txt"),
    ],
)
def test_a_name_has_no_secrets(url, shown):
    assert without_secrets(url) == shown


def test_listed_files_keep_their_secrets_for_the_store_alone(hosted):
    sources = find_sources("hosted://me:secret@here/data/*.jsonl", None)
    assert [source.name for source in sources] == ["hosted://here/data/a.jsonl"]
    assert "secret" in sources[0].location and "secret" not in repr(sources)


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


@contextlib.contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def server():
    with serving(Handler) as address:
        yield address


def answering(answer):
    """Serve what `answer(request)` gives: a body, or a status, headers and a body."""

    class Scripted(Handler):
        def do_GET(self):
            given = answer(self)
            status, headers, body = given if isinstance(given, tuple) else (200, {}, given)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    return serving(Scripted)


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


AB = json_lines("ab")


def test_a_body_shorter_than_its_stated_size():
    def answer(request):
        return AB if request.command == "HEAD" else (200, {"Content-Length": None}, json_lines("a"))

    with answering(answer) as address, pytest.raises(MissingFileError, match="after 14 of its 28 bytes"):
        texts_of(f"{address}/a.jsonl")


def test_a_busy_server_is_asked_again_a_few_times(monkeypatch):
    monkeypatch.setattr(web, "_SECONDS_BEFORE_RETRY", (0, 0, 0))
    busy = [(429, {"Retry-After": 0}, b""), (503, {}, b""), (500, {"Retry-After": "soon"}, b"")]
    with answering(lambda request: busy.pop() if busy and request.command == "GET" else AB) as address:
        assert texts_of(f"{address}/a.jsonl") == ["a", "b"]
    with answering(lambda _: (503, {}, b"")) as address, pytest.raises(MissingFileError, match="503"):
        texts_of(f"{address}/a.jsonl")


def test_a_redirect_is_followed_as_given_even_in_a_chain():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.jsonl", AB)
    signed = "/b?d=UTF-8%27%27f&sig=a%2Fb"
    answers = {"/a.zip": (302, {"Location": signed}, b""), signed: file.getvalue()}
    with answering(lambda request: answers.get(request.path, (403, {}, b""))) as address:
        assert (
            texts_of(f"{address}/a.zip") == texts_of(f"zip://*::simplecache::{address}/a.zip") == ["a", "b"]
        )


def test_the_proxy_variables_count(monkeypatch):
    with answering(lambda _: json_lines(["direct"])) as address, answering(lambda _: AB) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert texts_of(f"{address}/a.jsonl") == ["a", "b"]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert texts_of(f"{address}/a.jsonl") == ["direct"]


@pytest.mark.parametrize("serves_ranges", [False, True])
@pytest.mark.parametrize("path", ["download?id=1", "a.parquet"])
def test_parquet_from_any_server(path, serves_ranges):
    body = parquet({"text": ["a", "b"]})

    def answer(request):
        if not (serves_ranges and request.headers["Range"]):
            return body
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        return 206, {"Content-Range": f"bytes {first}-{last}/{len(body)}"}, body[first : last + 1]

    with answering(answer) as address:
        assert texts_of(f"{address}/{path}") == ["a", "b"]
        assert find_sources(f"{address}/{path}", None)[0].seekable == (serves_ranges and path == "a.parquet")


@pytest.mark.parametrize("checks_passed", [0, 1])
def test_a_download_that_was_swapped_leaves_no_tokens(gpt2, tmp_path, monkeypatch, checks_passed):
    body, verdicts = json_lines(["wrong"]), itertools.chain([False] * checks_passed, itertools.repeat(True))
    with answering(lambda _: (200, {"ETag": "1"}, body)) as address:
        with monkeypatch.context() as patch, pytest.raises(FileFormatError, match="changed while"):
            patch.setattr(Source, "has_changed", lambda _: next(verdicts))
            pack(gpt2, f"{address}/a.jsonl", tmp_path / "out")
        body = json_lines(["right"])
        pack(gpt2, f"{address}/a.jsonl", tmp_path / "out")
    assert gpt2.decode(TokenDataset(tmp_path / "out")[0]) == "right"


def test_no_secret_is_stored_or_raised(gpt2, tmp_path, caplog):
    secret = "hunter" + "2"
    answers = {
        "/good": AB,
        "/bad": AB + b"{",
        "/moved": (302, {"Location": f"/closed?token=other{secret}"}, b""),
        "/circle": (302, {"Location": f"/circle?token=other{secret}"}, b""),
        "/odd": (302, {"Location": f"odd://a{secret}@b/c?token=other{secret}"}, b""),
    }
    with answering(lambda request: answers.get(request.path.partition("?")[0], (403, {}, b""))) as address:
        start, end = address.replace("//", f"//{secret}@me.org:{secret}@"), f"?sig={secret}#{secret}"
        inputs = [f"{start}/good{end}", f"{start}/bad{end}"]
        shown = [str(pickle.dumps(pack(gpt2, inputs, tmp_path / "out", on_error="skip")))]
        shown += [str(path.read_bytes()) for path in tmp_path.iterdir()]
        with pytest.raises(UsageError, match="may have changed"):
            pack(gpt2, inputs, tmp_path / "out", on_error="skip")
        failing = [f"{start}/{path}{end}" for path in ("bad", "closed", "moved", "circle", "odd")]
        failing += [f"zip://a::{start}/closed{end}", f"{start}:port/a{end}", f"nowhere://{secret}@a/b{end}"]
        failing += [f"memory://{secret}@none/a{end}", f"file://{tmp_path}/none{end}"]
        for url, output in [*((url, tmp_path / "failed") for url in failing), (inputs[0], inputs[0])]:
            with pytest.raises(PieceworkError) as failure:
                pack(gpt2, url, output)
            shown += [*traceback.format_exception(failure.value), repr(failure.value.__context__)]
    assert not [text for text in (*shown, caplog.text) if secret in text]
