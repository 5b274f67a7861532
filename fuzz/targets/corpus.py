"""A corpus file of each format, read as documents and as conversations, in large blocks and in small ones."""

import contextlib
import gzip
import io
import json
import tarfile
import zipfile
from unittest import mock

import openpyxl
from support import chats
from support.corpora import documents, json_lines, parquet, texts_of

from fuzz.inputs import choice_of
from piecework import PieceworkError
from piecework.corpus import ReadOptions, blocks, records
from piecework.corpus.conversations import for_conversations, pick_conversations
from piecework.corpus.sources import find_sources

_SUFFIXES = ("jsonl", "json", "csv", "tsv", "txt", "jsonl.gz", "parquet", "xlsx", "zip", "tar", "")
_OPTIONS = ({}, {"on_error": "skip"}, {"field": ["text", "a.b"]}, {"column": 2}, {"text_unit": "paragraph"})


def _files():
    texts = documents(4)
    lines = json_lines(texts)
    yield "jsonl", lines
    yield "", lines
    for record in (
        {
            "text": "a",
            "a": {"b": "c"},
            "messages": chats.turns("a", [{"type": "text", "text": "b"}]),
            "tools": [],
        },
        {"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]},
        {"instruction": "a", "input": "b", "output": "c", "history": [["d", "e"]], "system": "f"},
    ):
        yield "jsonl", json.dumps(record).encode()
    yield "json", json.dumps([{"text": text, "a": {"b": "]\\"}} for text in texts], indent=1).encode()
    yield "csv", 'A title\r\n\r\nid;text\r\n1;"a ""b""\nc"\r\n2;今天\r\n'.encode("utf-16")
    yield "csv", b'id,text\n1,"a, b"\n2,c\n'
    yield "tsv", b'\xef\xbb\xbfid\tText\n1\t"a\n2\tb\n'
    yield "txt", "\n\n".join(texts).encode()
    yield "jsonl.gz", gzip.compress(lines, mtime=0)
    yield "parquet", parquet({"text": texts, "a": [{"b": text} for text in texts]})

    book = openpyxl.Workbook()
    for row in (("id", "text"), (1, "a"), (2, 3.5)):
        book.active.append(row)
    book.save(file := io.BytesIO())
    yield "xlsx", file.getvalue()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a/b.jsonl", lines)
    yield "zip", file.getvalue()
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("b.jsonl")).size = len(lines)
        archive.addfile(member, io.BytesIO(lines))
    yield "tar", file.getvalue()


def seeds():
    for suffix, data in _files():
        yield bytes([_SUFFIXES.index(suffix)]), b"\1", data


def _outcome(path, options):
    try:
        return texts_of(path, **options)
    except PieceworkError:
        return None


def run(folder, suffix, options, data):
    path, options = folder / f"in.{choice_of(suffix, _SUFFIXES)}", choice_of(options, _OPTIONS)
    path.write_bytes(data)
    texts = _outcome(path, options)
    with mock.patch.object(records, "BLOCK_SIZE", 50):
        assert _outcome(path, options) == texts

    reading = for_conversations(ReadOptions())
    with contextlib.suppress(PieceworkError):
        for block, _ in blocks.read_blocks(*find_sources(path, None), reading):
            pick_conversations(block(), reading, path.name)
