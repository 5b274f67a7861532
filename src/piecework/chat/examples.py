"""Conversations as examples for fine-tuning: the text of each, and the parts of it that are learnt."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from piecework.calls.prompt import Prompt, guarded
from piecework.calls.ragged import Ragged, encode_whole
from piecework.chat import Chats, ChatTokenizer, layout_of
from piecework.chat.control import Inputs
from piecework.chat.omissions import find_omission
from piecework.chat.prompts import Message
from piecework.chat.segments import Span
from piecework.chat.skeletons import Skeletons
from piecework.corpus.conversations import Conversation
from piecework.corpus.options import Loss
from piecework.engine import Engine
from piecework.errors import UsageError

_EVERYTHING = (-1, 2**31)  # with the tokens that cover no character, at either end


class Example(NamedTuple):
    """A rendered conversation, and the spans of its characters that are `learnt`."""

    prompt: Prompt
    learnt: Sequence[Span]


class ExampleMaker:
    """Any number of threads may share one."""

    def __init__(self, tokenizer: ChatTokenizer, engine: Engine, loss: Loss) -> None:
        self._engine, self._loss = engine, loss
        self._renderer = cache(partial(_Renderer, tokenizer, engine, loss != "all"))

    def example(self, conversation: Conversation) -> Example:
        """Render a conversation, or raise a `UsageError` that says why it cannot be learnt."""
        messages, tools, variables, context = conversation
        chosen = self._chosen(messages, context)
        usual = list(map(_as_servers_give, messages))
        try:
            prompt, turns = self._rendered(usual, tools, variables)
        except UsageError as error:
            if usual == messages:
                raise
            try:
                prompt, turns = self._rendered(messages, tools, variables)
            except UsageError:
                raise error from None
        if self._loss == "all":
            return Example(prompt, [_EVERYTHING])
        if all(chosen):
            return Example(prompt, turns)
        if len(turns) != len(chosen):
            raise UsageError("the chat template does not keep the assistant's messages apart")
        return Example(prompt, [turn for turn, is_chosen in zip(turns, chosen, strict=True) if is_chosen])

    def encode(self, examples: Sequence[Example]) -> Iterator[tuple[Ragged, NDArray[np.bool_]]]:
        """Yield the rows of the examples, in one or more runs, and for each token whether it is learnt."""
        for _, group in groupby(examples, lambda example: example.prompt.controls):
            prompts, learnt = zip(*group, strict=True)
            engine, texts = guarded(self._engine, prompts)
            rows = encode_whole(engine, texts, False, False, offsets=True, threads=1)
            yield rows, _mask(rows, learnt)

    def _chosen(self, messages: list[Message], context: frozenset[int]) -> list[bool]:
        """Say for each of the assistant's messages whether it is learnt."""
        if self._loss == "all":
            return []
        own = [number for number, message in enumerate(messages) if message["role"] == "assistant"]
        learnt = [number for number in own if number not in context][-1 if self._loss == "last" else 0 :]
        if not any(_says_something(messages[number]) for number in learnt):
            cause = "says nothing" if learnt else "is only context" if own else "has no message"
            raise UsageError(f"there is nothing to learn, as the assistant {cause}")
        return [number >= learnt[0] and number not in context for number in own]

    def _rendered(self, messages: list[Message], tools: Any, variables: Any) -> Example:
        (inputs,) = Chats([messages], tools, variables.get("documents"), variables).inputs
        return self._renderer(tools is not None).render(inputs)


class _Renderer:
    """Gives a text and, if it `is_masked`, the spans of all the assistant's turns."""

    def __init__(self, tokenizer: ChatTokenizer, engine: Engine, is_masked: bool, has_tools: bool) -> None:
        template = tokenizer.get_chat_template(None, [] if has_tools else None)
        self._prompt = partial(layout_of(tokenizer, engine, template, None).prompt, engine)
        self._is_masked = is_masked
        self._skeletons = Skeletons(template, self._analyse)

    def render(self, inputs: Inputs) -> Example:
        texts: list[str] = []
        if skeleton := self._skeletons.find(inputs, texts):
            prompt = self._prompt(inputs)
            if (spans := skeleton.spans(prompt, texts)) is not None:
                return Example(prompt, spans)
        return self._analyse(inputs)

    def _analyse(self, inputs: Inputs) -> Example:
        try:
            prompt = self._prompt(inputs, masked=self._is_masked)
        except UsageError:
            self._refuse_omission(inputs, self._prompt(inputs))  # which may be why no turn was found
            raise
        self._refuse_omission(inputs, prompt)
        return Example(prompt, _turns_in(prompt))

    def _refuse_omission(self, inputs: Inputs, text: str) -> None:
        if omission := find_omission(inputs, text, self._prompt):
            raise UsageError(f"the chat template leaves out {omission}")


def _as_servers_give(message: Message) -> Message:
    """Most templates want text as one string, and a call's arguments as an object and not its JSON."""
    content = message["content"]
    if type(content) is list and all(map(_is_text_block, content)):
        message = message | {"content": "\n".join(block["text"] for block in content)}
    if "tool_calls" in message:
        message = message | {"tool_calls": list(map(_with_arguments_decoded, message["tool_calls"]))}
    return message


def _is_text_block(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)


def _with_arguments_decoded(call: dict[str, Any]) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        function = call["function"]
        return call | {"function": function | {"arguments": json.loads(function["arguments"] or "{}")}}
    return call


def _says_something(message: Message) -> bool:
    content = message["content"]
    return bool(content.strip() if type(content) is str else content) or "tool_calls" in message


def _turns_in(prompt: Prompt) -> list[Span]:
    spans, start = [], 0
    for is_said, run in groupby(prompt.segments, lambda segment: segment.by_assistant):
        end = start + sum(len(segment.text) for segment in run)
        if is_said:
            spans.append((start, end))
        start = end
    return spans


def _mask(rows: Ragged, learnt: Sequence[Sequence[Span]]) -> NDArray[np.bool_]:
    """Mark the tokens that overlap the spans of their row, but for its first, which nothing predicts."""
    assert rows.offsets is not None
    starts, ends = rows.offsets[:, 0].data, rows.offsets[:, 1].data
    mask = np.zeros(len(rows.ids), np.bool_)
    for (first, stop), spans in zip(pairwise(rows.bounds.tolist()), learnt, strict=True):
        for start, end in spans:
            mask[bisect_right(ends, start, first + 1, stop) : bisect_left(starts, end, first, stop)] = True
    return mask
