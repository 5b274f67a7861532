"""The folder `PREFIX.unfinished`, where all work stays until the whole output can take its place.

parts/          finished work, which a later run picks up
drafts/         the output as it is written, begun again by each run
manifest.json   present once the drafts are whole: from then on a run only has to move them
replaced.json   the manifest of older output, while that is being removed
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from piecework.corpus.urls import is_url, without_secrets
from piecework.errors import PieceworkError, UsageError
from piecework.packing import manifest as manifests
from piecework.packing.manifest import Manifest, Settings, manifest_bytes, read_manifest
from piecework.packing.writers import suffixes_for

WORK_SUFFIX = ".unfinished"
SKIPPED_SUFFIX = ".skipped.jsonl"
SUFFIX_OF_SPLIT = {"train": "", "validation": "-validation"}


class Workspace:
    """The places of one output."""

    def __init__(self, prefix: str) -> None:
        if is_url(prefix):
            raise UsageError(
                f"The output must be on a mounted file system, not at a URL: {without_secrets(prefix)}"
            )
        self.name = os.path.basename(prefix)  # noqa: PTH119 (Path would drop a last slash)
        if self.name in ("", ".", "..") or re.search(r"[\\:\0]", self.name):
            raise UsageError(
                f"The output is the start of the files' names, such as data/corpus, with no colon or "
                f"backslash in its last part. {prefix!r} is not."
            )
        self.prefix = prefix
        self.destination = Path(prefix).parent.resolve()
        self.manifest = self.destination / (self.name + manifests.SUFFIX)
        self._folder = self.destination / f"{self.name}{WORK_SUFFIX}"
        self.parts = self._folder / "parts"
        self.drafts = self._folder / "drafts"
        self._ready = self._folder / "manifest.json"
        self._replaced = self._folder / "replaced.json"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for one run, and leave in it only what a later run can use."""
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._folder / "lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(f"Another run is packing to {self.prefix}.") from None
        try:
            if self._ready.exists():
                self._move_into_place()
            self._clear_drafts()
            self.parts.mkdir(exist_ok=True)
            self.drafts.mkdir()
            yield
        finally:
            with contextlib.suppress(OSError):
                self._clear_drafts()
            is_spent = not self._ready.exists() and not any(
                path.stat().st_size for path in self.parts.glob("*")
            )
            if is_spent:
                shutil.rmtree(self._folder, ignore_errors=True)
            lock.release()
            if is_spent and os.name == "nt":  # where a lock that is held cannot be removed
                shutil.rmtree(self._folder, ignore_errors=True)

    def _clear_drafts(self) -> None:
        if self.drafts.exists() and not self._ready.exists():
            shutil.rmtree(self.drafts)
        for path in self.parts.glob("*.pipe"):
            path.unlink()

    def own_paths(self) -> set[Path]:
        """Return the work folder and the finished output, which are no input even in an input's folder."""
        return {self._folder, self.manifest, *self._files_of(self.manifest)}

    def paths_in_the_way(self, settings: Settings) -> list[Path]:
        """Return the files that exist, and that a run with these settings could replace."""
        split = f"({SUFFIX_OF_SPLIT['validation']})?" if settings.validation else ""
        number = r"-\d{5,}" if settings.shard_size else ""
        suffix = "|".join(map(re.escape, suffixes_for(settings)))
        records = "|".join(map(re.escape, (manifests.SUFFIX, SKIPPED_SUFFIX)))
        pattern = re.compile(f"{re.escape(self.name)}({split}{number}({suffix})|{records})")
        return sorted(path for path in self.destination.iterdir() if pattern.fullmatch(path.name))

    def publish(self, manifest: Manifest) -> None:
        """Make the drafts the output, in steps that a later run can finish."""
        draft = self.drafts / self._ready.name
        with draft.open("wb") as file:
            file.write(manifest_bytes(manifest))
            file.flush()
            os.fsync(file.fileno())
        _flush_folder(self.drafts)
        draft.replace(self._ready)
        _flush_folder(self._folder)
        self._move_into_place()
        self.discard_parts()

    def discard_parts(self) -> None:
        """Remove the finished work, once the output holds it."""
        shutil.rmtree(self.parts, ignore_errors=True)

    def _move_into_place(self) -> None:
        """All that is old goes before anything new comes, so that no index ever stands beside other ids."""
        if self.manifest.exists():
            self.manifest.replace(self._replaced)
        for path in self._files_of(self._replaced):
            path.unlink(missing_ok=True)
        self._replaced.unlink(missing_ok=True)
        names = [
            file.name for file in read_manifest(self._ready).files() if (self.drafts / file.name).exists()
        ]
        for name in names:
            (self.destination / name).unlink(missing_ok=True)
        for name in names:
            (self.drafts / name).replace(self.destination / name)
        _flush_folder(self.destination)
        self._ready.replace(self.manifest)
        _flush_folder(self.destination)

    def _files_of(self, manifest: Path) -> list[Path]:
        """A manifest that was copied or edited may name another output's files, which are not ours."""
        ours = re.compile(
            rf"{re.escape(self.name)}({SUFFIX_OF_SPLIT['validation']})?(-\d{{5,}})?\.(skipped\.)?\w+"
        )
        try:
            return [
                self.destination / file.name
                for file in read_manifest(manifest).files()
                if ours.fullmatch(file.name)
            ]
        except PieceworkError:
            return []


def _flush_folder(path: Path) -> None:
    """Make its renames outlast a power cut, on the systems that can."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
