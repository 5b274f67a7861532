import base64
import unicodedata

import numpy as np
import pytest
import tiktoken
from support import models
from support.texts import HARD_TEXTS

import piecework

ABC, END_ABC, MUSIC, END_MUSIC = 151847, 151848, 151851, 151852
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL_NAMES = [
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<R>", "<S>", "<X>", "<mask>", "<sep>"),
    *(f"<extra_{number}>" for number in range(196)),
    *("<abc>", "</abc>", "<extra_198>", "<extra_199>"),
]
SPECIAL = {name: id_ for id_, name in enumerate(SPECIAL_NAMES, 151643)}


@pytest.fixture(scope="module")
def ranks():
    lines = (models.folder("yue2") / "qwen.tiktoken").read_bytes().splitlines()
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}


@pytest.fixture(scope="module")
def original(ranks):
    """tiktoken as YuE2 sets it up. Nothing in it comes from piecework."""
    return tiktoken.Encoding("yue2", pat_str=PATTERN, mergeable_ranks=ranks, special_tokens=SPECIAL)


def test_the_vocabulary_is_the_originals(yue2, ranks):
    assert dict(yue2.ranks) == ranks
    assert yue2.get_added_vocab() == SPECIAL


def test_ids_are_tiktokens_after_nfc(yue2, original):
    for text in HARD_TEXTS:
        assert yue2.encode(text) == original.encode_ordinary(unicodedata.normalize("NFC", text))


def test_encoding_is_like_tiktokens(yue2, original):
    assert yue2.encoding.n_vocab == original.n_vocab == 151851
    for text in HARD_TEXTS:
        assert yue2.encoding.encode_ordinary(text) == original.encode_ordinary(text)
        for options in ({"allowed_special": "all"}, {"allowed_special": {"<abc>"}, "disallowed_special": ()}):
            assert yue2.encoding.encode(text, **options) == original.encode(text, **options)
    for method in ("decode", "decode_bytes"):
        assert getattr(yue2.encoding, method)([ABC, 172, 64]) == getattr(original, method)([ABC, 172, 64])
    with pytest.raises(ValueError, match="allowed_special"):
        yue2.encoding.encode("<abc>")
    with pytest.raises(KeyError):
        yue2.encoding.decode_single_token_bytes(MUSIC)


def test_sizes(yue2):
    assert (yue2.vocab_size, yue2.expected_vocab_size, len(yue2)) == (151643, 151643, 151851)
    assert (len(yue2.all_special_ids), yue2.eos_token, yue2.special_tokens_map) == (208, None, {})
    with pytest.raises(ValueError, match=r"qwen\.tiktoken: there are 151,643 tokens"):
        piecework.YuE2Tokenizer(yue2.vocab_file, expected_vocab_size=5)


def test_save_vocabulary_is_a_copy(yue2, tmp_path):
    yue2.save_vocabulary(tmp_path)
    assert (tmp_path / "qwen.tiktoken").read_bytes() == (models.folder("yue2") / "qwen.tiktoken").read_bytes()


def test_y2_special_tokens_convert_by_name(yue2):
    assert yue2.convert_tokens_to_ids(["<abc>", "<extra_198>", "SGVsbG8=", "?"]) == [ABC, 151849, 9707, None]
    assert yue2.convert_ids_to_tokens([ABC, 9707, MUSIC]) == ["<abc>", "SGVsbG8=", None]
    assert yue2.get_vocab()["</abc>"] == END_ABC


def test_y6_new_tokens_follow_the_music(tmp_path):
    tokenizer = models.load("yue2")
    assert tokenizer.add_tokens(["<new>", "dGhl"]) == 2
    tokenizer.save_pretrained(tmp_path)
    for each in (tokenizer, piecework.load(tmp_path)):
        assert (each.encode("a<new>dGhl"), len(each)) == ([64, 184621, 184622], 184623)
        assert 184621 in each.music_prompt("<new>", "", "off")


def test_y7_a_role_keeps_its_id_and_stays_text():
    tokenizer = models.load("yue2", pad_token="<sep>")
    assert (tokenizer.pad_token_id, len(tokenizer)) == (151650, 151851)
    assert tokenizer("<sep>")["input_ids"] == tokenizer.encode("<sep>") == [27, 28036, 29]


def test_a_prompt_without_a_score(yue2):
    instruction = [151643, 31115, 4627, 448, 34647, 11211, 504, 279, 2661, 4682]
    conditions = [624, 58, 15930, 921, 40931, 198, 58, 47312, 6198, 921, 9754, 99225, 198]
    assert yue2.music_prompt("folk", "月光", "off") == [*instruction, *conditions, ABC, END_ABC, MUSIC]
    assert yue2.negative_prompt("off") == [*instruction, 13, MUSIC]


@pytest.mark.parametrize(("mode", "words"), [("full", "chord-annotated"), ("melody", "melody-only")])
def test_prompts_with_a_score(yue2, mode, words):
    head = yue2.score_prompt(" folk", "<abc>", mode)
    assert words in yue2.decode(head)
    assert yue2.decode(head).endswith("conditions.\n[Tags]\n folk\n[Lyrics]\n<abc>\n<abc>")
    assert head.index(ABC) == len(head) - 1
    as_written = [64, 65]
    assert yue2.music_prompt(" folk", "<abc>", mode, np.array(as_written)) == [*head, 64, 65, END_ABC, MUSIC]
    assert yue2.music_prompt(" folk", "<abc>", mode, "ab") == [*head, *yue2.encode("ab"), END_ABC, MUSIC]
    assert yue2.negative_prompt(mode, as_written)[-6:] == [13, ABC, 64, 65, END_ABC, MUSIC]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.score_prompt("", "", "loud"), "mode must be"),
        (lambda t: t.score_prompt("", "", "off"), "writes no score"),
        (lambda t: t.music_prompt("", "", "off", "X:1"), "takes no score"),
        (lambda t: t.music_prompt("", "", "full", " \n"), "blank"),
        (lambda t: t.music_prompt("", "", "full", [ABC]), "cannot occur"),
        (lambda t: t.negative_prompt("full"), "needs a score"),
        (lambda t: t.music_prompt("", "1" * 16000, "off"), "24,576"),
        (lambda t: t.parse_music([151853, 5]), r"id 5 \(at 1\)"),
        (lambda t: t.parse_score([151853]), "cannot occur"),
    ],
)
def test_what_the_protocol_forbids(yue2, call, message):
    with pytest.raises(ValueError, match=message):
        call(yue2)


def test_a_prompt_may_fill_the_context_exactly(yue2):
    length = len(yue2.score_prompt("a", "b"))
    assert len(yue2.score_prompt("a", "b", max_new_tokens=24576 - length)) == length


def test_output(yue2):
    assert yue2.parse_score([55, 25, END_ABC, MUSIC]) == ([55, 25], "X:", False)
    assert yue2.parse_score([55]).truncated
    assert yue2.parse_music(np.array([151853, 184620, END_MUSIC, 0])) == ([0, 32767], False)
    assert yue2.parse_music([151854]) == ([1], True)


def test_the_advice_on_padding_names_a_token_that_exists(yue2):
    with pytest.raises(piecework.UsageError, match=r"pad_token = '<\|endoftext\|>'"):
        yue2(["a", "b c"], padding=True)
