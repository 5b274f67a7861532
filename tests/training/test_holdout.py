import pytest
from hypothesis import given, settings, strategies as st
from support.training import BLANK_MODELS, blank, documents

from piecework import Tokenizer, extend, train
from piecework.tokenizer.state import state_of
from piecework.training.holdout import Holdout

CORPUS = documents(60)


def held_out(texts):
    holdout = Holdout(active=True)
    for text in texts:
        holdout.offer(text)
    return holdout.texts


def test_every_twentieth_document_is_held_out():
    assert held_out(map(str, range(1, 61))) == ["10", "30", "50"]


def test_a_repeated_document_is_never_held_out():
    assert held_out(list(map(str, range(30))) * 3) == held_out(["a line\n" * 20_000] * 2) == []


def test_a_long_document_gives_its_last_lines():
    (held,) = held_out(["a line\n" * 20_000])
    assert held.startswith("a line") and 6_000 < len(held) <= 7_000


def test_the_held_out_text_is_bounded():
    held = held_out("x" * 400_000 + str(number) for number in range(100))
    assert sum(map(len, held)) == 1_000_000


def test_the_report_measures_the_given_text(gpt2):
    unseen = documents(5, seed=3)
    result = train(gpt2, documents(50), 500, held_out=unseen)
    size = len("".join(unseen).encode())
    assert result.report.before.tokens_per_byte == sum(map(gpt2.count, unseen)) / size
    assert result.report.after.tokens_per_byte == sum(map(result.tokenizer.count, unseen)) / size
    assert "nothing was measured" in str(train(gpt2, documents(5), 300).report)


def assert_learns_all_and_reports_on_a_trial(fit, tokenizer, texts, size):
    result, whole = fit(tokenizer, iter(texts), size), fit(tokenizer, texts, size, held_out=())
    assert result.tokenizer.fingerprint == whole.tokenizer.fingerprint
    assert result.spellings == whole.spellings
    held = held_out(texts)
    trial = fit(tokenizer, [text for text in texts if text not in held], size, held_out=held)
    assert (result.report.before, result.report.after) == (trial.report.before, trial.report.after)
    assert ("of a trial" in str(result.report)) == bool(held)


@pytest.mark.parametrize(("fit", "size"), [(train, 900), (extend, 50)])
@pytest.mark.parametrize("name", ["gpt2", "bert-uncased", "roformer", "speech2text2"])
def test_every_document_is_learnt_and_the_report_is_of_a_trial(tokenizer_of, name, fit, size):
    assert_learns_all_and_reports_on_a_trial(fit, tokenizer_of(name), CORPUS, size)


@settings(max_examples=20)
@given(st.sampled_from(list(BLANK_MODELS)), st.lists(st.text("abc中 ", min_size=1), min_size=10, max_size=40))
def test_random_corpora_are_learnt_whole(kind, texts):
    texts = ["the ferry leaves at seven, and the bread is ready before that " * 2, *texts]
    size = 280 if kind in ("bytes", "ranked", "fallback") else 45
    assert_learns_all_and_reports_on_a_trial(train, blank(kind), texts, size)


@pytest.mark.parametrize(("fit", "size"), [(train, 17), (extend, 1)])
def test_a_character_that_only_the_held_out_text_has(bert, fit, size):
    texts = [f"a {number}" for number in range(10)]
    texts[9] += " 龘"
    result = fit(bert, texts, size)
    assert result.tokenizer.tokenize("龘") == ["龘"]
    assert result.report.after.unknown_rate > 0


@pytest.mark.parametrize(("fit", "size"), [(train, 7), (extend, 1)])
@pytest.mark.parametrize("name", ["bert-uncased", "roformer"])
def test_a_trial_without_any_words_does_not_fail_the_run(tokenizer_of, name, fit, size):
    result = fit(tokenizer_of(name), [" " * length for length in range(1, 10)] + ["龘 靐"], size)
    assert result.tokenizer.tokenize("靐") == ["靐"]
    assert result.report.after.unknown_rate == 1


@pytest.mark.parametrize("lines", [10_000, 100_000])
def test_the_trial_lacks_the_end_of_a_document_that_is_one_word(lines):
    unsplit = Tokenizer(state_of(blank("characters")).recipe.replace(pre_tokenizers=()))
    result = train(unsplit, ["a line\n" * lines + "龘" * 100], 12)
    assert "龘" in result.tokenizer.get_vocab()
    assert round(result.report.after.unknown_rate * result.report.after.tokens) == 100


def test_sampling_leaves_the_trial_no_held_out_word():
    """The budget is full, so a word that was seen once may count as several."""
    texts = [" ".join(f"{number}x{word:03}" for word in range(500)) for number in range(1000)]
    texts[9] = " ".join(map(chr, range(0x4E00, 0x5200)))
    result, whole = (train(blank("characters"), texts, 1100, memory_mb=16, held_out=h) for h in (None, ()))
    assert "sampled" in str(result.report)
    assert result.tokenizer.fingerprint == whole.tokenizer.fingerprint
    assert result.tokenizer.tokenize(texts[9]).count("<?>") < 1024
    assert round(result.report.after.unknown_rate * result.report.after.tokens) == 1024
