"""A model's files: their usual names, and finding them in a folder."""

from collections.abc import Mapping
from pathlib import Path

from piecework.errors import MissingFileError
from piecework.files import TextFile

TOKENIZER = "tokenizer.json"
VOCAB_TXT = "vocab.txt"
VOCAB_JSON = "vocab.json"
MERGES = "merges.txt"
QWEN_RANKS = "qwen.tiktoken"
RANKS = "ranks.tiktoken"
SENTENCEPIECE = "spiece.model"
CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
CHAT_TEMPLATE = "chat_template.jinja"
MORE_CHAT_TEMPLATES = "additional_chat_templates"
MODEL_CONFIG = "config.json"

VOCABULARIES = (TOKENIZER, VOCAB_TXT, VOCAB_JSON, QWEN_RANKS, RANKS)
COMPANIONS = (CONFIG, SPECIAL_TOKENS, ADDED_TOKENS, CHAT_TEMPLATE)


class ModelFolder:
    """The files of one model, by their usual names. `name` is what the caller called it."""

    def __init__(self, name: str, paths: Mapping[str, Path], chosen_file: Path | None = None) -> None:
        self.name = name
        self.paths = paths
        self.chosen_file = chosen_file

    @staticmethod
    def of_folder(name: str, folder: Path, prefix: str = "") -> "ModelFolder":
        """List the files in `folder` whose names start with `prefix`."""
        try:
            paths = {path.name: path for path in folder.iterdir()}
            if templates := paths.get(MORE_CHAT_TEMPLATES):
                paths |= {f"{prefix}{templates.name}/{path.name}": path for path in templates.glob("*.jinja")}
        except OSError as error:
            raise MissingFileError(f"{folder} cannot be read: {error.strerror}.") from None
        return ModelFolder(
            name, {key.removeprefix(prefix): p for key, p in paths.items() if key.startswith(prefix)}
        )

    @staticmethod
    def of_file(name: str, file: Path, json_is_vocab: bool) -> "ModelFolder":
        """Take `file` as the vocabulary. Under a usual name, with any prefix, its companions count too."""
        for usual in VOCABULARIES:
            if file.name == usual or file.name.endswith(f"-{usual}"):
                beside = ModelFolder.of_folder(name, file.parent, file.name.removesuffix(usual)).paths
                others = {key: path for key, path in beside.items() if not _is_vocabulary(key)}
                return ModelFolder(name, {**others, usual: file}, file)
        kinds = {".json": VOCAB_JSON if json_is_vocab else TOKENIZER, ".txt": VOCAB_TXT, ".tiktoken": RANKS}
        return ModelFolder(name, {kinds.get(file.suffix.lower(), file.name): file}, file)

    def __contains__(self, file: str) -> bool:
        return file in self.paths

    def path(self, file: str) -> Path:
        """Return the path of a file that is needed. A file that the caller chose may have any name."""
        if file in self.paths:
            return self.paths[file]
        if self.chosen_file and file in VOCABULARIES:
            return self.chosen_file
        found = ", ".join(name for name in sorted(self.paths) if _is_vocabulary(name))
        raise MissingFileError(f"{self.name} has no {file}" + (f", only {found}." if found else "."))

    def read(self, file: str) -> TextFile:
        """Return a file that is needed."""
        return TextFile.read(self.path(file))


def _is_vocabulary(name: str) -> bool:
    return name in VOCABULARIES or name.endswith((".tiktoken", ".model"))
