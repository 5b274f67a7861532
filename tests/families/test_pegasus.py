import pickle

import pytest
from support import small

import piecework
from piecework import PegasusChineseTokenizer

SIZE = len(small.WORDS)


@pytest.fixture
def file(tmp_path):
    return small.write(tmp_path, "pegasus") / "vocab.txt"


def test_five_entries_are_renamed(file):
    tokenizer = PegasusChineseTokenizer(file)
    assert tokenizer.convert_ids_to_tokens(range(5)) == ["<pad>", "</s>", "<mask_1>", "<mask_2>", "<unk>"]
    assert "[UNK]" not in tokenizer.vocab
    assert (tokenizer.ids_to_tokens[1], tokenizer.get_added_vocab(), len(tokenizer)) == ("</s>", {}, SIZE)
    assert tokenizer.all_special_tokens == [
        "</s>",
        "<unk>",
        "[SEP]",
        "<pad>",
        "[CLS]",
        "<mask_2>",
        "<mask_1>",
    ]


def test_without_a_sentence_mask_the_other_is_an_added_token(file):
    tokenizer = PegasusChineseTokenizer(file, mask_token_sent=None)
    assert (tokenizer.mask_token_id, tokenizer.convert_ids_to_tokens(3)) == (SIZE, "[unused3]")


def test_additional_special_tokens_are_filled_up(file):
    tokenizer = PegasusChineseTokenizer(file, additional_special_tokens=["<x>"], offset=5)
    assert tokenizer.get_added_vocab() == {"<x>": SIZE, "<unk_2>": SIZE + 1, "<unk_3>": SIZE + 2}
    with pytest.raises(TypeError):
        PegasusChineseTokenizer(file, additional_special_tokens=("<x>",))
    with pytest.raises(ValueError, match="repeats"):
        PegasusChineseTokenizer(file, additional_special_tokens=["<unk_7>"])


def test_the_list_of_a_special_tokens_map_is_not_filled_up(file):
    small.write(file.parent, special_tokens_map={"additional_special_tokens": ["<mask_1>"]})
    assert len(PegasusChineseTokenizer.from_pretrained(file.parent)) == SIZE


def test_a_token_that_the_special_tokens_map_displaces_is_text(file):
    small.write(file.parent, special_tokens_map={"sep_token": "[MASK]"})
    tokenizer = PegasusChineseTokenizer.from_pretrained(file.parent)
    assert tokenizer.tokenize("[SEP][MASK]") == ["<unk>", "<unk>", "<unk>", "[MASK]"]


@pytest.mark.parametrize(
    ("options", "text", "tokens"),
    [
        ({}, "Café <MASK_1>[SEP]c++", ["caf", "e", "<mask_1>", "[SEP]", "c", "+", "+"]),
        ({"do_lower_case": False}, "Hello é", ["Hello", "<unk>"]),
        ({"do_lower_case": False, "strip_accents": True}, "é", ["e"]),
        ({"never_split": ["c++"]}, "C++", ["c++"]),
        ({"tokenize_chinese_chars": False}, "今天天气", ["<unk>"]),
    ],
)
def test_options(file, options, text, tokens):
    tokenizer = PegasusChineseTokenizer(file, **options)
    assert tokenizer.tokenize(text) == tokens
    assert {name: getattr(tokenizer, name) for name in options} == options


def test_pre_tokenizer_gives_jiebas_words(file):
    assert PegasusChineseTokenizer(file).pre_tokenizer("网易杭研 T恤") == ["网易", "杭", "研", " ", "T恤"]


def test_added_tokens_are_lowercased_and_known_ones_ignored(file):
    tokenizer = PegasusChineseTokenizer(file)
    assert tokenizer.add_tokens(["Zorp", "天气"]) == 1
    assert tokenizer.convert_tokens_to_ids(["zorp", "Zorp"]) == [SIZE, tokenizer.unk_token_id]
    assert tokenizer.tokenize("ZORP今天天气") == ["zorp", "今", "天", "天", "气"]


def test_a_new_end_token_ends_texts_also_after_saving(file, tmp_path):
    tokenizer = PegasusChineseTokenizer(file)
    tokenizer.add_special_tokens({"eos_token": "<END>"})
    tokenizer.save_pretrained(tmp_path / "saved")
    assert tokenizer.encode("") == piecework.load(tmp_path / "saved").encode("") == [SIZE]


def test_id_2_is_never_skipped(file):
    tokenizer = PegasusChineseTokenizer(file)
    assert tokenizer.convert_ids_to_tokens([1, 2, 3, 7], skip_special_tokens=True) == ["<mask_1>", "[MASK]"]


def test_p1_pickle(file):
    tokenizer = pickle.loads(pickle.dumps(PegasusChineseTokenizer(file, never_split={"c++"})))
    assert (tokenizer.tokenize("非常好c++"), tokenizer.never_split) == (["非常", "好", "c++"], ["c++"])


def test_p5_without_basic_tokenize_no_word_is_lost(file):
    tokenizer = PegasusChineseTokenizer(file, do_basic_tokenize=False)
    assert tokenizer.tokenize("非常好 Hellos 世界") == ["非常", "好", "Hello", "##s", "世界"]


def test_p6_skip_special_tokens_has_a_default(file):
    assert PegasusChineseTokenizer(file).convert_ids_to_tokens([5, 10**9]) == ["[CLS]", "<unk>"]


def test_p7_the_constructor_registers_special_tokens(file):
    tokenizer = PegasusChineseTokenizer(file, sep_token="<new>")
    assert (tokenizer.tokenize("a</s>"), tokenizer.sep_token_id) == (["a", "</s>"], SIZE)


def test_p10_save_vocabulary_writes_the_old_names(file, tmp_path):
    saved = tmp_path / "saved/vocab.txt"
    assert PegasusChineseTokenizer(file).save_vocabulary(saved.parent) == (str(saved),)
    assert saved.read_bytes() == file.read_bytes()


def test_p11_a_missing_entry_or_file_is_named(file):
    file.write_bytes(file.read_bytes().replace(b"[unused1]", b"other"))
    with pytest.raises(ValueError, match=r"vocab\.txt.*\[unused1\]"):
        PegasusChineseTokenizer(file)
    with pytest.raises(ValueError, match=r"nowhere\.txt"):
        PegasusChineseTokenizer(file.with_name("nowhere.txt"))
