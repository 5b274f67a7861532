"""Encodings by name: OpenAI's, and those of tiktoken's plug-ins. Each is made once."""

import functools
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from piecework.errors import UsageError
from piecework.files import TextFile
from piecework.forks import new_lock
from piecework.formats import tiktoken
from piecework.formats.encodings import OPENAI
from piecework.recipe.models import RankedBpe
from piecework.recipe.record import Lazy
from piecework.stored import public
from piecework.tiktoken import load
from piecework.tiktoken.core import Encoding

__all__ = ["ENCODINGS", "get_encoding", "list_encoding_names"]

ENCODINGS: dict[str, Encoding] = {}
"""Those that have been made. A program may add its own."""

_HOST = "https://openaipublic.blob.core.windows.net"
_FILE_OF = {"p50k_edit": "p50k_base", "o200k_harmony": "o200k_base"}
_GPT2_FILES = {
    "vocab.bpe": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
    "encoder.json": "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
}
"""They hold r50k_base's ranks."""
_PLUG_INS, _TIKTOKENS_OWN = "tiktoken_ext", "openai_public"
_making = new_lock()  # A plug-in's constructor may ask for another encoding.


@public("piecework.tiktoken")
def get_encoding(encoding_name: str) -> Encoding:
    """Return an encoding such as "o200k_base". Its ranks are downloaded, unless tiktoken's cache has them."""
    if isinstance(encoding_name, str) and encoding_name in ENCODINGS:
        return ENCODINGS[encoding_name]
    if not isinstance(encoding_name, str) or not (construct := _constructor(encoding_name)):
        raise UsageError(
            f"Unknown encoding {encoding_name!r}. Choose from {', '.join(list_encoding_names())}."
        )
    with _making:
        if encoding_name not in ENCODINGS:
            encoding = Encoding(**construct())
            if encoding.name == encoding_name:
                encoding._made_by = get_encoding
            ENCODINGS[encoding_name] = encoding
        return ENCODINGS[encoding_name]


@public("piecework.tiktoken")
def list_encoding_names() -> list[str]:
    """Return the names that `get_encoding` takes."""
    return ["gpt2", *OPENAI, *_plugged_in()]


def _constructor(name: str) -> Callable[[], dict[str, Any]] | None:
    return functools.partial(_openai, name) if name in ("gpt2", *OPENAI) else _plugged_in().get(name)


def _openai(name: str) -> dict[str, Any]:
    known = OPENAI["r50k_base" if name == "gpt2" else name]
    if name == "gpt2":
        merges, vocab = (
            _fetch(f"gpt-2/encodings/main/{file}", sha256) for file, sha256 in _GPT2_FILES.items()
        )
        ranks = RankedBpe(Lazy(known.sha256, lambda: tiktoken.ranks_of_merges(merges, vocab)))
    else:
        ranks = tiktoken.read_model(_fetch(f"encodings/{_FILE_OF.get(name, name)}.tiktoken", known.sha256))
    special = known.special_tokens()
    return {"name": name, "pat_str": known.pattern, "mergeable_ranks": ranks, "special_tokens": special}


def _fetch(path: str, sha256: str) -> TextFile:
    return TextFile(f"{_HOST}/{path}", load.read_file_cached(f"{_HOST}/{path}", sha256))


@functools.cache
def _plugged_in() -> dict[str, Callable[[], dict[str, Any]]]:
    """Each module of the namespace package tiktoken_ext has `ENCODING_CONSTRUCTORS`."""
    from pkgutil import iter_modules

    spec = find_spec(_PLUG_INS)
    constructors: dict[str, Callable[[], dict[str, Any]]] = {}
    for found in iter_modules((spec and spec.submodule_search_locations) or []):
        if found.name == _TIKTOKENS_OWN:
            continue
        module = import_module(f"{_PLUG_INS}.{found.name}")
        if not hasattr(module, "ENCODING_CONSTRUCTORS"):
            raise UsageError(f"The plug-in {module.__name__} does not define ENCODING_CONSTRUCTORS.")
        for name, construct in module.ENCODING_CONSTRUCTORS.items():
            if name in ("gpt2", *OPENAI, *constructors):
                raise UsageError(f"The plug-in {module.__name__} defines the encoding {name} a second time.")
            constructors[name] = construct
    return constructors
