"""An accelerated tokenizer against the stock one that it was."""

import copy
import json
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from inspect import signature

import pytest
import tokenizers
import transformers
from support import models
from support.texts import HARD_TEXTS, PROSE

import piecework

MODELS = ["gpt2", "bert-uncased", "roberta", "t5"]
KEYWORDS = {
    "add_special_tokens": [True, False],
    "padding": [True, False, "max_length"],
    "padding_side": ["left", "right"],
    "pad_to_multiple_of": [8],
    "split_special_tokens": [True, False],
    "return_attention_mask": [True, False, None],
    "return_token_type_ids": [True, False],
    "return_special_tokens_mask": [True],
    "return_offsets_mapping": [True],
    "return_overflowing_tokens": [True],
    "return_length": [True],
}
LONG = " ".join(PROSE)


def plain(batch):
    """All that a BatchEncoding shows."""
    columns = [(name, (str(v.dtype), v.tolist()) if hasattr(v, "dtype") else v) for name, v in batch.items()]
    rows = [(row.ids, row.tokens, row.offsets, row.word_ids, row.sequence_ids) for row in batch.encodings]
    return type(batch), columns, rows


def random_call(rng):
    keywords = {name: rng.choice(values) for name, values in KEYWORDS.items() if rng.random() < 0.25}
    if "padding" in keywords or rng.random() < 0.5:
        keywords.update(truncation=True, max_length=rng.choice([24, 40]), stride=rng.choice([0, 3]))
    if keywords.get("padding") and rng.random() < 0.5:
        keywords["return_tensors"] = "np"
    size, count = rng.choice([0, 1, 3]), rng.choice([1, 1, 2])
    if count == 2:
        keywords.pop("return_overflowing_tokens", None)
    texts = [
        rng.choices(HARD_TEXTS[1:], k=size) if size else rng.choice(HARD_TEXTS[1:]) for _ in range(count)
    ]
    return texts, keywords


@pytest.mark.parametrize("name", MODELS)
def test_the_long_way_and_the_fast_path_equal_the_stock_call(name, pair_of):
    stock, fast = pair_of(name)
    rng = random.Random(0)
    for _ in range(80):
        texts, keywords = random_call(rng)
        expected = stock(*texts, **keywords)
        for got in fast(*texts, **keywords), fast(*texts, **keywords):
            assert plain(got) == plain(expected), (texts, keywords)
            assert got.n_sequences == expected.n_sequences


def test_a_repeated_call_skips_transformers(fresh_pair, monkeypatch):
    _, fast = fresh_pair("bert-uncased")
    expected = fast(PROSE, padding=True), fast.encode(PROSE[0])
    monkeypatch.setattr(fast, "_get_padding_truncation_strategies", None)
    assert (fast(PROSE, padding=True), fast.encode(PROSE[0])) == expected
    assert "add_special_tokens" in signature(fast.encode).parameters


@pytest.mark.parametrize(
    "inputs",
    [
        [["a", "b c"]],
        [[["a"], ["b", "c"]]],
        [["a"], ["b"]],
        [[["a"]], [["b"]]],
        [[(["a"], ["b"])]],
        [[[], ["a"]]],
    ],
)
def test_words(inputs, pair_of):
    def outcome(tokenizer):
        try:
            return plain(tokenizer(*inputs, is_split_into_words=True))
        except ValueError:
            return "refused"

    stock, fast = pair_of("bert-uncased")
    assert outcome(fast) == outcome(fast) == outcome(stock)


@pytest.mark.parametrize("inputs", [[None], [3], [["a", None]], [["a"], "b"], [["a"], ["b", "c"]]])
def test_wrong_calls_raise_what_the_stock_tokenizer_does(inputs, pair_of):
    stock, fast = pair_of("bert-uncased")
    fast("The short cut is known.")
    with pytest.raises((TypeError, ValueError)) as raised:
        stock(*inputs)
    with pytest.raises(raised.type):
        fast(*inputs)


def test_settings_reach_the_fast_path(fresh_pair):
    pair = fresh_pair("bert-uncased")
    changes = {
        "model_max_length": 12,
        "padding_side": "left",
        "truncation_side": "left",
        "pad_token": "[MASK]",
        "model_input_names": ["input_ids"],
        "split_special_tokens": True,
    }
    for name, value in changes.items():
        for tokenizer in pair:
            tokenizer(["a", "b"], padding=True, truncation=True)
            setattr(tokenizer, name, value)
        stock, fast = (plain(tokenizer(["[SEP]", LONG], padding=True, truncation=True)) for tokenizer in pair)
        assert fast == stock, name


def test_the_fast_path_warns_of_a_text_that_is_too_long(fresh_pair):
    _, fast = fresh_pair("bert-uncased", model_max_length=8)
    fast("short")
    assert not fast.deprecation_warnings
    fast(LONG)
    assert fast.deprecation_warnings


@pytest.mark.parametrize("name", MODELS)
def test_decoding(name, pair_of):
    stock, fast = pair_of(name)
    rows = stock(HARD_TEXTS)["input_ids"]
    for skip in False, True:
        assert fast.batch_decode(rows, skip_special_tokens=skip) == stock.batch_decode(
            rows, skip_special_tokens=skip
        )
        streams = [tokenizers.decoders.DecodeStream(skip_special_tokens=skip) for _ in range(2)]
        for token in stock.encode(LONG + stock.pad_token):
            assert streams[0].step(fast.backend_tokenizer, token) == streams[1].step(
                stock.backend_tokenizer, token
            )


def test_edits_are_followed_and_leave_earlier_results_alone(fresh_pair):
    pair = fresh_pair("bert-uncased")
    text = "The Ferry's zorp 灯塔"
    earlier = [tokenizer(text) for tokenizer in pair]
    held = {id(tokenizer): tokenizer.backend_tokenizer.normalizer for tokenizer in pair}
    edits = [
        lambda tokenizer: tokenizer.add_tokens(["zorp"]),
        lambda tokenizer: setattr(held[id(tokenizer)], "handle_chinese_chars", False),
        lambda tokenizer: setattr(tokenizer.backend_tokenizer.model, "max_input_chars_per_word", 4),
        lambda tokenizer: setattr(
            tokenizer.backend_tokenizer, "pre_tokenizer", tokenizers.pre_tokenizers.WhitespaceSplit()
        ),
        lambda tokenizer: setattr(tokenizer.backend_tokenizer, "post_processor", None),
    ]
    seen = []
    for edit in edits:
        for tokenizer in pair:
            edit(tokenizer)
        stock, fast = (plain(tokenizer(text)) for tokenizer in pair)
        assert fast == stock
        assert stock not in seen
        seen.append(stock)
    assert plain(earlier[1]) == plain(earlier[0])


def test_threads_keep_their_own_options(pair_of):
    _, fast = pair_of("bert-uncased")

    def length(n):  # text_target goes the long way, through the backend's switches
        return len(fast(text_target=LONG, truncation=True, max_length=n)["input_ids"])

    wanted = [8 + n % 40 for n in range(400)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(length, wanted)) == wanted
    finally:
        sys.setswitchinterval(interval)


def test_copies_are_accelerated_and_independent(pair_of):
    stock, fast = pair_of("bert-uncased")
    for twin in copy.deepcopy(fast), pickle.loads(pickle.dumps(fast)):
        assert (type(twin), type(twin.backend_tokenizer)) == (type(fast), type(fast.backend_tokenizer))
        assert twin(PROSE) == stock(PROSE)
        twin.add_tokens(["the ferry"])
        assert twin(PROSE) != fast(PROSE) == stock(PROSE)


def test_use_does_not_change_the_pickle(fresh_pair):
    _, fast = fresh_pair("bert-uncased")
    before = pickle.dumps(fast)
    batch = fast(PROSE)
    fast.decode(batch["input_ids"][0])
    assert pickle.dumps(fast) == before
    assert plain(pickle.loads(pickle.dumps(batch))) == plain(batch)


def test_saved_files_are_the_stock_ones(fresh_pair, tmp_path):
    saved = []
    for number, tokenizer in enumerate(fresh_pair("bert-uncased")):
        for length in 8, 16, 8:
            tokenizer(PROSE, truncation=True, padding=True, max_length=length)
        tokenizer.save_pretrained(tmp_path / str(number))
        saved.append({path.name: path.read_bytes() for path in (tmp_path / str(number)).iterdir()})
    assert saved[0] == saved[1]
    assert json.loads(saved[1]["tokenizer.json"])["truncation"]["max_length"] == 8


def test_what_cannot_be_accelerated_is_refused_and_unchanged():
    model = tokenizers.models.BPE({"a": 0}, [], dropout=0.5)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(model))
    with pytest.raises(piecework.UnsupportedError, match="dropout"):
        piecework.accelerate(tokenizer)
    assert type(tokenizer.backend_tokenizer) is tokenizers.Tokenizer
    tokenizer.backend_tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(object())
    with pytest.raises(piecework.UnsupportedError, match="written in Python"):
        piecework.accelerate(tokenizer)
    with pytest.raises(piecework.InputTypeError, match="not str"):
        piecework.accelerate("gpt2")


def test_accelerate_all_in_a_new_process_that_also_reads_a_pickle(pair_of, tmp_path):
    transformers.ByT5Tokenizer().save_pretrained(tmp_path)
    script = """
import pickle, sys, warnings, piecework, transformers
sent = pickle.load(sys.stdin.buffer)
piecework.accelerate_all()
piecework.accelerate_all()
loaded = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
assert type(loaded) is type(sent) and loaded("Fähre") == sent("Fähre")
assert type(loaded.backend_tokenizer).__module__.startswith("piecework")
with warnings.catch_warnings(record=True) as caught:
    transformers.ByT5Tokenizer.from_pretrained(sys.argv[2])
assert sum("ByT5Tokenizer cannot be accelerated" in str(each.message) for each in caught) == 1
"""
    command = [sys.executable, "-c", script, models.folder("bert-uncased"), tmp_path]
    done = subprocess.run(command, input=pickle.dumps(pair_of("bert-uncased")[1]), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_a_tie_between_unigram_splits_goes_as_in_the_live_model():
    """transformers reads the scores exactly and tokenizers does not, so they break ties differently."""
    folder = models.folder("t5")
    texts = ["-" * length for length in range(1, 40)]
    stock = transformers.AutoTokenizer.from_pretrained(folder)
    from_file = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    live, as_written = stock(texts)["input_ids"], [row.ids for row in from_file.encode_batch(texts)]
    assert live != as_written
    assert piecework.accelerate(stock)(texts)["input_ids"] == live
    assert piecework.load(folder)(texts)["input_ids"] == as_written
