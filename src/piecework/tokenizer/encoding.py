"""Text to ids: the plain and bulk methods, and transformers' call.

A plain `encode` is on the path of every load, so all that it does not need is imported on first use.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from piecework.arguments import thread_count
from piecework.errors import InputTypeError, UsageError
from piecework.tokenizer.id_lists import IdListMethods

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from piecework.calls.batch_encoding import BatchEncoding
    from piecework.calls.encoded_batch import EncodedBatch
    from piecework.calls.plan import Sample, Text
    from piecework.calls.ragged import Ragged
    from piecework.chunking import Chunk
    from piecework.tokenizer.keywords import CallKeywords, EncodeKeywords


class EncodingMethods(IdListMethods):
    """All the ways from text to tokens."""

    _has_warned_of_length = False

    def encode(
        self,
        text: Text,
        text_pair: Text | None = None,
        add_special_tokens: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> list[int]:
        """Return the ids of a text or a pair. It takes the keywords of a call."""
        if text_pair is None and not options and type(text) is str:
            caller = self._last_caller  # `_caller()` in line: a call would cost a tenth of a sentence
            if caller is None or caller.engine is not self._engine:
                caller = self._caller()
            try:
                encoder = caller.encoders[self.split_special_tokens]
            except KeyError:
                encoder = caller.encoder(self.split_special_tokens)
            if not add_special_tokens:
                return encoder.encode(text)
            if frame := caller.frame:
                return encoder.encode_between(text, frame[0], frame[1])
        ids: list[int] = self.encode_plus(text, text_pair, add_special_tokens, **options).data["input_ids"]
        return ids

    def count(self, text: str, *, split_special_tokens: bool | None = None) -> int:
        """Return the number of tokens in a text, without those of the template."""
        return self._engine.encoder(self._splits_special(split_special_tokens)).count(text)

    def chunks(self, text: str, max_tokens: int = 256, overlap: int = 0) -> list[Chunk]:
        """Cut `text` into slices that cover it, each of at most `max_tokens` as `count` counts them.

        Each ends at the best boundary in reach: a paragraph, a sentence, a clause or a word. With `overlap`,
        each repeats up to that many tokens of the one before it.
        """
        from piecework.chunking import Chunker

        return list(Chunker(self._engine.encoder(self.split_special_tokens), text, max_tokens, overlap))

    def tokenize(
        self,
        text: Text,
        pair: Text | None = None,
        add_special_tokens: bool = False,
        **options: Unpack[EncodeKeywords],
    ) -> list[str]:
        """Return the token strings of a text or a pair. It takes the keywords of a call."""
        plan = self._plan("call", {"add_special_tokens": add_special_tokens, **options})
        encoded_batch, _ = _result_classes()
        return encoded_batch(plan, [text if not pair else (text, pair)])[0].tokens

    def encode_batch(
        self,
        texts: Iterable[str],
        add_special_tokens: bool = True,
        offsets: bool = False,
        threads: int | None = None,
        *,
        split_special_tokens: bool | None = None,
    ) -> Ragged:
        """Return the ids of many whole texts as flat arrays, and with `offsets` their spans too.

        `texts` is any iterable of str, or an Arrow array or chunked array of strings, which is read in place.
        By default all cores that the process may use are used.
        """
        from piecework.calls.ragged import native_texts, ragged_of

        threads = thread_count(threads)
        caller, split = self._caller(), self._splits_special(split_special_tokens)
        parts = [
            caller.rows(
                part,
                add_special_tokens=add_special_tokens,
                split_special_tokens=split,
                offsets=offsets,
                threads=threads,
            )
            for part in native_texts(texts)
        ]
        return ragged_of(parts, offsets)

    def __call__(
        self,
        text: Text | Sequence[Sample] | None = None,
        text_pair: Text | Sequence[Text] | None = None,
        text_target: Text | Sequence[Sample] | None = None,
        text_pair_target: Text | Sequence[Text] | None = None,
        *,
        max_target_length: int | None = None,
        **options: Unpack[CallKeywords],
    ) -> BatchEncoding:
        """Return a model's input for a text, a pair or a batch, as transformers' tokenizers do.

        The ids of `text_target` come as `labels`. docs/encoding.md lists the keywords; any other is an error.
        """
        if text_target is None and text_pair_target is None:
            return self._call(text, text_pair, options)
        for_target: dict[str, Any] = {**options}
        if max_target_length is not None:
            for_target["max_length"] = max_target_length
        target = self._call(text_target, text_pair_target, for_target)
        if text is None and text_pair is None:
            return target
        result = self._call(text, text_pair, options)
        result["labels"] = target["input_ids"]
        return result

    def encode_plus(
        self,
        text: Text | Sequence[int],
        text_pair: Text | Sequence[int] | None = None,
        add_special_tokens: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> BatchEncoding:
        """Do what a call does for one text or pair.

        As in their originals, YuE2, Speech2Text2 and Pegasus also take a list of token strings or of ids.
        """
        keywords: dict[str, Any] = {"add_special_tokens": add_special_tokens, **options}
        is_list = isinstance(text, list | tuple) and not keywords.get("is_split_into_words")
        if not is_list or not self._recipe.rules.takes_token_lists:
            return self._call(text, text_pair, keywords)
        keywords.pop("is_split_into_words", None)
        pair_ids = None if text_pair is None else self._as_ids(text_pair)
        return self.prepare_for_model(self._as_ids(text), pair_ids, prepend_batch_axis=True, **keywords)

    def batch_encode_plus(
        self,
        batch_text_or_text_pairs: Sequence[Sample],
        add_special_tokens: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> BatchEncoding:
        """Do what a call does for a batch, in which a pair is a tuple."""
        samples = _as_list(batch_text_or_text_pairs)
        return self._call(samples, None, {"add_special_tokens": add_special_tokens, **options}, batched=True)

    def _call(
        self, text: Any, pair: Any, keywords: Mapping[str, Any], batched: bool = False
    ) -> BatchEncoding:
        plan = self._plan("call", keywords)
        if type(text) is not str and not isinstance(text, str):
            text = _as_list(text)
            batched = batched or not plan.options.is_split_into_words or _holds_lists(text)
        if batched:
            samples = text if pair is None else _paired(text, pair)
        elif pair is None or (not plan.rules.empty_text_makes_a_pair and pair in ("", [], ())):
            samples = (text,)
        else:
            samples = ((text, pair),)
        encoded_batch, batch_encoding = _result_classes()
        batch = encoded_batch(plan, samples)
        if plan.options.truncation is None and batch.native.longest() > self.model_max_length:
            self._warn_of_length(batch, keywords)
        columns = batch.columns(batched)
        if self._takes_paddle_keywords:
            if "length" in columns:
                columns["seq_len"] = columns["length"]
            if batched and keywords.get("return_dict") is False:
                return _as_rows(columns)  # type: ignore[return-value]  # this rare shape is not worth an overload
        return batch_encoding(columns, batch)

    def _warn_of_length(self, batch: EncodedBatch, keywords: Mapping[str, Any]) -> None:
        if self._has_warned_of_length or not keywords.get("verbose", True) or not self.model_max_length:
            return
        import logging

        self._has_warned_of_length = True
        logging.getLogger("piecework").warning(
            "A text has %d tokens, but the model takes %d at most. Pass truncation=True to cut it.",
            batch.native.longest(),
            self.model_max_length,
        )

    def _splits_special(self, given: bool | None) -> bool:
        return bool(self.split_special_tokens if given is None else given)

    def _as_ids(self, text: Any) -> list[Any]:
        if isinstance(text, str):
            return self.encode(text, add_special_tokens=False)
        items = list(_as_list(text))
        return self.convert_tokens_to_ids(items) if items and isinstance(items[0], str) else items


@cache
def _result_classes() -> tuple[type[EncodedBatch], type[BatchEncoding]]:
    """Import on the first call only: an import statement in the call would cost a third of it."""
    from piecework.calls.batch_encoding import BatchEncoding
    from piecework.calls.encoded_batch import EncodedBatch

    return EncodedBatch, BatchEncoding


def _as_list(texts: Any) -> Sequence[Any]:
    """Return a list or tuple as it is, and an array or a data frame's column as a list."""
    if isinstance(texts, (list, tuple)):
        return texts
    if texts is None:
        raise UsageError("There is nothing to encode: pass text, or text_target.")
    if isinstance(texts, str | bytes | Mapping) or not hasattr(texts, "__getitem__"):
        raise InputTypeError(f"Expected a text or a list of texts, not {type(texts).__name__}.")
    return texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)


def _as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _holds_lists(items: Sequence[Any]) -> bool:
    return bool(items) and isinstance(items[0], list | tuple)


def _paired(texts: Sequence[Any], pairs: Any) -> list[tuple[Any, Any]]:
    if isinstance(pairs, str):
        raise InputTypeError("With a batch of texts, text_pair must be a list of as many texts, not a str.")
    pairs = _as_list(pairs)
    if len(pairs) != len(texts):
        raise UsageError(f"text has {len(texts)} entries, but text_pair has {len(pairs)}.")
    return list(zip(texts, pairs, strict=True))
