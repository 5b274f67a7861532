"""Runs calls on an engine, and holds what they return.

It knows no tokenizer, so the transformers integration runs on it too.

    caller = Caller(engine)                                # keep it for as long as the engine
    plan = caller.plan(CallOptions(...))                   # cached
    batch = EncodedBatch(plan, ["a text", ("a", "pair")])  # batch.columns(), batch[row].word_ids
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from piecework import _native
from piecework.errors import UnsupportedError
from piecework.recipe.template import Marker

if TYPE_CHECKING:
    from piecework.calls.options import CallOptions
    from piecework.calls.plan import Plan
    from piecework.engine import Engine
    from piecework.engine.token_strings import TokenStrings

_MOST_PLANS = 256

Frame = tuple[tuple[int, ...], tuple[int, ...]]


class Caller:
    """What all calls of one engine share, each part built on first use."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.plans: dict[Hashable, Plan] = {}
        self.frame = _frame(engine)
        self.encoders: dict[bool, _native.Encoder] = {}

    def plan(self, options: CallOptions, key: Hashable = None) -> Plan:
        """Return the plan for `options`. With a `key`, `plans[key]` finds it again until it is evicted."""
        if len(self.plans) > _MOST_PLANS:
            self.plans.clear()
        plan = self.plans.get(options)
        if plan is None:
            from piecework.calls.plan import Plan

            plan = self.plans[options] = Plan(self.engine, self.spellings, options)
        if key is not None:
            self.plans[key] = plan
        return plan

    def encoder(self, split_special_tokens: bool) -> _native.Encoder:
        """Return the engine's encoder, which `encoders` then holds for callers in a hurry."""
        return self.encoders.setdefault(split_special_tokens, self.engine.encoder(bool(split_special_tokens)))

    def rows(
        self,
        texts: _native.Texts,
        *,
        add_special_tokens: bool,
        split_special_tokens: bool,
        offsets: bool,
        threads: int,
    ) -> _native.Rows:
        """Encode whole texts, back to back."""
        frame = self.frame if add_special_tokens else ((), ())
        if frame is None:
            raise UnsupportedError(
                "This model's template does not hold its text exactly once. "
                "Call the tokenizer instead, or pass add_special_tokens=False."
            )
        before, after = frame
        encoder = self.engine.encoder(split_special_tokens)

        def encode(detail: _native.Detail) -> _native.Rows:
            return encoder.encode_rows(texts, detail=detail, threads=threads, before=before, after=after)

        rows = encode(_native.Detail.SPANS if offsets else _native.Detail.IDS)
        if offsets and (trimmer := self.spellings.trimmer):
            if trimmer.needs_spellings(rows):
                rows = encode(_native.Detail.WORDS)
            trimmer.trim(rows, len(before))
        return rows

    @cached_property
    def spellings(self) -> TokenStrings:
        """How the engine's tokens are written."""
        from piecework.engine.token_strings import TokenStrings

        return TokenStrings(self.engine)


def _frame(engine: Engine) -> Frame | None:
    """Return the ids before a single text and after it, if the template is that simple."""
    sides: list[list[int]] = [[]]
    for part in engine.recipe.template.single:
        if isinstance(part, Marker):
            sides[-1].append(part.id)
        else:
            sides.append([])
    return (tuple(sides[0]), tuple(sides[1])) if len(sides) == 2 else None
