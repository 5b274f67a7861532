"""What the methods that encode text and those that work on ids have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from piecework.calls import Caller
from piecework.tokenizer.core import TokenizerCore

if TYPE_CHECKING:
    from piecework.calls.plan import Plan
    from piecework.tokenizer.keywords import KeywordsOf


class CallMethods(TokenizerCore):
    """Finds the plan for a call's keywords, under the tokenizer's present settings."""

    _takes_paddle_keywords: ClassVar[bool] = False
    _last_caller: Caller | None = None

    def _caller(self) -> Caller:
        caller, engine = self._last_caller, self._engine
        if caller is None or caller.engine is not engine:
            caller = self._last_caller = Caller(engine)
        return caller

    def _plan(self, method: KeywordsOf, keywords: Mapping[str, Any]) -> Plan:
        """Read keywords only when they or the settings are new: a loop repeats the same few."""
        caller = self._caller()
        key: tuple[object, ...] | None = (
            method,
            self.padding_side,
            self.truncation_side,
            self.model_max_length,
            self.split_special_tokens,
            self._roles.get("pad_token"),
            *self.model_input_names,
            *keywords.items(),
        )
        try:
            return caller.plans[key]
        except KeyError:
            pass
        except TypeError:
            key = None
        from piecework.tokenizer.keywords import read_keywords, refuse_unknown

        refuse_unknown(keywords, method, self._takes_paddle_keywords)
        return caller.plan(read_keywords(self, keywords), key)
