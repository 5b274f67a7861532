"""From a corpus to token files.

    inputs ──units──▶ workers ──parts──▶ join in order ──drafts──▶ move into place

Workers only ever fill parts, whose bytes follow from the inputs, and one reader joins those in order. That is
why the output is the same whatever the workers, the runner or the interruptions.
"""

import contextlib
import logging
import os
from collections.abc import Generator, Sequence
from pathlib import Path

import msgspec

from piecework.arguments import whole_number
from piecework.corpus import Inputs, ReadOptions
from piecework.corpus.conversations import for_conversations
from piecework.corpus.options import InputFormat, Loss, OnError, Quoting, TextUnit
from piecework.corpus.sources import Source, find_sources
from piecework.errors import InputTypeError, PieceworkError, UsageError, output_error
from piecework.files import checked_path
from piecework.loading import load
from piecework.packing.joining import join_parts
from piecework.packing.manifest import (
    Manifest,
    OutputFormat,
    Settings,
    TooLong,
    describe_file,
    read_manifest,
)
from piecework.packing.progress import shown_progress
from piecework.packing.ray_runner import run_on_ray
from piecework.packing.settings import settings_for
from piecework.packing.thread_runner import Advance, run_on_threads
from piecework.packing.units import PackJob, Unit, plan_units
from piecework.packing.workspace import Workspace
from piecework.stored import public
from piecework.threads import thread_count
from piecework.tokenizer.tokenizer import Tokenizer

MAX_DOCUMENT_SIZE = 64_000_000

_log = logging.getLogger("piecework")


@public("piecework")
def pack(
    tokenizer: Tokenizer | str | os.PathLike[str],
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    format: OutputFormat = "megatron",
    chat: bool = False,
    loss: Loss | None = None,
    too_long: TooLong | None = None,
    eod: bool | str | None = None,
    add_special_tokens: bool = True,
    split_special_tokens: bool = True,
    row_length: int | None = None,
    shard_size: int | None = None,
    shuffle: bool = False,
    validation: float = 0.0,
    seed: int = 0,
    field: str | Sequence[str] | None = None,
    column: int | Sequence[int] | None = None,
    input_format: InputFormat | None = None,
    text_unit: TextUnit = "file",
    encoding: str | None = None,
    delimiter: str | None = None,
    quoting: Quoting | None = None,
    skip_lines: int | None = None,
    on_error: OnError = "stop",
    max_document_size: int = MAX_DOCUMENT_SIZE,
    threads: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    show_progress: bool = False,
) -> Manifest:
    """Tokenize a corpus into files for training, and return their manifest.

    After an interruption, the same call goes on from the finished work.

    Args:
        tokenizer: A tokenizer, or what `piecework.load` takes.
        inputs: Files, folders, globs, fsspec URLs, or "-" for standard input.
        output: The start of the files' names: "data/zh" gives data/zh.bin, .idx and .manifest.json.
        format: "megatron", "bin" (the ids alone), "npy" or "parquet".
        chat: Read conversations, lay them out by the chat template, and record which tokens are learnt.
        loss: With `chat`, learn the "assistant"'s turns (the default), its "last" one, or "all" tokens.
        too_long: With `chat`, a conversation over `row_length`, or else over the tokenizer's
            `model_max_length`, is an "error" (the default), or loses its end by "truncate".
        eod: A token to end each document. True means the tokenizer's end token, and is the default where
            the output does not record where documents end: in "bin" and "npy", and with `row_length`.
        add_special_tokens: Put around each document what `encode` does, such as a start token.
        split_special_tokens: Keep the names of special tokens as text. Pass False for rendered chats.
        row_length: Join the documents and cut them into rows of this many ids. Conversations stay whole.
        shard_size: Start a new file rather than pass this many bytes of ids.
        shuffle: Put the documents in a random order.
        validation: The share of documents, from 0 to 1, to set aside in files of their own.
        seed: Decides the shuffle and the validation split.
        field: The field or column that holds the text, by default "text". Several are joined by a newline.
        column: Its number, from 1, in a table with no header.
        input_format: The format of the inputs, if their names do not say.
        text_unit: What makes a document in plain text.
        encoding: For inputs that are not UTF-8 and have no byte order mark.
        delimiter: What divides the cells of CSV, where the file does not show it.
        quoting: Whether quotation marks enclose cells ("csv") or are text ("none"), likewise.
        skip_lines: How many lines stand above a table, likewise.
        on_error: "skip" lists bad records in a file, instead of stopping at the first.
        max_document_size: In bytes. A document is held in memory whole, so a larger one is refused.
        threads: How many cores tokenize: by default all, or on Ray one for each task.
        ray: The address of a Ray cluster, or "local" to start one.
        overwrite: Replace existing output.
        show_progress: Show the progress on standard error.
    """
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = load(tokenizer)
    if not isinstance(tokenizer, Tokenizer):
        raise InputTypeError(
            f"pack takes a piecework tokenizer or a model's name, not {type(tokenizer).__name__}."
        )
    thread_limit = 1 if ray is not None and threads is None else thread_count(threads)
    max_document_size = whole_number("max_document_size", max_document_size, least=1)
    reading = ReadOptions(
        field=field,
        column=column,
        input_format=input_format,
        text_unit=text_unit,
        encoding=encoding,
        delimiter=delimiter,
        quoting=quoting,
        skip_lines=skip_lines,
        on_error=on_error,
        max_document_size=max_document_size,
    )
    if chat:
        reading = for_conversations(reading)
    settings = settings_for(
        tokenizer,
        reading,
        eod,
        add_special_tokens,
        split_special_tokens=split_special_tokens,
        format=format,
        chat=chat,
        loss=loss,
        too_long=too_long,
        row_length=row_length,
        shard_size=shard_size,
        shuffle=shuffle,
        validation=validation,
        seed=seed,
    )
    workspace = Workspace(checked_path(output, "the output"))

    def run(job: PackJob, units: list[Unit], advance: Advance) -> Generator[Unit, None, None]:
        if ray is None:
            return run_on_threads(tokenizer, job, units, thread_limit, advance)
        return run_on_ray(tokenizer, job, units, thread_limit, advance, ray)

    try:
        with workspace.locked(), contextlib.ExitStack() as stack:
            sources = _sources(inputs, reading, settings, workspace)
            if not overwrite and (finished := _existing_output(sources, settings, workspace)):
                workspace.discard_parts()
                return finished
            job = PackJob(reading, settings, workspace.parts)
            units = plan_units(sources, job)
            _report_earlier_work(units, workspace)
            advance = (
                stack.enter_context(shown_progress(_total_size(sources))) if show_progress else lambda _: None
            )
            with contextlib.closing(run(job, units, advance)) as done:
                manifest = join_parts(done, settings, workspace)
            workspace.publish(manifest)
            return manifest
    except PieceworkError:
        raise
    except OSError as error:
        message = (
            f"Cannot write {workspace.prefix}: {error.strerror or error}. "
            "Finished work is kept, and the same command goes on from it."
        )
        raise output_error(message, error) from error


def _sources(inputs: Inputs, reading: ReadOptions, settings: Settings, workspace: Workspace) -> list[Source]:
    own = workspace.own_paths()

    def is_own(name: str) -> bool:
        return workspace.name in name and not own.isdisjoint([path := Path(name).resolve(), *path.parents])

    sources = find_sources(inputs, reading.input_format, is_own)
    replaced = {path.resolve() for path in (*own, *workspace.paths_in_the_way(settings)) if path.is_file()}
    for source in sources if replaced else ():
        if Path(source.location).resolve() in replaced:
            raise UsageError(f"The output would replace the input {source.name}. Choose another name for it.")
    return sources


def _total_size(sources: list[Source]) -> int | None:
    sizes = [source.size for source in sources if source.size is not None]
    return sum(sizes) if len(sizes) == len(sources) else None


def _existing_output(sources: list[Source], settings: Settings, workspace: Workspace) -> Manifest | None:
    """Return the manifest if this very job is finished, and refuse to go on over any other output."""
    in_the_way = workspace.paths_in_the_way(settings)
    if not in_the_way:
        return None
    problem = f"{in_the_way[0]} exists"
    if workspace.manifest in in_the_way:
        try:
            manifest = read_manifest(workspace.manifest)
        except PieceworkError as error:
            problem = str(error).rstrip(".")
        else:
            difference = _difference(manifest, sources, settings, workspace.destination)
            if difference is None:
                _log.warning("%s is already packed from these inputs and settings.", workspace.prefix)
                return manifest
            problem = f"{workspace.prefix} is already packed, but {difference}"
    raise UsageError(f"{problem}. Choose another output, or replace it with --overwrite.")


def _difference(manifest: Manifest, sources: list[Source], settings: Settings, folder: Path) -> str | None:
    for name, value in msgspec.structs.asdict(manifest.settings).items():
        if value != getattr(settings, name):
            return f"with {name} {value!r}, not {getattr(settings, name)!r}"
    if [entry.name for entry in manifest.inputs] != [source.name for source in sources]:
        return "from other inputs"
    for entry, source in zip(manifest.inputs, sources, strict=True):
        # The manifest holds no URL's query, which may be all that tells two files apart.
        is_unknown = source.size is None or (source.version is None and source.name != source.location)
        if is_unknown or (entry.size, entry.version) != (source.size, source.version):
            return f"{source.name} {'may have' if is_unknown else 'has'} changed since"
    for file in manifest.files():
        if not (folder / file.name).is_file() or describe_file(folder / file.name) != file:
            return f"{file.name} is missing or damaged"
    return None


def _report_earlier_work(units: list[Unit], workspace: Workspace) -> None:
    earlier = {path.name for path in workspace.parts.iterdir()}
    usable = sum(unit.part in earlier for unit in units)
    if usable:
        _log.warning("Resuming: an earlier run began or finished %d of the %d parts.", usable, len(units))
    if usable < len(earlier):
        _log.warning(
            "The inputs or settings have changed since an earlier run, so %d of its parts are not used.",
            len(earlier) - usable,
        )
