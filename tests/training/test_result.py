import base64
import json
import unicodedata

import pytest
import tiktoken
import tokenizers
import transformers
from support import models
from support.texts import HARD_TEXTS
from support.training import documents

import piecework
from piecework.recipe.patterns import QWEN

CORPUS = documents(100)
TEXTS = [*documents(10, seed=1), *HARD_TEXTS]
JOBS = {
    "train": lambda tokenizer: piecework.train(tokenizer, CORPUS, 1000),
    "extend": lambda tokenizer: piecework.extend(tokenizer, CORPUS, 200),
    "prune": lambda tokenizer: piecework.prune(tokenizer, CORPUS),
}


@pytest.fixture(params=JOBS)
def save(request, tmp_path):
    """Fits a tokenizer, saves it in tmp_path, and returns it with its ids of TEXTS."""

    def fit_and_save(tokenizer):
        result = JOBS[request.param](tokenizer)
        result.save(tmp_path)
        ids = [result.tokenizer.encode(text) for text in TEXTS]
        loaded = piecework.load(tmp_path)
        assert type(loaded) is type(tokenizer)
        assert [loaded.encode(text) for text in TEXTS] == ids
        return result.tokenizer, ids

    return fit_and_save


@pytest.mark.parametrize("name", ["gpt2", "bert-chinese", "roberta"])
def test_tokenizers_and_transformers_give_the_same_ids(name, save, tmp_path):
    tokenizer = models.load(name)
    tokenizer.add_tokens(["ferry"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<abc>"]})
    _, ids = save(tokenizer)
    plain = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [encoding.ids for encoding in plain.encode_batch(TEXTS)] == ids
    assert transformers.AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"] == ids


def test_tiktoken_gives_the_same_ids(yue2, save, tmp_path):
    tokenizer, ids = save(yue2)
    (file,) = tmp_path.glob("*.tiktoken")
    lines = map(bytes.split, file.read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    specials = tokenizer.get_added_vocab()
    assert not set(specials.values()) & set(ranks.values())
    encoding = tiktoken.Encoding("fitted", pat_str=QWEN, mergeable_ranks=ranks, special_tokens=specials)
    assert [encoding.encode_ordinary(unicodedata.normalize("NFC", text)) for text in TEXTS] == ids


def test_transformers_roformer_gives_the_same_ids(roformer, save, tmp_path):
    _, ids = save(roformer)
    vocab = tokenizers.models.WordPiece.read_file(str(tmp_path / "vocab.txt"))
    assert transformers.RoFormerTokenizer(vocab=vocab)(TEXTS)["input_ids"] == ids


def test_pegasus_keeps_its_first_lines(pegasus, save, tmp_path):
    save(pegasus)
    lines = (tmp_path / "vocab.txt").read_text(encoding="utf-8").split("\n")
    assert lines[:4] == ["[PAD]", "[unused1]", "[unused2]", "[unused3]"]


def test_speech2text2_keeps_its_files(speech2text2, save, tmp_path):
    tokenizer, _ = save(speech2text2)
    assert json.loads((tmp_path / "vocab.json").read_bytes()) == tokenizer.get_vocab()
    assert tokenizer.convert_ids_to_tokens([0, 1, 2, 3]) == ["<s>", "<pad>", "</s>", "<unk>"]


def test_side_files_have_a_version(bert, tmp_path):
    result = piecework.extend(bert, CORPUS, 3)
    result.save(tmp_path / "new" / "folder")
    stored = json.loads((tmp_path / "new/folder/spellings.json").read_bytes())
    assert stored == {"version": 1, "spellings": {str(id): ids for id, ids in result.spellings.items()}}
    stored = json.loads((tmp_path / "new/folder/report.json").read_bytes())
    assert (stored["version"], stored["report"]["after"]["vocab_size"]) == (1, 30525)


def test_nothing_is_overwritten(bert, tmp_path):
    (tmp_path / "vocab.txt").write_text("mine")
    result = piecework.prune(bert, CORPUS)
    for place in (tmp_path, tmp_path / "vocab.txt", tmp_path / "vocab.txt" / "below"):
        with pytest.raises(piecework.UsageError, match=r"in use|cannot be written"):
            result.save(place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_files_that_read_back_otherwise_are_not_left_behind(bert, tmp_path, monkeypatch):
    result = piecework.prune(bert, CORPUS)
    monkeypatch.setattr(result.tokenizer, "save_pretrained", bert.save_pretrained)
    with pytest.raises(piecework.UnsupportedError, match="cannot hold this vocabulary"):
        result.save(tmp_path / "out")
    assert not list(tmp_path.iterdir())
