"""Checked access to the parts of a tokenizer.json, with errors that say where they are."""

from collections.abc import Iterator
from typing import Any

from piecework.errors import FileFormatError, LimitError, UnsupportedError

MAX_NESTING = 16
MAX_STAGES = 64
REQUIRED: Any = object()

_KINDS = {bool: "true or false", int: "a whole number", str: "a string", list: "a list", dict: "an object"}


class Node:
    """A JSON object, and the path to it: "normalizer.normalizers[2]"."""

    def __init__(self, file: str, path: str, value: Any) -> None:
        self.file = file
        self.path = path
        if not isinstance(value, dict):
            raise self.error(f"expected an object, found {value!r:.40}")
        self.value: dict[str, Any] = value

    def error(self, cause: str, kind: type[Exception] = FileFormatError) -> Exception:
        """Return an error that names the file and this place in it."""
        return kind(f"{self.file}{self.path and ', at '}{self.path}: {cause}.")

    def unsupported(self, what: str) -> Exception:
        """Return the error for something that cannot be run exactly."""
        return self.error(f"{what} is not supported", UnsupportedError)

    def get(self, key: str, kind: type, default: Any = REQUIRED) -> Any:
        """Return a member of type `kind`. A missing or null one gives `default`."""
        value: Any = self.value.get(key)
        if value is None and default is not REQUIRED:
            return default
        if type(value) is not kind or (type(value) is int and not 0 <= value < 1 << 63):
            found = f"is {value!r:.40}" if key in self.value else "is missing"
            raise self.error(f'"{key}" must be {_KINDS[kind]}, but {found}')
        return value

    def child(self, key: str) -> "Node":
        """Return a member that is an object."""
        return Node(self.file, f"{self.path}{self.path and '.'}{key}", self.value.get(key))

    def children(self, key: str) -> list["Node"]:
        """Return the objects in a member that is a list."""
        path = f"{self.path}{self.path and '.'}{key}"
        return [Node(self.file, f"{path}[{at}]", item) for at, item in enumerate(self.get(key, list))]

    def steps(self, key: str, list_key: str) -> list["Node"]:
        """Return the component `key` as a flat list, with each Sequence (of `list_key`) opened."""
        steps = [] if self.value.get(key) is None else list(self.child(key)._opened(list_key, 0))
        if len(steps) > MAX_STAGES:
            raise self.child(key).error(f"a component may have at most {MAX_STAGES} steps", LimitError)
        return steps

    def _opened(self, list_key: str, depth: int) -> Iterator["Node"]:
        if self.value.get("type", "Sequence" if list_key in self.value else None) != "Sequence":
            yield self
            return
        if depth == MAX_NESTING:
            raise self.error(f"sequences may be nested at most {MAX_NESTING} deep", LimitError)
        for child in self.children(list_key):
            yield from child._opened(list_key, depth + 1)


def sequence(steps: list[dict[str, Any]], list_key: str) -> dict[str, Any] | None:
    """Return the component that runs `steps` in order."""
    if len(steps) > 1:
        return {"type": "Sequence", list_key: steps}
    return steps[0] if steps else None
