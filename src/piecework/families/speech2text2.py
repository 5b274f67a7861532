"""Speech2Text2: words between whitespace, and fairseq's BPE."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from piecework.arguments import checked_flag
from piecework.errors import UnsupportedError
from piecework.families import PYTHON_HOOKS, Family
from piecework.files import TextFile, json_bytes
from piecework.formats import folder as names, vocab_files
from piecework.formats.folder import ModelFolder
from piecework.recipe import Recipe
from piecework.recipe.decoders import FairseqDecoder
from piecework.recipe.models import FairseqBpe
from piecework.recipe.normalizers import Lowercase
from piecework.recipe.pre_tokenizers import SplitAt
from piecework.recipe.record import Lazy
from piecework.stored import public
from piecework.tokenizer.added_tokens import Token, as_token
from piecework.tokenizer.attributes import Derived
from piecework.tokenizer.tokenizer import Tokenizer


@public("piecework")
class Speech2Text2Tokenizer(Family):
    """The tokenizer of the Speech2Text2 translation models, which transformers 5 no longer has.

    `vocab_file` is a vocab.json. Without `merges_file` the tokenizer only decodes.
    """

    vocab_files_names: ClassVar = {
        "vocab_file": names.VOCAB_JSON,
        "tokenizer_config_file": names.CONFIG,
        "merges_file": names.MERGES,
    }
    clean_up_tokenization_spaces = True
    _class_name = "Speech2Text2Tokenizer"
    _option_names = ("do_lower_case",)
    _hooks: ClassVar = (*Family._hooks, *PYTHON_HOOKS, "bpe")
    _constructs_with_map = True
    _published_max_lengths: ClassVar = {"facebook/s2t-wav2vec2-large-en-de": 1024}

    def __init__(
        self,
        vocab_file: str | os.PathLike[str],
        bos_token: Token | None = "<s>",
        pad_token: Token | None = "<pad>",
        eos_token: Token | None = "</s>",
        unk_token: Token = "<unk>",
        do_lower_case: bool = False,
        merges_file: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        file = TextFile.read(vocab_file)
        vocab = Lazy.read(file, "vocab.json", vocab_files.read_vocab_json)
        merges = None
        if merges_file is not None:
            merges = Lazy.read(TextFile.read(merges_file), "fairseq merges", vocab_files.read_fairseq_merges)
        self.vocab_file = file.name
        kwargs.update(bos_token=bos_token, pad_token=pad_token, eos_token=eos_token, unk_token=unk_token)
        options = {"do_lower_case": checked_flag("do_lower_case", do_lower_case)}
        self._build(FairseqBpe(vocab, merges, str(as_token(unk_token))), options, kwargs)

    def _recipe_of(self, model: Any, options: Mapping[str, Any]) -> Recipe:
        return Recipe(
            model,
            normalizers=(Lowercase("python"),) if options["do_lower_case"] else (),
            pre_tokenizers=(SplitAt("python.whitespace", "removed"),),
            decoders=(FairseqDecoder(),),
            conventions="python",
        )

    @Derived
    def encoder(self) -> Mapping[str, int]:
        """The tokens of the vocabulary file, with their ids."""
        return MappingProxyType(self._state.vocab_table.as_dict())

    @Derived
    def decoder(self) -> Mapping[int, str]:
        """The inverse of `encoder`."""
        return MappingProxyType({id_: token for token, id_ in self.encoder.items()})

    @Derived
    def bpe_ranks(self) -> Mapping[tuple[str, str], int] | None:
        """The rank of each merge, or None if the tokenizer only decodes."""
        merges = _model_of(self._state.stages).merges
        if merges is None:
            return None
        return MappingProxyType({pair: rank for rank, pair in enumerate(merges.peek())})

    def bpe(self, token: str) -> str:
        """Return the tokens of one word, joined by spaces: "morgen" gives "mor@@ gen"."""
        return " ".join(self._one_word.tokenize(token))

    @Derived
    def _one_word(self) -> Tokenizer:
        return Tokenizer(Recipe(self._state.stages.model, conventions="python"), unk_token=self.unk_token)

    @classmethod
    def _file_arguments(cls, folder: ModelFolder) -> dict[str, Any]:
        return {**super()._file_arguments(folder), "merges_file": folder.paths.get(names.MERGES)}

    def _vocabulary_files(self) -> dict[str, bytes]:
        model = _model_of(self._state.stages)
        files = {names.VOCAB_JSON: json_bytes(dict(model.vocab.peek()))}
        if model.merges is not None:
            files[names.MERGES] = vocab_files.write_merges(model.merges.peek(), header=False)
        return files


def _model_of(recipe: Recipe) -> FairseqBpe:
    if not isinstance(recipe.model, FairseqBpe):
        raise UnsupportedError(f"Speech2Text2's files cannot hold a {type(recipe.model).__name__} model.")
    return recipe.model
