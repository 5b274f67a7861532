"""What the makers' code says of each well-known rank file: its split pattern and its special tokens."""

from collections.abc import Callable, Iterable, Mapping

from piecework.cache import cached
from piecework.files import TextFile
from piecework.formats import tiktoken
from piecework.recipe import patterns
from piecework.recipe.models import RankedBpe
from piecework.recipe.record import Record

END_OF_TEXT = "<|endoftext|>"
_END_OF_PROMPT = "<|endofprompt|>"


class KnownEncoding(Record):
    """All that goes with `size` ranks.

    `special_tokens` makes the id of each name. Where two names share an id, it decodes as the first.
    `keywords` are a tokenizer's, and `sha256` is that of the published file.
    """

    size: int
    pattern: str
    special_tokens: Callable[[], dict[str, int]]
    keywords: Mapping[str, str | bool] = {"eos_token": END_OF_TEXT}
    sha256: str = ""


def _marked(names: Iterable[str], first: int) -> dict[str, int]:
    """Number names between bars: ["a", "b"] from 7 gives {"<|a|>": 7, "<|b|>": 8}."""
    return {f"<|{name}|>": id_ for id_, name in enumerate(names, first)}


def _series(stem: str, start: int, stop: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(start, stop)]


_FILL_IN_MIDDLE = ("fim_prefix", "fim_middle", "fim_suffix")


def _o200k() -> dict[str, int]:
    return {END_OF_TEXT: 199999, _END_OF_PROMPT: 200018}


def _harmony() -> dict[str, int]:
    names = [
        *("startoftext", "endoftext", *_series("reserved", 200000, 200002), "return", "constrain"),
        *("reserved_200004", "channel", "start", "end", "message", *_series("reserved", 200009, 200012)),
        *("call", *_series("reserved", 200013, 201088)),
    ]
    return _o200k() | _marked(names, 199998)


def _llama3() -> dict[str, int]:
    spare = "reserved_special_token"
    names = [
        *("begin_of_text", "end_of_text", *_series(spare, 0, 2), "finetune_right_pad_id", "step_id"),
        *("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"),
        *_series(spare, 2, 246),
    ]
    return _marked(names, 128000)


def _llama4() -> dict[str, int]:
    spare = "reserved_special_token"
    text, vision, reasoning = f"text_post_train_{spare}", f"vision_{spare}", f"reasoning_{spare}"
    names = [
        *("begin_of_text", "end_of_text", *_FILL_IN_MIDDLE, "header_start", "header_end", "eom", "eot"),
        *("step", *_series(text, 0, 6), "python_start", "python_end", "finetune_right_pad"),
        *_series(text, 8, 69),
        *("image_start", "image_end", *_series(vision, 0, 2), "tile_x_separator", "tile_y_separator"),
        *(*_series(vision, 2, 6), "image", *_series(vision, 6, 7), "patch", *_series(vision, 7, 1048)),
        *(*_series(reasoning, 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"),
        *_series(spare, 0, 904),
    ]
    return _marked(names, 200000)


def _llama_keywords(pad_token: str) -> dict[str, str | bool]:
    markers = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>", "pad_token": pad_token}
    return {**markers, "add_bos_token": True}


_KIMI_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_KIMI_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_KIMI_WORDS = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{letters}(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    for letters in (f"{_KIMI_UPPER}*{_KIMI_LOWER}+", f"{_KIMI_UPPER}+{_KIMI_LOWER}*")
)
_KIMI = "|".join(
    (r"[\p{Han}]+", *_KIMI_WORDS, r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+")
)


def kimi(size: int) -> KnownEncoding:
    """Return what Kimi's class makes of `size` ranks. A model's configuration names the tokens it uses."""
    return KnownEncoding(
        size,
        _KIMI,
        lambda: _marked(_series("reserved_token", size, size + 256), size),
        {"split_special_tokens": False},
    )


_P50K_BASE = KnownEncoding(
    50280,
    patterns.R50K,
    lambda: {END_OF_TEXT: 50256},
    sha256="94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
)
_O200K_BASE = KnownEncoding(
    199998, patterns.O200K, _o200k, sha256="446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
)

OPENAI = {
    "r50k_base": _P50K_BASE.replace(
        size=50256, sha256="306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930"
    ),
    "p50k_base": _P50K_BASE,
    "p50k_edit": _P50K_BASE.replace(
        special_tokens=lambda: {END_OF_TEXT: 50256, **_marked(_FILL_IN_MIDDLE, 50281)}
    ),
    "cl100k_base": KnownEncoding(
        100256,
        patterns.CL100K,
        lambda: {END_OF_TEXT: 100257, **_marked(_FILL_IN_MIDDLE, 100258), _END_OF_PROMPT: 100276},
        sha256="223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    ),
    "o200k_base": _O200K_BASE,
    "o200k_harmony": _O200K_BASE.replace(special_tokens=_harmony),
}
"""These share their files, with each other and with other makers' models. So only a name tells them."""

_KNOWN_BY_CONTENT = {
    "llama3": KnownEncoding(
        128000,
        patterns.LLAMA3,
        _llama3,
        _llama_keywords("<|finetune_right_pad_id|>"),
        sha256="82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
    ),
    "llama4": KnownEncoding(
        200000,
        patterns.O200K,
        _llama4,
        _llama_keywords("<|finetune_right_pad|>"),
        sha256="d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
    ),
    "kimi": kimi(163584).replace(sha256="b6c497a7469b33ced9c38afb1ad6e47f03f5e5dc05f15930799210ec050c5103"),
}

ENCODINGS = OPENAI | _KNOWN_BY_CONTENT


def known_by_content(file: TextFile, model: RankedBpe, size: int) -> KnownEncoding | None:
    """Return the encoding whose `size` ranks these are, however the file's lines end."""

    def find() -> bytes:
        from hashlib import sha256

        names = {known.sha256: name for name, known in _KNOWN_BY_CONTENT.items() if known.size == size}
        name = names.get(sha256(file.data).hexdigest())
        if names and not name:
            name = names.get(sha256(tiktoken.write_ranks(model.ranks.peek())).hexdigest())
        return (name or "").encode()

    return _KNOWN_BY_CONTENT.get(str(cached("encoding", model.ranks.digest, find), "ascii"))
