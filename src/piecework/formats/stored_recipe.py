"""A recipe as bytes, for pickles and fingerprints: the same bytes for the same content, whatever its source.

A record is stored as a map of its class's name and the fields that differ from their defaults, so a new
field with a default leaves old states readable and fingerprints as they were.
"""

from collections.abc import Callable
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from piecework.cache import cached, digest
from piecework.errors import FileFormatError
from piecework.files import TextFile
from piecework.formats import tiktoken
from piecework.formats.tokenizer_json.model import in_order_of_id
from piecework.formats.vocab_files import read_ids
from piecework.recipe import Recipe
from piecework.recipe.record import Lazy, Record

SOURCE = "A pickled tokenizer"


def _json_reader(field: str, schema: Any) -> Callable[[TextFile], Lazy[Any]]:
    return lambda file: file.lazy(
        f"stored {field}", lambda file: file.json_as(schema, f"the model's {field}")
    )


_LARGE: dict[str, tuple[Callable[[Any], bytes], Callable[[TextFile], Lazy[Any]]]] = {
    "vocab": (
        lambda vocab: msgspec.json.encode(in_order_of_id(vocab)),
        lambda file: file.lazy("stored vocab", read_ids),
    ),
    "merges": (msgspec.json.encode, _json_reader("merges", list[tuple[str, str]])),
    "pieces": (msgspec.json.encode, _json_reader("pieces", list[tuple[str, float]])),
    "ranks": (tiktoken.write_ranks, lambda file: tiktoken.read_model(file).ranks),
}
"""How the content of each `Lazy` field is written and read."""


def fingerprint(recipe: Recipe, split_special_tokens: bool) -> str:
    """Return a digest of what decides ids."""
    return digest(write_recipe(recipe), str(bool(split_special_tokens)))


def write_recipe(recipe: Recipe) -> bytes:
    """Return the bytes of `recipe`."""
    return msgspec.msgpack.encode(_plain(recipe))


def read_recipe(data: bytes) -> Recipe:
    """Return the recipe in `data`, with every field checked against its type."""
    try:
        recipe: Recipe = _typed(msgspec.msgpack.decode(data), Recipe)
    except (msgspec.MsgspecError, RecursionError, TypeError, UnicodeError) as error:
        raise FileFormatError(f"{SOURCE} is damaged, or needs a newer piecework: {error}.") from None
    return recipe


def _plain(value: Any, field: str = "") -> Any:
    if isinstance(value, Lazy):
        return cached("content", digest(field, value.digest), lambda: _LARGE[field][0](value.peek()))
    if isinstance(value, Record):
        kind = type(value)
        given = {
            name: v for name, v in vars(value).items() if not hasattr(kind, name) or v != getattr(kind, name)
        }
        return {"": kind.__name__, **{name: _plain(v, name) for name, v in given.items()}}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _typed(value: Any, annotation: Any, field: str = "") -> Any:
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    for choice in choices:
        origin = get_origin(choice)
        if origin is Lazy and isinstance(value, bytes):
            return _LARGE[field][1](TextFile(SOURCE, value))
        if origin is tuple and isinstance(value, list):
            return tuple(_typed(item, get_args(choice)[0], field) for item in value)
        if origin is Literal and value in get_args(choice):
            return value
        if type(value) is choice and not (choice is int and value < 0):
            return value
        if origin is None and isinstance(value, dict) and value.get("") == choice.__name__:
            return _record(value, choice)
    raise TypeError(f"{field or 'a recipe'} cannot be {value!r:.60}")


def _record(value: dict[str, Any], kind: type) -> Any:
    if not issubclass(kind, Record) or value.keys() - {"", *kind.fields}:
        raise TypeError(f"{kind.__name__} cannot be {value!r:.60}")
    return kind(
        **{name: _typed(item, kind.__annotations__[name], name) for name, item in value.items() if name}
    )
