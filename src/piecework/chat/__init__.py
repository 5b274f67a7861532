"""Chat templates: render each conversation to segments, and then encode those."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from piecework.calls.batch_encoding import BatchEncoding
from piecework.chat import prompts
from piecework.chat.layout import Layout, Protection, layout_for
from piecework.chat.segments import assistant_mask
from piecework.engine import Engine
from piecework.errors import UsageError


class ChatTokenizer(Protocol):
    """What a chat needs of a `Tokenizer`."""

    chat_control_tokens: list[str] | None
    model_max_length: int
    sanitize_control_tokens: bool | None
    split_special_tokens: bool

    @property
    def special_tokens_map(self) -> dict[str, Any]: ...
    def get_chat_template(self, chat_template: str | None = None, tools: object = None) -> str: ...
    def __call__(self, *texts: Any, **keywords: Any) -> BatchEncoding: ...


@dataclass(slots=True)
class ChatOptions:
    """The switches of `apply_chat_template`. Those that exclude each other are refused."""

    prompted: bool
    continued: bool | str
    tokenize: bool
    sanitized: bool | None
    masked: bool
    return_dict: bool

    def __post_init__(self) -> None:
        if self.masked and not (self.tokenize and self.return_dict):
            raise UsageError("return_assistant_tokens_mask needs tokenize=True and return_dict=True.")
        if self.masked and self.continued:
            raise UsageError("return_assistant_tokens_mask excludes continue_final_message.")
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
        shared = prompts.plain(variables) if variables else {}
        shared["tools"] = None if tools is None else prompts.plain_tools(tools)
        shared["documents"] = None if documents is None else prompts.plain_documents(documents)
        self.inputs: list[dict[str, Any]] = []
        for messages in conversation if self.batched else (conversation,):
            self.inputs.append({**shared, "messages": prompts.plain_messages(messages)})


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
    layout = layout_of(tokenizer, engine, template, options.sanitized)
    field = "content" if options.continued is True else options.continued or None
    if options.tokenize and not (options.return_dict or chats.batched or keywords):
        ids = layout.ids(engine, chats.inputs[0], options.prompted, field)
        if len(ids) <= tokenizer.model_max_length:  # or else the call warns
            return ids
    rendered = [layout.prompt(engine, each, options.prompted, field, options.masked) for each in chats.inputs]
    texts = rendered if chats.batched else rendered[0]
    if not options.tokenize:
        return texts
    encoded = tokenizer(texts, **keywords)
    if options.masked:
        samples = encoded.get("overflow_to_sample_mapping", range(len(rendered)))
        masks = [assistant_mask(rendered[n].segments, encoded[row].offsets) for row, n in enumerate(samples)]
        has_rows = chats.batched or keywords.get("return_tensors") or "overflow_to_sample_mapping" in encoded
        encoded["assistant_masks"] = masks if has_rows else masks[0]
        encoded.convert_to_tensors(keywords.get("return_tensors"))
    return encoded if options.return_dict else encoded["input_ids"]


def layout_of(tokenizer: ChatTokenizer, engine: Engine, template: str, sanitized: bool | None) -> Layout:
    """Return a template's layout under the tokenizer's settings. `sanitized`, if set, comes before those."""
    if sanitized is None:
        sanitized = tokenizer.sanitize_control_tokens
    protection: Protection = "strict" if sanitized else "none"
    if sanitized is None:
        protection = "special" if tokenizer.split_special_tokens else "turns"
    roles, listed = tokenizer.special_tokens_map, tokenizer.chat_control_tokens
    if "additional_special_tokens" in roles:
        roles["additional_special_tokens"] = tuple(roles["additional_special_tokens"])
    return layout_for(
        engine, (template, tuple(roles.items()), protection, None if listed is None else tuple(listed))
    )


def _is_batch(conversation: object) -> bool:
    if not isinstance(conversation, (list, tuple)):
        return False
    if not conversation:
        raise UsageError("The conversation is empty: it needs at least one message.")
    return isinstance(conversation[0], (list, tuple)) or hasattr(conversation[0], "messages")
