"""The quick native readers of vocabularies, against the plain ones that name each fault."""

import json
import random
from codecs import BOM_UTF8

import pytest
from support import makers
from support.tidy_files import compare, read_ranks, read_tekken, read_tokenizer, tokenizer_files

from piecework import _native
from piecework.errors import FileFormatError
from piecework.files import TextFile
from piecework.formats.tiktoken import _read_by_line, write_ranks
from piecework.formats.tokenizer_json.scores import read_score

RANKS = {bytes([200 + size] * size): 3 * size for size in range(1, 9)}
TEKKEN = json.dumps(makers.tekken(), indent=1).encode()
SPLINTERS = [
    *(bytes([byte]) for byte in b'"\\,:[]{} \n\x0c09-.eu\0\xff\xe4'),
    b"\\ud83d",
    b"\xed\xa0\x80",
    b"NaN",
]


def damaged(data, rng, splinters=SPLINTERS):
    at = rng.randrange(len(data))
    return data[:at] + b"".join(rng.choices(splinters, k=rng.randrange(3))) + data[at + rng.randrange(3) :]


def test_files_as_libraries_and_editors_write_them_are_read_the_quick_way():
    for data in tokenizer_files():
        assert compare(read_tokenizer, data)
        assert compare(read_tokenizer, BOM_UTF8 + data.replace(b"\n", b"\r\n"))
    assert compare(read_tekken, TEKKEN)
    assert compare(read_ranks, write_ranks({bytes([byte]): byte + 30 for byte in range(256)}))


@pytest.mark.parametrize(
    "members",
    [
        '"model": {"vocab": {"a": 0, "a": 1}, "unk_token": "a"}',
        '"model": {"vocab": {"a": 0}, "voc\\u0061b": {"b": 0}, "unk_token": "a"}',
        '"model": {"vocab": {"a": 0}, "unk_token": "a"}, "model": {"vocab": {"b": 0}, "unk_token": "b"}',
        '"model": {"vocab": {"a": 0}, "unk_token": "a", "type": "WordLevel", "merges": [,]}',
        '"model": {"vocab": {"a": 2097151}, "unk_token": "a"}',
        '"model": {"vocab": {"a": 0}, "merges": [["a", "a"]]}',
        '"model": {"vocab": {"a": 0}, "unk_token": "a"}, "other": 1e999',
        '"model": {"vocab": [["a", -1e-7]]}',
        '"model": {"vocab": [["a", -1], ["a", -2]]}',
    ],
)
def test_what_is_odd_is_left_to_the_plain_reader(members):
    assert not compare(read_tokenizer, f"{{{members}}}".encode())


@pytest.mark.parametrize(
    ("read", "files", "count"), [(read_tokenizer, tokenizer_files(), 2500), (read_tekken, [TEKKEN], 150)]
)
def test_both_readers_agree_on_damaged_json(read, files, count):
    rng = random.Random(0)
    taken = sum(compare(read, damaged(rng.choice(files), rng)) for _ in range(count))
    assert count / 20 < taken < count / 2


def test_scores_have_the_last_bit_that_tokenizers_gives_them():
    rng = random.Random(0)
    texts = [f"{rng.uniform(-20, 1):.{rng.randint(1, 16)}f}" for _ in range(5000)]
    pieces = ",".join(f'["{id_}",{text}]' for id_, text in enumerate(texts))
    _, scores = _native.read_tidy_pieces(f"[{pieces}]".encode())
    assert memoryview(scores).cast("d").tolist() == list(map(read_score, texts))


@pytest.mark.parametrize(
    "line", [b"QQ== 2097151\n", b"QQ== -1\n", b"QQ= 99\n", b"Q=Q= 99\n", b" 99\n", b"QQ== 24\n"]
)
def test_a_faulty_line_of_ranks_is_left_to_the_reader_that_names_it(line):
    data = write_ranks(RANKS) + line
    assert _native.read_tidy_ranks(data) is None
    with pytest.raises(FileFormatError, match="line 9"):
        _read_by_line(TextFile("a.tiktoken", data))


def test_both_readers_agree_on_damaged_ranks():
    rng, taken = random.Random(0), 0
    for _ in range(5000):
        data = damaged(write_ranks(RANKS), rng, [bytes([byte]) for byte in b"= \n\r09Az+/-_\0\xff"])
        if quick := _native.read_tidy_ranks(data):
            taken += 1
            assert _native.StringTable(quick).as_dict() == _read_by_line(TextFile("a.tiktoken", data))
    assert taken > 500
