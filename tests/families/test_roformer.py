import copy
import pickle

import pytest
import transformers
from support import models, small
from support.texts import HARD_TEXTS
from tokenizers.models import WordPiece

import piecework
from piecework import RoFormerTokenizer

VOCAB = {token: id_ for id_, token in enumerate(small.WORDS)}


def original(folder, **options):
    """Given a path, transformers' class finds no words (R1)."""
    vocab = WordPiece.read_file(str(folder / "vocab.txt"))
    return transformers.RoFormerTokenizer.from_pretrained(folder, vocab=vocab, **options)


@pytest.mark.parametrize("options", [{}, {"do_lower_case": False}, {"strip_accents": False}], ids=str)
def test_ids_and_vocabulary_are_the_originals(options):
    ours, theirs = models.load("roformer", **options), original(models.folder("roformer"), **options)
    assert ours(HARD_TEXTS)["input_ids"] == theirs(HARD_TEXTS)["input_ids"]
    assert (ours.get_vocab(), len(ours)) == (theirs.get_vocab(), len(theirs))


def test_r1_words_are_found_however_it_is_loaded(tmp_path):
    file = small.write(tmp_path, "roformer") / "vocab.txt"
    for tokenizer in (RoFormerTokenizer.from_pretrained(tmp_path), piecework.load(file, "roformer")):
        assert tokenizer.tokenize("非常好") == ["非常", "好"]
        assert tokenizer.tokenize("我们学习自然语言") == ["我们", "学习", "自然语言"]


def test_r2_pickle_and_deepcopy():
    tokenizer = RoFormerTokenizer(VOCAB)
    for other in (pickle.loads(pickle.dumps(tokenizer)), copy.deepcopy(tokenizer)):
        assert other.tokenize("非常好") == ["非常", "好"]


def test_r3_reads_the_originals_tokenizer_json_and_writes_none(tmp_path):
    theirs = original(small.write(tmp_path / "source", "roformer"))
    theirs.add_tokens(["Zorp"])
    theirs.save_pretrained(tmp_path)
    text = "今天天气非常好。ZORP"
    for source in (tmp_path, tmp_path / "tokenizer.json"):
        assert piecework.load(source).encode(text) == theirs.encode(text)
    piecework.load(tmp_path).save_pretrained(tmp_path)
    assert not (tmp_path / "tokenizer.json").exists()
    assert original(tmp_path).encode(text) == piecework.load(tmp_path).encode(text) == theirs.encode(text)


def test_r4_token_type_ids_by_default():
    assert RoFormerTokenizer(VOCAB)("a", "b")["token_type_ids"] == [0, 0, 0, 1, 1]


def test_r5_tokenize_chinese_chars():
    vocab = {**VOCAB, "##天气": len(VOCAB)}
    assert RoFormerTokenizer(vocab).tokenize("今天天气") == ["今", "天", "天", "气"]
    assert RoFormerTokenizer(vocab, tokenize_chinese_chars=False).tokenize("今天天气") == ["今天", "##天气"]


def test_r6_a_dict_or_a_path_under_either_name(tmp_path):
    file = small.write(tmp_path, "roformer") / "vocab.txt"
    made = [RoFormerTokenizer(**{name: value}) for name in ("vocab", "vocab_file") for value in (VOCAB, file)]
    assert len({tokenizer.fingerprint for tokenizer in made}) == 1
    with pytest.raises(ValueError, match="needs a vocabulary"):
        RoFormerTokenizer()
    assert piecework.RoFormerTokenizerFast is RoFormerTokenizer


def test_lines_are_trimmed_and_a_repeated_token_takes_its_last_id(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na \u3000\nb\na\n[CLS]\n[SEP]\n", encoding="utf-8")
    tokenizer = RoFormerTokenizer.from_pretrained(tmp_path, pad_token=None, mask_token=None)
    assert tokenizer.convert_ids_to_tokens([1, 2, 3]) == [None, "b", "a"]
    tokenizer.save_pretrained(tmp_path / "saved")
    assert piecework.load(tmp_path / "saved").get_vocab() == tokenizer.get_vocab()


def test_an_added_token_converts_as_given_and_shows_normalised():
    tokenizer = RoFormerTokenizer(VOCAB)
    assert tokenizer.add_tokens(["Zoë", "天气"]) == 2
    assert tokenizer.convert_tokens_to_ids(["Zoë", "天气"]) == [len(VOCAB), VOCAB["天气"]]
    assert tokenizer.tokenize("ZOE今天天气") == ["zoe", "今天", "天气"]
    assert tokenizer.convert_ids_to_tokens(len(VOCAB)) == "zoe"
