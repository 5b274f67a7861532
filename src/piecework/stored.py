"""What keeps stored files and pickles readable: public addresses, and the versions of our formats."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from piecework.errors import FileFormatError, UnsupportedError

T = TypeVar("T")


def public(module: str) -> Callable[[T], T]:
    """Give a class or a function the module that users import it from, which pickles then name."""

    def move(definition: T) -> T:
        definition.__module__ = module
        return definition

    return move


def check_version(what: object, version: int, newest: int) -> None:
    """Refuse what a later release has stored. Every earlier version is read."""
    if version > newest:
        raise UnsupportedError(f"{what} has format {version}, from a newer piecework. Upgrade piecework.")


def pickled_parts(owner: object, state: object, newest: int, *types: Any) -> tuple[Any, ...]:
    """Return what follows the version in a pickled state, once it is known to have these types."""
    what = f"A pickled {type(owner).__name__}"
    match state:
        case (int(version), *parts):
            check_version(what, version, newest)
            if len(parts) == len(types) and all(map(isinstance, parts, types)):
                return tuple(parts)
    raise FileFormatError(f"{what} is damaged: its state has another shape.")


def read_versioned(
    path: object, data: bytes, newest: int, what: str, shape: Any, key: str | None = None
) -> Any:
    """Return a JSON object of ours that has a "version", or its member `key`, checked against a type."""
    import msgspec

    try:
        content = msgspec.convert(json.loads(data), dict[str, Any])
        check_version(path, msgspec.convert(content.get("version"), int), newest)
        return msgspec.convert(content if key is None else content.get(key), shape, str_keys=key is not None)
    except UnsupportedError:
        raise
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise FileFormatError(f"{path} is not {what}, or is damaged: {error}") from None
