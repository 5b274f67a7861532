"""Describe a Python function as a tool, in the JSON schema that chat templates expect."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from piecework.errors import UsageError

Schema = dict[str, Any]

_SCALARS: dict[object, str] = {
    int: "integer",
    float: "number",
    str: "string",
    bool: "boolean",
    NoneType: "null",
}
_TYPES = _SCALARS | {list: "array", tuple: "array", dict: "object"}
_MEDIA = {"PIL.Image.Image": "image", "torch.Tensor": "audio"}
_ARGUMENT = re.compile(r"([ \t]*)(\w+)(?:[ \t]*\([^()]*\))?:(.*)")
_CHOICES = re.compile(r"\(choices:(.*)\)$", re.IGNORECASE)


def tool_schema(function: Callable[..., Any]) -> Schema:
    """Return the schema of a function that has type hints and a docstring in Google's style."""
    try:
        return {"type": "function", "function": _describe(function)}
    except (UsageError, json.JSONDecodeError) as error:
        raise UsageError(f"{function.__name__} cannot serve as a tool: {error}.") from None


def _describe(function: Callable[..., Any]) -> Schema:
    docstring = (inspect.getdoc(function) or "").strip()
    if not docstring:
        raise UsageError("it has no docstring")
    hints = get_type_hints(function)
    notes = _argument_notes(_section(docstring, "Args", "Returns:|Raises:") or "")
    properties, required = {}, []
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if name not in hints:
            if place == 0 and name in ("self", "cls"):
                continue
            raise UsageError(f"{name} has no type hint")
        if name not in notes:
            raise UsageError(f"the Args: of its docstring do not describe {name}")
        properties[name] = _schema_of(hints[name]) | _explained(notes[name])
        if parameter.default is parameter.empty:
            required.append(name)
    parameters = {"type": "object", "properties": properties, **({"required": required} if required else {})}
    summary = re.split("Args:|Returns:|Raises:", docstring)[0].strip()
    description = {"name": function.__name__, "description": summary, "parameters": parameters}
    if "return" in hints:
        with suppress(UsageError):  # a model can call a tool without knowing what it returns
            note = _section(docstring, "Returns", "Raises:")
            description["return"] = _schema_of(hints["return"]) | (
                {} if note is None else {"description": note.strip()}
            )
    return description


def _section(docstring: str, title: str, endings: str) -> str | None:
    parts = re.split(rf"\n\s*{title}:\n", docstring, maxsplit=1)
    return re.split(endings, parts[1])[0] if len(parts) > 1 else None


def _argument_notes(section: str) -> dict[str, str]:
    """A note runs on until the next `name:` that is not indented further."""
    notes: dict[str, list[str]] = {}
    lines: list[str] = []
    deeper: tuple[str, ...] = ()
    for line in section.split("\n"):
        if not line.startswith(deeper) and (start := _ARGUMENT.match(line)):
            deeper = start[1] + " ", start[1] + "\t"
            lines = notes[start[2]] = [start[3]]
        else:
            lines.append(line)
    return {name: " ".join(filter(None, map(str.strip, lines))) for name, lines in notes.items()}


def _explained(note: str) -> Schema:
    """`The unit (choices: ["C", "F"])` is a description and an enumeration."""
    if not (choices := _CHOICES.search(note)):
        return {"description": note}
    values = [value.strip() if isinstance(value, str) else value for value in json.loads(choices[1])]
    return {"enum": values, "description": note[: choices.start()].strip()}


def _schema_of(hint: Any) -> Schema:
    origin, members = get_origin(hint) or hint, get_args(hint)
    if origin is Any:
        return {}
    if origin is Literal:
        return _enumeration(list(members))
    if origin in (Union, UnionType):
        options = [_schema_of(member) for member in members if member is not NoneType]
        return _one_of(options) | ({"nullable": True} if NoneType in members else {})
    if origin is list and members:
        return {"type": "array", "items": _schema_of(members[0])}
    if origin is tuple and len(members) > 1 and ... not in members:
        return {"type": "array", "prefixItems": [_schema_of(member) for member in members]}
    if origin is dict and len(members) == 2:
        return {"type": "object", "additionalProperties": _schema_of(members[1])}
    if isinstance(origin, type) and not members:
        if issubclass(origin, Enum):
            return _enumeration([member.value for member in origin])
        if kind := _TYPES.get(origin) or _MEDIA.get(f"{origin.__module__}.{origin.__name__}"):
            return {"type": kind}
    raise UsageError(f"the type {hint!r} has no JSON schema. Pass the tool's schema as a dict instead")


def _enumeration(values: list[Any]) -> Schema:
    if not values or any(type(value) not in _SCALARS for value in values):
        raise UsageError(f"the choices {values!r} are not a list of JSON scalars")
    return _typed(list(dict.fromkeys(_SCALARS[type(value)] for value in values))) | {"enum": values}


def _one_of(options: list[Schema]) -> Schema:
    if len(options) == 1:
        return options[0]
    if all(list(option) == ["type"] and isinstance(option["type"], str) for option in options):
        return _typed(sorted({option["type"] for option in options}))
    return {"anyOf": options}


def _typed(kinds: list[str]) -> Schema:
    return {"type": kinds if len(kinds) > 1 else kinds[0]}
