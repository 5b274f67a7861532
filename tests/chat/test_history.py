"""A history that is sent again has the ids that it would have the first time."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import models, small

import piecework
from piecework import AddedToken, engine
from piecework.tokenizer.state import state_of

TEMPLATE = "{% for m in messages %}<turn>{{ m.content }}{% endfor %}"
PARTS = ["a", "word", " ", "\n", "é", "远", "🌊", "\ud83c", "\udf0a", "x", "<", "<tu", "x<", "<b>", "<turn>"]
FILLER = "The ferry leaves at seven. " * 6


def remembered(tokenizer):
    return state_of(tokenizer).engine.history(False).bytes


def plainly(tokenizer, text, **options):
    return tokenizer.encode_batch([text], **options)[0].tolist()


def conversations(seed, count):
    rng, chat = random.Random(seed), []
    for _ in range(count):
        start, end = ("".join(rng.choices(PARTS, k=3)) for _ in range(2))
        chat = [*chat[-7:], {"role": "user", "content": start + FILLER * rng.randrange(3) + end}]
        yield chat


def with_turns(tokenizer, other="<b>", **rules):
    tokenizer.chat_template = TEMPLATE
    tokenizer.add_tokens(
        [AddedToken("<turn>", normalized=False, **rules), AddedToken(other, normalized=False)]
    )
    return tokenizer


@pytest.fixture
def llama(tmp_path):
    return with_turns(piecework.load(small.write_llama(tmp_path)))


@pytest.mark.parametrize("model", ["gpt2", "t5", "bert-uncased", "yue2"])
@pytest.mark.parametrize(
    ("rules", "other"),
    [
        *(({rule: True}, "<b>") for rule in ("lstrip", "rstrip", "single_word")),
        *(({}, other) for other in ("<b>", "x<t", "<turn>a")),
    ],
)
def test_equal_to_encoding_the_whole(model, rules, other, monkeypatch):
    monkeypatch.setattr(engine, "HISTORY_BYTES", 40_000)
    tokenizer = with_turns(models.load(model, split_special_tokens=False), other, **rules)
    for chat in conversations(0, 60):
        prompt = tokenizer.apply_chat_template(chat, tokenize=False)
        ids = tokenizer.apply_chat_template(chat, return_dict=False)
        assert ids == plainly(tokenizer, prompt) == tokenizer(prompt)["input_ids"]
        ids.clear()  # The list is the caller's own.
        text = prompt[:]
        assert tokenizer.encode(text) == tokenizer(text)["input_ids"] == plainly(tokenizer, text)
        assert remembered(tokenizer) <= 40_000


def test_only_new_turns_are_kept(llama):
    turns = [f"<turn>{number}{FILLER * 2}" for number in range(4)]
    sizes = []
    for count in 2, 3, 3, 4:
        llama("".join(turns[:count]))
        sizes.append(remembered(llama))
    assert sizes == [sizes[0] // 2 * count for count in (2, 3, 3, 4)]
    assert sizes[0] > 0


def test_other_texts_are_not_kept(llama):
    llama.encode(FILLER * 9 + "<turn>" + FILLER)
    llama.encode_batch(["<turn>" + FILLER * 9])
    assert remembered(llama) == 0


def test_a_turn_that_differs_in_one_letter_has_its_own_ids(llama):
    text = "<turn>" + "a" * 600
    for place in range(6, len(text)):
        changed = text[:place] + "b" + text[place + 1 :]
        assert llama.encode(text) == plainly(llama, text)
        assert llama.encode(changed) == plainly(llama, changed)


@pytest.mark.parametrize(
    "options",
    [{}, {"truncation": True, "max_length": 300}, {"padding": True}, {"split_special_tokens": True}],
)
def test_batches_pairs_and_options(llama, options):
    llama.pad_token, llama.truncation_side = "</s>", "left"
    texts = ["<s>" + "".join(f"</s>{m['content']}" for m in chat) for chat in conversations(1, 12)]
    texts += ["", "the ferry", FILLER * 5]
    for inputs in (texts,), (texts, texts[::-1]), (texts,):
        whole = llama(*inputs, return_offsets_mapping=True, **options)
        batch = llama(*inputs, **options)
        assert batch["input_ids"] == whole["input_ids"]
        assert batch[5].offsets == whole["offset_mapping"][5]
    assert options.get("split_special_tokens") or remembered(llama)


def test_threads_share_a_history_that_is_too_small(llama, monkeypatch):
    monkeypatch.setattr(engine, "HISTORY_BYTES", 60_000)
    texts = ["".join(f"<turn>{m['content'] * 4}" for m in chat) for chat in conversations(2, 80)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(llama.encode, [text for text in texts for _ in range(8)]))
    assert found == [plainly(llama, text) for text in texts for _ in range(8)]
    assert 0 < remembered(llama) <= 60_000


def test_added_tokens_start_a_new_history(llama):
    text = f"<turn>{FILLER}" * 5
    before = llama.encode(text)
    llama.add_tokens(["seven"])
    assert before != llama.encode(text) == plainly(llama, text)
