"""A rendered conversation: text that knows its segments, so that any call encodes it as a chat."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from piecework.engine import Engine
from piecework.engine.guarded import Controls
from piecework.errors import UsageError


class Segment(NamedTuple):
    """A stretch of a conversation. One that is known to be `from_message` holds no control token."""

    text: str
    from_message: bool = False
    by_assistant: bool = False


class Prompt(str):
    """The text of `segments`. It has `controls` only if a message would else make one of those."""

    segments: Sequence[Segment] = ()
    controls: Controls | None = None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str.__str__(self),)

    def __copy__(self) -> "Prompt":
        return self

    def __deepcopy__(self, memo: object) -> "Prompt":
        return self


def prompt_of(segments: Sequence[Segment], controls: Controls | None = None) -> Prompt:
    """Join segments."""
    prompt = Prompt("".join([segment.text for segment in segments]))
    prompt.segments, prompt.controls = segments, controls
    return prompt


def are_prompts(samples: Sequence[Any]) -> bool:
    """Say whether all samples are prompts. Among others they are plain text, unless that is unsafe."""
    kinds = set(map(type, samples))
    if kinds == {Prompt}:
        return True
    if kinds != {str}:
        nested = [each for each in samples if type(each) in (tuple, list)]
        texts = [*samples, *chain.from_iterable(nested)]
        if Prompt in set(map(type, texts)) and any(type(text) is Prompt and text.controls for text in texts):
            raise UsageError(
                "A message in this rendered conversation spells a control token. To keep that as text, "
                "encode the conversation alone or with other conversations, not in a pair or with plain text."
            )
    return False


def guarded(engine: Engine, prompts: Sequence[Prompt]) -> tuple[Engine, Sequence[str]]:
    """Return an engine, and texts for it, that give the prompts' ids when special tokens are not split."""
    wanted = {prompt.controls for prompt in prompts if prompt.controls}
    if not wanted:
        return engine, prompts
    tokens = frozenset(token for controls in wanted for token in controls.tokens)
    joined = Controls(tokens, any(controls.isolated for controls in wanted))
    engine, stand_ins = engine.guarded(joined.clear_of(prompts))

    def swapped(prompt: Prompt) -> str:
        parts, trusted = list[str](), ""
        for text, from_message, _ in prompt.segments:
            if from_message:
                parts += stand_ins.as_tokens(trusted), stand_ins.as_text(text)
            trusted = "" if from_message else trusted + text
        return "".join([*parts, stand_ins.as_tokens(trusted)])

    return engine, list(map(swapped, prompts))
