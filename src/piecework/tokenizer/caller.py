"""One engine, ready for calls. It knows no tokenizer, so the transformers integration runs on it too.

caller = Caller(engine)                      # keep it for as long as the engine
plan = caller.plan(CallOptions(...))         # cached
batch = plan.run(["a text", ("a", "pair")])  # an EncodedBatch: batch.columns(), batch[row].word_ids
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from piecework import _native
from piecework.errors import UnsupportedError
from piecework.recipe.template import Marker

if TYPE_CHECKING:
    from piecework.engine import Engine
    from piecework.tokenizer.options import CallOptions
    from piecework.tokenizer.plan import Plan

_MOST_PLANS = 256
_BYTE_LEVEL_SPACE = "Ġ"

Frame = tuple[tuple[int, ...], tuple[int, ...]]


class _TokenStrings(dict[int, str]):
    """Each id's string, or "" if it has none. Where an added token has a model's id, it is the model's."""

    def __init__(self, engine: Engine) -> None:
        self._lexicon = engine.lexicon
        for entry in engine.recipe.added_tokens:
            is_own = self._lexicon.token_of(entry.id) == entry.content
            self[entry.id] = entry.content if is_own else engine.added_text(entry)

    def __missing__(self, id_: int) -> str:
        token = self[id_] = self._lexicon.token_of(id_) or ""
        return token


class Caller:
    """What all calls of one engine share, each part built on first use."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.plans: dict[Hashable, Plan] = {}
        self.frame = _frame(engine)
        self.plain_encoders: dict[bool, Callable[..., list[int]]] = {}

    def plan(self, options: CallOptions, key: Hashable = None) -> Plan:
        """Return the plan for `options`. With a `key`, `plans[key]` finds it again until it is evicted."""
        if len(self.plans) > _MOST_PLANS:
            self.plans.clear()
        plan = self.plans.get(options)
        if plan is None:
            from piecework.tokenizer.plan import Plan

            plan = self.plans[options] = Plan(self, options)
        if key is not None:
            self.plans[key] = plan
        return plan

    def plain_encoder(self, split_special_tokens: bool) -> Callable[..., list[int]]:
        """Return the native `encode`, which `plain_encoders` then holds for callers in a hurry."""
        encode = self.engine.encoder(bool(split_special_tokens)).encode
        return self.plain_encoders.setdefault(split_special_tokens, encode)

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
        if offsets and (trimmer := self.trimmer):
            if trimmer.needs_spellings(rows):
                rows = encode(_native.Detail.WORDS)
            trimmer.trim(rows, len(before))
        return rows

    def tokens_of(self, ids: Iterable[int]) -> list[str]:
        """Return each id's string, or "" for an id that has none."""
        return list(map(self._token_strings.__getitem__, ids))

    @cached_property
    def spelled_ids(self) -> frozenset[int]:
        """The ids that may show as another string: the unknown token, and some added tokens."""
        recipe = self.engine.recipe
        unknown = getattr(recipe.model, "unk_token", None)
        ids = {getattr(recipe.model, "unk_id", None), self.engine.lexicon.id_of(unknown) if unknown else None}
        for entry in recipe.added_tokens:
            is_respelled = self.engine.added_text(entry) != self._token_strings[entry.id]
            if entry.lstrip or entry.rstrip or entry.content == unknown or is_respelled:
                ids.add(entry.id)
        return frozenset(id_ for id_ in ids if id_ is not None)

    @cached_property
    def trimmer(self) -> _native.Trimmer | None:
        """What trims offsets, if the template does that."""
        trims = self.engine.recipe.template.trims
        if not trims:
            return None
        from piecework.engine.unicode import ranges

        spaces = [chr(code) for first, last in ranges("bert.whitespace") for code in range(first, last + 1)]
        strings = _TokenStrings(self.engine)  # not the shared one, which would keep the whole vocabulary
        limit = max(self.engine.lexicon.id_limit, max(strings, default=0) + 1)
        return _native.Trimmer(
            [strings[id_] for id_ in range(limit)],
            sorted(self.spelled_ids),
            "".join([*spaces, _BYTE_LEVEL_SPACE]),
            [trim.add_prefix_space for trim in trims],
        )

    @cached_property
    def _token_strings(self) -> _TokenStrings:
        return _TokenStrings(self.engine)


def _frame(engine: Engine) -> Frame | None:
    """Return the ids before a single text and after it, if the template is that simple."""
    sides: list[list[int]] = [[]]
    for part in engine.recipe.template.single:
        if isinstance(part, Marker):
            sides[-1].append(part.id)
        else:
            sides.append([])
    return (tuple(sides[0]), tuple(sides[1])) if len(sides) == 2 else None
