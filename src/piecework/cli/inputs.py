"""The arguments of the commands that read a corpus."""

import functools
import inspect
import logging
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from piecework.cli.terminal import printable

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT",
        help="Files, folders, globs, URLs, or - for standard input: "
        "JSON, CSV, Parquet, Arrow, xlsx or plain text, also compressed or in archives.",
    ),
]
Loss = Annotated[
    str | None,
    typer.Option(
        "--loss",
        metavar="assistant|last|all",
        help="With --chat, learn the assistant's turns (the default), its last one, or all tokens.",
    ),
]
Threads = Annotated[int | None, typer.Option(metavar="N", min=1, help="By default, one a core.")]


class _Warnings(logging.Handler):
    """The readers' warnings quote the names of files, which a terminal must not obey."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def _read_options(
    field: Annotated[
        list[str] | None,
        typer.Option(
            "--field",
            metavar="NAME",
            help="The field or column that holds the text, such as doc.body. By default text. Repeatable.",
        ),
    ] = None,
    column: Annotated[
        list[int] | None,
        typer.Option(
            "--column", metavar="N", help="Its number, from 1, in a table with no header. Repeatable."
        ),
    ] = None,
    input_format: Annotated[
        str | None,
        typer.Option(
            metavar="jsonl|json|csv|tsv|parquet|arrow|xlsx|text",
            help="The inputs' format, if their names do not say.",
        ),
    ] = None,
    text_unit: Annotated[
        str, typer.Option(metavar="file|line|paragraph", help="What makes a document in plain text.")
    ] = "file",
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For inputs that are not UTF-8 and have no BOM, such as gb18030."),
    ] = None,
    csv_delimiter: Annotated[  # `cut` has a --delimiter for its output
        str | None, typer.Option(metavar="CHAR", help="What divides the cells of CSV. A tab is \\t.")
    ] = None,
    quoting: Annotated[
        str | None,
        typer.Option(metavar="csv|none", help="Whether quotation marks enclose cells, or are text."),
    ] = None,
    skip_lines: Annotated[
        int | None, typer.Option(metavar="N", help="How many lines stand above a table.")
    ] = None,
    on_error: Annotated[
        str, typer.Option(metavar="stop|skip", help="What to do at a record that cannot be read.")
    ] = "stop",
) -> "ReadOptions":
    from piecework.corpus import ReadOptions

    return ReadOptions(
        field=field or None,
        column=column or None,
        input_format=input_format,  # type: ignore[arg-type]
        text_unit=text_unit,  # type: ignore[arg-type]
        encoding=encoding,
        delimiter="\t" if csv_delimiter == r"\t" else csv_delimiter,
        quoting=quoting,  # type: ignore[arg-type]
        skip_lines=skip_lines,
        on_error=on_error,  # type: ignore[arg-type]
    )


def reads_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading, which it receives as `*, reading: "ReadOptions"`."""
    shared = inspect.signature(_read_options).parameters
    own = [value for name, value in inspect.signature(command).parameters.items() if name != "reading"]
    parameters = [value.replace(kind=value.KEYWORD_ONLY) for value in (*own, *shared.values())]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in shared})
        log, handler = logging.getLogger("piecework"), _Warnings()
        log.addHandler(handler)
        try:
            command(**arguments, reading=reading)
        finally:
            log.removeHandler(handler)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
