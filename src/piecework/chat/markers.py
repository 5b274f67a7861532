"""Find the added tokens with which a template marks turns, by having it lay out sample conversations."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from piecework.chat.sandbox import ChatTemplateError, compiled, render
from piecework.engine.guarded import any_of
from piecework.recipe import AddedEntry

_INSIDE_MESSAGES = re.compile(
    "think|thought|reason|image|img|vision|video|audio|media|patch|tool.?call|python", re.IGNORECASE
)

_QUESTION, _ANSWER, _NEXT = (
    {"role": role, "content": f"Sample{n}"} for n, role in enumerate(["user", "assistant", "user"])
)
_FUNCTION = {"name": "f", "description": "F", "parameters": {"type": "object", "properties": {}}}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_CALL = {"id": "call00001", "type": "function", "function": {"name": "f", "arguments": {"a": "b"}}}
_CALLING = {"role": "assistant", "content": "", "tool_calls": [_CALL]}
_RESULT = {"role": "tool", "name": "f", "tool_call_id": _CALL["id"], "content": "1"}


def spelled_tokens(template: str, added: Sequence[AddedEntry]) -> set[str]:
    """Return the added tokens that a template spells out."""
    spelled = "\0".join(compiled(template).literals)
    return {entry.content for entry in added if entry.content.strip() and entry.content in spelled}


def turn_markers(template: str, added: Sequence[AddedEntry], roles: Mapping[str, Any]) -> set[str]:
    """Leave out what messages are meant to hold: the markers of reasoning, of media and of tool calls."""
    special = {entry.content for entry in added if entry.special}
    # Other added tokens without a sign are words, or runs of spaces.
    tokens = any_of(special | {entry.content for entry in added if re.search(r"[^\w\s]", entry.content)})

    def text_of(*messages: dict[str, Any], prompted: bool = False) -> str:
        """Some templates need tools, and some need content in blocks."""
        blocks = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in messages]
        for given, tools in product([list(messages), blocks], [None, _TOOLS]):
            variables = {"messages": given, "tools": tools, "documents": None}
            with suppress(ChatTemplateError):
                return render(template, {**roles, **variables, "add_generation_prompt": prompted}).text
        return ""

    talk, spelled = text_of(_QUESTION, _ANSWER, _NEXT, prompted=True), spelled_tokens(template, added)
    openings = (text_of({"role": role, "content": "S"}, _QUESTION) for role in ("system", "developer"))
    plain = set(tokens.findall("\0".join([talk, text_of(_QUESTION, _ANSWER), *openings])))
    call = text_of(_QUESTION, _CALLING) if talk else ""
    with_result = set(tokens.findall(text_of(_QUESTION, _CALLING, _RESULT, _ANSWER)))
    in_calls = set(tokens.findall(call)) - plain - {t for t in special if call.rstrip().endswith(t)}
    seen = plain | with_result | (spelled & special if talk else spelled)
    meant = in_calls | compiled(template).sought | set(filter(_INSIDE_MESSAGES.search, seen))
    between_turns = talk.partition(_ANSWER["content"])[2].partition(_NEXT["content"])[0]
    return (seen - meant) | set(tokens.findall(between_turns))
