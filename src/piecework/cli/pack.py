"""`piecework pack`."""

import math
import re
import sys
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from piecework.cli.inputs import Inputs, Loss, reads_corpus
from piecework.cli.models import Family, Model, Settings, load_tokenizer, parse_settings
from piecework.cli.terminal import printable
from piecework.errors import UsageError

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions
    from piecework.packing.manifest import Manifest


@reads_corpus
def pack(
    model: Model,
    inputs: Inputs,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PREFIX", help="The start of the output files' names.")
    ],
    format: Annotated[
        str, typer.Option(metavar="megatron|bin|npy|parquet", help="The output's format.")
    ] = "megatron",
    chat: Annotated[
        bool, typer.Option("--chat", help="Read conversations, and record which tokens are learnt.")
    ] = False,
    loss: Loss = None,
    too_long: Annotated[
        str | None,
        typer.Option(
            metavar="error|truncate",
            help="What becomes of a conversation that is longer than a row or the model. By default error.",
        ),
    ] = None,
    eod: Annotated[
        bool | None,
        typer.Option(
            "--eod/--no-eod",
            show_default=False,
            help="End each document with the model's end token. The default for bin, npy and --row-length.",
        ),
    ] = None,
    eod_token: Annotated[
        str | None, typer.Option(metavar="TOKEN", help="Put this token there instead.")
    ] = None,
    special_tokens: Annotated[
        bool, typer.Option(help="Put around each document what the model's encode does, such as <s>.")
    ] = True,
    row_length: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Cut the documents into rows of N ids, or fill such rows with whole conversations.",
        ),
    ] = None,
    shard_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The most bytes of ids in one file, such as 2GB.")
    ] = None,
    shuffle: Annotated[bool, typer.Option("--shuffle", help="Put the documents in a random order.")] = False,
    validation: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of documents to set aside, such as 0.001.")
    ] = 0.0,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the shuffle and the validation split.")] = 0,
    max_document_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Refuse a larger document. The default is 64MB.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="Cores to use: by default all, or on Ray one a task.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster; 'local' starts one.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")] = False,
    family: Family = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Tokenize a corpus into files for training.

    The output is the same whatever the number of cores. After a crash or a full disk, the same command goes
    on from the finished work.

    Example:
      piecework pack -m openai-community/gpt2 'corpus/*.jsonl.zst' -o data/web --eod
      piecework pack -m HuggingFaceTB/SmolLM2-135M-Instruct --chat chats.jsonl -o data/chats --format parquet
    """
    from piecework.packing import pack as packing

    if eod is False and eod_token is not None:
        raise UsageError("Give --no-eod or --eod-token, not both.")
    chosen = parse_settings(settings)
    _refuse_idle_settings(chosen, special_tokens, chat, row_length)
    started = time.perf_counter()
    limit = packing.MAX_DOCUMENT_SIZE if max_document_size is None else _bytes_of(max_document_size)
    read_options: dict[str, Any] = vars(reading) | {"max_document_size": limit}
    del read_options["optional"]
    manifest = packing.pack(
        load_tokenizer(model, family, settings),
        inputs,
        output,
        format=format,  # type: ignore[arg-type]
        chat=chat,
        loss=loss,  # type: ignore[arg-type]
        too_long=too_long,  # type: ignore[arg-type]
        eod=eod if eod_token is None else eod_token,
        add_special_tokens=special_tokens,
        split_special_tokens=chosen.get("split_special_tokens") is not False,
        row_length=row_length,
        shard_size=None if shard_size is None else _bytes_of(shard_size),
        shuffle=shuffle,
        validation=validation,
        seed=seed,
        threads=threads,
        ray=ray,
        overwrite=overwrite,
        show_progress=True,
        **read_options,
    )
    for line in _summary(manifest, output, time.perf_counter() - started):
        print(printable(line), file=sys.stderr)


def _refuse_idle_settings(
    chosen: dict[str, object], special_tokens: bool, chat: bool, row_length: int | None
) -> None:
    """A tokenizer takes options for padding, offsets and decoding, and `pack` does none of those."""
    from piecework.tokenizer.settings import SETTINGS, TEMPLATE_OPTIONS

    idle = {*SETTINGS, "trim_offsets"} - {"split_special_tokens"}
    if chat:
        idle -= {"chat_template", "chat_control_tokens", "sanitize_control_tokens"}
        idle -= set() if row_length else {"model_max_length"}
        idle |= {*TEMPLATE_OPTIONS}
    for name, value in chosen.items():
        if name in idle:
            raise UsageError(f"--set {name} would not change what pack writes. Leave it out.")
        if name in TEMPLATE_OPTIONS and value and not special_tokens:
            raise UsageError(f"Give --set {name}=true or --no-special-tokens, not both.")


def _bytes_of(size: str) -> int:
    """Both "2GB" and "2g" give 2,000,000,000, and "1KiB" gives 1,024."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", size.lower())
    if not match:
        raise UsageError(f"{size!r} is not a size. Write it as 500MB, 2GB or 1GiB.")
    number, prefix, binary = match.groups()
    return round(float(number) * math.pow(1024 if binary else 1000, " kmgt".index(prefix or " ")))


def _summary(manifest: "Manifest", output: str, seconds: float) -> list[str]:
    size = sum(entry.size or 0 for entry in manifest.inputs)
    rate = f", {size / seconds / 1e6:,.1f} MB/s" if size else ""
    unit, length = "conversations" if manifest.settings.chat else "documents", manifest.settings.row_length
    lines = [f"{manifest.documents:,} {unit}, {manifest.tokens:,} tokens in {seconds:,.1f} s{rate}."]
    if (learnt := manifest.learnt_tokens) is not None:
        lines.append(f"{learnt:,} tokens are learnt: {learnt / manifest.tokens:.1%}.")
    kind = "rows" if length else unit
    for split, shards in manifest.splits.items():
        rows = sum(shard.rows for shard in shards)
        names = " to ".join(dict.fromkeys(shard.files[0].name for shard in (shards[0], shards[-1])))
        tokens = sum(shard.tokens for shard in shards)
        lines.append(f"{split}: {rows:,} {kind}, {tokens:,} ids as {manifest.settings.dtype}, in {names}")
    if length and manifest.settings.chat:
        rows = sum(shard.rows for shards in manifest.splits.values() for shard in shards)
        lines.append(f"The rows are {manifest.tokens / (rows * length):.1%} full.")
    if manifest.truncated:
        lines.append(f"Cut {manifest.truncated:,} conversations to {manifest.settings.max_length:,} tokens.")
    if manifest.dropped_tokens:
        lines.append(f"Left out {manifest.dropped_tokens:,} tokens that did not fill a last row.")
    if manifest.skipped_file:
        lines.append(f"Skipped {manifest.skipped:,} bad records, listed in {manifest.skipped_file.name}")
    return [*lines, f"Manifest: {output}.manifest.json"]
