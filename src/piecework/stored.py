"""What keeps the public names, and the pickles that hold them, apart from where their code lies."""

from collections.abc import Callable
from typing import Any, TypeVar

from piecework.errors import FileFormatError, newer_format

T = TypeVar("T")


def public(module: str) -> Callable[[T], T]:
    """Give a class or a function the module that users import it from, which pickles then name."""

    def move(definition: T) -> T:
        definition.__module__ = module
        return definition

    return move


def pickled_parts(owner: object, state: object, newest: int, *types: Any) -> tuple[Any, ...]:
    """Return what follows the version in a pickled state, once it is known to have these types."""
    what = f"A pickled {type(owner).__name__}"
    match state:
        case (int(version), *_) if version > newest:
            raise newer_format(what, version)
        case (int(), *parts) if len(parts) == len(types) and all(map(isinstance, parts, types)):
            return tuple(parts)
    raise FileFormatError(f"{what} is damaged: its state has another shape.")
