"""The methods that work on ids that are already at hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from piecework.errors import UsageError
from piecework.recipe.template import Marker
from piecework.tokenizer.call_methods import CallMethods

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from piecework.calls.batch_encoding import BatchEncoding
    from piecework.calls.options import Strategy
    from piecework.calls.padding import Encoded
    from piecework.tokenizer.keywords import IdKeywords

T = TypeVar("T")
_TEMPLATE_COLUMNS = {"return_token_type_ids": True, "return_special_tokens_mask": True}


class IdListMethods(CallMethods):
    """Templates, truncation and padding for lists of ids."""

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        """Return how many tokens the template puts around one text, or around a pair."""
        template = self._recipe.template
        return sum(isinstance(part, Marker) for part in (template.pair if pair else template.single))

    def build_inputs_with_special_tokens(
        self, token_ids_0: Sequence[int], token_ids_1: Sequence[int] | None = None
    ) -> list[int]:
        """Return the ids of one text or two inside the template."""
        return self._template_column("input_ids", token_ids_0, token_ids_1)

    def create_token_type_ids_from_sequences(
        self, token_ids_0: Sequence[int], token_ids_1: Sequence[int] | None = None
    ) -> list[int]:
        """Return the token types that go with `build_inputs_with_special_tokens`."""
        return self._template_column("token_type_ids", token_ids_0, token_ids_1)

    def get_special_tokens_mask(
        self,
        token_ids_0: Sequence[int],
        token_ids_1: Sequence[int] | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        """Return 1 for each token that the template adds or, if it has been applied, for each special id."""
        if not already_has_special_tokens:
            return self._template_column("special_tokens_mask", token_ids_0, token_ids_1)
        if token_ids_1 is not None:
            raise UsageError("Ids that already have their special tokens are one list, not two.")
        special = set(self.all_special_ids)
        return [int(int(id_) in special) for id_ in token_ids_0]

    def _template_column(self, name: str, ids: Sequence[int], pair_ids: Sequence[int] | None) -> list[int]:
        column: list[int] = self._plan("ids", _TEMPLATE_COLUMNS).arrange(ids, pair_ids)[name]
        return column

    def truncate_sequences(
        self,
        ids: list[T],
        pair_ids: list[T] | None = None,
        num_tokens_to_remove: int = 0,
        truncation_strategy: Strategy = "longest_first",
        stride: int = 0,
    ) -> tuple[list[T], list[T] | None, list[T]]:
        """Remove tokens on `truncation_side`. Return both lists, and what was cut with `stride` more.

        "longest_first" takes one token at a time from the longer list, from the second on a tie, and returns
        nothing as cut from a pair.
        """
        if num_tokens_to_remove <= 0:
            return ids, pair_ids, []
        from piecework.calls.plan import cut_lists

        room = max(0, len(ids) + len(pair_ids or ()) - num_tokens_to_remove)
        keywords = {"truncation": truncation_strategy, "max_length": room, "stride": stride}
        cut = self._plan("ids", keywords).options.truncation
        return cut_lists(ids, pair_ids, cut) if cut else (ids, pair_ids, [])

    def prepare_for_model(
        self,
        ids: Sequence[int],
        pair_ids: Sequence[int] | None = None,
        add_special_tokens: bool = True,
        *,
        prepend_batch_axis: bool = False,
        **options: Unpack[IdKeywords],
    ) -> BatchEncoding:
        """Truncate the ids of one text or two as `truncate_sequences` does, apply the template, and pad.

        `return_overflowing_tokens` adds `overflowing_tokens` and `num_truncated_tokens`, not windows.
        """
        from piecework.calls.batch_encoding import BatchEncoding

        plan = self._plan("ids", {"add_special_tokens": add_special_tokens, **options})
        asked = plan.options
        first, second = list(ids), None if pair_ids is None else list(pair_ids)
        excess = 0
        extras: dict[str, Any] = {"overflowing_tokens": []}
        if cut := asked.truncation:
            if asked.overflow and second is not None and cut.strategy == "longest_first":
                raise UsageError("A pair's overflow needs truncation='only_first' or 'only_second'.")
            markers = self.num_special_tokens_to_add(second is not None) if add_special_tokens else 0
            excess = max(0, len(first) + len(second or ()) + markers - cut.max_length)
            first, second, extras["overflowing_tokens"] = self.truncate_sequences(
                first, second, excess, cut.strategy, cut.stride
            )
        columns = plan.arrange(first, second)
        if asked.overflow:
            columns.update(extras, num_truncated_tokens=excess)
        if asked.length:
            columns["length"] = len(columns["input_ids"])
        return BatchEncoding(columns, tensor_type=asked.tensors, prepend_batch_axis=prepend_batch_axis)

    def pad(
        self,
        encoded_inputs: Encoded,
        padding: bool | str = True,
        max_length: int | None = None,
        **options: Any,
    ) -> BatchEncoding:
        """Pad one encoded text, a batch, or a list of encoded texts. Rows that are tensors give tensors.

        It also takes `pad_to_multiple_of`, `padding_side`, `return_attention_mask` and `return_tensors`.
        Columns that a call does not make, such as `labels`, pass through.
        """
        from piecework.calls.padding import pad_encoded

        plan = self._plan("pad", {"padding": padding, "max_length": max_length, **options})
        return pad_encoded(encoded_inputs, self.model_input_names[0], plan.options)
