"""RoFormer: BERT's normaliser, jieba's words, WordPiece."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, ClassVar

from piecework.arguments import checked_flag
from piecework.errors import UnsupportedError, UsageError
from piecework.families import Family
from piecework.files import TextFile
from piecework.formats import folder as names, vocab_files
from piecework.formats.folder import ModelFolder
from piecework.recipe import Recipe
from piecework.recipe.decoders import WordPieceDecoder
from piecework.recipe.models import Vocab, WordPiece
from piecework.recipe.normalizers import BertNormalizer, Pad
from piecework.recipe.pre_tokenizers import Jieba, KeepWords, WhitespaceSplit
from piecework.recipe.record import Lazy
from piecework.recipe.template import Template, bert_template
from piecework.stored import public
from piecework.tokenizer.added_tokens import Token, as_token, describe
from piecework.unicode import spelled_out


@public("piecework")
class RoFormerTokenizer(Family):
    """The tokenizer of the Chinese RoFormer models, which keeps whole words.

    `vocab` is a dict from token to id or the path of a vocab.txt, which may also be given as `vocab_file`.
    `strip_accents=None` follows `do_lower_case`. With `tokenize_chinese_chars`, a word that the vocabulary
    lacks falls apart into its ideographs.
    """

    vocab_files_names: ClassVar = {"vocab_file": names.VOCAB_TXT, "tokenizer_file": names.TOKENIZER}
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]  # noqa: RUF012
    _class_name = "RoFormerTokenizer"
    _option_names = ("do_lower_case", "tokenize_chinese_chars", "strip_accents")

    def __init__(
        self,
        vocab: Mapping[str, int] | str | os.PathLike[str] | None = None,
        do_lower_case: bool = True,
        unk_token: Token = "[UNK]",
        sep_token: Token = "[SEP]",
        pad_token: Token | None = "[PAD]",
        cls_token: Token = "[CLS]",
        mask_token: Token | None = "[MASK]",
        tokenize_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        *,
        vocab_file: Mapping[str, int] | str | os.PathLike[str] | None = None,
        tokenizer_file: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        unknown = str(as_token(unk_token))
        source = vocab_file if vocab is None else vocab
        if isinstance(source, Mapping):
            content = _checked_dict(source, unknown)
        elif source is not None:
            file = TextFile.read(source)
            content = Lazy.read(file, f"roformer {unknown}", lambda file: _read_vocab(file, unknown))
            self.vocab_file = file.name
        elif tokenizer_file is not None:
            content, added = _read_tokenizer_file(TextFile.read(tokenizer_file))
            kwargs["added_tokens_decoder"] = {**added, **(kwargs.get("added_tokens_decoder") or {})}
        else:
            raise UsageError("RoFormerTokenizer needs a vocabulary: give vocab, a dict or a vocab.txt.")
        options = {
            "do_lower_case": checked_flag("do_lower_case", do_lower_case),
            "tokenize_chinese_chars": checked_flag("tokenize_chinese_chars", tokenize_chinese_chars),
            "strip_accents": None if strip_accents is None else checked_flag("strip_accents", strip_accents),
        }
        kwargs.update(
            unk_token=unk_token,
            sep_token=sep_token,
            pad_token=pad_token,
            cls_token=cls_token,
            mask_token=mask_token,
        )
        self._build(WordPiece(content, unknown), options, kwargs)

    def _recipe_of(self, model: Any, options: Mapping[str, Any]) -> Recipe:
        normalizer = BertNormalizer(
            handle_chinese_chars=False,
            strip_accents=options["strip_accents"],
            lowercase=options["do_lower_case"],
        )
        ideographs = (Pad("bert.ideograph"),) if options["tokenize_chinese_chars"] else ()
        return Recipe(
            model,
            normalizers=(normalizer,),
            pre_tokenizers=(Jieba("rjieba"), KeepWords(as_token=False), *ideographs, WhitespaceSplit()),
            decoders=(WordPieceDecoder(),),
        )

    def _template(self) -> Template:
        return bert_template(self._state.marker("cls_token"), self._state.marker("sep_token"))

    @classmethod
    def _file_arguments(cls, folder: ModelFolder) -> dict[str, Any]:
        if names.TOKENIZER in folder:
            return {"tokenizer_file": folder.path(names.TOKENIZER)}
        return super()._file_arguments(folder)

    def _saved_form(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        """Given only the path of vocab.txt, transformers 5 looks for jieba's words in that path."""
        files, config = super()._saved_form()
        return files, {**config, "vocab": self._state.vocab_table.as_dict()}

    def _beyond_original(self, implied: Recipe) -> str | None:
        ignored = None if self.tokenize_chinese_chars else "the original ignores tokenize_chinese_chars=False"
        return ignored or super()._beyond_original(implied)

    def _vocabulary_files(self) -> dict[str, bytes]:
        """No tokenizer.json is written: it has no pre-tokenizer for jieba, and would give other ids."""
        model = self._state.stages.model
        if not isinstance(model, WordPiece) or model != WordPiece(model.vocab, str(self.unk_token)):
            raise UnsupportedError("RoFormer's vocab.txt holds only BERT's WordPiece, with this unk_token.")
        content = vocab_files.write_vocab_txt(
            model.vocab.peek(), lambda file: _read_vocab(file, model.unk_token)
        )
        return {names.VOCAB_TXT: content}


RoFormerTokenizerFast = RoFormerTokenizer


def _read_vocab(file: TextFile, unknown: str) -> dict[str, int]:
    whitespace = spelled_out("bert.whitespace")
    lines = [line.rstrip(whitespace) for line in file.lines(lone_cr_ends_line=False)]
    vocab = vocab_files.number_lines(file, lines)
    vocab_files.require_token(file, vocab, unknown, "RoFormer")
    return vocab


def _checked_dict(vocab: Mapping[str, int], unknown: str) -> Vocab:
    for token, id_ in vocab.items():
        if not isinstance(token, str) or not isinstance(id_, int) or not 0 <= id_ <= vocab_files.MAX_MODEL_ID:
            raise UsageError(f"vocab must map each token to an id, but has {token!r:.40}: {id_!r:.40}.")
    if unknown not in vocab:
        raise UsageError(f"vocab lacks the unknown token, {unknown!r}.")
    return Lazy.of(dict(vocab))


def _read_tokenizer_file(file: TextFile) -> tuple[Vocab, dict[int, Any]]:
    """Only the tokens count: transformers writes BERT's pre-tokenizer there in place of jieba."""
    from piecework.formats.tokenizer_json import TokenizerFile

    recipe = TokenizerFile(file).recipe
    if not isinstance(recipe.model, WordPiece):
        raise file.error(f"RoFormer needs a WordPiece model, but this is {type(recipe.model).__name__}.")
    return recipe.model.vocab, {entry.id: describe(entry) for entry in recipe.added_tokens}
