"""Chat templates. Jinja and the modules of this package are imported by the first call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from piecework.errors import UsageError
from piecework.tokenizer.encoding import EncodingMethods

if TYPE_CHECKING:
    from piecework.calls.options import TensorKind
    from piecework.chat.sandbox import Rendering


class ChatMethods(EncodingMethods):
    """`apply_chat_template`, as in transformers."""

    def get_chat_template(self, chat_template: str | None = None, tools: object = None) -> str:
        """Return the template that a call uses. `chat_template` is a template, or the name of the model's."""
        own = self.chat_template
        if chat_template is not None:
            return own.get(chat_template, chat_template) if isinstance(own, dict) else chat_template
        if own is None:
            raise UsageError(
                "This tokenizer has no chat template. Set chat_template, or pass one to the call."
            )
        if not isinstance(own, dict):
            return own
        name = "tool_use" if tools is not None and "tool_use" in own else "default"
        if name not in own:
            raise UsageError(
                f"This tokenizer has no default chat template. Pass chat_template= one of {sorted(own)}."
            )
        return own[name]

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Iterable[dict[str, Any] | Callable[..., Any]] | None = None,
        documents: Iterable[dict[str, Any]] | None = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        sanitize_control_tokens: bool | None = None,
        padding: bool | str = False,
        truncation: bool | str = False,
        max_length: int | None = None,
        return_tensors: TensorKind | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: dict[str, Any] | None = None,
        **variables: Any,
    ) -> Any:
        """Lay out a list of messages, or a batch of such lists, as the model expects it.

        The result is a `BatchEncoding`; its ids alone without `return_dict`; or text without `tokenize`.
        `continue_final_message` leaves the last message open, and may name the field to continue.
        With `sanitize_control_tokens`, nothing in the messages, tools, documents or `variables` can become
        a control token. `return_assistant_tokens_mask` marks the tokens of `{% generation %}` blocks.
        """
        from piecework.chat import prompts

        masked = return_assistant_tokens_mask
        if sanitize_control_tokens is None:
            sanitize_control_tokens = self.sanitize_control_tokens and tokenize and not masked
        _refuse_conflicts(
            masked,
            sanitize_control_tokens,
            bool(continue_final_message),
            add_generation_prompt,
            tokenize,
            return_dict,
        )
        template = self.get_chat_template(chat_template, tools)
        batched = _is_batch(conversation)
        shared = prompts.plain(variables)
        shared.update(tools=prompts.plain_tools(tools), documents=prompts.plain_documents(documents))
        chats = [
            shared | {"messages": prompts.plain_messages(messages)}
            for messages in (conversation if batched else [conversation])
        ]
        trusted = {**self.special_tokens_map, "add_generation_prompt": add_generation_prompt}
        field = "content" if continue_final_message is True else continue_final_message or None

        def render(inputs: dict[str, Any]) -> Rendering:
            return prompts.render_prompt(template, trusted | inputs, field)

        options = dict(tokenizer_kwargs or {})
        options.update(
            padding=padding, truncation=truncation, max_length=max_length, return_tensors=return_tensors
        )
        if sanitize_control_tokens:
            rows = self._guarded_rows(template, chats, lambda inputs: render(inputs).text)
            encoded = self._fit(rows, batched, **options)
        else:
            renderings = [render(inputs) for inputs in chats]
            texts = [rendering.text for rendering in renderings] if batched else renderings[0].text
            if not tokenize:
                return texts
            encoded = self(texts, add_special_tokens=False, **options)
            if masked:
                if "endgeneration" not in template:
                    import warnings

                    warnings.warn(
                        "The chat template has no {% generation %} block, so no token is masked.",
                        stacklevel=2,
                    )
                masks = [_mask(encoded[row].offsets, made.generated) for row, made in enumerate(renderings)]
                encoded["assistant_masks"] = masks if batched or return_tensors else masks[0]
                encoded.convert_to_tensors(return_tensors)
        return encoded if return_dict else encoded["input_ids"]

    def _guarded_rows(
        self, template: str, chats: list[dict[str, Any]], render: Callable[[dict[str, Any]], str]
    ) -> list[list[int]]:
        from piecework.chat.control import ControlTokenGuard

        engine = self._engine
        encode = engine.encoder(self.split_special_tokens).encode
        guard = ControlTokenGuard(engine, encode, template, self.chat_control_tokens, self.unk_token_id)
        return [guard.encode(inputs, render) for inputs in chats]

    def _fit(self, rows: list[list[int]], batched: bool, truncation: bool | str, **options: Any) -> Any:
        """Truncate and pad ids that did not come from one text."""
        if truncation and truncation != "do_not_truncate":
            limit = self.model_max_length if options["max_length"] is None else options["max_length"]
            left = self.truncation_side == "left"
            rows = [ids[max(len(ids) - limit, 0) :] if left else ids[:limit] for ids in rows]
            if options["padding"] != "max_length":
                del options["max_length"]  # it has done its work, and pad would warn that it has none
        return self.pad({"input_ids": rows if batched or options["return_tensors"] else rows[0]}, **options)


def _refuse_conflicts(
    masked: bool, sanitized: bool, continued: bool, prompted: bool, tokenize: bool, return_dict: bool
) -> None:
    if masked and not (tokenize and return_dict):
        raise UsageError("return_assistant_tokens_mask needs tokenize=True and return_dict=True.")
    if masked and (sanitized or continued):
        raise UsageError(
            "return_assistant_tokens_mask excludes sanitize_control_tokens and continue_final_message."
        )
    if sanitized and not tokenize:
        raise UsageError(
            "sanitize_control_tokens needs tokenize=True: text cannot show which tokens are control tokens."
        )
    if continued and prompted:
        raise UsageError(
            "Pass add_generation_prompt to start a message or continue_final_message to extend one, not both."
        )


def _is_batch(conversation: object) -> bool:
    if not isinstance(conversation, (list, tuple)):
        return False
    if not conversation:
        raise UsageError("The conversation is empty: it needs at least one message.")
    return isinstance(conversation[0], (list, tuple)) or hasattr(conversation[0], "messages")


def _mask(offsets: Sequence[tuple[int, int]], spans: list[tuple[int, int]]) -> list[int]:
    """Mark the tokens that overlap a span. Both run from left to right, and padding lies at (0, 0)."""
    mask, waiting = [], spans[::-1]
    for start, end in offsets:
        while waiting and waiting[-1][1] <= start:
            waiting.pop()
        mask.append(int(bool(waiting) and waiting[-1][0] < end))
    return mask
