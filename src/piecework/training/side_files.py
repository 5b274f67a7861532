"""The JSON files that are saved beside a changed tokenizer. Each is {"version": 1, NAME: content}."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from piecework.errors import FileFormatError, newer_format

T = TypeVar("T")

_VERSION = 1


def write(folder: Path, name: str, content: Any) -> None:
    """Write `content` to NAME.json."""
    text = json.dumps({"version": _VERSION, name: content}, indent=2 if name == "report" else None)
    (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def read(folder: Path, name: str, shape: type[T]) -> T | None:
    """Return the content of NAME.json, or None if there is no such file."""
    path = folder / f"{name}.json"
    if not path.is_file():
        return None
    try:
        stored = msgspec.convert(json.loads(path.read_bytes()), dict[str, Any])
        version = msgspec.convert(stored.get("version"), int)
        if version <= _VERSION:
            return msgspec.convert(stored.get(name), shape, str_keys=True)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise FileFormatError(f"{path} cannot be read: {error}.") from None
    raise newer_format(str(path), version)
