"""What servers ask of a tokenizer: streams, copies, a plug-in, and each token's bytes."""

import copy
import json
import pickle
import random
from pathlib import Path

import pytest
import tokenizers
import transformers
from support import small
from support.engines import run_python
from support.texts import HARD_TEXTS, PROSE

import piecework
from piecework.integrations.transformers.decode_stream import _STOCK_STREAM


def steps(stream, backend, ids):
    for id_ in ids:
        try:
            yield stream.step(backend, id_)
        except Exception as error:
            yield isinstance(error, TypeError | OverflowError) or str(error)[:26]


@pytest.fixture(scope="module")
def llama_pair(tmp_path_factory):
    folder = small.write_llama(tmp_path_factory.mktemp("llama"))
    stock, fast = (transformers.AutoTokenizer.from_pretrained(folder) for _ in range(2))
    return stock, piecework.accelerate(fast)


@pytest.mark.parametrize("name", ["gpt2", "bert-uncased", "t5", "llama"])
def test_a_stream_steps_as_the_stock_one(name, pair_of, llama_pair):
    stock, fast = llama_pair if name == "llama" else pair_of(name)
    rng = random.Random(name)
    for text in HARD_TEXTS * 3:
        ids, skips = stock.encode(text)[:40], rng.random() < 0.5
        for _ in range(4):
            odd = [
                rng.randrange(300),
                stock.all_special_ids[0],
                len(stock) + 5,
                [],
                [70, 200],
                -1,
                2**40,
                "a",
            ]
            ids.insert(rng.randint(0, len(ids)), rng.choice(odd))
        prompt = rng.choice([None, stock.encode(rng.choice(HARD_TEXTS))[:5]])
        expected = list(steps(_STOCK_STREAM(prompt, skips), stock._tokenizer, ids))
        for backend in fast._tokenizer, stock._tokenizer:
            stream = tokenizers.decoders.DecodeStream(ids=prompt, skip_special_tokens=skips)
            first = list(steps(stream, backend, ids[:9]))
            for each in copy.copy(stream), stream:
                assert first + list(steps(each, backend, ids[9:])) == expected


def test_the_class_that_was_imported_earlier_takes_the_backend(llama_pair):
    stock, fast = (tokenizer._tokenizer for tokenizer in llama_pair)
    ids = stock.encode("the ferry 灯塔").ids
    assert list(steps(_STOCK_STREAM(), fast, ids)) == list(steps(_STOCK_STREAM(), stock, ids))


def test_a_stream_knows_a_token_that_was_added_meanwhile(llama_pair):
    tokenizer, stream = copy.deepcopy(llama_pair[1]), tokenizers.decoders.DecodeStream()
    assert stream.step(tokenizer._tokenizer, tokenizer.convert_tokens_to_ids("a")) == "a"
    tokenizer.add_tokens([tokenizers.AddedToken("zorp", normalized=False)])
    assert stream.step(tokenizer._tokenizer, len(tokenizer) - 1) == "zorp"


@pytest.mark.parametrize("name", ["bert-uncased", "t5"])
def test_a_copy_shares_the_engine_and_equals_its_source(name, fresh_pair):
    _, fast = fresh_pair(name)
    fast.add_tokens(["zorp"])
    fast.decode(fast.encode("a ."), clean_up_tokenization_spaces=True)
    assert fast.backend_tokenizer.normalizer is not None
    twin = copy.deepcopy(fast)
    assert twin._tokenizer.current() is fast._tokenizer.current()
    assert twin._tokenizer._shares_model
    assert twin._tokenizer.to_str() == fast._tokenizer.to_str()


@pytest.mark.parametrize("holds_model", [False, True])
@pytest.mark.parametrize("edited", [0, 1])
def test_no_edit_passes_between_copies(edited, holds_model, tmp_path):
    source = small.load(tmp_path, "bert").to_transformers()
    held = source.backend_tokenizer.model if holds_model else None
    normalizer = source.backend_tokenizer.normalizer
    both, text = [source, copy.deepcopy(source)], "Ferry ferry zorp"
    backend, other = both[edited].backend_tokenizer, both[1 - edited]
    before, seen = (other.encode(text), other.backend_tokenizer.to_str()), []
    for edit in (
        lambda: backend.add_tokens(["zorp"]),
        lambda: setattr(backend.normalizer if edited else normalizer, "lowercase", False),
        lambda: setattr(held if held and not edited else backend.model, "max_input_chars_per_word", 2),
    ):
        seen.append(both[edited].encode(text))
        edit()
        assert both[edited].encode(text) not in seen
        assert (other.encode(text), other.backend_tokenizer.to_str()) == before


def test_adding_tokens_does_not_read_the_vocabulary_again(llama_pair, monkeypatch):
    stock, fast = map(copy.deepcopy, llama_pair)
    monkeypatch.setattr(type(fast._tokenizer._watcher), "_read", None)
    for word in "zorp", "blip":
        stock.add_tokens(word), fast.add_tokens(word)
        assert fast.tokenize("a zorp blip") == stock.tokenize("a zorp blip")


@pytest.mark.parametrize("name", ["gpt2", "bert-uncased"])
@pytest.mark.parametrize(
    "options", [{}, {"truncation": True, "max_length": 9}, {"add_special_tokens": False}]
)
def test_a_sentence_equals_the_stock_call(name, options, pair_of):
    for text in HARD_TEXTS[1:]:
        stock, fast = (tokenizer(text, **options) for tokenizer in pair_of(name))
        assert list(fast.items()) == list(stock.items())
        for batch in pickle.loads(pickle.dumps(fast)), fast:
            for look_up in "char_to_token", "word_to_tokens":
                ours, theirs = getattr(batch, look_up), getattr(stock, look_up)
                assert list(map(ours, range(40))) == list(map(theirs, range(40)))
            assert pickle.loads(pickle.dumps(batch)).tokens() == stock.tokens()


@pytest.mark.parametrize("name", ["gpt2", "bert-uncased"])
@pytest.mark.parametrize("cleans_up", [None, True, False])
def test_short_rows_decode_as_in_the_stock_tokenizer(name, cleans_up, pair_of):
    stock, fast = pair_of(name)
    rows, options = [stock.encode("it 's here , 灯塔 ."), []], {"clean_up_tokenization_spaces": cleans_up}
    assert fast.batch_decode(rows, **options) == stock.batch_decode(rows, **options)
    assert fast.decode(rows[0], **options) == stock.decode(rows[0], **options)


def test_an_accelerated_tokenizer_remembers_turns(llama_pair):
    stock, fast = map(copy.deepcopy, llama_pair)
    template = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}"
    chat = [{"role": "user", "content": text * 9} for text in PROSE]
    for count in range(1, len(chat)):
        expected = stock.apply_chat_template(chat[:count], chat_template=template)
        assert fast.apply_chat_template(chat[:count], chat_template=template) == expected
    assert fast._tokenizer.current().engine.history(False).bytes > 0


PLUG_IN = """
import importlib, json, re, sys
(target,) = set(re.findall(r'plugins"]\\npiecework = "(.*)"', open(sys.argv[1]).read()))
module, name = target.split(":")
getattr(importlib.import_module(module), name)()
if {"transformers", "piecework._native", "numpy"} & set(sys.modules):
    import transformers
    print(type(transformers.AutoTokenizer.from_pretrained(sys.argv[2])._tokenizer).__name__)
"""


@pytest.mark.parametrize(("value", "printed"), [("", ""), ("0", ""), ("1", "Backend")])
def test_the_plug_in_acts_only_when_asked(value, printed, tmp_path):
    arguments = Path(__file__).parents[2] / "pyproject.toml", small.write_llama(tmp_path)
    assert run_python("-c", PLUG_IN, *arguments, PIECEWORK_ACCELERATE=value, USE_TORCH="0").strip() == printed


def test_a_rank_model_shows_its_bytes(tmp_path):
    ours = small.load(tmp_path, "yue2")
    converted, text = ours.to_transformers(), "the ferry 灯塔 12345\n"
    described = tokenizers.Tokenizer.from_str(copy.copy(converted.backend_tokenizer).to_str())
    expected, ids = described.encode(text), ours.encode(text)
    assert isinstance(converted, transformers.PreTrainedTokenizerFast)
    assert (expected.ids, described.decode(ids)) == (ids, text)
    assert converted.get_vocab() == described.get_vocab()
    assert converted.tokenize(text) == converted(text).tokens() == expected.tokens
    assert converted.convert_ids_to_tokens(ids) == expected.tokens
    assert converted.convert_tokens_to_ids(tokens=expected.tokens) == ids
    assert converted.convert_tokens_to_string(expected.tokens) == text
    converted.add_tokens([piecework.AddedToken("<b>", lstrip=True)])
    assert converted.tokenize(" <b>")[-1].strip() == "<b>"


@pytest.mark.parametrize("name", ["roformer", "pegasus", "speech2text2"])
def test_other_models_show_each_tokens_text(name, tmp_path):
    ours = small.load(tmp_path, name)
    document = ours.to_transformers().backend_tokenizer.to_str()
    assert {"type": "ByteFallback"} in json.loads(document)["decoder"]["decoders"]
    ids = ours.encode("ferry ferry", add_special_tokens=False)
    assert tokenizers.Tokenizer.from_str(document).decode(ids).strip() == "ferry ferry"
