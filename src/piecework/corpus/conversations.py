"""From records to conversations: OpenAI's messages, ShareGPT, prompt and completion, and Alpaca.

All come out as the messages that a server would give a chat template.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, cycle
from typing import Any, NamedTuple

from piecework.corpus.fields import optional_names
from piecework.corpus.nested import UNREADABLE, arrow_values, decoded
from piecework.corpus.options import ReadOptions
from piecework.corpus.records import BadRecord, Records, too_large
from piecework.corpus.texts import describe_value
from piecework.errors import UsageError

Message = dict[str, Any]

_LISTS = ("messages", "conversations", "conversation")
_FORMS = (*_LISTS, "prompt", "completion", "instruction", "input", "output", "history")
_EXTRAS = ("system", "tools", "functions", "chat_template_kwargs")
# What one or two fields stand for, if the user names them.
_NAMED = {1: ("messages",), 2: ("prompt", "completion")}

_OWN_ROLES = ("user", "assistant", "system", "developer", "tool", "ipython")
_ROLES = {
    **{role: role for role in _OWN_ROLES},
    "human": "user",
    **dict.fromkeys(["gpt", "chatgpt", "model", "function_call"], "assistant"),
    **dict.fromkeys(["function", "observation"], "tool"),
}
_MEDIA = ("image", "audio", "video", "file")

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_KEY = re.compile(r"""["'](\w+)["']\s*:""")
_KEYS_OF_MESSAGES = ({"role", "content"}, {"role", "tool_calls"}, {"from", "value"})


class Conversation(NamedTuple):
    """`context` has the numbers of the messages that the record gives only to be read, never to be learnt."""

    messages: list[Message]
    tools: list[dict[str, Any]] | None
    variables: dict[str, Any]
    context: frozenset[int]


class Conversations(NamedTuple):
    """Those of a block, each after its line."""

    found: list[tuple[int, Conversation]]
    bad: list[BadRecord]


def for_conversations(options: ReadOptions) -> ReadOptions:
    """Return the options with which readers give what `pick_conversations` needs."""
    named = options.columns or (() if options.field is None else options.required)
    if len(named) > 2:
        raise UsageError(
            "A conversation is one field that lists messages, or two: a prompt and its completion."
        )
    return replace(options, optional=_EXTRAS if named else _FORMS + _EXTRAS)


def pick_conversations(records: Records, options: ReadOptions, source: str) -> Conversations:
    """Return the conversations of a block that was read with `for_conversations`."""
    columns, lines, bad, extent = records
    if not isinstance(columns[0], list):
        limit = options.max_document_size
        large = (column for column in columns if column.nbytes > limit)
        if any(column.slice(row, 1).nbytes > limit for column in large for row in range(len(column))):
            raise too_large(source + extent.member, limit)
        columns = [arrow_values(column) for column in columns]
    names = (*_NAMED.get(len(options.columns or options.required), ()), *options.optional)
    filled = {name: column for name, column in zip(names, columns, strict=False) if any(column)}
    found, bad = [], bad.copy()
    for line, *values in zip(lines, *filled.values(), strict=True):
        try:
            found.append((line, _conversation(dict(zip(filled, values, strict=True)))))
        except ValueError as error:
            bad.append(BadRecord(line, str(error)))
    return Conversations(found, sorted(bad))


def conversation_in(text: str) -> Conversation:
    """Read one record, or a list of messages, from JSON. Raise a `ValueError` with the cause."""
    record = _unfolded(text, "the conversation")
    if not isinstance(record, dict):
        return _conversation({"messages": record})
    fields = _FORMS + _EXTRAS
    names = optional_names(fields, list(record), needs_one=True)
    return _conversation({field: record.get(name) for field, name in zip(fields, names, strict=True)})


def _conversation(record: Mapping[str, Any]) -> Conversation:
    if UNREADABLE in record.values():
        raise ValueError("a field holds text that is not UTF-8, or JSON that is not whole")
    given, prompt_length = _turns(record)
    messages = [_plain_message(each) or _message(each, f"message {n}") for n, each in enumerate(given, 1)]
    if record.get("system") and messages and messages[0]["role"] not in ("system", "developer"):
        messages.insert(0, {"role": "system", "content": _text(record, "system")})
        prompt_length += 1
    unweighted = [n for n, each in enumerate(messages) if "weight" in each and not _weight_of(each)]
    context = frozenset([*range(prompt_length), *unweighted])
    tools = [_tool(each) for each in _objects(record.get("tools") or record.get("functions"), "the tools")]
    variables = _unfolded(record.get("chat_template_kwargs") or {}, "chat_template_kwargs")
    if not isinstance(variables, dict):
        raise ValueError(f"chat_template_kwargs holds {describe_value(variables)}, not an object")
    if "documents" in variables:
        variables = variables | {"documents": _objects(variables["documents"], "the documents")}
    return Conversation(messages, tools or None, variables, context)


def _turns(record: Mapping[str, Any]) -> tuple[list[Message], int]:
    """Return a record's messages as it has them, and how many of those are its prompt."""
    for name in _LISTS:
        if messages := _objects(record.get(name), "the messages"):
            return messages, 0
    if record.get("prompt") and record.get("completion"):
        prompt = _said(record["prompt"], "user", "the prompt")
        return prompt + _said(record["completion"], "assistant", "the completion"), len(prompt)
    if record.get("output") and (record.get("instruction") or record.get("input")):
        question = "\n".join(filter(None, [_text(record, "instruction"), _text(record, "input")]))
        texts = chain(*_history(record.get("history")), [question, _text(record, "output")])
        return [{"role": role, "content": text} for role, text in zip(cycle(["user", "assistant"]), texts)], 0
    raise ValueError(
        "there are no messages, nor a prompt and a completion, nor an instruction and an output "
        "(one is empty, or has another name for --field)"
    )


def _text(record: Mapping[str, Any], field: str) -> str:
    value = record.get(field)
    if value is not None and not isinstance(value, str):
        raise ValueError(f"the field {field!r} holds {describe_value(value)}, not a string")
    return value or ""


def _history(value: Any) -> list[Any]:
    pairs = _unfolded(value or [], "the history")
    if not isinstance(pairs, list) or any(
        type(pair) not in (list, tuple) or len(pair) != 2 for pair in pairs
    ):
        raise ValueError("the history is not a list of pairs, each a question and its answer")
    return pairs


def _said(value: Any, role: str, what: str) -> list[Message]:
    """A prompt or a completion may be plain text. So JSON in one is text, unless it has a message's keys."""
    if isinstance(value, str):
        keys = set(_KEY.findall(value)) if _LIST_OF_OBJECTS.match(value) else set()
        if not any(keys >= pair for pair in _KEYS_OF_MESSAGES):
            return [{"role": role, "content": value}]
    return _objects(value, what)


def _unfolded(value: Any, what: str) -> Any:
    """Return a value, or what it spells if it is a string."""
    try:
        return decoded(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"{what} cannot be read as JSON ({error})") from None


def _objects(value: Any, what: str) -> list[dict[str, Any]]:
    """Return a list of objects. It, or each of them, may be spelled out, and `datasets` may transpose it."""
    if not (items := value and _unfolded(value, what)):
        return []
    if isinstance(items, dict):
        are_columns = all(type(each) is list for each in items.values())
        if not are_columns or len(set(map(len, items.values()))) > 1:
            return [items]
        return [dict(zip(items, row, strict=True)) for row in zip(*items.values(), strict=True)]
    if not isinstance(items, list):
        raise ValueError(f"{what} must be a list of objects, not {describe_value(items)}")
    objects = [each if type(each) is dict else _unfolded(each, what) for each in items]
    for each in objects:
        if not isinstance(each, dict):
            raise ValueError(f"{what} must be a list of objects, but one is {describe_value(each)}")
    return objects


def _plain_message(given: Message) -> Message | None:
    """Return a message that `_message` would only copy. Most are such."""
    is_plain = len(given) == 2 and type(given.get("content")) is str and given.get("role") in _OWN_ROLES
    return given if is_plain else None


def _message(given: Message, name: str) -> Message:
    """Return a copy with a known role, some content, and any calls under `tool_calls`."""
    message = {key: value for key, value in given.items() if value is not None}
    speaker = message.pop("role", None) or message.pop("from", None)
    speaker = speaker.strip().lower() if isinstance(speaker, str) else speaker
    if not isinstance(speaker, str) or speaker not in _ROLES:
        found = "no role" if speaker is None else f"the unknown role {speaker!r:.40}"
        raise ValueError(f"{name} has {found} (the usual ones are system, user, assistant and tool)")
    content = message.pop("content") if "content" in message else message.pop("value", None)
    calls = message.pop("tool_calls", None) or message.pop("function_call", None)
    if speaker == "function_call":
        content, calls = "", content
    if calls := calls and _objects(calls, f"the tool calls of {name}"):
        message["tool_calls"] = [_tool(call) for call in calls]
    role = _ROLES[speaker]
    if content is None and not calls:
        raise ValueError(f"{name} has no content")
    if isinstance(content, list) and role not in ("tool", "ipython"):
        _check_blocks(content, name)
    elif not isinstance(content, str | None) and role not in ("tool", "ipython"):
        raise ValueError(f"the content of {name} is {describe_value(content)}, not a string")
    return {"role": role, "content": "" if content is None else content, **message}


def _check_blocks(blocks: list[Any], name: str) -> None:
    for block in blocks:
        if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
            raise ValueError(f"the content of {name} is a list, but not of blocks that each have a type")
        if any(medium in kind for medium in _MEDIA):
            raise ValueError(f"{name} has a block of the type {kind!r:.40}, and only text can be packed")


def _tool(given: dict[str, Any]) -> dict[str, Any]:
    """Wrap a bare function, be it a definition or a call."""
    if "function" in given or "name" not in given:
        return given
    outer = {key: given[key] for key in ("id",) if key in given}
    function = {key: value for key, value in given.items() if key not in ("id", "type")}
    return {**outer, "type": "function", "function": function}


def _weight_of(message: Message) -> bool:
    """Take out OpenAI's `weight`, with which a message is left out of the loss."""
    weight = message.pop("weight")
    if weight not in (0, 1):
        raise ValueError(f"a message has the weight {weight!r:.40}, which can only be 0 or 1")
    return bool(weight)
