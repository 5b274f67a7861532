"""What training, extending and pruning give, and how it is saved."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from piecework.errors import PieceworkError, UnsupportedError, UsageError
from piecework.files import checked_path, in_use, write_folder
from piecework.loading import load
from piecework.stored import public, read_versioned
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.report import Report

_VERSION = 1
"""Of the files beside the tokenizer's. Each is NAME.json, and holds {"version": 1, NAME: content}."""


@public("piecework.results")
@dataclass(frozen=True)
class Result:
    """A new tokenizer, and how it relates to the old one.

    `spellings`, from `extend`, gives each new id as a list of old ids. `id_map`, from `prune`, takes each old
    id that was kept to its new one.
    """

    tokenizer: Tokenizer
    report: Report
    spellings: dict[int, list[int]] | None = field(default=None, repr=False)
    id_map: dict[int, int] | None = field(default=None, repr=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tokenizer's files, the report and the ids' relation to a new or empty folder.

        The files are read back first. If they do not hold the tokenizer, nothing is left behind.
        """
        folder = Path(checked_path(folder, "a folder")).expanduser()
        require_unused(folder)
        with write_folder(folder, overwrite=False) as draft:
            self._write(draft)

    def _write(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        refusal = f"The files of {type(self.tokenizer).__name__} cannot hold this vocabulary"
        try:
            saved = load(folder)
        except PieceworkError as error:
            raise UnsupportedError(f"{refusal}: {error}") from error
        if saved.get_vocab() != self.tokenizer.get_vocab():
            raise UnsupportedError(f"{refusal}: they would read back with other ids.")
        contents = {"report": asdict(self.report), "spellings": self.spellings, "id_map": self.id_map}
        for name, content in contents.items():
            if content is not None:
                text = json.dumps(
                    {"version": _VERSION, name: content}, indent=2 if name == "report" else None
                )
                (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def read_side_file(folder: Path, name: str, shape: object) -> Any:
    """Return the content of a saved result's NAME.json, or None if there is no such file."""
    path = folder / f"{name}.json"
    if not path.is_file():
        return None
    return read_versioned(path, path.read_bytes(), _VERSION, f"a saved result's {name}", shape, name)


def require_unused(folder: str | os.PathLike[str]) -> None:
    """Refuse a place for results that holds something, or that cannot be written to."""
    path = Path(folder)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise in_use(path)
    nearest = next(place for place in (path.resolve(), *path.resolve().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"{path} cannot be written: {nearest} is not a folder that you may write to.")
