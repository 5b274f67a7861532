""".tiktoken files."""

import pytest
import tiktoken
from support import small
from support.texts import HARD_TEXTS, SURROGATE_TEXTS

import piecework
from piecework.formats.tiktoken import ENCODINGS


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.tiktoken").write_bytes(small.tiktoken_file(small.RANKS))
    return tmp_path / "mine.tiktoken"


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_known_encoding_has_tiktokens_pattern_and_special_tokens(name, monkeypatch):
    from tiktoken_ext import openai_public

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *args, **kwargs: {})
    theirs = getattr(openai_public, name)()
    assert ENCODINGS[name].pattern == theirs["pat_str"]
    assert ENCODINGS[name].special_tokens == theirs["special_tokens"]


def test_an_encoding_by_its_files_name(tmp_path):
    numbers = [str(number).encode() for number in range(10, 100_010)]
    (tmp_path / "cl100k_base.tiktoken").write_bytes(small.tiktoken_file([*small.RANKS[:256], *numbers]))
    tokenizer = piecework.load(tmp_path)
    assert [tokenizer.decode([id_]) for id_ in tokenizer.encode("12345")] == ["123", "45"]
    assert (len(tokenizer), tokenizer.eos_token_id) == (100277, 100257)
    assert 100257 not in tokenizer.encode("<|endoftext|>")
    assert tokenizer.encode("<|endoftext|>", split_special_tokens=False) == [100257]


def test_pitfall_ranks_of_unknown_origin_get_no_pattern(file):
    with pytest.raises(piecework.UsageError, match=r"mine\.tiktoken holds no split pattern.*pattern="):
        piecework.load(file)
    with pytest.raises(piecework.FileFormatError, match="cl100k_base has 100,256"):
        piecework.load(file, encoding="cl100k_base")


@pytest.mark.parametrize("pattern", [r"\w+|\s+|.", r"\p{L}+"], ids=["covering", "dropping"])
def test_any_pattern_and_special_tokens(file, tmp_path, pattern):
    special = {"<s>": 300}
    ranks = {token: rank for rank, token in enumerate(small.RANKS)}
    theirs = tiktoken.Encoding("mine", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    ours = piecework.load(file, pattern=pattern, special_tokens=special, split_special_tokens=False)
    ours.save_pretrained(tmp_path / "saved")
    for tokenizer in (ours, piecework.load(tmp_path / "saved")):
        for text in ("hello world<s>", *HARD_TEXTS, *SURROGATE_TEXTS):
            assert tokenizer.encode(text) == theirs.encode(text, allowed_special="all")


def test_a_special_token_cannot_take_a_rank(file):
    with pytest.raises(piecework.UsageError, match="a rank too"):
        piecework.load(file, pattern=".", special_tokens={"<s>": 5})


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        (b"5L2g", "line 263: expected a base64 token and a rank, found '5L2g'. The file ends here"),
        (b"5L2g 26", "line 263: another token already has the rank 26"),
        (b"5L*g 262\n", "line 263: expected a base64"),
        (b"5L2g -1\n", "line 263: a rank must be"),
    ],
)
def test_a_bad_line_is_named(file, last_line, message):
    file.write_bytes(file.read_bytes() + last_line)
    with pytest.raises(piecework.FileFormatError, match=message):
        piecework.load(file, pattern=".")


def test_every_byte_needs_a_rank(file):
    file.write_bytes(small.tiktoken_file(small.RANKS[1:]))
    with pytest.raises(piecework.FileFormatError, match="byte 0x00"):
        piecework.load(file, pattern=".")
