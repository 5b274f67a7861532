"""Write a tokenizer's files. They are made from its recipe, so a trained one saves like a loaded one."""

import os
from pathlib import Path
from typing import Any, ClassVar

from piecework.errors import UnsupportedError, UsageError
from piecework.files import checked_path, json_bytes, write_folder
from piecework.formats import folder as names
from piecework.recipe import Recipe
from piecework.recipe.models import Bpe, RankedBpe, WordPiece
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import Split
from piecework.tokenizer.added_tokens import describe
from piecework.tokenizer.pipeline_options import TEMPLATE_OPTIONS, PipelineOptions, stage_options
from piecework.tokenizer.settings import NO_MAX_LENGTH
from piecework.tokenizer.special_tokens import LISTS

PLAIN_CLASS = "PreTrainedTokenizerFast"
"""The class under which transformers runs a tokenizer.json as it is written."""
RANKS_CLASS = "TiktokenTokenizer"


class SavingMethods(PipelineOptions):
    """Saves a tokenizer.json or a .tiktoken file. The families have files of their own."""

    vocab_files_names: ClassVar[dict[str, str]] = {"tokenizer_file": names.TOKENIZER}

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
    ) -> tuple[str, ...]:
        """Write a folder that `piecework.load` and the original class read, and return the files' paths.

        Nothing is written unless all can be, and files of an earlier tokenizer that would be read in place of
        these are removed. With `legacy_format` true, `save_vocabulary`'s files are written too.
        """
        from piecework.formats.config import write_config

        if push_to_hub:
            raise UnsupportedError(
                f"piecework does not upload. Save, and then run: hf upload USER/MODEL {save_directory}"
            )
        recipe = self._recipe
        files = self._model_files(recipe) | write_config(self._config(recipe))
        if legacy_format:
            files |= self._vocabulary_files(recipe)
        outdated = {names.TOKENIZER, *names.COMPANIONS, *self.vocab_files_names.values()}
        if not filename_prefix and isinstance(save_directory, str | os.PathLike):
            templates = Path(save_directory).glob(f"{names.MORE_CHAT_TEMPLATES}/*.jinja")
            outdated |= {f"{names.MORE_CHAT_TEMPLATES}/{path.name}" for path in templates}
        return _write(save_directory, filename_prefix, files, outdated)

    def save_vocabulary(
        self, save_directory: str | os.PathLike[str], filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        """Write the vocabulary alone, without added tokens or settings, and return the files' paths."""
        return _write(save_directory, filename_prefix, self._vocabulary_files(self._recipe), set())

    def _vocabulary_files(self, recipe: Recipe) -> dict[str, bytes]:
        from piecework.formats import tiktoken, vocab_files

        match recipe.model:
            case RankedBpe(ranks):
                return {names.RANKS: tiktoken.write_ranks(ranks.peek())}
            case WordPiece(vocab):
                return {
                    names.VOCAB_TXT: vocab_files.write_vocab_txt(vocab.peek(), vocab_files.read_vocab_txt)
                }
            case Bpe(vocab, merges):
                return {
                    names.VOCAB_JSON: json_bytes(dict(vocab.peek())),
                    names.MERGES: vocab_files.write_merges(merges.peek(), header=True),
                }
        raise UnsupportedError(
            f"A {type(recipe.model).__name__} model has no vocabulary file. Use save_pretrained."
        )

    def _model_files(self, recipe: Recipe) -> dict[str, bytes]:
        from piecework.formats import tokenizer_json

        if isinstance(recipe.model, RankedBpe):
            return self._vocabulary_files(recipe)
        return {names.TOKENIZER: tokenizer_json.write_recipe(recipe)}

    def _config(self, recipe: Recipe) -> dict[str, Any]:
        config = {**self._other_config, **self._keywords(), **self._format_config(recipe)}
        if config["model_max_length"] == NO_MAX_LENGTH:
            del config["model_max_length"]
        for name in (*LISTS, "chat_control_tokens", "sanitize_control_tokens"):
            if not config[name]:
                del config[name]
        return config

    def _format_config(self, recipe: Recipe) -> dict[str, Any]:
        if not isinstance(recipe.model, RankedBpe):
            options = {**stage_options(recipe), **self._template_options()}
            return {"tokenizer_class": self._other_config.get("tokenizer_class", PLAIN_CLASS), **options}
        from piecework.formats import tiktoken

        match recipe.pre_tokenizers:
            case (Split(Regex(pattern)),):
                rest = self._beyond_files(recipe, tiktoken.recipe_of(recipe.model, pattern, ()))
                return {"tokenizer_class": RANKS_CLASS, "pattern": pattern, **rest}
        raise UnsupportedError("A .tiktoken model can be saved only with one split pattern.")

    def _template_options(self) -> dict[str, bool]:
        return {name: getattr(self, name) for name in TEMPLATE_OPTIONS}

    def _beyond_files(self, recipe: Recipe, implied: Recipe) -> dict[str, Any]:
        """Return the configuration that turns `implied`, which the bare files say, into `recipe`."""
        fields = ["normalizers", "pre_tokenizers", "decoders", "conventions"]
        config: dict[str, Any] = {}
        if recipe.template != implied.template:
            config = self._template_options()
            if recipe.template != self._surrounded(*config.values()):
                fields.append("template")
        for field in fields:
            if getattr(recipe, field) != getattr(implied, field):
                raise UnsupportedError(
                    f"The files of a {type(self).__name__} cannot hold its {field}. Pickle it instead."
                )
        added = set(recipe.added_tokens) - set(implied.added_tokens)
        return {**config, "added_tokens_decoder": {entry.id: describe(entry) for entry in added}}


def _write(folder: Any, prefix: str | None, files: dict[str, bytes], outdated: set[str]) -> tuple[str, ...]:
    path = Path(checked_path(folder, "a folder")).expanduser()
    if prefix and Path(prefix).name != prefix:
        raise UsageError(f"filename_prefix must not name a folder, but is {prefix!r}.")
    start = f"{prefix}-" if prefix else ""
    with write_folder(path, [start + name for name in outdated]) as draft:
        for name, content in files.items():
            (draft / (start + name)).write_bytes(content)
    return tuple(str(path / (start + name)) for name in files)
