"""Chat templates: render each conversation to segments, and then encode those."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from piecework.calls.batch_encoding import BatchEncoding
from piecework.chat import prompts
from piecework.chat.control import ControlTokenGuard
from piecework.chat.segments import Segment, assistant_mask, text_of
from piecework.engine import Engine
from piecework.errors import UsageError


class ChatTokenizer(Protocol):
    """What a chat needs of a `Tokenizer`."""

    chat_control_tokens: list[str] | None
    model_max_length: int
    split_special_tokens: bool
    truncation_side: str

    @property
    def special_tokens_map(self) -> dict[str, Any]: ...
    @property
    def unk_token_id(self) -> Any: ...
    def __call__(self, *texts: Any, **keywords: Any) -> BatchEncoding: ...
    def pad(self, *rows: Any, **keywords: Any) -> BatchEncoding: ...


@dataclass(frozen=True)
class ChatOptions:
    """The switches of `apply_chat_template`. Those that exclude each other are refused."""

    prompted: bool
    continued: bool | str
    tokenize: bool
    sanitized: bool
    masked: bool
    return_dict: bool

    def __post_init__(self) -> None:
        if self.masked and not (self.tokenize and self.return_dict):
            raise UsageError("return_assistant_tokens_mask needs tokenize=True and return_dict=True.")
        if self.masked and (self.sanitized or self.continued):
            raise UsageError(
                "return_assistant_tokens_mask excludes sanitize_control_tokens and continue_final_message."
            )
        if self.sanitized and not self.tokenize:
            raise UsageError(
                "sanitize_control_tokens needs tokenize=True: text cannot show which are control tokens."
            )
        if self.continued and self.prompted:
            raise UsageError(
                "Pass add_generation_prompt to start a message or continue_final_message to extend one, "
                "not both."
            )


class Chats:
    """The untrusted variables of each conversation in a call, as plain data."""

    def __init__(
        self, conversation: Any, tools: Iterable[Any] | None, documents: Iterable[Any] | None, variables: Any
    ) -> None:
        self.batched = _is_batch(conversation)
        shared = prompts.plain(variables)
        shared.update(tools=prompts.plain_tools(tools), documents=prompts.plain_documents(documents))
        self.inputs: list[dict[str, Any]] = [
            shared | {"messages": prompts.plain_messages(messages)}
            for messages in (conversation if self.batched else [conversation])
        ]


def choose_template(own: str | Mapping[str, str] | None, given: str | None, has_tools: bool) -> str:
    """Return the template that is `given`, or named so, or else the model's `own`."""
    if given is not None:
        return own.get(given, given) if isinstance(own, Mapping) else given
    if own is None:
        raise UsageError("This tokenizer has no chat template. Set chat_template, or pass one to the call.")
    if not isinstance(own, Mapping):
        return own
    name = "tool_use" if has_tools and "tool_use" in own else "default"
    if name not in own:
        raise UsageError(
            f"This tokenizer has no default chat template. Pass chat_template= one of {sorted(own)}."
        )
    return own[name]


def apply_template(
    tokenizer: ChatTokenizer,
    engine: Engine,
    template: str,
    chats: Chats,
    options: ChatOptions,
    keywords: dict[str, Any],
) -> Any:
    """Return what `apply_chat_template` does. `keywords` are those of a call."""
    trusted = {**tokenizer.special_tokens_map, "add_generation_prompt": options.prompted}
    field = "content" if options.continued is True else options.continued or None

    def render(inputs: dict[str, Any]) -> list[Segment]:
        return prompts.render_prompt(template, trusted | inputs, field)

    splits = tokenizer.split_special_tokens and not engine.recipe.rules.chat_splits_only_messages
    if options.sanitized:
        encode = engine.encoder(splits).encode
        guard = ControlTokenGuard(
            engine, encode, template, tokenizer.chat_control_tokens, tokenizer.unk_token_id
        )
        rows = [guard.encode(inputs, render) for inputs in chats.inputs]
        encoded = _fitted(tokenizer, rows, chats.batched, **keywords)
    else:
        rendered = list(map(render, chats.inputs))
        texts = list(map(text_of, rendered)) if chats.batched else text_of(rendered[0])
        if not options.tokenize:
            return texts
        encoded = tokenizer(texts, add_special_tokens=False, **{"split_special_tokens": splits, **keywords})
        if options.masked:
            if "endgeneration" not in template:
                message = "The chat template has no {% generation %} block, so no token is masked."
                warnings.warn(message, stacklevel=3)
            masks = [assistant_mask(segments, encoded[row].offsets) for row, segments in enumerate(rendered)]
            encoded["assistant_masks"] = masks if chats.batched or keywords["return_tensors"] else masks[0]
            encoded.convert_to_tensors(keywords["return_tensors"])
    return encoded if options.return_dict else encoded["input_ids"]


def _fitted(
    tokenizer: ChatTokenizer, rows: list[list[int]], batched: bool, truncation: bool | str, **keywords: Any
) -> BatchEncoding:
    """Truncate and pad ids that did not come from one text."""
    if truncation and truncation != "do_not_truncate":
        limit = tokenizer.model_max_length if keywords["max_length"] is None else keywords["max_length"]
        left = tokenizer.truncation_side == "left"
        rows = [ids[max(len(ids) - limit, 0) :] if left else ids[:limit] for ids in rows]
        if keywords["padding"] != "max_length":
            del keywords["max_length"]  # it has done its work, and pad would warn that it has none
    return tokenizer.pad(
        {"input_ids": rows if batched or keywords["return_tensors"] else rows[0]}, **keywords
    )


def _is_batch(conversation: object) -> bool:
    if not isinstance(conversation, (list, tuple)):
        return False
    if not conversation:
        raise UsageError("The conversation is empty: it needs at least one message.")
    return isinstance(conversation[0], (list, tuple)) or hasattr(conversation[0], "messages")
