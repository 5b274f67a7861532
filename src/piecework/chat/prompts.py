"""Turn conversations into the plain data that a template may see, and that into text."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from piecework import _native
from piecework.chat.sandbox import Rendered, render
from piecework.chat.tools import tool_schema
from piecework.errors import InputTypeError, UsageError

Message = dict[str, Any]

_REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_REASONING_NAMES = frozenset(_REASONING_FIELDS)
# Some templates look for this very text, to leave a message open.
_CUT_HERE = "CONTINUE_FINAL_MESSAGE_TAG"


def plain(value: Any) -> Any:
    """Return a copy of built-in types only, so that a template can call no method of the caller's."""
    return _native.plain_copy(value, _converted)


def _converted(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if isinstance(value, str):
        return str.__str__(value)  # the value of an enumeration's member, not its name
    if isinstance(value, (int, float)):
        return (int if isinstance(value, int) else float)(value)
    if type(value).__module__ == "numpy" and type(value).__name__ != "ndarray":
        return plain(value.item())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return plain(value.model_dump()) if hasattr(value, "model_dump") else f"<{type(value).__name__}>"


def plain_messages(conversation: Any) -> list[Message]:
    """Return messages as dicts without empty fields, with any reasoning under both of its usual names."""
    given = conversation if type(conversation) is list else _listed(conversation)
    messages: list[Message] = _native.plain_copy(given, _converted)
    for number, message in enumerate(messages):
        if type(message) is not dict:
            found = given[number]
            raise InputTypeError(
                f"Message {number} must be a dict, a dataclass or a pydantic model, not {found!r:.80}."
            )
        if None in message.values():
            message = messages[number] = {key: value for key, value in message.items() if value is not None}
        if not _REASONING_NAMES.isdisjoint(message):
            thought = next(message[field] for field in _REASONING_FIELDS if field in message)
            messages[number] = {"thinking": thought, **message, "reasoning_content": thought}
    return messages


def _listed(conversation: Any) -> list[Any]:
    given = getattr(conversation, "messages", conversation)
    if isinstance(given, (str, Mapping)) or not isinstance(given, Iterable):
        raise InputTypeError(f"A conversation is a list of messages, not {type(given).__name__}.")
    return list(given)


def plain_tools(tools: Iterable[Any]) -> Any:
    """Return the schema of each tool."""
    schemas = [
        tool_schema(tool) if inspect.isfunction(tool) or inspect.ismethod(tool) else tool for tool in tools
    ]
    if not all(isinstance(schema, dict) for schema in schemas):
        raise UsageError(
            "Each tool must be a JSON schema in a dict, or a function with type hints and a docstring."
        )
    return plain(schemas)


def plain_documents(documents: Iterable[Any]) -> Any:
    """Return the documents, each of which must be a dict."""
    listed = list(documents)
    if not all(isinstance(document, dict) for document in listed):
        raise InputTypeError('Each document must be a dict, usually with "title" and "text".')
    return plain(listed)


def render_prompt(
    template: str, variables: dict[str, Any], continued_field: str | None, masked: bool
) -> Rendered:
    """Run a template. With `continued_field`, the text stops where that field of the last message does."""
    if continued_field is None:
        return render(template, variables, masked)
    *earlier, last = plain(variables["messages"]) or [{}]
    ending = _tag_ending(last, continued_field, template)
    text = render(template, variables | {"messages": [*earlier, last]}).text
    before, tag, after = text.rpartition(_CUT_HERE)
    if not tag or ending.strip() not in text:
        raise UsageError(
            "continue_final_message cannot work: the chat template drops or changes that message."
        )
    # A template that trims the space after the tag would have trimmed the message too.
    return Rendered(before if after.startswith(" ") else before.rstrip(), [])


def _tag_ending(message: Message, field: str, template: str) -> str:
    """Append the tag to the text that is to be continued, and return that text."""
    value = message.get(field)
    aliases = _REASONING_FIELDS if field in _REASONING_FIELDS else (field,)
    places = [(message, name) for name in aliases if message.get(name) == value]
    if not any(name in template for _, name in places):
        raise UsageError(f"continue_final_message cannot work: the chat template never reads {field!r}.")
    if isinstance(value, (list, tuple)):
        places = [(block, "text") for block in value if isinstance(block, dict) and "text" in block][-1:]
        value = places[0][0]["text"] if places else None
    if not isinstance(value, str):
        raise UsageError(f"continue_final_message cannot work: the last message has no text in {field!r}.")
    for holder, name in places:
        holder[name] = f"{value}{_CUT_HERE} "
    return value
