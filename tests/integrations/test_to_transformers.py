"""piecework's tokenizers inside transformers."""

import pickle
from pathlib import Path

import pytest
import tokenizers
import transformers
from support import models, releases, small
from support.texts import HARD_TEXTS, PROSE

import piecework


@pytest.mark.parametrize("name", ["gpt2", "bert-uncased", "t5", "smollm2"])
def test_an_ordinary_model_becomes_a_stock_class(name, tokenizer_of, tmp_path):
    ours = tokenizer_of(name)
    converted = ours.to_transformers()
    assert isinstance(converted, transformers.PreTrainedTokenizerFast)
    expected = dict(ours(HARD_TEXTS, HARD_TEXTS[::-1]))
    assert dict(converted(HARD_TEXTS, HARD_TEXTS[::-1])) == expected
    assert converted.batch_decode(expected["input_ids"]) == ours.batch_decode(expected["input_ids"])
    assert (converted.eos_token, converted.chat_template) == (ours.eos_token, ours.chat_template)
    converted.save_pretrained(tmp_path)
    assert (
        transformers.AutoTokenizer.from_pretrained(tmp_path)(PROSE)["input_ids"] == ours(PROSE)["input_ids"]
    )


def test_a_family_keeps_its_results(family):
    converted = family.to_transformers()
    assert isinstance(converted, transformers.PreTrainedTokenizerBase)
    assert piecework.accelerate(converted) is converted
    batch = converted(PROSE)
    assert type(batch) is transformers.BatchEncoding
    assert dict(batch) == dict(family(PROSE))
    text = family.convert_tokens_to_string(family(PROSE).tokens(1))
    assert converted.convert_tokens_to_string(batch.tokens(1)) == text
    assert converted.batch_decode(batch["input_ids"]) == family.batch_decode(batch["input_ids"])
    assert (len(converted), converted.all_special_ids) == (len(family), family.all_special_ids)
    assert type(converted).__name__ in repr(converted)


def test_changes_reach_the_engine_but_not_the_source(family):
    converted, size = family.to_transformers(), len(family)
    assert converted.add_special_tokens({"pad_token": "<filler>"}) == 1
    converted.padding_side = "left"
    new_id = 184621 if isinstance(family, piecework.YuE2Tokenizer) else size
    assert (converted.pad_token_id, len(converted), len(family)) == (new_id, new_id + 1, size)
    padded = converted(["a", PROSE[0]], padding=True, return_attention_mask=True)
    assert padded["input_ids"][0][0] == new_id
    collator = transformers.DataCollatorWithPadding(converted, return_tensors="np")
    assert collator([converted("a"), converted(PROSE[0])])["input_ids"].tolist() == padded["input_ids"]


def test_a_family_travels(family, tmp_path):
    converted = family.to_transformers()
    converted.save_pretrained(tmp_path)
    for twin in pickle.loads(pickle.dumps(converted)), type(converted).from_pretrained(tmp_path):
        assert twin(PROSE) == converted(PROSE)


def test_a_family_serves_stop_strings(pegasus):
    torch = pytest.importorskip("torch")
    stops = transformers.StopStringCriteria(pegasus.to_transformers(), ["灯塔"])
    rows = pegasus(["看灯塔", "看灯光"], add_special_tokens=False)["input_ids"]
    assert stops(torch.tensor(rows), None).tolist() == [True, False]


def test_a_family_feeds_a_decode_stream(yue2):
    backend = yue2.to_transformers().backend_tokenizer
    stream = tokenizers.decoders.DecodeStream()
    assert (
        "".join(stream.step(backend, token) or "" for token in yue2.encode("灯塔 🧑🏿 ok")) == "灯塔 🧑🏿 ok"
    )


def test_accelerate_keeps_the_flaws_that_to_transformers_leaves_out(tmp_path):
    ours = small.load(tmp_path, "gpt2")
    ours.add_tokens(["Fähre"])
    ours.save_pretrained(tmp_path)
    ids, stock = ours.encode("Fähre"), transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert stock.decode(ids) == piecework.accelerate(stock).decode(ids) == "F\ufffdhre"
    assert pickle.loads(pickle.dumps(ours.to_transformers())).decode(ids) == "Fähre"


OPEN_ALL = """
import json, sys, piecework, transformers
piecework.accelerate_all()
loaded = [transformers.AutoTokenizer.from_pretrained(folder) for folder in sys.argv[1:]]
assert all(isinstance(tokenizer, transformers.PreTrainedTokenizerBase) for tokenizer in loaded)
if hasattr(transformers, "Speech2Text2Processor"):
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(sys.argv[2])
    processor = transformers.Speech2Text2Processor.from_pretrained(sys.argv[2])
    assert processor(text="the ferry").input_ids == loaded[1].encode("the ferry")
print(json.dumps([tokenizer.encode("the ferry 今天天气非常好") for tokenizer in loaded]))
"""


@pytest.mark.parametrize("release", ["5", "4.57"])
def test_after_accelerate_all_the_families_open_in_autotokenizer(release, tmp_path):
    made = [small.load(tmp_path / name, name) for name in models.FAMILIES]
    made.append(small.load(tmp_path / "joined", "roformer", tokenize_chinese_chars=False))
    folders = [
        Path(tokenizer.save_pretrained(tmp_path / str(place))[0]).parent
        for place, tokenizer in enumerate(made)
    ]
    expected = [tokenizer.encode("the ferry 今天天气非常好") for tokenizer in made]
    assert releases.run_with(release, OPEN_ALL, *folders) == expected


def test_trainer_takes_a_family(family, tmp_path):
    converted = family.to_transformers()
    converted.add_special_tokens({} if converted.pad_token else {"pad_token": "<pad>"})
    sizes = {"hidden_size": 2, "intermediate_size": 2, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(converted), **sizes)
    model = transformers.BertForSequenceClassification(config)
    rows = [{"input_ids": converted.encode(text), "label": 0} for text in ("the ferry", "天气")]
    arguments = transformers.TrainingArguments(tmp_path, max_steps=1, report_to=[], use_cpu=True)
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, processing_class=converted)
    assert trainer.train().global_step == 1
    assert piecework.load(tmp_path / "checkpoint-1").encode("the ferry") == rows[0]["input_ids"]
