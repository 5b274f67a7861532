import functools
import itertools

import pytest
from hypothesis import given, strategies as st
from support import models
from support.texts import HARD_TEXTS, PROSE, hard_texts
from support.training import BLANK_MODELS, blank, documents

from piecework import UnsupportedError, UsageError, extend, train

CORPUS = documents(200)
words = st.lists(st.text("aabc中@#", min_size=1, max_size=9), min_size=3, max_size=15)


@pytest.fixture(scope="module")
def extended(tokenizer_of):
    return functools.cache(lambda name: extend(tokenizer_of(name), CORPUS, 300))


def most(fit, tokenizer, texts, sizes):
    """Return the result for the first size that can be reached, or None."""
    for size in sizes:
        try:
            return fit(tokenizer, texts, size, held_out=())
        except UsageError:
            continue
    return None


@given(st.sampled_from(list(BLANK_MODELS)), words, words)
def test_every_new_token_can_be_produced(kind, old_words, new_words):
    start = most(train, blank(kind), ["xy", *old_words], [270, 262, 259, 24, 16, 12, 9, 7, 5])
    result = start and most(extend, start.tokenizer, new_words, [12, 5, 1])
    if not result:
        return
    old, new = start.tokenizer, result.tokenizer
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert set(new.get_vocab().values()) - set(old.get_vocab().values()) == result.spellings.keys()

    # A token comes out of the part of a training word that it covers, with an unrelated letter where the
    # word went on. Bytes cannot be cut so: a piece of a character needs another character that shares it.
    parts = {word[a:b] for word in new_words for a, b in itertools.combinations(range(len(word) + 1), 2)}
    probes = [before + part + after for part in parts for before in ("", "x") for after in ("", "y")]
    probes += [probe.replace("中", other) for probe in probes if "中" in probe for other in "丫席"]
    produced = set(new.encode_batch(probes).ids.tolist())
    for id in result.spellings.keys() - produced:
        assert kind in ("bytes", "ranked") and "中" in "".join(new_words), new.convert_ids_to_tokens(id)


@pytest.mark.parametrize("name", [*models.FAMILIES, "gpt2", "bert-uncased", "roberta", "whisper"])
def test_old_ids_stay_and_the_corpus_gets_shorter(tokenizer_of, extended, name):
    old, result = tokenizer_of(name), extended(name)
    old_vocab, new_vocab = old.get_vocab(), result.tokenizer.get_vocab()
    assert old_vocab.items() <= new_vocab.items()
    assert len(new_vocab) == len(old_vocab) + 300 == len(set(new_vocab.values()))
    assert result.tokenizer.all_special_ids == old.all_special_ids
    assert result.tokenizer.encode("") == old.encode("")
    assert result.report.after.tokens < 0.95 * result.report.before.tokens
    assert {id for spelling in result.spellings.values() for id in spelling} <= set(old_vocab.values())


@pytest.mark.parametrize("name", ["gpt2", "yue2"])
@given(text=hard_texts | st.sampled_from(CORPUS))
def test_spellings_turn_new_ids_back_into_the_old_ones(tokenizer_of, extended, name, text):
    result = extended(name)
    spelled = [old for id in result.tokenizer.encode(text) for old in result.spellings.get(id, [id])]
    assert spelled == tokenizer_of(name).encode(text)


@pytest.mark.parametrize("name", ["roformer", "pegasus", "bert-uncased"])
def test_every_new_word_piece_occurs_in_the_corpus(extended, name):
    result = extended(name)
    assert result.spellings.keys() <= set(result.tokenizer.encode_batch(CORPUS).ids.tolist())


def test_yue2_leaves_its_music_ids_free(extended):
    result = extended("yue2")
    assert min(result.spellings) == 184621
    assert result.tokenizer.convert_tokens_to_ids(["<|endoftext|>", "<abc>"]) == [151643, 151847]
    assert result.tokenizer.decode(result.tokenizer.encode(CORPUS[0])) == CORPUS[0]
    assert "YuE2" in str(result.report)
    assert result.tokenizer.expected_vocab_size == 151643  # so the original class refuses the longer file
    prompt = result.tokenizer.music_prompt("folk", CORPUS[0], "off")
    assert max(prompt) in result.spellings and prompt[-3:] == [151847, 151848, 151851]


def test_an_extended_vocabulary_can_be_extended(extended):
    assert min(extend(extended("roberta").tokenizer, documents(50, seed=2), 5).spellings) == 50265 + 300


def test_unknown_characters_become_tokens(speech2text2, roformer):
    result = extend(speech2text2, ["жук жук"], 4, held_out=["жук"])
    assert result.tokenizer.tokenize("жук") == ["жу@@", "к"]
    assert (result.report.before.unknown_rate, result.report.after.unknown_rate) == (1, 0)
    assert list(result.spellings.values()) == [[3], [3], [3], [3, 3]]

    result = extend(roformer, ["龘 龘 龘 自然语言"], 2)
    assert result.tokenizer.tokenize("龘自然语言") == ["龘", "自然语言"]
    assert list(result.spellings.values()) == [[100], roformer.encode("自然语言", add_special_tokens=False)]


def test_a_new_character_is_spelled_by_its_fallback_bytes():
    old = train(blank("fallback"), ["ab"], 259).tokenizer
    assert list(extend(old, ["a中"], 1).spellings.values()) == [old.encode("中")]


def test_a_missing_byte_becomes_a_token():
    assert extend(train(blank("bytes"), ["a"], 256).tokenizer, ["ab"], 1).spellings == {256: [64, 65]}
    assert extend(blank("bytes"), ["é"], 3).tokenizer.get_vocab() == {"©": 0, "Ã": 1, "Ã©": 2}


def test_added_tokens_keep_their_ids():
    old = models.load("gpt2")
    old.add_tokens(["zorp", " a b"])
    new = extend(old, CORPUS, 10).tokenizer
    assert new.encode("zorp a b") == [50257, 50258]
    assert len(new) == 50269


def test_files_that_would_renumber_an_added_token_are_refused():
    old = models.load("pegasus")
    old.add_tokens(["zorp"])
    with pytest.raises(UnsupportedError, match="cannot hold new tokens after the added token 'zorp'"):
        extend(old, CORPUS, 10)


def test_marks_of_the_files_in_the_text_make_no_false_tokens(speech2text2):
    texts = ["a@@ x</w>y @@ a@@b </w>"] * 9
    result = most(extend, speech2text2, texts, range(40, 0, -1))
    assert speech2text2.get_vocab().items() <= result.tokenizer.get_vocab().items()
    assert not any("</w>" in token for token in result.tokenizer.get_vocab())


def test_no_text_needs_more_tokens(gpt2, extended):
    assert all(extended("gpt2").tokenizer.count(text) <= gpt2.count(text) for text in [*PROSE, *HARD_TEXTS])
