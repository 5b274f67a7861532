"""A model's files: their usual names, and a folder of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from piecework.errors import MissingFileError
from piecework.files import TextFile

TOKENIZER = "tokenizer.json"
VOCAB_TXT = "vocab.txt"
VOCAB_JSON = "vocab.json"
MERGES = "merges.txt"
QWEN_RANKS = "qwen.tiktoken"
RANKS = "ranks.tiktoken"
KIMI_RANKS = "tiktoken.model"
TEKKEN = "tekken.json"
SENTENCEPIECE = "spiece.model"
TOKENIZER_MODEL = "tokenizer.model"
FAIRSEQ_SENTENCEPIECE = "sentencepiece.bpe.model"
SENTENCEPIECE_NAMES = (TOKENIZER_MODEL, SENTENCEPIECE, FAIRSEQ_SENTENCEPIECE)
GGUF = "tokenizer.gguf"
CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
CHAT_TEMPLATE = "chat_template.jinja"
MORE_CHAT_TEMPLATES = "additional_chat_templates"
MODEL_CONFIG = "config.json"
EMBEDDING_CONFIG = "sentence_bert_config.json"

MAKERS_FILES = (*SENTENCEPIECE_NAMES, "spm.model", KIMI_RANKS, TEKKEN)
"""Vocabularies that hold no added tokens, and that other programs read beside a tokenizer.json."""
VOCABULARY_FILES = (TOKENIZER, VOCAB_TXT, VOCAB_JSON, MERGES, QWEN_RANKS, RANKS, *MAKERS_FILES)
COMPANIONS = (CONFIG, SPECIAL_TOKENS, ADDED_TOKENS, CHAT_TEMPLATE)


class ModelFolder:
    """The files of one model, by their usual names.

    `name` is what the caller called it. `vocabularies` are those of the files that some format starts from.
    """

    def __init__(
        self,
        name: str,
        paths: Mapping[str, Path],
        vocabularies: Sequence[str],
        chosen_file: Path | None = None,
    ) -> None:
        self.name = name
        self.paths = paths
        self.vocabularies = vocabularies
        self.chosen_file = chosen_file

    def __contains__(self, file: str) -> bool:
        return file in self.paths

    def path(self, file: str) -> Path:
        """Return the path of a file that is needed. A file that the caller chose may have any name."""
        if file in self.paths:
            return self.paths[file]
        if self.chosen_file and file != MERGES:
            return self.chosen_file
        found = ", ".join(self.vocabularies)
        raise MissingFileError(f"{self.name} has no {file}" + (f", only {found}." if found else "."))

    def read(self, file: str) -> TextFile:
        """Return a file that is needed."""
        return TextFile.read(self.path(file))
