"""Each library behind the same few calls, used in the fastest way that it offers.

Nothing is imported until an entrant is made, as importing is a part of loading.
"""

import binascii
import json
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

JIEBA = "jieba"
PADDED = {"padding": True, "truncation": True, "max_length": 512, "return_tensors": "np"}


class Model(NamedTuple):
    """What piecework loads, and the same model in the peers' formats, where it has such a form."""

    source: str
    family: str | None = None
    tokenizer_json: str | None = None
    ranks: str | None = None  # a .tiktoken file, beside a .json one with its pattern and normal form
    sentencepiece: str | None = None  # a .model file


class Entrant(NamedTuple):
    """`call` turns a text into a list. `bulk` takes many, and `rows` turns its result into lists."""

    call: Callable[[str], list[Any]]
    bulk: Callable[[list[str]], Any]
    rows: Callable[[Any], list[list[Any]]] = list
    decode: Callable[[list[int]], str] | None = None
    batch: Callable[[list[str]], Any] | None = None
    chat: Callable[[list[dict[str, str]]], list[int]] | None = None


def _one_by_one(call: Callable[[str], list[Any]]) -> Entrant:
    return Entrant(call, lambda texts: list(map(call, texts)))


def _like_transformers(tokenizer: Any) -> Entrant:
    return Entrant(
        lambda text: tokenizer.encode(text, add_special_tokens=False),
        lambda texts: tokenizer(texts, add_special_tokens=False)["input_ids"],
        decode=lambda ids: tokenizer.decode(ids, clean_up_tokenization_spaces=False),
        batch=lambda texts: tokenizer(texts, **PADDED)["input_ids"],
        chat=lambda turns: tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_dict=False
        ),
    )


def _piecework(model: Model, cores: int) -> Entrant:
    if model.source == JIEBA:
        from piecework.jieba import lcut

        return _one_by_one(lambda text: lcut(text, HMM=False))
    import piecework

    tokenizer = piecework.load(model.source, family=model.family)
    return _like_transformers(tokenizer)._replace(
        bulk=lambda texts: tokenizer.encode_batch(texts, add_special_tokens=False, threads=cores),
        rows=lambda ragged: ragged.tolist(),
    )


def _transformers(model: Model, cores: int) -> Entrant:
    from transformers import AutoTokenizer

    return _like_transformers(AutoTokenizer.from_pretrained(model.source))


def _fastokens_under_transformers(model: Model, cores: int) -> Entrant:
    import fastokens

    fastokens.patch_transformers()
    return _transformers(model, cores)


def _jieba(model: Model, cores: int) -> Entrant:
    import jieba

    return _one_by_one(lambda text: jieba.lcut(text, HMM=False))


def _rjieba(model: Model, cores: int) -> Entrant:
    import rjieba

    return _one_by_one(lambda text: rjieba.cut(text, False))


def _tokenizers(model: Model, cores: int) -> Entrant:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(model.tokenizer_json)
    if hasattr(tokenizer, "compile"):  # from version 1.0 on
        return _compiled_tokenizers(tokenizer.compile())
    padding = []

    def batch(texts: list[str]) -> Any:
        import numpy

        if not padding:
            padding.append(tokenizers.Tokenizer.from_file(model.tokenizer_json))
            padding[0].enable_truncation(PADDED["max_length"])
            padding[0].enable_padding(pad_id=_pad_id(model, tokenizer))
        return numpy.array([encoding.ids for encoding in padding[0].encode_batch_fast(texts)])

    return Entrant(
        lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
        lambda texts: tokenizer.encode_batch_fast(texts, add_special_tokens=False),
        lambda encodings: [encoding.ids for encoding in encodings],
        lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
        batch,
    )


def _compiled_tokenizers(tokenizer: Any) -> Entrant:
    return Entrant(
        lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
        lambda texts: tokenizer.encode_batch(texts, add_special_tokens=False),
        lambda encodings: [encoding.ids for encoding in encodings],
        lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    )


def _pad_id(model: Model, tokenizer: Any) -> int:
    settings = json.loads(Path(model.tokenizer_json).with_name("tokenizer_config.json").read_bytes())
    return tokenizer.token_to_id(settings["pad_token"])


def _tiktoken(model: Model, cores: int) -> Entrant:
    import unicodedata

    import tiktoken

    pattern, form = json.loads(Path(model.ranks).with_suffix(".json").read_bytes())
    lines = map(bytes.split, Path(model.ranks).read_bytes().splitlines())
    ranks = {binascii.a2b_base64(token): int(rank) for token, rank in lines}
    encoding = tiktoken.Encoding("race", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})

    def normalized(text: str) -> str:
        return unicodedata.normalize(form, text) if form else text

    entrant = _one_by_one(lambda text: encoding.encode_ordinary(normalized(text)))
    if cores > 1:
        entrant = entrant._replace(
            bulk=lambda texts: encoding.encode_ordinary_batch([*map(normalized, texts)], num_threads=cores)
        )
    return entrant._replace(decode=encoding.decode)


def _cut(ids: Any, bounds: Any) -> list[list[int]]:
    return [ids[start:end].tolist() for start, end in pairwise(bounds)]


def _cut_buffers(flat: tuple[Any, Any]) -> list[list[int]]:
    ids, bounds = (memoryview(buffer).cast("B") for buffer in flat)
    return _cut(ids.cast("I"), bounds.cast("Q"))


def _fastokens(model: Model, cores: int) -> Entrant:
    import fastokens

    tokenizer = fastokens.Tokenizer.from_file(model.tokenizer_json)
    return Entrant(
        lambda text: tokenizer.encode(text).ids,
        tokenizer.encode_batch_flat,
        _cut_buffers,
        tokenizer.decode,
    )


def _gigatoken(model: Model, cores: int) -> Entrant:
    import gigatoken

    tokenizer = gigatoken.Tokenizer(model.tokenizer_json)
    return Entrant(
        lambda text: tokenizer.encode(text).tolist(),
        tokenizer.encode_batch,
        lambda array: array.tolist(),
        lambda ids: tokenizer.decode(ids).decode(errors="replace"),
    )


def _tokie(model: Model, cores: int) -> Entrant:
    import tokie

    tokenizer = tokie.Tokenizer.from_json(model.tokenizer_json)
    return Entrant(
        lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
        lambda texts: tokenizer.encode_batch_flat(texts, add_special_tokens=False),
        lambda flat: _cut(flat[0], [0, *flat[1].cumsum().tolist()]),
        tokenizer.decode,
    )


def _nanotoken(model: Model, cores: int) -> Entrant:
    import functools

    import nanotoken

    tokenizer = nanotoken.Tokenizer(model.tokenizer_json)
    padding = functools.cache(lambda: nanotoken.Tokenizer(str(Path(model.tokenizer_json).parent)).as_hf())
    return Entrant(
        lambda text: tokenizer.encode(text, add_special_tokens=False).tolist(),
        lambda texts: tokenizer.encode_batch(texts, add_special_tokens=False),
        lambda rows: [row.tolist() for row in rows],
        tokenizer.decode,
        lambda texts: padding()(texts, **PADDED)["input_ids"],
    )


def _snaptokens(model: Model, cores: int) -> Entrant:
    import snaptokens

    tokenizer = snaptokens.Tokenizer.from_file(model.tokenizer_json)
    return Entrant(
        lambda text: tokenizer.encode(text).ids, tokenizer.encode_batch_flat, _cut_buffers, tokenizer.decode
    )


def _splintr(model: Model, cores: int) -> Entrant:
    import splintr

    tokenizer = splintr.from_json(model.tokenizer_json)
    return Entrant(tokenizer.encode_raw, tokenizer.encode_batch_flat, _cut_buffers, tokenizer.decode)


def _tuetoken(model: Model, cores: int) -> Entrant:
    import tuetoken

    tokenizer = tuetoken.Tokenizer(model.tokenizer_json)
    return Entrant(
        tokenizer.encode_ordinary,
        lambda texts: [*map(tokenizer.encode_to_bytes, texts)],
        lambda rows: [memoryview(row).cast("I").tolist() for row in rows],
        tokenizer.decode,
    )


def _sentencepiece(model: Model, cores: int) -> Entrant:
    import sentencepiece

    processor = sentencepiece.SentencePieceProcessor(model.sentencepiece, num_threads=cores)
    return Entrant(
        processor.encode_as_ids,
        processor.encode_as_numpy,
        lambda rows: [row.tolist() for row in rows],
        processor.decode,
    )


def _kitoken(model: Model, cores: int) -> Entrant:
    import kitoken

    tokenizer = kitoken.Kitoken.from_file(model.sentencepiece)
    return Entrant(tokenizer.encode, tokenizer.encode_all)


# By the names of its modules. The first that runs is the judge of what is exact, so the originals lead.
MAKERS = {
    "jieba": _jieba,
    "sentencepiece": _sentencepiece,
    "tiktoken": _tiktoken,
    "tokenizers": _tokenizers,
    "transformers": _transformers,
    "rjieba": _rjieba,
    "fastokens": _fastokens,
    "fastokens+transformers": _fastokens_under_transformers,
    "gigatoken": _gigatoken,
    "kitoken": _kitoken,
    "nanotoken": _nanotoken,
    "snaptokens": _snaptokens,
    "splintr": _splintr,
    "tokie": _tokie,
    "tuetoken": _tuetoken,
    "piecework": _piecework,
}
SLOW = "jieba", "sentencepiece", "tokenizers", "transformers", "fastokens+transformers", "kitoken"


def able_to_run(model: Model) -> list[str]:
    """Return the entrants that read one of the model's forms."""
    forms = {
        "jieba rjieba": model.source == JIEBA,
        "sentencepiece kitoken": model.sentencepiece,
        "tiktoken": model.ranks,
        "tokenizers fastokens gigatoken nanotoken snaptokens splintr tokie tuetoken": model.tokenizer_json,
        "transformers fastokens+transformers": Path(model.source, "tokenizer_config.json").exists(),
        "piecework": True,
    }
    able = {name for names, form in forms.items() if form for name in names.split()}
    return [name for name in MAKERS if name in able]
