"""Lay out one conversation: as a prompt, or as ids with the assistant's mask."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from piecework.calls.prompt import Prompt, guarded, prompt_of
from piecework.chat import markers, prompts, sandbox, turns
from piecework.chat.control import Checked, ControlTokenGuard, Inputs
from piecework.chat.segments import segments_of
from piecework.engine import Engine
from piecework.engine.guarded import Controls

Protection = Literal["none", "turns", "special", "strict"]
"""What stays text in a message: nothing, the markers of turns, special tokens too, or all the template's."""

_MOST_LAYOUTS = 8


class Style(NamedTuple):
    """All that decides how a conversation is laid out. `roles` are the special tokens by role."""

    template: str
    roles: tuple[tuple[str, Any], ...]
    protection: Protection
    listed: tuple[str, ...] | None


class Layout:
    """A style, prepared for the added tokens of one engine."""

    def __init__(self, engine: Engine, style: Style) -> None:
        self._template, self._protects = style.template, style.protection != "none"
        self._roles = {role: list(token) if type(token) is tuple else token for role, token in style.roles}
        self._guard = ControlTokenGuard(engine, style.template, _controls(engine, style, self._roles))

    def prompt(
        self,
        engine: Engine,
        inputs: Inputs,
        prompted: bool = False,
        continued_field: str | None = None,
        masked: bool = False,
    ) -> Prompt:
        """Render the untrusted `inputs`. Only if `masked` do the segments say which are the assistant's."""
        checked = self._checked(engine, inputs, prompted, continued_field, masked)
        return self._prompt_of(checked, self._said(checked) if masked else [])

    def ids(self, engine: Engine, inputs: Inputs, prompted: bool, continued_field: str | None) -> list[int]:
        """Return the ids of the `prompt`, which is made only if it has to be guarded."""
        checked = self._checked(engine, inputs, prompted, continued_field, False)
        text = checked.text
        if checked.needs_guard:
            engine, (text,) = guarded(engine, [self._prompt_of(checked, [])])
        return engine.history(False).encode(text, (), ())

    def _checked(
        self, engine: Engine, inputs: Inputs, prompted: bool, continued_field: str | None, masked: bool
    ) -> Checked:
        records = masked and sandbox.compiled(self._template).marks_generation

        def render(values: Inputs) -> sandbox.Rendered:
            variables = {**self._roles, "add_generation_prompt": prompted, **values}
            return prompts.render_prompt(self._template, variables, continued_field, records)

        if self._protects:
            return self._guard.check(engine, inputs, render)
        rendered = render(inputs)
        return Checked(rendered.text, False, [], inputs, render, rendered)

    def _prompt_of(self, checked: Checked, said: list[tuple[int, int]]) -> Prompt:
        segments = segments_of(checked.text, checked.typed, said)
        return prompt_of(segments, self._guard.controls if checked.needs_guard else None)

    def _said(self, checked: Checked) -> list[tuple[int, int]]:
        if sandbox.compiled(self._template).marks_generation:
            return checked.rendered.generated

        def render(messages: list[prompts.Message], prompted: bool | None) -> str:
            asked = {} if prompted is None else {"add_generation_prompt": prompted}
            return checked.render({**checked.inputs, **asked, "messages": messages}).text

        return turns.assistant_spans(
            checked.inputs["messages"], checked.rendered.text, render, self._guard.tokens
        )


def layout_for(engine: Engine, style: tuple[Any, ...]) -> Layout:
    """Return the layout for the fields of a `Style`. It is kept as long as the engine is."""
    known: dict[tuple[Any, ...], Layout] = engine.layouts
    if (layout := known.get(style)) is None:
        if len(known) >= _MOST_LAYOUTS:
            known.clear()
        layout = known[style] = Layout(engine, Style(*style))
    return layout


def _controls(engine: Engine, style: Style, roles: Mapping[str, Any]) -> Controls:
    added, is_strict = engine.recipe.added_tokens, style.protection == "strict"
    chosen = {roles.get("bos_token"), roles.get("eos_token"), *(style.listed or ())}
    if style.listed is None:
        chosen |= markers.turn_markers(style.template, added, roles)
        chosen |= markers.spelled_tokens(style.template, added) if is_strict else set()
    takes_special = is_strict or style.protection == "special"
    tokens = (e.content for e in added if e.content in chosen or (e.special and takes_special))
    return Controls(frozenset(filter(str.strip, tokens)), isolated=is_strict)
