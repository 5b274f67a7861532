"""The class that users call: signatures, docstrings and delegation."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast, overload

from piecework import _native
from piecework.arguments import as_id, as_sequence, checked_flag, is_batch
from piecework.errors import InputTypeError, UnsupportedError, UsageError
from piecework.extras import Deferred
from piecework.formats.folder import TOKENIZER
from piecework.recipe import Recipe
from piecework.recipe.models import Bpe
from piecework.stored import public
from piecework.threads import thread_count
from piecework.tokenizer.added_tokens import AddedToken, Token, as_token, describe
from piecework.tokenizer.attributes import FixedOption, Role, RoleId, token_with_id
from piecework.tokenizer.settings import NO_MAX_LENGTH, SETTINGS, take_settings
from piecework.tokenizer.special_tokens import ROLES, take_special_tokens, token_list
from piecework.tokenizer.state import TokenizerState, Traits, attach, with_state

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from piecework import chat, chunking
    from piecework.calls import batch_encoding, encoded_batch, id_lists, prompt, ragged
    from piecework.calls.batch_encoding import BatchEncoding
    from piecework.calls.id_lists import Encoded
    from piecework.calls.plan import Plan, Sample, Strategy, TensorKind, Text
    from piecework.calls.ragged import Ragged
    from piecework.chunking import Chunk
    from piecework.engine.decoding import TextStream
    from piecework.formats import stored_recipe
    from piecework.tokenizer import keywords, saving
    from piecework.tokenizer.keywords import CallKeywords, EncodeKeywords, IdKeywords
else:  # A load and a plain `encode` need none of these.
    batch_encoding = Deferred("piecework.calls.batch_encoding")
    chat = Deferred("piecework.chat")
    chunking = Deferred("piecework.chunking")
    encoded_batch = Deferred("piecework.calls.encoded_batch")
    id_lists = Deferred("piecework.calls.id_lists")
    keywords = Deferred("piecework.tokenizer.keywords")
    prompt = Deferred("piecework.calls.prompt")
    ragged = Deferred("piecework.calls.ragged")
    saving = Deferred("piecework.tokenizer.saving")
    stored_recipe = Deferred("piecework.formats.stored_recipe")

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])

CLEAN_UP_BPE_TOO = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
_TEMPLATE_COLUMNS = {"return_token_type_ids": True, "return_special_tokens_mask": True}


def _with_shortcut(encode: Method) -> Method:
    """Let a plain call on a sentence run no Python at all. See native/bindings/sentences.cpp."""
    return cast(Method, update_wrapper(cast(Any, _native.with_shortcut(encode)), encode))


@public("piecework")
class Tokenizer:
    """Turns text into a model's ids and back, with the interface of transformers' tokenizers.

    `piecework.load` makes one from a model's files. The constructor is not public.
    One object serves many threads, survives a fork, and can be pickled.
    """

    model_max_length: int = NO_MAX_LENGTH
    """The most tokens that the model takes, and the default of `max_length`."""
    padding_side: str = "right"
    """Where padding goes: "right" or "left"."""
    truncation_side: str = "right"
    """Where truncation cuts: "right" or "left"."""
    model_input_names: list[str] = ["input_ids", "attention_mask"]  # noqa: RUF012 (instances get a copy)
    """The columns that a call returns by default."""
    split_special_tokens: bool = False
    """Whether the names of special tokens in a text are plain text by default."""
    clean_up_tokenization_spaces: bool = False
    """Whether `decode` deletes the spaces before punctuation by default."""
    chat_template: str | dict[str, str] | None = None
    """The template of `apply_chat_template`, or several by name."""
    chat_control_tokens: list[str] | None = None
    """The tokens that stay text in messages, in place of those that are found in the template."""
    sanitize_control_tokens: bool | None = None
    """The default of that argument of `apply_chat_template`."""
    pad_token_type_id: int = 0
    """The token type of padding."""
    name_or_path: str = ""
    """What the tokenizer was loaded from."""
    vocab_file: str | None = None
    """The path of its vocabulary, if that was a plain file."""
    vocab_files_names: ClassVar[dict[str, str]] = {"tokenizer_file": TOKENIZER}
    """The usual names of the class's files."""
    is_fast: ClassVar[bool] = True
    """In transformers' sense: it gives offsets and word ids."""

    bos_token, bos_token_id = Role(), RoleId()
    eos_token, eos_token_id = Role(), RoleId()
    unk_token, unk_token_id = Role(), RoleId()
    sep_token, sep_token_id = Role(), RoleId()
    pad_token, pad_token_id = Role(), RoleId()
    cls_token, cls_token_id = Role(), RoleId()
    mask_token, mask_token_id = Role(), RoleId()

    do_lower_case = FixedOption()
    strip_accents = FixedOption()
    tokenize_chinese_chars = FixedOption()
    add_prefix_space = FixedOption()
    trim_offsets = FixedOption()

    _traits: ClassVar[Traits] = Traits()
    _hooks: ClassVar[tuple[str, ...]] = (
        *("_tokenize", "_convert_token_to_id", "_convert_id_to_token", "_tokenizer"),
        *("_encode_plus", "_batch_encode_plus", "_decode"),
    )
    """What subclasses of the originals replace to change ids. Native code would pass those by."""
    _state: TokenizerState

    def __init_subclass__(cls) -> None:
        for base in cls.__mro__:
            if not base.__module__.startswith("piecework") and (hooks := vars(base).keys() & set(cls._hooks)):
                raise _unused_hook(cls, min(hooks))

    if not TYPE_CHECKING:  # or any name could be assigned

        def __setattr__(self, name: str, value: Any) -> None:
            if name in self._hooks:
                raise _unused_hook(type(self), name)
            super().__setattr__(name, value)

    def __init__(self, recipe: Recipe, **given: Any) -> None:
        name = type(self).__name__
        if not isinstance(recipe, Recipe):
            raise InputTypeError(
                f"A Tokenizer is not made from a {type(recipe).__name__}. Use piecework.load."
            )
        saved = given.pop("added_tokens_decoder", None) or {}
        self.name_or_path = str(given.pop("name_or_path", ""))
        verbose = given.pop("verbose", True)
        take_settings(self, given)
        special, tokens = take_special_tokens(given, type(self))
        if given:
            raise _unknown_keywords(name, given)
        state = TokenizerState(recipe, special, self._traits)
        state.has_warned_of_length = not verbose
        state.add_saved(saved, self.name_or_path or name)
        state.add([token for token in tokens if str(token) not in state.added.by_content], special=True)
        attach(self, state)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any) -> Self:
        """Load a hub model, a folder or a file as this class. The options are those of `piecework.load`."""
        from piecework.loading import load_as

        return load_as(cls, pretrained_model_name_or_path, options)

    def __repr__(self) -> str:
        roles = "".join(
            f", {role}={token!r}" for role, token in self._state.special.roles.items() if role in ROLES
        )
        return f"{type(self).__name__}(name_or_path={self.name_or_path!r}, tokens={len(self)}{roles})"

    # Text to ids

    @_with_shortcut
    def encode(
        self,
        text: Text,
        text_pair: Text | None = None,
        add_special_tokens: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> list[int]:
        """Return the ids of a text or a pair. It takes the keywords of a call."""
        if text_pair is None and not options and type(text) is str:
            state, split = self._state, bool(self.split_special_tokens)
            if (engine := state.engine).frame and len(text) >= _native.LEAST_HISTORY:
                before, after = engine.frame if add_special_tokens else ((), ())
                return engine.history(split).encode(text, before, after)
            if encoder := state.sentence_encoder(split):
                return encoder.encode(text, bool(add_special_tokens))
        ids: list[int] = self.encode_plus(text, text_pair, add_special_tokens, **options).data["input_ids"]
        return ids

    def count(self, text: str, *, split_special_tokens: bool | None = None) -> int:
        """Return the number of tokens in a text, without those of the template."""
        if type(text) is not str and isinstance(text, prompt.Prompt):
            return len(self.encode(text, split_special_tokens=bool(split_special_tokens)))
        return self._encoder(split_special_tokens).count(text)

    def tokenize(
        self,
        text: Text,
        pair: Text | None = None,
        add_special_tokens: bool = False,
        **options: Unpack[EncodeKeywords],
    ) -> list[str]:
        """Return the token strings of a text or a pair. It takes the keywords of a call."""
        given = {"add_special_tokens": add_special_tokens, **options}
        plan = keywords.plan_for(self, self._state, "call", given)
        samples: Sequence[Any] = [text if not pair else (text, pair)]
        if prompt.are_prompts(samples):
            plan, samples = self._plan_for_prompts(self._state, samples, given)
        return encoded_batch.EncodedBatch(plan, samples)[0].tokens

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
        engine, split = self._state.engine, self._splits_special(split_special_tokens)
        if isinstance(texts, list | tuple) and prompt.are_prompts(texts):
            add_special_tokens, split = False, bool(split_special_tokens)
            if not split:
                engine, texts = prompt.guarded(engine, texts)
        return ragged.encode_whole(engine, texts, add_special_tokens, split, offsets, thread_count(threads))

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
        target = self._call(text_target, text_pair_target, for_target, state=self._target_state())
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
        given: dict[str, Any] = {"add_special_tokens": add_special_tokens, **options}
        is_list = isinstance(text, list | tuple) and not given.get("is_split_into_words")
        if not is_list or not self._state.stages.rules.takes_token_lists:
            return self._call(text, text_pair, given)
        given.pop("is_split_into_words", None)
        pair_ids = None if text_pair is None else self._as_ids(text_pair)
        return self.prepare_for_model(self._as_ids(text), pair_ids, prepend_batch_axis=True, **given)

    def batch_encode_plus(
        self,
        batch_text_or_text_pairs: Sequence[Sample],
        add_special_tokens: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> BatchEncoding:
        """Do what a call does for a batch, in which a pair is a tuple."""
        samples = encoded_batch.as_list(batch_text_or_text_pairs)
        return self._call(samples, None, {"add_special_tokens": add_special_tokens, **options}, batched=True)

    def _call(
        self,
        text: Any,
        pair: Any,
        given: Mapping[str, Any],
        batched: bool = False,
        state: TokenizerState | None = None,
    ) -> BatchEncoding:
        state = state or self._state
        if state.traits.takes_paddle_keywords and given.get("is_split_into_words") == "token":
            return self._call_on_tokens(text, pair, given, batched)
        plan = keywords.plan_for(self, state, "call", given)
        samples, batched = encoded_batch.samples_of(plan, text, pair, batched)
        if (type(text) is not str or pair is not None) and prompt.are_prompts(samples):
            plan, samples = self._plan_for_prompts(state, samples, given)
        batch = encoded_batch.EncodedBatch(plan, samples)
        if plan.options.truncation is None and batch.native.longest() > self.model_max_length > 0:
            self._warn_of_length(batch.native.longest(), given.get("verbose", True))
        columns = batch.columns(batched)
        if state.traits.takes_paddle_keywords:
            if "length" in columns:
                columns["seq_len"] = columns["length"]
            if batched and given.get("return_dict") is False:
                return _as_rows(columns)  # type: ignore[return-value]  # too rare a shape for an overload
        return batch_encoding.BatchEncoding(columns, batch)

    def _plan_for_prompts(
        self, state: TokenizerState, prompts: Sequence[Any], given: Mapping[str, Any]
    ) -> tuple[Plan, Sequence[Sample]]:
        """A rendered conversation has its special tokens already, and they are split only on request."""
        splits = bool(given.get("split_special_tokens"))
        given = {**given, "add_special_tokens": False, "split_special_tokens": splits}
        plan = keywords.plan_for(self, state, "call", given)
        engine, texts = (plan.engine, prompts) if splits else prompt.guarded(plan.engine, prompts)
        return (plan if engine is plan.engine else type(plan)(engine, plan.options)), texts

    def _call_on_tokens(self, text: Any, pair: Any, given: Mapping[str, Any], batched: bool) -> BatchEncoding:
        """PaddleNLP's `is_split_into_words="token"`: each text is a list of token strings."""
        options = {name: value for name, value in given.items() if name != "is_split_into_words"}
        plan = keywords.plan_for(self, self._state, "call", {**options, "is_split_into_words": True})
        samples, batched = encoded_batch.samples_of(plan, text, pair, batched)
        texts = (sample if sample and not isinstance(sample[0], str) else [sample] for sample in samples)
        return id_lists.prepare_rows(plan, [list(map(self._as_ids, each)) for each in texts], batched)

    def _target_state(self) -> TokenizerState:
        return self._state

    def _warn_of_length(self, length: int, verbose: bool) -> None:
        if verbose and not self._state.has_warned_of_length:
            import logging

            self._state.has_warned_of_length = True
            message = "A text has %d tokens, but the model takes %d at most. Pass truncation=True to cut it."
            logging.getLogger("piecework").warning(message, length, self.model_max_length)

    def _splits_special(self, given: bool | None) -> bool:
        return bool(self.split_special_tokens if given is None else given)

    def _encoder(self, split_special_tokens: bool | None = None) -> _native.Encoder:
        return self._state.engine.encoder(self._splits_special(split_special_tokens))

    def _as_ids(self, text: Any) -> list[Any]:
        if isinstance(text, str):
            return self.encode(text, add_special_tokens=False)
        items = list(encoded_batch.as_list(text))
        return self.convert_tokens_to_ids(items) if items and isinstance(items[0], str) else items

    def chunks(
        self, text: str, max_tokens: int | None = None, overlap: int = 0, *, prefix: str = ""
    ) -> list[Chunk]:
        """Cut `text` into slices that cover it. `encode(prefix + chunk.text)` has at most `max_tokens`.

        The default is 256, or what the model reads if that is less. Each slice ends at the best boundary in
        reach: a paragraph, a sentence, a clause or a word. With `overlap`, each repeats up to that many
        tokens of the one before it.
        """
        if max_tokens is None:
            embedded = self._state.other_config.get("max_seq_length")
            max_tokens = chunking.default_max_tokens(self.model_max_length, embedded)
        budget = chunking.Budget(
            self._encoder(), max_tokens, overlap, prefix, self.num_special_tokens_to_add()
        )
        return list(chunking.Chunker(text, budget))

    # Conversations

    def get_chat_template(self, chat_template: str | None = None, tools: object = None) -> str:
        """Return the template that a call uses. `chat_template` is a template, or the name of the model's."""
        return chat.choose_template(self.chat_template, chat_template, has_tools=tools is not None)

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
        Nothing in the messages, tools, documents or `variables` can open or close a turn.
        `sanitize_control_tokens=True` keeps all special tokens in them as text, and False none.
        `return_assistant_tokens_mask` marks the tokens that the assistant produces.
        """
        options = chat.ChatOptions(
            add_generation_prompt,
            continue_final_message,
            tokenize,
            sanitize_control_tokens,
            return_assistant_tokens_mask,
            return_dict,
        )
        template = self.get_chat_template(chat_template, tools)
        given: dict[str, Any] = {}
        if tokenizer_kwargs or padding or truncation or max_length is not None or return_tensors:
            fitting = {"padding": padding, "truncation": truncation, "max_length": max_length}
            own = {**fitting, "return_tensors": return_tensors}
            given = {**own, **(tokenizer_kwargs or {}), **{name: v for name, v in own.items() if v}}
        chats = chat.Chats(conversation, tools, documents, variables)
        return chat.apply_template(self, self._state.engine, template, chats, options, given)

    # Ids that are at hand

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        """Return how many tokens the template puts around one text, or around a pair."""
        return self._state.stages.template.marker_count(pair)

    @property
    def max_len_single_sentence(self) -> int:
        """The most tokens of one text that fit the model."""
        return self.model_max_length - self.num_special_tokens_to_add(pair=False)

    @property
    def max_len_sentences_pair(self) -> int:
        """The most tokens of two texts that fit the model."""
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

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
        plan = keywords.plan_for(self, self._state, "ids", _TEMPLATE_COLUMNS)
        column: list[int] = plan.arrange(ids, pair_ids)[name]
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
        room = max(0, len(ids) + len(pair_ids or ()) - num_tokens_to_remove)
        given = {"truncation": truncation_strategy, "max_length": room, "stride": stride}
        cut = keywords.plan_for(self, self._state, "ids", given).options.truncation
        return id_lists.cut_lists(ids, pair_ids, cut) if cut else (ids, pair_ids, [])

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
        plan = keywords.plan_for(
            self, self._state, "ids", {"add_special_tokens": add_special_tokens, **options}
        )
        return batch_encoding.BatchEncoding(
            id_lists.prepare_ids(plan, ids, pair_ids), None, plan.options.tensors, prepend_batch_axis
        )

    def pad(
        self,
        encoded_inputs: Encoded,
        padding: bool | str = True,
        max_length: int | None = None,
        **options: Any,
    ) -> BatchEncoding:
        """Pad one encoded text, a batch, or a list of encoded texts. Rows that are tensors give tensors.

        It also takes `pad_to_multiple_of`, `padding_side`, `return_attention_mask` and `return_tensors`.
        Columns that a call does not make, such as `labels`, pass through, but `assistant_masks` is padded.
        """
        plan = keywords.plan_for(
            self, self._state, "pad", {"padding": padding, "max_length": max_length, **options}
        )
        return id_lists.pad_encoded(encoded_inputs, self.model_input_names[0], plan.options)

    # Ids to text

    @overload
    def decode(
        self,
        token_ids: int | Iterable[int],
        skip_special_tokens: bool = ...,
        clean_up_tokenization_spaces: bool | None = ...,
        spaces_between_special_tokens: bool = ...,
    ) -> str: ...
    @overload
    def decode(
        self,
        token_ids: Iterable[Iterable[int]],
        skip_special_tokens: bool = ...,
        clean_up_tokenization_spaces: bool | None = ...,
        spaces_between_special_tokens: bool = ...,
    ) -> list[str]: ...
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        spaces_between_special_tokens: bool = True,
        **unknown: object,
    ) -> str | list[str]:
        """Return the text of an id, or of a list, array or tensor of ids. Rows of ids give a list of texts.

        `clean_up_tokenization_spaces` deletes the spaces before punctuation and English contractions, and
        defaults to the attribute of that name. `spaces_between_special_tokens` concerns the tokens added to
        Speech2Text2 and Pegasus. An id without a token is dropped, or in those two gives the unknown token.
        """
        if unknown:
            raise _unknown_keywords("decode", unknown)
        skips, spaces = bool(skip_special_tokens), bool(spaces_between_special_tokens)
        decoder = self._decoding_state().decoder(skips)
        cleans_up = self._cleans_up(clean_up_tokenization_spaces)
        if type(token_ids) is not list or not token_ids or type(token_ids[0]) is not int:
            token_ids = as_sequence(token_ids)
            if is_batch(token_ids):
                return decoder.decode_rows(token_ids, skips, cleans_up, spaces)
        return decoder.native.decode(token_ids, skips, cleans_up, spaces, False)

    def batch_decode(
        self,
        sequences: Iterable[Iterable[int]] | Iterable[int],
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        spaces_between_special_tokens: bool = True,
        **unknown: object,
    ) -> list[str]:
        """Return the text of each row of ids, as `decode` gives it."""
        if unknown:
            raise _unknown_keywords("batch_decode", unknown)
        rows = as_sequence(sequences)
        if len(rows) == 0:
            return []
        if not is_batch(rows):  # transformers 5 takes a flat list for one row, and the originals for many.
            rows = [rows] if self._state.stages.rules.flat_ids_are_one_row else [[id_] for id_ in rows]
        batch: Iterable[Iterable[int]] = rows
        return self.decode(
            batch, skip_special_tokens, clean_up_tokenization_spaces, spaces_between_special_tokens
        )

    def stream(
        self,
        prompt_ids: Iterable[int] = (),
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        spaces_between_special_tokens: bool = True,
        **unknown: object,
    ) -> TextStream:
        """Return a stream whose `push(id)` and `flush()` give `decode`'s text piece by piece.

        With `prompt_ids` it gives what follows the prompt, spaced as it is in the whole text.
        """
        if unknown:
            raise _unknown_keywords("stream", unknown)
        skips, spaces = bool(skip_special_tokens), bool(spaces_between_special_tokens)
        cleans_up = self._cleans_up(clean_up_tokenization_spaces)
        return self._decoding_state().decoder(skips).stream(prompt_ids, skips, cleans_up, spaces)

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Return the text of token strings, such as `tokenize` gives. It is not cleaned up."""
        return self._state.engine.decoder.decode_tokens(tokens)

    @staticmethod
    def clean_up_tokenization(text: str) -> str:
        """Delete the spaces before punctuation and English contractions: "it 's ok ." gives "it's ok."."""
        if not isinstance(text, str):
            raise InputTypeError(f"Expected a str, not {type(text).__name__}.")
        return _native.clean_up(text)

    def _decoding_state(self) -> TokenizerState:
        return self._state

    def _cleans_up(self, asked: bool | None) -> bool:
        """As in transformers 5, the BPE of a tokenizer.json is exempt unless its configuration insists."""
        if not (self.clean_up_tokenization_spaces if asked is None else asked):
            return False
        state = self._state
        is_exempt = isinstance(state.stages.model, Bpe) and not state.other_config.get(CLEAN_UP_BPE_TOO)
        if is_exempt and asked:
            warnings.warn(
                "clean_up_tokenization_spaces does not apply to this BPE model, as in transformers. "
                "Call clean_up_tokenization on the text to have it all the same.",
                stacklevel=3,
            )
        return not is_exempt

    # The vocabulary

    @property
    def vocab_size(self) -> int:
        """The number of tokens without those added to the model's. `len` counts both."""
        return len(self._state.vocab_table)

    def __len__(self) -> int:
        return self._state.added.total

    def get_vocab(self) -> dict[str, int]:
        """Return every token with its id, added ones too."""
        return {**self._state.vocab_table.as_dict(), **self.get_added_vocab()}

    @property
    def vocab(self) -> Any:
        """Every token with its id. Each use makes a new dict, so keep it."""
        return self.get_vocab()

    @overload
    def convert_tokens_to_ids(self, tokens: Token | None) -> int | None: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[Token]) -> list[int | None]: ...
    def convert_tokens_to_ids(self, tokens: Any) -> Any:
        """Return the id of a token, or a list for several. An unknown token gives `unk_token_id`."""
        if tokens is None:
            return None
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            return self._state.id_or_unknown(tokens)
        return list(map(self._state.id_or_unknown, tokens))

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str | None: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[int], skip_special_tokens: bool = False
    ) -> list[str | None]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """Return the token of an id, or a list for several.

        An id without a token gives None, or the unknown token in Speech2Text2 and Pegasus.
        """
        state, ids = self._state, ids.tolist() if hasattr(ids, "tolist") else ids
        if not isinstance(ids, Iterable):
            return state.token_of(as_id(ids))
        skipped = state.skipped_ids() if skip_special_tokens else ()
        return [state.token_of(id_) for id_ in map(as_id, ids) if id_ not in skipped]

    # Added and special tokens

    def add_tokens(self, new_tokens: Token | Sequence[Token], special_tokens: bool = False) -> int:
        """Add tokens that are never split, and return their number. New ones get ids from `len(self)` on.

        A model needs as many embeddings: `model.resize_token_embeddings(len(tokenizer))`.
        """
        given = new_tokens if isinstance(new_tokens, list | tuple) else [new_tokens] if new_tokens else []
        return self._state.add_words([as_token(token, special_tokens) for token in given], special_tokens)

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Any],
        replace_additional_special_tokens: bool = True,
        *,
        replace_extra_special_tokens: bool = True,
    ) -> int:
        """Give tokens roles, add those that are new, and return their number.

        The keys are roles like "pad_token", or "additional_special_tokens" with a list. That list replaces
        the present one unless either `replace_` argument is false. Tokens that leave it are still cut out.
        """
        state, replaces = self._state, replace_additional_special_tokens and replace_extra_special_tokens
        empty_replaces = state.stages.rules.map_has_additional_tokens
        special, tokens = state.special.updated(special_tokens_dict, replaces, empty_replaces)
        count = state.add(tokens, special=True)
        state.set_special(special)
        attach(self, state)
        return count

    def get_added_vocab(self) -> dict[str, int]:
        """Return the added tokens with their ids."""
        return self._state.added_vocab()

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        """The same as `get_added_vocab()`."""
        return self.get_added_vocab()

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        """The tokens that are cut out of the text, with their rules, by id."""
        return {id_: AddedToken(**describe(entry)) for id_, entry in sorted(self._state.added.by_id.items())}

    @property
    def additional_special_tokens(self) -> list[str]:
        """The special tokens without a role. `extra_special_tokens` is another name for it."""
        return list(self._state.special.listed)

    @additional_special_tokens.setter
    def additional_special_tokens(self, tokens: Iterable[Token] | None) -> None:
        listed = tuple(map(str, token_list("additional_special_tokens", tokens or [])))
        self._state.set_special(self._state.special.replace(listed=listed))

    @property
    def additional_special_tokens_ids(self) -> list[int | None]:
        """The ids of `additional_special_tokens`."""
        return self.convert_tokens_to_ids(self._state.special.listed)

    @additional_special_tokens_ids.setter
    def additional_special_tokens_ids(self, ids: Iterable[int] | None) -> None:
        name = "additional_special_tokens_ids"
        self.additional_special_tokens = [token_with_id(self._state, id_, name) for id_ in ids or ()]

    extra_special_tokens = additional_special_tokens
    extra_special_tokens_ids = additional_special_tokens_ids

    @property
    def special_tokens_map(self) -> dict[str, Any]:
        """Each role that is set, with its token."""
        return self._state.special_tokens_map()

    @property
    def all_special_tokens(self) -> list[str]:
        """The tokens with a role, then the additional ones."""
        return self._state.all_special_tokens()

    @property
    def all_special_ids(self) -> list[int]:
        """The ids of `all_special_tokens`."""
        return self._state.all_special_ids()

    @property
    def add_bos_token(self) -> bool:
        """Whether `bos_token` is put before each text. It can be assigned."""
        return self._state.adds_bos

    @add_bos_token.setter
    def add_bos_token(self, adds: bool) -> None:
        self._state.surround(checked_flag("add_bos_token", adds), self.add_eos_token)

    @property
    def add_eos_token(self) -> bool:
        """Whether `eos_token` is put after each text. It can be assigned."""
        return self._state.adds_eos

    @add_eos_token.setter
    def add_eos_token(self, adds: bool) -> None:
        self._state.surround(self.add_bos_token, checked_flag("add_eos_token", adds))

    # Saving, and other tokenizers from this one

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
    ) -> tuple[str, ...]:
        """Write a folder that `piecework.load` and the original class read, and return the files' paths.

        Nothing is written unless all can be, and no file of an earlier vocabulary stays behind.
        With `legacy_format` true, `save_vocabulary`'s files are written too.
        """
        if push_to_hub:
            raise UnsupportedError(
                f"piecework does not upload. Save, and then run: hf upload USER/MODEL {save_directory}"
            )
        files, config = self._saved_form()
        files |= saving.config_files(self, config)
        if legacy_format:
            files |= self._vocabulary_files()
        return saving.save_folder(save_directory, filename_prefix, files, self._state, self.name_or_path)

    def save_vocabulary(
        self, save_directory: str | os.PathLike[str], filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        """Write the vocabulary alone, without added tokens or settings, and return the files' paths."""
        return saving.save_files(save_directory, filename_prefix, self._vocabulary_files())

    def _vocabulary_files(self) -> dict[str, bytes]:
        return saving.vocabulary_files(self._state)

    def _saved_form(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        return saving.saved_form(self._state)

    @property
    def fingerprint(self) -> str:
        """A hex digest of all that decides ids. It is the same in every process, whatever was loaded."""
        return stored_recipe.fingerprint(self._state.recipe, self.split_special_tokens)

    def __getstate__(self) -> tuple[Any, ...]:
        return saving.pickled_state(self, self._users_attributes())

    def __setstate__(self, state: object) -> None:
        saving.restore(self, state, self._traits)

    def __copy__(self) -> Self:
        """Tables never change, so a copy shares them. Nothing that can change is shared."""
        other = with_state(self, self._state.with_recipe(self._state.recipe))
        other._state.other_config, other._state.model_file = self._state.other_config, self._state.model_file
        vars(other).update(
            self._users_attributes(), name_or_path=self.name_or_path, vocab_file=self.vocab_file
        )
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from copy import deepcopy

        other = memo[id(self)] = self.__copy__()
        vars(other).update(deepcopy(self._users_attributes(), memo))
        return other

    def _users_attributes(self) -> dict[str, Any]:
        """Return what a user or a user's subclass has set."""
        roles = self._state.special.own_roles
        ours = {"_state", "name_or_path", "vocab_file", *SETTINGS, *roles, *(f"{role}_id" for role in roles)}
        return {name: value for name, value in vars(self).items() if name not in ours}

    def to_transformers(self) -> Any:
        """Return a `transformers.PreTrainedTokenizerBase` that runs on this tokenizer's engine."""
        from piecework.integrations.transformers import to_transformers

        return to_transformers(self)

    def train_new_from_iterator(
        self, text_iterator: Iterable[Any], vocab_size: int, *arguments: Any, **options: Any
    ) -> Self:
        """Return a tokenizer like this one, with a vocabulary of `vocab_size` learnt from the texts."""
        from piecework.training import train_new_from_iterator

        return train_new_from_iterator(self, text_iterator, vocab_size, *arguments, **options)


def _as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _unused_hook(cls: type, name: str) -> UnsupportedError:
    return UnsupportedError(
        f"{cls.__name__} cannot have a {name} of its own: piecework's engine would not use it. "
        "Change the text before you pass it, or the result afterwards."
    )


def _unknown_keywords(method: str, names: Iterable[str]) -> InputTypeError:
    return InputTypeError(f"{method} has no option {', '.join(map(repr, names))}.")
