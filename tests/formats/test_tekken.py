"""tekken.json, against what mistral-common does with it: tiktoken on the ranks, with the ids shifted."""

import json

import pytest
import tiktoken
from support import makers, small
from support.makers import TEKKEN_FIRST, tekken
from support.texts import HARD_TEXTS, SURROGATE_TEXTS

import piecework
from piecework.recipe import patterns

HELLO = TEKKEN_FIRST + small.RANKS.index(b"hello")


def load(folder, **changes):
    return piecework.load(small.write(folder, tekken=tekken(**changes)))


def test_ids_follow_the_special_tokens_whose_names_are_plain_text(tmp_path):
    ranks = {token: rank for rank, token in enumerate(small.RANKS[:-1])}
    theirs = tiktoken.Encoding("", pat_str=patterns.O200K, mergeable_ranks=ranks, special_tokens={})
    ours = load(tmp_path)
    for text in ("hello 天<s>[INST]", *HARD_TEXTS, *SURROGATE_TEXTS):
        assert ours.encode(text) == [1, *(TEKKEN_FIRST + rank for rank in theirs.encode(text))]
    assert len(ours) == TEKKEN_FIRST + len(ranks)
    assert (ours.unk_token_id, ours.eos_token_id, ours.pad_token_id) == (0, 2, 4)
    assert ours.decode([3, HELLO, 5]) == "[INST]hello<SPECIAL_5>"
    assert ours.decode([3, HELLO, 5], skip_special_tokens=True) == "hello"


def test_an_early_version_implies_its_special_tokens(tmp_path):
    tokenizer = load(tmp_path, version="v3", special_tokens=None)
    assert tokenizer.decode([4, 11, 19, 20]) == "[/INST]<pad>[TOOL_CONTENT]<SPECIAL_20>"


def test_a_role_that_the_file_lacks_adds_no_token(tmp_path):
    tokenizer = load(tmp_path, special_tokens=[])
    assert (tokenizer.special_tokens_map, tokenizer.encode("hello")) == ({}, [HELLO])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_under_another_name_is_known_by_its_content(tmp_path, encoding):
    (tmp_path / "v3.json").write_text(json.dumps(tekken(), indent=1), encoding, newline="\r\n")
    assert piecework.load(tmp_path / "v3.json").encode("hello") == [1, HELLO]


def test_a_tokenizer_json_beside_it_wins_unless_it_is_asked_for(tmp_path):
    small.write(tmp_path, tekken=tekken(), tokenizer=makers.version_2())
    assert piecework.load(tmp_path).encode("ab") == [3]
    assert piecework.load(tmp_path, family="tekken").encode("hello") == [1, HELLO]
    assert piecework.load(tmp_path / "tekken.json").encode("hello") == [1, HELLO]


def vocab_with(place, **members):
    vocab = tekken()["vocab"]
    vocab[place] |= members
    return vocab


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"config": None}, "FileFormat", "at config: expected an object"),
        ({"pattern": 5}, "FileFormat", '"pattern" must be a string'),
        ({"pattern": ""}, "FileFormat", '"pattern" is empty'),
        ({"version": "latest"}, "Unsupported", "the version 'latest'"),
        ({"special_tokens": None}, "FileFormat", '"special_tokens" must be a list'),
        ({"special_tokens": [{"rank": 1, "token_str": "a"}]}, "FileFormat", r"\[0\]: expected .* rank 0"),
        ({"special_tokens": [{"rank": 0, "token_str": "<SPECIAL_9>"}]}, "FileFormat", "the same name"),
        ({"default_num_special_tokens": 2}, "FileFormat", "room for 2 special tokens"),
        ({"default_num_special_tokens": 1 << 40}, "Limit", "65,536 may be special"),
        ({"default_vocab_size": 1000}, "FileFormat", 'needs 976 tokens, but "vocab" has 262'),
        ({"default_vocab_size": 100}, "FileFormat", "single byte 0x4c"),
        ({"vocab": vocab_with(7, rank=8)}, "FileFormat", r"vocab\[7\]"),
        ({"vocab": vocab_with(258, token_bytes="aGU=")}, "FileFormat", r"vocab\[258\]"),
        ({"vocab": vocab_with(9, token_bytes="*")}, "FileFormat", r"base64.*\[9\]"),
    ],
    ids=range(14),
)
def test_refusals_name_the_file_and_the_cause(tmp_path, changes, error, message):
    with pytest.raises(getattr(piecework, f"{error}Error"), match=f"tekken.json.*{message}"):
        load(tmp_path, **changes)


def test_a_file_that_was_cut_short_is_refused(tmp_path):
    (tmp_path / "tekken.json").write_text(json.dumps(tekken())[:3000])
    with pytest.raises(piecework.FileFormatError, match="cut short"):
        piecework.load(tmp_path)
