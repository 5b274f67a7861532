"""Chinese Pegasus, as PaddleNLP has it: lower case, jieba's words, BERT's steps on each, WordPiece."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from piecework.arguments import checked_flag
from piecework.engine import Engine
from piecework.errors import InputTypeError, UnsupportedError, UsageError
from piecework.families import PYTHON_HOOKS, Family
from piecework.families.configuration import checked_entry
from piecework.files import TextFile
from piecework.formats import folder as names, vocab_files
from piecework.formats.config import Config
from piecework.formats.folder import ModelFolder
from piecework.recipe import Recipe
from piecework.recipe.decoders import ChineseDecoder
from piecework.recipe.models import WordPiece
from piecework.recipe.normalizers import Clean, Lowercase, NormalForm, Pad
from piecework.recipe.pre_tokenizers import Jieba, KeepWords, PreTokenizer, SplitAt
from piecework.recipe.record import Lazy
from piecework.recipe.template import Template, TextSlot
from piecework.stored import public
from piecework.tokenizer.added_tokens import Token, as_token
from piecework.tokenizer.attributes import Derived, FixedOption
from piecework.tokenizer.special_tokens import ROLES
from piecework.tokenizer.state import Traits

if TYPE_CHECKING:
    from typing_extensions import Self

    from piecework.calls.batch_encoding import BatchEncoding

_FILE_NAMES = {
    "eos_token": "[unused1]",
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "mask_token": "[unused3]",
    "mask_token_sent": "[unused2]",
}
"""The entries of vocab.txt that are renamed to the constructor's tokens, in the original's order."""
_MAX_OFFSET = 1_000_000


@public("piecework")
class PegasusChineseTokenizer(Family):
    """The tokenizer of the Randeng Pegasus models.

    Five entries of `vocab_file` are renamed to `pad_token`, `eos_token`, `unk_token` and the two masks. A
    list of `additional_special_tokens` is filled up with `<unk_i>` to `offset - 1` tokens. Pieces in
    `never_split` are tokens as they stand. Unlike PaddleNLP's, `encode` returns a list of ids.
    """

    vocab_files_names: ClassVar = {"vocab_file": names.VOCAB_TXT}
    resource_files_names: ClassVar = vocab_files_names
    clean_up_tokenization_spaces = True
    _class_name = "PegasusChineseTokenizer"
    _traits = Traits(takes_paddle_keywords=True, never_skipped_ids=(2,))
    _option_names = (
        *("do_lower_case", "do_basic_tokenize", "never_split", "tokenize_chinese_chars", "strip_accents"),
        *("mask_token_sent", "offset"),
    )
    _hooks: ClassVar = (
        *Family._hooks,
        *PYTHON_HOOKS,
        "basic_tokenizer",
        "pre_tokenizer",
        "wordpiece_tokenizer",
    )
    _constructs_with_map = False
    _published_max_lengths: ClassVar = {
        f"IDEA-CCNL/Randeng-Pegasus-{size}-Summary-Chinese": 1024 for size in ("238M", "523M")
    }

    do_basic_tokenize = FixedOption()
    never_split = FixedOption()
    mask_token_sent = FixedOption()
    offset = FixedOption()

    def __init__(
        self,
        vocab_file: str | os.PathLike[str],
        do_lower_case: bool = True,
        do_basic_tokenize: bool = True,
        never_split: Iterable[str] | None = None,
        pad_token: Token = "<pad>",
        eos_token: Token = "</s>",
        unk_token: Token = "<unk>",
        mask_token: Token = "<mask_2>",
        mask_token_sent: Token | None = "<mask_1>",
        additional_special_tokens: list[Token] | None = None,
        sep_token: Token | None = "[SEP]",
        cls_token: Token | None = "[CLS]",
        tokenize_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        offset: int = 100,
        **kwargs: Any,
    ) -> None:
        if type(offset) is not int or offset > _MAX_OFFSET:
            raise UsageError(f"offset must be a whole number up to {_MAX_OFFSET:,}, not {offset!r:.40}.")
        sentence_mask = None if mask_token_sent is None else str(as_token(mask_token_sent))
        renamed = {
            "pad_token": pad_token,
            "eos_token": eos_token,
            "unk_token": unk_token,
            "mask_token": mask_token,
        }
        options: dict[str, Any] = {
            "do_lower_case": checked_flag("do_lower_case", do_lower_case),
            "do_basic_tokenize": checked_flag("do_basic_tokenize", do_basic_tokenize),
            "never_split": _checked_words(never_split),
            "tokenize_chinese_chars": checked_flag("tokenize_chinese_chars", tokenize_chinese_chars),
            "strip_accents": None if strip_accents is None else checked_flag("strip_accents", strip_accents),
            "offset": offset,
            "mask_token_sent": sentence_mask,
            **{role: None if token is None else str(as_token(token)) for role, token in renamed.items()},
        }
        listed = _additional_tokens(additional_special_tokens, sentence_mask, offset)
        renames = _renames(options)
        file = TextFile.read(vocab_file)
        vocab = Lazy.read(file, f"pegasus {renames}", lambda file: _read_vocab(file, renames))
        self.vocab_file = file.name
        kwargs.update(renamed, sep_token=sep_token, cls_token=cls_token, additional_special_tokens=listed)
        self._build(WordPiece(vocab, options["unk_token"]), options, kwargs)

    def _recipe_of(self, model: Any, options: Mapping[str, Any]) -> Recipe:
        lowercases = options["do_lower_case"] and options["do_basic_tokenize"]
        return Recipe(
            model,
            normalizers=(Lowercase("python"),) if lowercases else (),
            pre_tokenizers=(Jieba("jieba"), KeepWords(), *_steps_for_unknown_words(options)),
            decoders=(ChineseDecoder(),),
            conventions="python",
        )

    def _template(self) -> Template:
        end = self._state.marker("eos_token")
        return Template((TextSlot(0), end), (TextSlot(0), TextSlot(1, type_id=1), end.replace(type_id=1)))

    @Derived
    def vocab(self) -> Mapping[str, int]:
        """The tokens of the vocabulary file, renamed, with their ids."""
        return MappingProxyType(self._state.vocab_table.as_dict())

    @Derived
    def ids_to_tokens(self) -> Mapping[int, str]:
        """The inverse of `vocab`."""
        return MappingProxyType({id_: token for token, id_ in self.vocab.items()})

    def batch_encode(
        self,
        batch_text_or_text_pairs: Sequence[Any],
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool | str = False,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        **options: Any,
    ) -> BatchEncoding:
        """Do what a call does for a batch, under PaddleNLP's name for that."""
        options.update(max_length=max_length, stride=stride, is_split_into_words=is_split_into_words)
        options.update(padding=padding, truncation=truncation or None)
        return self.batch_encode_plus(batch_text_or_text_pairs, **options)

    def get_offset_mapping(self, text: str | None) -> list[tuple[int, int]] | None:
        """Return the span of each token that `tokenize` gives."""
        if text is None:
            return None
        return list(
            self(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False).offset_mapping
        )

    def save_resources(self, save_directory: str | os.PathLike[str]) -> None:
        """Write vocab.txt, as `save_vocabulary` does."""
        self.save_vocabulary(save_directory)

    def pre_tokenizer(self, text: str) -> list[str]:
        """Return jieba's words, with the HMM off."""
        return [word for word, _ in self._word_engine.split(text)]

    @Derived
    def _word_engine(self) -> Engine:
        return Engine(
            Recipe(self._state.stages.model, pre_tokenizers=(Jieba("jieba"),), conventions="python")
        )

    @classmethod
    def _from_folder(cls, folder: ModelFolder, config: Config, options: dict[str, Any]) -> Self:
        """special_tokens_map.json applies last: its tokens rename nothing, and its list is not filled up."""
        tokenizer = super()._from_folder(folder, config, options)
        later = {
            key: checked_entry(config, key, value)
            for key, value in config.special_tokens.items()
            if key in (*ROLES, "additional_special_tokens") and key not in options
        }
        known = tokenizer._state.added.by_content if config.lists_added_tokens else {}
        for key, value in later.items():
            if value is not None and all(
                str(t) in known for t in (value if isinstance(value, list) else [value])
            ):
                setattr(tokenizer, key, value)
            elif value is not None:
                tokenizer.add_special_tokens({key: value})
        if not config.lists_added_tokens:
            tokenizer._forget_former_special_tokens()
        return tokenizer

    def _forget_former_special_tokens(self) -> None:
        """PaddleNLP cuts out only those tokens of the vocabulary that are special once it has loaded."""
        cut_out, state = {*self.all_special_tokens, *self.get_added_vocab()}, self._state
        kept = tuple(entry for entry in state.recipe.added_tokens if entry.content in cut_out)
        self._state = state.with_recipe(state.recipe.replace(added_tokens=kept))
        self._state.other_config = state.other_config

    def _saved_form(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        """The list is in special_tokens_map.json. In the configuration, the constructor would fill it up."""
        files, config = super()._saved_form()
        return files, {**config, "additional_special_tokens": None}

    def _vocabulary_files(self) -> dict[str, bytes]:
        model, renames = self._state.stages.model, _renames(self._state.options)
        if not isinstance(model, WordPiece) or model != WordPiece(
            model.vocab, self._state.options["unk_token"]
        ):
            raise UnsupportedError("Pegasus's vocab.txt holds only a WordPiece model with BERT's options.")
        vocab = model.vocab.peek()
        for old, new in renames.items():
            if new not in vocab or (old != new and old in vocab):
                raise UnsupportedError(
                    f"Pegasus's vocab.txt needs {new!r}, to write it as {old!r}, and no other {old!r}."
                )
        old_names = {new: old for old, new in renames.items()}
        written = {old_names.get(token, token): id_ for token, id_ in vocab.items()}
        return {names.VOCAB_TXT: vocab_files.write_vocab_txt(written, lambda file: _read_vocab(file, {}))}


def _steps_for_unknown_words(options: Mapping[str, Any]) -> Iterator[PreTokenizer]:
    at_whitespace = SplitAt("python.whitespace", "removed")
    if not options["do_basic_tokenize"]:
        yield at_whitespace
        return
    keep = [KeepWords(tuple(options["never_split"]))] if options["never_split"] else []
    yield Clean("pegasus.removed", "pegasus.space")
    if options["tokenize_chinese_chars"]:
        yield Pad("pegasus.ideograph")
    yield at_whitespace
    yield from keep
    if options["do_lower_case"] if options["strip_accents"] is None else options["strip_accents"]:
        yield NormalForm("NFD", "python")
        yield Clean("pegasus.accent")
    yield SplitAt("pegasus.isolated", "isolated")
    yield from keep


def _renames(options: Mapping[str, Any]) -> dict[str, str]:
    """Without a sentence mask, neither mask is renamed."""
    roles = [role for role in _FILE_NAMES if options["mask_token_sent"] is not None or "mask" not in role]
    if missing := [role for role in roles if options[role] is None]:
        raise UsageError(f"Pegasus needs a {missing[0]}.")
    return {_FILE_NAMES[role]: options[role] for role in roles}


def _read_vocab(file: TextFile, renames: Mapping[str, str]) -> dict[str, int]:
    vocab = vocab_files.number_lines(file, file.lines())
    for old, new in renames.items():
        vocab_files.require_token(file, vocab, old, "Pegasus")
        vocab[new] = vocab.pop(old)
    return vocab


def _checked_words(words: Any) -> list[str] | None:
    if words is None:
        return None
    listed: list[Any] = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [None]
    if not all(isinstance(word, str) for word in listed):
        raise InputTypeError(f"never_split must be a list of strings, not {words!r:.60}.")
    return sorted(listed) if isinstance(words, set | frozenset) else listed


def _additional_tokens(given: list[Token] | None, sentence_mask: str | None, offset: int) -> list[Token]:
    mask: list[Token] = [] if sentence_mask is None else [sentence_mask]
    if given is None:
        return mask
    if not isinstance(given, list):
        raise InputTypeError(f"additional_special_tokens must be a list, not {type(given).__name__}.")
    tokens = given if sentence_mask in [str(token) for token in given] else [*mask, *given]
    tokens = [*tokens, *(f"<unk_{index}>" for index in range(len(tokens), offset - 1))]
    if len(set(map(str, tokens))) < len(tokens):
        raise UsageError("additional_special_tokens repeats a token, or one of the <unk_i> that fill it up.")
    return tokens
