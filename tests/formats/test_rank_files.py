"""The quick native reader of .tiktoken files, against the one that goes line by line."""

import random

import pytest

from piecework import _native
from piecework.errors import FileFormatError
from piecework.files import TextFile
from piecework.formats.tiktoken import _read_by_line, write_ranks

RANKS = {bytes([200 + size] * size): 3 * size for size in range(1, 9)}


def test_a_file_as_tiktoken_writes_it_is_read_the_quick_way():
    assert _native.read_tidy_ranks(write_ranks(RANKS)) == RANKS


@pytest.mark.parametrize(
    "line", [b"QQ== 2097151\n", b"QQ== -1\n", b"QQ= 99\n", b"Q=Q= 99\n", b" 99\n", b"QQ== 24\n"]
)
def test_a_faulty_line_is_left_to_the_reader_that_names_it(line):
    data = write_ranks(RANKS) + line
    assert _native.read_tidy_ranks(data) == {}
    with pytest.raises(FileFormatError, match="line 9"):
        _read_by_line(TextFile("a.tiktoken", data))


def test_both_readers_agree_on_every_file_that_the_quick_one_takes():
    rng, taken = random.Random(0), 0
    for _ in range(5000):
        data = bytearray(write_ranks(RANKS))
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choices(b"= \n\r09Az+/-_\0\xff", k=rng.randrange(3))
        if quick := _native.read_tidy_ranks(bytes(data)):
            taken += 1
            assert quick == _read_by_line(TextFile("a.tiktoken", bytes(data)))
    assert taken > 500
