"""A GGUF file: given, in a folder, or on the hub, from where only its metadata is fetched."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from piecework.cache import digest
from piecework.errors import InputTypeError, MissingFileError, PieceworkError, UsageError
from piecework.files import write_folder
from piecework.formats.folder import VOCABULARY_FILES
from piecework.formats.gguf import GgufFile
from piecework.formats.gguf.metadata import IncompleteError, Metadata
from piecework.loading.general import assemble, finished
from piecework.loading.hub import PATIENCE
from piecework.loading.table import Request
from piecework.tokenizer.tokenizer import Tokenizer

T = TypeVar("T", bound=Tokenizer)

_NO_TOKENIZER = re.compile(r"mmproj|imatrix|-(?!00001)\d{5}-of-\d{5}\.gguf$", re.IGNORECASE)
_PRECISION = re.compile(
    r"[-._](UD|i1|[IT]?Q\d\w*|(BF|F|FP|MXFP)\d+\w*|00001-of-\d{5})(?=[-.])", re.IGNORECASE
)
_FIRST_BLOCK = 2 << 20


def read_gguf(cls: type[T], request: Request) -> T:
    """Load a GGUF file. It says all, so no configuration beside it counts."""
    folder, options = request.folder, dict(request.options)
    name = None if folder.chosen_file else choose_file(folder.name, folder.paths)
    metadata = Metadata.read(folder.path(name or "a .gguf file"))
    pre_tokenizer = options.pop("pre_tokenizer", None)
    if not isinstance(pre_tokenizer, str | None):
        raise InputTypeError(f"pre_tokenizer must be a str, not {type(pre_tokenizer).__name__}.")
    written = GgufFile(metadata, pre_tokenizer)
    tokenizer = assemble(cls, written.recipe, {**written.settings, **options}, options)
    tokenizer.vocab_file = metadata.file.name
    return finished(tokenizer, metadata.file, {})


def choose_file(source: str, names: Iterable[str]) -> str | None:
    """Return the GGUF file among `names` that holds the tokenizer. One model's quantisations all do."""
    files = sorted(
        name for name in names if name.lower().endswith(".gguf") and not _NO_TOKENIZER.search(name)
    )
    if len({_PRECISION.sub("", PurePosixPath(name).name).lower() for name in files}) > 1:
        raise UsageError(
            f"{source} may hold several models. Give gguf_file= as one of: {', '.join(files):.600}."
        )
    return files[0] if files else None


def fetch_metadata(repository: str, subfolder: str, gguf_file: str, **options: Any) -> Path | None:
    """Return a cached file with the start of a GGUF file on the hub. Unless one is named, it may be None."""
    from huggingface_hub import HfApi, constants, try_to_load_from_cache

    revision, cache_dir = options.get("revision"), options.get("cache_dir")
    wanted = gguf_file and PurePosixPath(subfolder, gguf_file).as_posix()
    assets = Path(cache_dir, ".assets").expanduser() if cache_dir else Path(constants.HF_ASSETS_CACHE)
    key = digest(repr((options.get("endpoint"), repository, revision, subfolder, wanted)))
    folder = assets / "piecework" / key
    kept = sorted(folder.glob("*.gguf"))
    try:
        if options.get("local_files_only"):
            raise ConnectionError("local_files_only is set")
        access = {key: options.get(key) for key in ("endpoint", "token")}
        info = HfApi(**access).model_info(repository, revision=revision, timeout=PATIENCE if kept else None)
        names = [file.rfilename for file in info.siblings or ()]
        usual = (PurePosixPath(subfolder, file).as_posix() for file in VOCABULARY_FILES)
        if not wanted and any(file in names for file in usual):
            return None  # Those could not be fetched, and the GGUF file might give other ids.
        inside = (name for name in names if PurePosixPath(name).is_relative_to(subfolder))
        if not (name := wanted or choose_file(repository, inside)):
            return None
        path = folder / f"{digest(str(info.sha))[:12]}-{PurePosixPath(name).name.removesuffix('.gguf')}.gguf"
        if path not in kept or options.get("force_download"):
            start = _read_start(f"{repository}/{name}", info.sha, access)
            with write_folder(folder, [old.name for old in kept]) as draft:
                (draft / path.name).write_bytes(start)
    except PieceworkError:
        raise
    except Exception as error:  # Besides its own errors, the hub's client lets its HTTP library's through.
        if kept:
            return kept[0]
        if not wanted:
            return None
        if isinstance(whole := try_to_load_from_cache(repository, wanted, cache_dir, revision), str):
            return Path(whole)
        raise MissingFileError(f"{repository}/{wanted} cannot be fetched from the hub: {error}") from error
    return path


def _read_start(name: str, commit: str | None, access: dict[str, Any]) -> bytes:
    """Only the metadata itself tells where it ends, so ask for twice as much until it is whole."""
    from huggingface_hub import HfFileSystem

    start = b""
    hub = HfFileSystem(**access, skip_instance_cache=True)
    with hub.open(name, "rb", revision=commit, cache_type="none") as file:
        while True:
            more: bytes = file.read(len(start) or _FIRST_BLOCK)
            start += more
            try:
                return start[: Metadata(name, start).size]
            except IncompleteError:
                if not more:
                    raise
