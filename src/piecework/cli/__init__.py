"""The command line.

A command is a plain function, listed in `COMMANDS`. Its docstring is its help, where a paragraph that starts
with "Example" keeps its lines. Every run imports every command, so each imports what is heavy only when it
is called. A command fails by raising a `PieceworkError`.
"""

import errno
import inspect
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, NoReturn

import typer

import piecework
from piecework.cli import chunk, count, cut, decode, encode, pack, show, training, verify
from piecework.cli.terminal import printable
from piecework.errors import InputTypeError, PieceworkError, UsageError

__all__ = ["main"]

COMMANDS: list[Callable[..., None]] = [
    encode.encode,
    decode.decode,
    count.count,
    show.show,
    cut.cut,
    chunk.chunk,
    pack.pack,
    verify.verify,
    training.train,
    training.extend,
    training.prune,
]

_FAILURE = 1
_WRONG_CALL = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command that `arguments` name, by default those of the process, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    if isinstance(sys.stderr, io.TextIOWrapper):  # on Windows, a log would be in the local code page
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            # On Windows, typer would expand *, ~ and %NAME% even in a text.
            _application()(args=arguments, prog_name="piecework", windows_expand_args=False)
        finally:
            _flush_output()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except (PieceworkError, OSError) as error:
        if not _is_closed_pipe(error):
            print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(_WRONG_CALL if isinstance(error, UsageError | InputTypeError) else _FAILURE)
    sys.exit(0)


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and type(error) is OSError:
        return error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError)


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again at exit, and complain of it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _application() -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    application.callback(help=_help_of(_piecework))(_piecework)
    for command in COMMANDS:
        application.command(help=_help_of(command))(command)
    return application


def _help_of(command: Callable[..., None]) -> str:
    return (inspect.getdoc(command) or "").replace("\n\nExample", "\n\n\b\nExample")


def _print_version(wanted: bool) -> None:
    if wanted:
        print("piecework", piecework.__version__)
        raise typer.Exit


def _piecework(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Exact, fast tokenizers.

    Example:
      piecework show -m google-bert/bert-base-chinese "今天天气非常好。"
    """
