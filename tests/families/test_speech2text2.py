import json

import pytest

import piecework
from piecework import Speech2Text2Tokenizer

TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "das", "d@@", "a@@", "s", "da@@", "ab@@", "x", "zoë"]


@pytest.fixture
def make(tmp_path):
    def make(merges="d a 9\nda s</w> 7\n", **options):
        (tmp_path / "vocab.json").write_text(json.dumps({token: id_ for id_, token in enumerate(TOKENS)}))
        if merges is not None:
            options["merges_file"] = tmp_path / "merges.txt"
            options["merges_file"].write_bytes(merges.encode())
        return Speech2Text2Tokenizer(tmp_path / "vocab.json", **options)

    return make


def test_s1_the_class_with_its_attributes(make):
    tokenizer = make(do_lower_case=True)
    assert tokenizer.encode("DAS <S> dq") == [4, 0, 5, 3]
    assert (tokenizer.encoder["das"], tokenizer.decoder[4]) == (4, "das")
    assert tokenizer.bpe_ranks == {("d", "a"): 0, ("da", "s</w>"): 1}
    assert (tokenizer.bpe("das"), tokenizer.bpe("dasq")) == ("das", "da@@ s@@ q")
    with pytest.raises(TypeError):
        tokenizer.encoder["new"] = 1


def test_s2_the_last_merge_needs_no_newline(make):
    assert make("d a\nda s</w>").tokenize("das") == ["das"]


def test_s3_the_first_merge_may_follow_a_bom(make):
    assert make("\ufeffd a\rda s</w>\r").tokenize("das") == ["das"]


def test_s4_the_constructor_registers_special_tokens(make):
    assert make().tokenize("das</s>") == ["das", "</s>"]


def test_s7_saving_creates_the_folder(make, tmp_path):
    folder = tmp_path / "new/folder"
    assert make().save_vocabulary(folder, "my") == (
        str(folder / "my-vocab.json"),
        str(folder / "my-merges.txt"),
    )
    assert (folder / "my-merges.txt").read_text() == "d a\nda s</w>\n"
    assert '\n  "zoë": 11\n' in (folder / "my-vocab.json").read_text(encoding="utf-8")


def test_no_line_is_a_comment_and_a_repeated_pair_takes_its_last_rank(make):
    assert make("# a\n\nlonely\n").tokenize("#ax") == ["#a@@", "x"]
    assert make("a b\nb x</w>\na b\n").tokenize("abx") == ["a@@", "bx"]


def test_without_merges_it_only_decodes_also_after_saving_over_merges(make, tmp_path):
    make().save_pretrained(tmp_path / "saved")
    make(None).save_pretrained(tmp_path / "saved")
    tokenizer = piecework.load(tmp_path / "saved")
    assert (tokenizer.decode([5, 6, 7]), tokenizer.bpe_ranks) == ("das", None)
    with pytest.raises(ValueError, match="merges"):
        tokenizer.encode("das")
