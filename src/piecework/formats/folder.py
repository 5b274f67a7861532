"""A model's files: finding them in a folder, and writing a set of them without leaving it half done."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from piecework.errors import MissingFileError, output_error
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


def write_files(folder: Path, files: Mapping[str, bytes], outdated: Iterable[str] = ()) -> tuple[str, ...]:
    """Write `files`, remove the `outdated` that are not among them, and return the paths written.

    A new folder appears whole. In one that exists, nothing is replaced until all is safely on disk.
    """
    import shutil

    try:
        is_new = not folder.exists()
        draft = (folder.parent if is_new else folder) / f".{os.urandom(8).hex()}.draft"
        try:
            draft.mkdir(parents=True)
            for name, content in files.items():
                _write_durably(draft / name, content)
            if not (is_new and _renamed(draft, folder)):
                for name in files:
                    (folder / name).parent.mkdir(exist_ok=True)
                    (draft / name).replace(folder / name)
                for name in set(outdated) - set(files):
                    (folder / name).unlink(missing_ok=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise output_error(f"Cannot save to {folder}: {error.strerror}.", error) from None
    return tuple(str(folder / name) for name in files)


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _renamed(draft: Path, folder: Path) -> bool:
    """False if another process made the folder first, as the ranks of a training job do."""
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return False
    return True
