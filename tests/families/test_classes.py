"""Folders that transformers' own classes save, on small vocabularies, loaded and accelerated."""

import inspect
import json

import pytest
import tokenizers
import transformers
from support.texts import HARD_TEXTS, PROSE
from tokenizers import pre_tokenizers, trainers
from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

import piecework
from piecework.formats.classes import known_class

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<|startoftext|>", "<|endoftext|>"]


def bpe(pre_tokenizer, **options):
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(vocab_size=700, special_tokens=SPECIAL, show_progress=False, **options)
    learner.train_from_iterator(PROSE, trainer)
    model = json.loads(learner.to_str())["model"]
    return {"vocab": model["vocab"], "merges": list(map(tuple, model["merges"]))}


def byte_level(**options):
    pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return bpe(pre_tokenizer, initial_alphabet=pre_tokenizer.alphabet(), **options)


def with_byte_fallback():
    model = bpe(pre_tokenizers.Metaspace())
    model["vocab"] |= {f"<0x{byte:02X}>": len(model["vocab"]) + byte for byte in range(256)}
    return model


def with_repeated_pieces():
    pieces = [*SPECIAL[:4], *sorted({*"".join(PROSE), "▁"} - {" "}), "<unk>", "e"]
    return {"vocab": [(piece, -1.0) for piece in pieces]}


CLASSES = {
    "CLIPTokenizer": lambda: byte_level(end_of_word_suffix="</w>"),
    "CohereTokenizer": byte_level,
    "DebertaTokenizer": byte_level,
    "GPTNeoXTokenizer": byte_level,
    "Qwen2Tokenizer": byte_level,
    "CodeLlamaTokenizer": with_byte_fallback,
    "GemmaTokenizer": with_byte_fallback,
    "LlamaTokenizer": with_byte_fallback,
    "XLMRobertaTokenizer": with_repeated_pieces,
}


def behaviour(tokenizer):
    texts = [*HARD_TEXTS, "<s>a </s> b<unk>", "a zorp"]
    sizes = tokenizer.vocab_size, len(tokenizer), tokenizer.add_tokens("zorp"), len(tokenizer)
    rows = dict(tokenizer(texts, return_offsets_mapping=True))
    ids = [*rows["input_ids"], [], list(range(len(tokenizer)))]
    decoded = [tokenizer.decode(row, skip_special_tokens=skip) for row in ids for skip in (False, True)]
    return sizes, rows, decoded, tokenizer.padding_side


@pytest.mark.parametrize("name", CLASSES)
def test_a_saved_class_gives_transformers_results(tmp_path, name):
    getattr(transformers, name)(**CLASSES[name]()).save_pretrained(tmp_path / "theirs")
    piecework.load(tmp_path / "theirs").save_pretrained(tmp_path / "ours")

    def stock(folder):
        return transformers.AutoTokenizer.from_pretrained(tmp_path / folder)

    expected = behaviour(stock("theirs"))
    assert behaviour(piecework.accelerate(stock("theirs"))) == expected
    assert behaviour(piecework.load(tmp_path / "theirs")) == expected
    assert behaviour(piecework.load(tmp_path / "ours")) == expected
    assert behaviour(stock("ours")) == expected


@pytest.mark.parametrize("adds", [True, False])
def test_llamas_prefix_space_is_switched_as_in_transformers(tmp_path, adds):
    transformers.LlamaTokenizer(**with_byte_fallback(), add_prefix_space=not adds).save_pretrained(tmp_path)
    stock = transformers.AutoTokenizer.from_pretrained(tmp_path, add_prefix_space=adds)
    assert behaviour(piecework.load(tmp_path, add_prefix_space=adds)) == behaviour(stock)


def test_a_backend_whose_encoding_was_replaced_is_not_accelerated():
    tokenizer = transformers.Qwen2Tokenizer(**byte_level())
    tokenizer.backend_tokenizer.encode_batch = lambda *texts, **options: []
    with pytest.raises(piecework.UnsupportedError, match="encode_batch has been replaced"):
        piecework.accelerate(tokenizer)


@pytest.mark.parametrize("name", sorted(filter(known_class, set(TOKENIZER_MAPPING_NAMES.values()))))
def test_a_known_class_has_transformers_defaults(name):
    theirs, ours = getattr(transformers, name), known_class(name).defaults
    assert ours.get("padding_side", "right") == theirs.padding_side
    assert set(ours.get("model_input_names", ["input_ids", "attention_mask"])) == set(
        theirs.model_input_names
    )
    for role, parameter in inspect.signature(theirs.__init__).parameters.items():
        if role in ("bos_token", "eos_token", "unk_token", "pad_token"):
            assert ours.get(role) == parameter.default
