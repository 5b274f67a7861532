"""Tell the control tokens that a template writes from those that a message spells.

Searching the messages is not enough: a token can come together from two blocks of content, in a key, or
after a `replace` in the template. So a conversation that has the sign with which one starts, such as "<", is
rendered again with those signs hidden. The control tokens that are still there are the template's.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from piecework._native import holds_any, masked_places
from piecework.chat.sandbox import Rendered, compiled
from piecework.chat.segments import Span
from piecework.engine import Engine
from piecework.engine.guarded import Controls, any_of
from piecework.recipe.models import SentencePiece

Inputs = dict[str, Any]
Render = Callable[[Inputs], Rendered]

TAG = re.compile(r"<[^<>\s]+>|\[[^\[\]\s]+\]")
_MASKS = 0x1D000  # Byzantine musical symbols, which have no case and print as they are
_FOREIGN_SIGN = re.compile(r"[^ -~\w\n]")


class Checked(NamedTuple):
    """A conversation's text, and where messages spell control tokens. `render` makes it of `inputs`."""

    text: str
    needs_guard: bool
    typed: list[Span]
    inputs: Inputs
    render: Render
    rendered: Rendered


class ControlTokenGuard:
    """Checks the conversations of one template for one set of `controls`."""

    def __init__(self, engine: Engine, template: str, controls: Controls) -> None:
        self.controls = controls
        self.tokens = any_of(controls.tokens)
        signs = {token: re.search(r"[^\w\s]", token) for token in controls.tokens}
        self._starts = tuple(sorted({sign[0] if sign else token for token, sign in signs.items()}))
        literals = compiled(template).literals
        names = _tag_names(controls.tokens) if any(text.endswith(("<", "</")) for text in literals) else set()
        self._name = re.compile(rf"\s*(?=(?:{any_of(names).pattern})(?:>|\s*$))(.)") if names else None
        firsts = sorted({start[0] for start in (*self._starts, *names)})
        self._mask_of = {first: chr(_MASKS + place) for place, first in enumerate(firsts)}
        self._signs = [ord(first) for first in firsts]
        self._signs_only_lead = not any(first in token[1:] for token in controls.tokens for first in firsts)
        # The template may look for its own tags, such as "</think>", and must still find them.
        tags = {tag for text in literals for tag in TAG.findall(text)}
        self._spared = {
            tag for tag in tags if not self.tokens.search(tag) and not any(tag in t for t in controls.tokens)
        }
        self._hidden = any_of([*self._spared, *self._starts])
        recipe = engine.recipe
        entries = [entry for entry in recipe.added_tokens if entry.content in controls.tokens]
        self._ids = {entry.id for entry in entries}
        normalizes = recipe.normalizers or (isinstance(recipe.model, SentencePiece) and recipe.model.charsmap)
        self._normalizer_may_spell = bool(normalizes) and any(
            entry.normalized or engine.vocab_table.id_of(entry.content) is not None for entry in entries
        )

    def check(self, engine: Engine, inputs: Inputs, render: Render) -> Checked:
        """Render the untrusted `inputs`."""
        rendered = render(inputs)
        text = rendered.text
        values = [*inputs.values()]
        has_start = holds_any(values, self._starts)
        has_start = has_start or (self._name is not None and any(map(self._name.match, _strings(values, []))))
        if has_start and (hidden := self._hide(inputs)) != inputs:
            masked = render(hidden)
            if not self._is_clear(text, masked.text):

                def render_hidden(values: Inputs) -> Rendered:
                    return self._unescaped(render(values))

                masked = self._unescaped(masked)
                if found := self._with_typed(text, masked.text, values):
                    return Checked(found[0], True, found[1], hidden, render_hidden, masked)
        needs_guard = False
        if self._normalizer_may_spell and (has_start or _FOREIGN_SIGN.search(_joined(values))):
            made = sum(map(self._ids.__contains__, engine.encoder(False).encode(text)))
            needs_guard = made > len(self.tokens.findall(text))
        return Checked(text, needs_guard, [], inputs, render, rendered)

    def _is_clear(self, text: str, masked: str) -> bool:
        """Say, in the usual case, that `_with_typed` would find nothing.

        If the texts differ only in masks, and a sign can only start a token, a token that just one of them
        has starts at a mask.
        """
        places = masked_places(text, masked, self._signs, _MASKS) if self._signs_only_lead else None
        return places is not None and not any(map(partial(self.tokens.match, text), places))

    def _with_typed(self, text: str, masked: str, values: list[Any]) -> tuple[str, list[Span]] | None:
        """Return the text to encode, and where messages spell control tokens in it, if they do."""
        shown = self._shown(masked)
        agrees = shown == self._shown(text)
        if self.tokens.findall(text) == self.tokens.findall(masked) and (
            agrees or not self.tokens.search(_joined(values))
        ):
            return None
        text = text if agrees else shown
        spans = (found.span() for found in self.tokens.finditer(text))
        return text, [(start, end) for start, end in spans if masked[start:end] != text[start:end]]

    def _hide(self, value: Any) -> Any:
        if not self._name and not holds_any(value, self._starts):
            return value
        if isinstance(value, str):
            if self._name and (name := self._name.match(value)):
                value = value[: name.start(1)] + self._mask_of[name[1]] + value[name.end() :]
            return self._hidden.sub(self._mask, value)
        if isinstance(value, dict):
            return {self._hide(key): self._hide(item) for key, item in value.items()}
        return type(value)(map(self._hide, value)) if isinstance(value, (list, tuple)) else value

    def _mask(self, found: re.Match[str]) -> str:
        return found[0] if found[0] in self._spared else self._mask_of[found[0][0]] + found[0][1:]

    def _shown(self, text: str) -> str:
        for sign, mask in self._mask_of.items():
            text = text.replace(mask, sign)
        return text

    def _unescaped(self, rendered: Rendered) -> Rendered:
        """Undo what `tojson(ensure_ascii=True)` does to the mask of a sign that it would have left alone."""
        text = rendered.text
        for sign, mask in self._mask_of.items():
            text = text.replace(json.dumps(mask)[1:-1], mask if sign.isascii() else json.dumps(sign)[1:-1])
        return rendered._replace(text=text)


def _tag_names(tokens: Iterable[str]) -> set[str]:
    """Return the keys of which `'<' + key + '>'` makes a control token, but for words such as the roles."""
    insides = {token[1:-1] for token in tokens if token[0] == "<" and token[-1] == ">"}
    names = insides | {inside.removeprefix("/") for inside in insides}
    return {name for name in names if name and not (name.isalpha() and len(name) > 3)}


def _joined(values: Iterable[Any]) -> str:
    return "\n".join(_strings(values, []))


def _strings(values: Iterable[Any], found: list[str]) -> list[str]:
    """Add all strings in `values`, however deep, to `found`."""
    for value in values:
        if type(value) is str:
            found.append(value)
        elif type(value) is dict:
            _strings((*value, *value.values()), found)
        elif type(value) in (list, tuple):
            _strings(value, found)
    return found
