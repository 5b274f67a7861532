"""Find what a template leaves out of a conversation without a word, such as a role that it does not know.

A search for each text would be fooled by one that is short or repeated, and by a template that escapes it.
So the conversation is rendered again, with an anchor in each text, call and tool.
"""

import re
from collections.abc import Callable
from typing import Any

from piecework.chat.control import Inputs
from piecework.chat.turns import anchored, stem_of_anchors


def find_omission(inputs: Inputs, text: str, render: Callable[[Inputs], str]) -> str | None:
    """Name the first thing that is missing from `text`, which `render` makes of `inputs`.

    Templates drop reasoning on purpose, and some take the text beside a call for that.
    """
    stem, wanted = stem_of_anchors(text), list[str]()

    def renamed(tool: Any, name: str) -> Any:
        function = tool.get("function")
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            return tool
        wanted.append(name)
        return tool | {"function": function | {"name": f"{function['name']}{stem}{len(wanted):08}"}}

    messages = []
    for number, message in enumerate(inputs["messages"], 1):
        if calls := message.get("tool_calls"):
            marked = message | {"tool_calls": [renamed(c, f"a tool call of message {number}") for c in calls]}
        elif (marked := anchored(message, f"{stem}{len(wanted) + 1:08}", False)) != message:
            wanted.append(f"message {number}, which has the role {message['role']}")
        messages.append(marked)
    tools = inputs["tools"] and [renamed(tool, "the tools") for tool in inputs["tools"]]
    shown = set(
        map(int, re.findall(stem + r"(\d{8})", render(inputs | {"messages": messages, "tools": tools})))
    )
    return next((name for number, name in enumerate(wanted, 1) if number not in shown), None)
