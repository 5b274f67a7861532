import functools

import pytest
from hypothesis import given
from support import models
from support.texts import PROSE, hard_texts
from support.training import BLANK_MODELS, blank, documents

from piecework import UsageError, extend, prune, train
from piecework.recipe.record import Lazy
from piecework.tokenizer.state import state_of, with_recipe

CORPUS = [*documents(60), *PROSE]


@pytest.fixture(scope="module")
def pruned(tokenizer_of):
    return functools.cache(lambda name, keep=None: prune(tokenizer_of(name), CORPUS, keep))


def assert_same_tokens(old, result, texts):
    for text in texts:
        assert result.tokenizer.encode(text) == [result.id_map[id] for id in old.encode(text)]


@pytest.mark.parametrize("name", [*models.FAMILIES, "gpt2", "bert-uncased", "roberta", "smollm2"])
def test_the_corpus_keeps_its_tokens(tokenizer_of, pruned, name):
    old, result = tokenizer_of(name), pruned(name)
    assert len(result.tokenizer) < len(old)
    assert sorted(result.tokenizer.get_vocab().values()) == list(range(len(result.tokenizer)))
    assert result.tokenizer.all_special_tokens == old.all_special_tokens
    assert_same_tokens(old, result, CORPUS)


@pytest.mark.parametrize("kind", BLANK_MODELS)
def test_every_kind_of_model_keeps_its_tokens(kind):
    old = train(blank(kind), CORPUS, 1200).tokenizer
    assert_same_tokens(old, prune(old, CORPUS[:3]), CORPUS[:3])


def test_a_token_keeps_the_way_that_is_really_taken_to_it():
    tokenizer = blank("characters")
    vocab = {token: id for id, token in enumerate(["<?>", "a", "b", "c", "bc", "ab", "abc"])}
    merges = [("b", "c"), ("a", "b"), ("a", "bc"), ("ab", "c")]
    model = state_of(tokenizer).recipe.model.replace(vocab=Lazy.of(vocab), merges=Lazy.of(merges))
    result = prune(with_recipe(tokenizer, state_of(tokenizer).recipe.replace(model=model)), ["abc"])
    assert result.id_map == {0: 0, 1: 1, 2: 2, 3: 3, 4: 4, 6: 5}
    assert result.tokenizer.tokenize("abc") == ["abc"]


def test_a_merge_whose_result_is_unknown_stays():
    tokenizer = blank("fairseq")
    vocab = Lazy.of({"<?>": 0, "a@@": 1, "b@@": 2, "c": 3, "d": 4})
    model = state_of(tokenizer).recipe.model.replace(vocab=vocab, merges=Lazy.of([("a", "b")]))
    result = prune(with_recipe(tokenizer, state_of(tokenizer).recipe.replace(model=model)), ["abc"])
    assert result.tokenizer.encode("abc d") == [0, 3, 0]


@pytest.mark.parametrize("name", ["gpt2", "yue2"])
@given(text=hard_texts)
def test_byte_level_models_still_encode_any_text(tokenizer_of, pruned, name, text):
    old, new = tokenizer_of(name), pruned(name, 500).tokenizer
    assert new.decode(new.encode(text)) == old.decode(old.encode(text))


@pytest.mark.parametrize("name", ["gpt2", "roformer"])
def test_keep_is_met_from_both_sides(tokenizer_of, pruned, name):
    small, large = pruned(name, 500), pruned(name, 5000)
    assert (len(small.tokenizer), len(large.tokenizer)) == (500, 5000)
    assert "did not fit" in str(small.report)
    assert "did not fit" not in str(large.report)
    assert_same_tokens(tokenizer_of(name), large, CORPUS)


def test_a_tight_size_makes_no_word_unknown(bert):
    result = prune(bert, CORPUS, 400, held_out=CORPUS)
    unknown = [
        tok.encode_batch(CORPUS).ids.tolist().count(tok.unk_token_id) for tok in (bert, result.tokenizer)
    ]
    assert unknown[1] == unknown[0]


def test_the_report_is_of_text_that_the_trial_has_not_seen(pruned):
    report = pruned("gpt2").report
    assert report.after.tokens > report.before.tokens > 0


def test_yue2s_music_ids_follow_its_special_tokens(yue2, pruned):
    result = pruned("yue2", 500)
    assert [result.id_map[id] for id in (151643, 151850, 151851, 184620)] == [292, 499, 500, 33269]
    extended = extend(yue2, CORPUS, 20).tokenizer
    assert_same_tokens(extended, prune(extended, CORPUS), CORPUS)


def test_the_bytes_cannot_be_pruned(gpt2):
    with pytest.raises(UsageError, match="cannot do without 257"):
        prune(gpt2, CORPUS, 256)
