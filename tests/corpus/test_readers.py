import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import random
import sys
from itertools import pairwise

import pyarrow
import pyarrow.ipc
import pyarrow.parquet
import pytest
import zstandard
from hypothesis import given, settings, strategies as st
from support.corpora import parquet, texts_of

from piecework import FileFormatError, LimitError, MissingExtraError, UsageError
from piecework.corpus import ReadOptions, read_documents, records
from piecework.corpus.blocks import can_be_shared, read_blocks
from piecework.corpus.json_lines import parse_json_lines, parse_json_lines_to_arrow
from piecework.corpus.sources import find_sources
from piecework.corpus.texts import pick_texts

TEXTS = ["今天天气好。", 'a "b", c; d', "two\nlines", "sep\u2028\x85arators 🎵"]
JSONL = "".join(json.dumps({"id": 1, "text": text}, ensure_ascii=False) + "\n" for text in TEXTS)


def as_csv(delimiter=",", header="text"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows([("id", header), *enumerate(TEXTS)])
    return out.getvalue()


WAYS_TO_SAVE = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "blank lines": lambda text: f"\n{text}\n \n".encode(),
    "no last newline": lambda text: text[:-1].encode(),
    "gzip": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "xz of utf-16": lambda text: lzma.compress(text.encode("utf-16")),
    "padded xz": lambda text: b"".join(
        lzma.compress(part.encode()) + bytes(4) for part in (text[:9], text[9:])
    ),
    "bzip2": lambda text: bz2.compress(text[:9].encode()) + bz2.compress(text[9:].encode()),
    "gzip twice": lambda text: gzip.compress(gzip.compress(text.encode())),
    "zstd": lambda text: zstandard.compress(text[:9].encode()) + zstandard.compress(text[9:].encode()),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
def test_files_as_people_save_them(save, way):
    assert texts_of(save("a.jsonl", way(JSONL))) == TEXTS
    assert texts_of(save("unnamed", way(JSONL))) == TEXTS
    assert texts_of(save("a.csv", way(as_csv()))) == TEXTS
    assert texts_of(save("a.tsv", way(as_csv("\t")))) == TEXTS
    indented = json.dumps([{"text": text} for text in TEXTS], indent=2, ensure_ascii=False) + "\n"
    assert texts_of(save("a.json", way(indented))) == texts_of(save("unnamed", way(indented))) == TEXTS
    plain = save("a.txt", way("一\n 二\n\u3000\n三\n \n"))
    assert texts_of(plain, text_unit="line") == ["一", " 二", "三"]
    assert texts_of(plain, text_unit="paragraph") == ["一\n 二", "三"]


@pytest.mark.parametrize(
    "content",
    [
        as_csv(";"),
        as_csv("\t"),
        as_csv(header=" TEXT"),
        "sep=;\n" + as_csv(";"),
        "Export of texts, 2024\n,\n" + as_csv() + ",\n",
    ],
)
def test_csv_dialects(save, content):
    assert texts_of(save("a.csv", content)) == TEXTS


def test_unusual_json(save):
    content = '{"Text": "a"}\n\ufeff{"text": "b", "score": NaN}\n{"text": "\\ud83c"}\n{"TEXT": 1, "text": ""}'
    assert texts_of(save("a.jsonl", content)) == ["a", "b", "\ud83c", ""]


def test_a_whole_text_file_is_one_document(save):
    assert texts_of(save("a.txt", "\ufeffa\r\n\r\nb\r\n")) == ["a\n\nb\n"]


def test_a_named_encoding(save):
    assert texts_of(save("a.jsonl", JSONL.encode("gb18030")), encoding="gb18030") == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b', "line 3: this is not a whole JSON object"),
        ("a.jsonl", '{"body": "a"}', "line 1: there is no field 'text' .found 'body'"),
        ("a.jsonl", '{"text": null}', "holds null"),
        ("a.jsonl", '{"Text": "a", "TEXT": "b"}', "could be any of"),
        ("a.jsonl", '"a"', "found a string"),
        ("a.jsonl", '{"a":' + "[" * 100_000, "nested too deeply"),
        ("a.jsonl", JSONL.encode("gb18030"), "line 1: .*--encoding"),
        ("a.jsonl", JSONL.encode("utf-16-le"), "UTF-16 without"),
        ("a.jsonl", JSONL.encode("utf-16") + b"{", "line 5: .*not valid text"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "gzip data is damaged"),
        ("a.jsonl.xz", lzma.compress(JSONL.encode())[:-9], "xz data is damaged"),
        ("a.jsonl.zst", zstandard.compress(JSONL.encode())[:-9], "zstd data is damaged"),
        ("a.csv", as_csv(header="body"), "line 1: in the header, there is no field"),
        ("a.csv", "kind,body\ntext,a\nimage,b\n", "line 1: in the header, there is no field"),
        ("a.csv", "text,text\na,b\n", "could be any of"),
        ("a.csv", as_csv() + "5,a,b\n", "line 7: .*3 cells"),
        ("a.csv", as_csv() + '5,"a\n6,b\n', "line 7: .*to line 8 .*end of data"),
        ("a.csv", b"id,text\n1,\xe9\n", "line 2: .*--encoding"),
        ("a.txt", b"a\nb\n\xff", "line 3: .*--encoding"),
        ("a.txt", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.parquet", "PAR1", "not Parquet"),
        ("a.arrow", b"\xff" * 40, "not Arrow"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0", "not an xlsx workbook"),
        ("a.zip", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_get_their_place_and_cause(save, name, content, message):
    with pytest.raises(FileFormatError, match=f"{name}.*{message}"):
        texts_of(save(name, content))


def test_skipped_records_are_logged_and_lines_stay_right(save, caplog, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_SIZE", 10)
    inputs = [
        save("a.jsonl", '{"text": "a"}\n{\n\n{"text": "b"}\n'),
        save("a.csv", 'n,text\n1,"c\nc"\n2\n3,d'),
    ]
    found = [(text, line) for text, _, line in read_documents(inputs, ReadOptions(on_error="skip"))]
    assert found == [("a", 1), ("b", 4), ("c\nc", 2), ("d", 5)]
    assert "a.jsonl, line 2" in caplog.text and "a.csv, line 4" in caplog.text


def test_parquet(tmp_path):
    path = tmp_path / "a.parquet"
    column = pyarrow.array([*TEXTS, None]).dictionary_encode()
    pyarrow.parquet.write_table(pyarrow.table({"n": range(5), "Text": column}), path, row_group_size=2)
    assert texts_of(path, on_error="skip") == TEXTS
    with pytest.raises(FileFormatError, match=r"row 5: .*null"):
        texts_of(path)
    with pytest.raises(FileFormatError, match="holds int64"):
        texts_of(path, field="n")


@pytest.mark.parametrize("size", ["", "large_"])
def test_parquet_rows_that_are_not_text_or_too_large(tmp_path, size):
    path = tmp_path / "a.parquet"
    column = pyarrow.array([b"a", b"\xff", b"c" * 2000], f"{size}binary").view(f"{size}string")
    pyarrow.parquet.write_table(pyarrow.table({"text": column}), path)
    assert texts_of(path, on_error="skip", max_document_size=2000) == ["a", "c" * 2000]
    with pytest.raises(FileFormatError, match=r"row 2: .*not UTF-8"):
        texts_of(path)
    with pytest.raises(LimitError, match="1,999 bytes"):
        texts_of(path, max_document_size=1999)


def test_parquet_checksums_are_checked(tmp_path):
    path = tmp_path / "a.parquet"
    plain = {"compression": None, "write_statistics": False}
    pyarrow.parquet.write_table(pyarrow.table({"text": ["ferry"]}), path, write_page_checksum=True, **plain)
    path.write_bytes(path.read_bytes().replace(b"ferry", b"berry"))
    with pytest.raises(FileFormatError, match="damaged"):
        texts_of(path)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
@pytest.mark.parametrize("place", [0, 5, 30])
def test_a_later_stream_that_is_damaged(save, compress, place):
    stream = compress(JSONL.encode())
    damaged = stream[:place] + bytes(byte ^ 85 for byte in stream[place : place + 8]) + stream[place + 8 :]
    with pytest.raises(FileFormatError):
        texts_of(save("a.jsonl", stream + damaged + stream))


@pytest.mark.parametrize("encoding", [None, "latin-1", "gb18030"])
@pytest.mark.parametrize(
    "content",
    [
        b"docs" + bytes(600),
        random.Random(0).randbytes(5000),
        b"%PDF-1.7\n%\xe2\xe3\n",
        pickle.dumps("a" * 999),
    ],
    ids=len,
)
def test_binary_data_is_not_blamed_on_the_encoding(save, content, encoding):
    with pytest.raises(FileFormatError, match=r"a\.dat is not text") as failure:
        texts_of(save("a.dat", content), encoding=encoding)
    assert "--encoding" not in str(failure.value)


def test_text_may_hold_control_characters(save):
    log = "\x01中\x02文\x1b[0m\n" * 1000
    assert texts_of(save("a.txt", log)) == [log]


NESTED = [{"id": "a", "Doc": {"title": "b", "text": "c"}, "x.y": "d"}, {"id": "e", "Doc": None, "x.y": "f"}]


def arrow(table, new=pyarrow.ipc.new_stream):
    file = io.BytesIO()
    with new(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "".join(json.dumps(record) + "\n" for record in NESTED),
        json.dumps(NESTED),
        parquet(pyarrow.Table.from_pylist(NESTED)),
        gzip.compress(parquet(pyarrow.Table.from_pylist(NESTED))),
        arrow(pyarrow.Table.from_pylist(NESTED)),
        arrow(pyarrow.Table.from_pylist(NESTED), pyarrow.ipc.new_file),
    ],
    ids=["jsonl", "json", "parquet", "parquet.gz", "arrow", "feather"],
)
def test_nested_fields_and_several(save, content):
    path = save("unnamed", content)
    assert texts_of(path, field=["x.y", "id"]) == ["d\na", "f\ne"]
    assert texts_of(path, field=["Doc.title", "id", "doc.TEXT"], on_error="skip") == ["b\na\nc"]
    with pytest.raises(FileFormatError, match=r" 2: .*'Doc\.text'"):
        texts_of(path, field="Doc.text")
    with pytest.raises(FileFormatError, match=r"no field 'Doc.body' \(found .*'Doc.title'"):
        texts_of(path, field=["id", "Doc.body"])


def test_arrow_parses_nested_fields_and_several():
    options = ReadOptions(field=["Doc.text", "id"])
    block = (json.dumps(NESTED[0]) + "\n").encode() * 2
    assert (
        pick_texts(parse_json_lines_to_arrow(block, options.fields), options, "").texts.to_pylist()
        == ["c\na"] * 2
    )
    block += json.dumps(NESTED[1]).encode()
    assert parse_json_lines_to_arrow(block, options.fields) == parse_json_lines(block, options.fields)


def test_any_name_can_be_a_field(save):
    assert texts_of(save("a.jsonl", '{"a\\"b": "c"}'), field='a"b') == ["c"]


def test_an_option_that_cannot_apply_is_refused(save):
    with pytest.raises(UsageError, match=r"plain text.*--field.*--input-format csv"):
        texts_of(save("table", "id,text\n1,a\n"), field="text")
    with pytest.raises(UsageError, match="no numbered columns"):
        texts_of(save("a.jsonl", JSONL), column=1)
    with pytest.raises(UsageError, match="not both"):
        ReadOptions(field="a", column=1)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(JSONL.encode()))))
    assert texts_of("-") == TEXTS


def test_the_base_formats_need_no_extra(save, monkeypatch):
    for module in ("pyarrow", "backports.zstd", "compression.zstd", "fsspec"):
        monkeypatch.setitem(sys.modules, module, None)
    assert texts_of(save("a.jsonl.gz", gzip.compress(JSONL.encode()))) == TEXTS
    assert parse_json_lines_to_arrow(JSONL.encode(), ("text",)).columns == [TEXTS]
    with pytest.raises(MissingExtraError, match=r"piecework\[corpus\]"):
        texts_of(save("a.parquet", "PAR1"))


@pytest.mark.parametrize("unit", ["file", "line", "paragraph"])
def test_the_limit_on_a_document(save, unit):
    with pytest.raises(LimitError, match="1,000 bytes"):
        texts_of(save("a.txt", "a" * 3_000_000), text_unit=unit, max_document_size=1000)


@pytest.mark.parametrize(
    ("name", "content", "unit"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": "中文"}\n', "file"),
        ("a.txt", "a\n中文\n", "line"),
        ("a.txt", "a\n\n中文\n", "paragraph"),
        ("a.csv", "text\na\n中文\n", "file"),
    ],
)
def test_the_limit_holds_to_the_byte_inside_a_block(save, name, content, unit):
    assert texts_of(save(name, content), text_unit=unit, max_document_size=6) == ["a", "中文"]
    with pytest.raises(LimitError, match="5 bytes"):
        texts_of(save(name, content), text_unit=unit, max_document_size=5)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(["a", "中", " ", "\u3000", "\n", "\n", "\r\n", "\r"]), min_size=1).map("".join),
    st.sampled_from(["line", "paragraph"]),
    st.sampled_from(["", "\ufeff"]),
    st.integers(1, 9),
    st.integers(1, 9),
)
def test_spans_share_out_the_documents(tmp_path_factory, content, unit, mark, span_size, block_size):
    path = tmp_path_factory.getbasetemp() / "spans.txt"
    path.write_bytes((mark + content).encode())
    options = ReadOptions(text_unit=unit)
    expected = [(text, line) for text, _, line in read_documents(path, options)]
    [source] = find_sources(path, None)
    assert can_be_shared(source, options)
    found, before = [], 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK_SIZE", block_size)
        for start, stop in pairwise([*range(0, source.size, span_size), source.size]):
            for block, _ in read_blocks(source, options, range(start, stop)):
                [texts], lines, _, extent = block()
                found += zip(texts, [before + line for line in lines], strict=True)
                before += extent.line_count
    assert found == expected


ODD_LINES = [
    b"",
    b'{"text": "a"}{"text": "b"}',
    b'{"text": "a"}\r{"text": "b"}',
    b'{"text": "a", "x": [{}\n,{}]}',
    b'{"text":\n"a"}',
    b'{"text": "a", "text": "b"}',
    b'{"text": 1, "text": "b"}',
    b'{"text": "a", "x": 1, "x": "\xff"}',
    b'{"text": "a", "x": NaN}',
    b'{"text": "a", "x": -Infinity}',
    b'{"text": "a", "x": Inf}',
    b'{"text": "a", "x": -NaN}',
    b'{"text": "a", "x": 1e999}',
    b'{"text": "a", "x": 01}',
    b'{"text": "a", "x": "\\udc00"}',
    b'{"text": "a",}',
    b'{"te\\u0078t": "\\ud83c\\udfb5\\u0000"}',
    b'{"text": "\\udc00"}',
    b'{"text": "\\ud83c"}',
    b'{"text": "\xed\xb0\x80"}',
    b'{"text": "\xff"}',
    b'{"text": "a\tb"}',
    b'{"text": "a"}\0{"text": "b"}',
    b'{"text": 1}',
    b'{"text": null}',
    b'{"Text": "a"}',
    b'{"x": {"text": "a"}}',
    b'{"x": {"text": "a"}, "text": "b"}',
    b'{"text": "a", "x": ' + b"[" * 200_000 + b"]" * 200_000 + b"}",
]


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_arrow_reads_what_the_plain_parser_reads(end):
    regular = JSONL.encode().splitlines()
    assert not isinstance(parse_json_lines_to_arrow(end.join(regular), ("text",)).columns[0], list)
    odd_elsewhere = [line for line in ODD_LINES if line.endswith((b" Inf}", b" -NaN}", b"]]}"))]
    is_lenient = not parse_json_lines_to_arrow(odd_elsewhere[0], ("text",)).bad  # as older versions are
    for first in ODD_LINES:
        if is_lenient and first in odd_elsewhere:
            continue
        for second in (regular[0], ODD_LINES[1]):
            block = end.join([*regular, first, second, b""])
            [texts], lines, *rest = parse_json_lines_to_arrow(block, ("text",))
            strings = texts if isinstance(texts, list) else texts.to_pylist()
            assert ([strings], list(lines), *rest) == parse_json_lines(block, ("text",)), first[:50]
