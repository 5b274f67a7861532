"""Fetch a model's tokenizer files, and nothing else of it, from the Hugging Face hub."""

from collections.abc import Iterable, Iterator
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
    folder.MODEL_CONFIG,
    f"{folder.MORE_CHAT_TEMPLATES}/*.jinja",
)
"""Files whose absence would go unnoticed, and change the result."""
PATIENCE = 4  # seconds


def download(
    repository: str, subfolder: str, choices: Iterable[Iterable[str]], **options: Any
) -> Iterator[Path]:
    """Yield the cached folder with the configuration and each choice of patterns in turn, all of one commit.

    A silent hub is waited for once. A choice that brings no files yields nothing.
    """
    import glob

    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class NoBar(tqdm):  # type: ignore[misc, unused-ignore]
        """The files are small, and a bar would be drawn on every load."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "disable": True})  # type: ignore[no-untyped-call, unused-ignore]

    def fetch(names: tuple[str, ...]) -> Path:
        allowed = [Path(glob.escape(subfolder), name).as_posix() for name in names]
        snapshot = snapshot_download(repository, allow_patterns=allowed, tqdm_class=NoBar, **options)
        return Path(str(snapshot), subfolder)

    try:
        if _is_cached_and_hub_is_silent(repository, options):
            options["local_files_only"] = True
        for patterns in choices:
            try:
                found = fetch((*_DECISIVE, folder.EMBEDDING_CONFIG, *patterns))
            except errors.LocalEntryNotFoundError as error:
                if not hasattr(error, "snapshot_path"):
                    raise
                # Offline, with a cache that another library has filled with just the files that it needs.
                options["local_files_only"] = True
                found = fetch(_DECISIVE)
            if found.is_dir():  # with nothing to download, it returns a folder that it never made
                yield found
    except errors.HFValidationError:
        raise MissingFileError(f"There is no file or folder {repository}.") from None
    except Exception as error:  # Besides its own errors, it lets those of its HTTP library through.
        raise MissingFileError(
            f"{repository} is no file or folder here, and cannot be fetched from the hub: {error}"
        ) from error


def _is_cached_and_hub_is_silent(repository: str, options: dict[str, Any]) -> bool:
    """A download first asks for the latest commit, and would wait for the answer without limit."""
    from huggingface_hub import HfApi, errors, snapshot_download

    if options.get("local_files_only") or options.get("force_download"):
        return False
    revision, hub = options.get("revision"), HfApi(options.get("endpoint"), options.get("token"))
    try:
        snapshot_download(repository, allow_patterns=[], **{**options, "local_files_only": True})
    except errors.LocalEntryNotFoundError:
        return False
    try:
        hub.model_info(repository, revision=revision, timeout=PATIENCE)
    except errors.HfHubHTTPError:  # it answers, and the download will say what
        return False
    except Exception:  # of whichever HTTP library it uses
        return True
    return False
