"""Rank files: .tiktoken, and Llama's and Kimi's .model."""

import hashlib

import pytest
import tiktoken
from support import makers, models, small
from support.texts import HARD_TEXTS, SURROGATE_TEXTS

import piecework
from piecework.formats.encodings import ENCODINGS


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.tiktoken").write_bytes(small.tiktoken_file(small.RANKS))
    return tmp_path / "mine.tiktoken"


def test_an_encoding_by_its_files_name(tmp_path):
    numbers = [str(number).encode() for number in range(10, 100_010)]
    (tmp_path / "cl100k_base.tiktoken").write_bytes(small.tiktoken_file([*small.RANKS[:256], *numbers]))
    tokenizer = piecework.load(tmp_path)
    assert [tokenizer.decode([id_]) for id_ in tokenizer.encode("12345")] == ["123", "45"]
    assert (len(tokenizer), tokenizer.eos_token_id) == (100277, 100257)
    assert 100257 not in tokenizer.encode("<|endoftext|>")
    assert tokenizer.encode("<|endoftext|>", split_special_tokens=False) == [100257]


def test_harmony_is_chosen_by_name_and_its_shared_id_keeps_the_first_name(tmp_path):
    numbers = [str(number).encode() for number in range(10, 199_752)]
    (tmp_path / "o200k_base.tiktoken").write_bytes(small.tiktoken_file([*small.RANKS[:256], *numbers]))
    tokenizer = piecework.load(tmp_path, encoding="o200k_harmony", split_special_tokens=False)
    assert tokenizer.encode("<|start|><|endofprompt|>") == [200006, 200018]
    assert (len(tokenizer), tokenizer.decode([200018])) == (201088, "<|endofprompt|>")


@pytest.mark.parametrize(
    ("name", "ids", "roles", "digest_of_names"),
    [  # as llama-models 0.3.0 has them
        ("llama3", [128000, 9906, 220, 4513, 1774], (128001, 128004), "f3467d14c216d151"),
        ("llama4", [200000, 19873, 220, 7235, 2127], (200001, 200018), "18983f8f9866b014"),
    ],
)
def test_llamas_ranks_are_known_by_their_content(tmp_path, name, ids, roles, digest_of_names):
    data = (models.folder(name) / "tokenizer.model").read_bytes()
    (tmp_path / "renamed.bin").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    for source in (models.folder(name), tmp_path / "renamed.bin"):
        tokenizer = piecework.load(source)
        assert tokenizer.encode("Hello 12345") == ids
    assert (tokenizer.eos_token_id, tokenizer.pad_token_id) == roles
    assert tokenizer.eos_token_id not in tokenizer.encode(tokenizer.eos_token)
    special = " ".join(tokenizer.convert_ids_to_tokens(range(ids[0], len(tokenizer))))
    assert hashlib.sha256(special.encode()).hexdigest().startswith(digest_of_names)

    first, _, second, _, rest = data.split(maxsplit=4)
    (tmp_path / "tokenizer.model").write_bytes(b"%s 0\n%s 1\n%s" % (second, first, rest))
    with pytest.raises(piecework.UsageError, match="no known model's"):
        piecework.load(tmp_path)


def test_a_configuration_renames_llamas_spare_tokens(tmp_path):
    """Llama 3.0 has a spare token where 3.1 has its pad token, under a name that 3.1 has elsewhere."""
    saved = {"128004": {"content": "<|reserved_special_token_2|>", "special": True}}
    small.write(
        tmp_path, tokenizer_config={"added_tokens_decoder": saved, "clean_up_tokenization_spaces": True}
    )
    (tmp_path / "tokenizer.model").write_bytes((models.folder("llama3") / "tokenizer.model").read_bytes())
    tokenizer = piecework.load(tmp_path / "tokenizer.model")
    assert tokenizer.convert_tokens_to_ids(["<|reserved_special_token_2|>", "<|eot_id|>"]) == [128004, 128009]
    assert (tokenizer.pad_token, len(tokenizer)) == (None, 128256)
    assert tokenizer.decode(tokenizer.encode("a ."), skip_special_tokens=True) == "a ."


def test_kimi_is_known_by_its_configuration(tmp_path):
    makers.write(tmp_path, "kimi")
    first, ranks = len(small.RANKS), {token: rank for rank, token in enumerate(small.RANKS)}
    special = {
        "[BOS]": first,
        "[EOS]": first + 1,
        "<tool>": first + 3,
        f"<|reserved_token_{first + 2}|>": first + 2,
    }
    theirs = tiktoken.Encoding(
        "", pat_str=ENCODINGS["kimi"].pattern, mergeable_ranks=ranks, special_tokens=special
    )
    ours = piecework.load(tmp_path / "tiktoken.model")
    for text in ("hello天".join(special), *HARD_TEXTS):
        assert ours.encode(text) == theirs.encode(text, allowed_special="all")
    assert len(ours) == first + 256
    assert ours.decode(ours.encode("[BOS]<tool>"), skip_special_tokens=True) == "<tool>"

    (tmp_path / "tiktoken.model").write_bytes(small.tiktoken_file(small.RANKS[:-1]))
    with pytest.raises(piecework.FileFormatError, match="cut short"):
        piecework.load(tmp_path)


def test_another_class_of_the_same_name_is_not_taken_for_kimis(tmp_path):
    config = makers.write(tmp_path, "kimi") / "tokenizer_config.json"
    config.write_text(config.read_text().replace("tokenization_kimi", "tokenization_kimia"))
    with pytest.raises(piecework.UsageError, match="holds no split pattern"):
        piecework.load(tmp_path)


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
