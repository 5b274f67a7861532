from collections import Counter

import pytest
from hypothesis import given, strategies as st
from reference import bpe_training
from support.texts import HARD_TEXTS, SURROGATE_TEXTS
from support.training import blank, documents

import piecework
from piecework import InputTypeError, UnsupportedError, UsageError, train
from piecework.tokenizer.state import state_of

AFFIXES = {
    "characters": {},
    "suffix": {"suffix": "</w>"},
    "prefix": {"prefix": "##"},
    "wordpiece": {"prefix": "##"},
}
CORPUS = documents(200)


def alphabet_of(words, prefix="", suffix=""):
    forms = set("".join(words))
    for word in words:
        forms |= {prefix * (at > 0) + c + suffix * (at == len(word) - 1) for at, c in enumerate(word)}
    return ["<?>", *sorted(forms)]


def assert_equals_reference(kind, words, merge_count, longest=256):
    alphabet = alphabet_of(words, **AFFIXES[kind])
    tokens, merges = bpe_training.train(words, alphabet, merge_count, longest=longest, **AFFIXES[kind])
    texts = [f"{word} " * count for word, count in words.items()]
    trained = train(blank(kind), texts, len(tokens), held_out=(), max_token_length=longest).tokenizer
    model = state_of(trained).recipe.model
    assert model.vocab.value == {token: id for id, token in enumerate(tokens)}
    if kind != "wordpiece":
        assert list(model.merges.value) == merges
    if len(merges) < merge_count:
        with pytest.raises(UsageError, match=f"gives {len(tokens):,} tokens at most"):
            train(blank(kind), texts, len(tokens) + 1, held_out=(), max_token_length=longest)


@given(
    st.sampled_from(list(AFFIXES)),
    st.dictionaries(
        st.text("aab#中🌊", min_size=1, max_size=14),
        st.sampled_from([1, 1, 2, 3, 5000]),
        min_size=1,
        max_size=12,
    ),
    st.integers(1, 40),
    st.sampled_from([6, 256]),
)
def test_random_words_give_the_plain_trainers_merges(kind, words, merge_count, longest):
    assert_equals_reference(kind, words, merge_count, longest)


@pytest.mark.parametrize("kind", ["characters", "suffix"])
def test_prose_gives_the_plain_trainers_merges(kind):
    assert_equals_reference(kind, Counter(" ".join(CORPUS[:20]).split()), 200)


def test_a_worked_example():
    trained = train(blank("characters"), ["low low lot"], 7, held_out=()).tokenizer
    assert trained.get_vocab() == {"<?>": 0, "l": 1, "o": 2, "t": 3, "w": 4, "lo": 5, "low": 6}


def test_unseen_text_needs_as_few_tokens_as_with_tokenizers(gpt2, reference_of):
    ours = gpt2.train_new_from_iterator(CORPUS, 1500)
    theirs = reference_of("gpt2").train_new_from_iterator(CORPUS, 1500, show_progress=False)
    unseen = "".join(documents(100, seed=1))
    assert len(ours) == len(theirs) == 1500
    assert ours.count(unseen) <= 1.005 * len(theirs.encode(unseen))
    assert [ours.decode(ours.encode(text)) for text in HARD_TEXTS] == HARD_TEXTS


def test_a_family_keeps_its_class_pipeline_and_special_tokens(family):
    result = train(family, [*CORPUS, *HARD_TEXTS, *SURROGATE_TEXTS], 1400, held_out=documents(9, seed=1))
    trained = result.tokenizer
    assert type(trained) is type(family)
    assert sorted(trained.get_vocab().values()) == list(range(1400))
    assert trained.all_special_tokens == family.all_special_tokens
    assert trained.convert_ids_to_tokens(trained.encode("")) == family.convert_ids_to_tokens(
        family.encode("")
    )
    assert result.report.after.tokens > 0
    assert result.report.after.unknown_rate < 0.001


@pytest.mark.parametrize(("name", "size"), [("roformer", 18), ("pegasus", 20)])
def test_chinese_tokens_are_jiebas_words(tokenizer_of, name, size):
    trained = train(tokenizer_of(name), ["我们学习自然语言，我们学习。"] * 3, size)
    tokens = trained.tokenizer.get_vocab()
    assert {token for token in tokens if len(token) > 1 and not token.isascii()} == {
        "我们",
        "学习",
        "自然语言",
    }
    assert trained.tokenizer.tokenize("学习自然语言") == ["学习", "自然语言"]


@pytest.fixture(scope="module")
def clauses():
    """Two batches of long words that seldom repeat."""
    return [text.replace(" ", "") for text in documents(13_000)]


@pytest.mark.parametrize("memory_mb", [16, 2048])
def test_threads_do_not_change_the_result(gpt2, clauses, memory_mb):
    one, many = (train(gpt2, clauses, 600, threads=threads, memory_mb=memory_mb) for threads in (1, 5))
    assert state_of(one.tokenizer).recipe == state_of(many.tokenizer).recipe
    assert ("sampled" in str(one.report)) == (memory_mb == 16)


def test_sampling_keeps_the_vocabulary_good(gpt2, clauses):
    sampled, whole = (train(gpt2, clauses, 1000, memory_mb=memory_mb).report for memory_mb in (16, 2048))
    assert "sampled" in str(sampled)
    assert sampled.after.tokens < 1.02 * whole.after.tokens


def test_one_huge_word_and_one_huge_document(gpt2):
    trained = train(gpt2, ["z" * 1_000_000, "".join(CORPUS) * 8], 400, held_out=()).tokenizer
    assert max(map(len, trained.get_vocab())) == 256
    assert trained.count("z" * 1024) == 4


def test_the_alphabet_can_be_limited_and_seeded():
    texts = ["aaa bb c"]
    with pytest.raises(UsageError, match=r"take 4\..*limit_alphabet"):
        train(blank("characters"), texts, 3)
    trained = train(blank("characters"), texts, 5, limit_alphabet=2, initial_alphabet=["z"]).tokenizer
    assert trained.tokenize("aacz") == ["aa", "<?>", "z"]


def test_min_frequency_ends_the_merges():
    with pytest.raises(UsageError, match="gives 6 tokens at most"):
        train(blank("characters"), ["ab ab cd"], 7, min_frequency=2)


def test_transformers_arguments(bert):
    batches = (CORPUS[at : at + 50] for at in range(0, 200, 50))
    names = {"[CLS]": "<cls>", "[UNK]": "<unk>"}
    trained = bert.train_new_from_iterator(batches, 900, 200, ["<new>"], names, min_frequency=0)
    assert (trained.cls_token, trained.unk_token, len(trained)) == ("<cls>", "<unk>", 900)
    assert trained.convert_ids_to_tokens(trained.encode("Ж<new>")) == ["<cls>", "<unk>", "<new>", "[SEP]"]
    assert "[CLS]" not in trained.get_vocab()
    assert "<new>" not in bert.get_vocab()
    with pytest.raises(InputTypeError, match="no option 'shrinking_factor'"):
        bert.train_new_from_iterator(CORPUS, 900, shrinking_factor=0.5)


@pytest.mark.parametrize("fit", [piecework.train, piecework.extend, piecework.prune])
class TestRefusals:
    def test_unigram(self, fit, t5):
        with pytest.raises(UnsupportedError, match="Unigram"):
            fit(t5, CORPUS, 1000)

    @pytest.mark.parametrize("texts", [[], [""], [[], [""]], [" \n"]])
    def test_an_empty_corpus(self, fit, bert, texts):
        with pytest.raises(UsageError, match=r"corpus (is empty|has no words)"):
            fit(bert, texts, 1000)

    @pytest.mark.parametrize("texts", ["one text", None, [1], [{"text": "a"}], [["a", None]], [b"a"]])
    def test_what_is_no_text(self, fit, bert, texts):
        with pytest.raises(InputTypeError, match="texts"):
            fit(bert, texts, 1000)

    @pytest.mark.parametrize("size", [0, -1, 10**6, 2**40])
    def test_a_size_out_of_reach(self, fit, bert, size):
        with pytest.raises(UsageError, match=r"cannot be reached|must be at least 1|must be at most 2,147"):
            fit(bert, CORPUS[:5], size)


def test_a_size_below_the_bytes_is_refused_before_reading(gpt2):
    with pytest.raises(UsageError, match="take 257"):
        train(gpt2, map(pytest.fail, ["read"]), 256)
