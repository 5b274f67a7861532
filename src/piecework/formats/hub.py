"""Fetch a model's tokenizer files, and nothing else of it, from the Hugging Face hub."""

from pathlib import Path
from typing import Any

from piecework.errors import MissingFileError
from piecework.formats import folder

HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download", "endpoint")
_DECISIVE = (
    folder.TOKENIZER,
    folder.CONFIG,
    folder.SPECIAL_TOKENS,
    folder.ADDED_TOKENS,
    folder.CHAT_TEMPLATE,
)
"""Files whose absence would go unnoticed, and change the result."""
_WANTED = (
    *folder.VOCABULARIES,
    *folder.COMPANIONS,
    folder.MERGES,
    folder.MODEL_CONFIG,
    folder.SENTENCEPIECE,
    "*.tiktoken",
    f"{folder.MORE_CHAT_TEMPLATES}/*.jinja",
)


def download(repository: str, subfolder: str, **options: Any) -> Path:
    """Return the folder in huggingface_hub's cache that holds the files, all of one commit."""
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class NoBar(tqdm):  # type: ignore[misc, unused-ignore]
        """The files are small, and a bar would be drawn on every load."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "disable": True})  # type: ignore[no-untyped-call, unused-ignore]

    def fetch(names: tuple[str, ...]) -> Path:
        patterns = [Path(subfolder, name).as_posix() for name in names]
        snapshot = snapshot_download(repository, allow_patterns=patterns, tqdm_class=NoBar, **options)
        return Path(str(snapshot), subfolder)

    try:
        try:
            return fetch(_WANTED)
        except errors.LocalEntryNotFoundError as error:
            if not hasattr(error, "snapshot_path"):
                raise
            # Offline, with a cache that another library has filled with just the files that it needs.
            options["local_files_only"] = True
            return fetch(_DECISIVE)
    except errors.HFValidationError:
        raise MissingFileError(f"There is no file or folder {repository}.") from None
    except Exception as error:  # Besides its own errors, it lets those of its HTTP library through.
        raise MissingFileError(
            f"{repository} is no file or folder here, and cannot be fetched from the hub: {error}"
        ) from error
