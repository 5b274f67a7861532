"""The arguments that commands share: which model to load, and a text to work on."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from piecework.errors import FileFormatError, UsageError

if TYPE_CHECKING:
    from piecework.tokenizer.tokenizer import Tokenizer

_MODEL_HELP = "A name on the Hugging Face hub, a folder or a file."

Model = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=_MODEL_HELP)]
Models = Annotated[
    list[str], typer.Option("--model", "-m", metavar="MODEL", help=f"{_MODEL_HELP} Repeat it to compare.")
]
Family = Annotated[
    str | None,
    typer.Option(
        "--family",
        metavar="NAME",
        help="The kind of tokenizer, where its files do not say: roformer, bert...",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="An option of the tokenizer, such as do_lower_case=false. Repeatable.",
    ),
]
Text = Annotated[
    str | None, typer.Argument(metavar="[TEXT]", help="The text. Without it, standard input is read.")
]

_CONSTANTS = {"true": True, "false": False, "none": None}


def load_tokenizer(model: str, family: str | None, settings: list[str] | None) -> "Tokenizer":
    """Load the tokenizer that a command's `Model`, `Family` and `Settings` describe."""
    import piecework

    options = dict(map(_parse_setting, settings or ()))
    if family is not None:
        options["family"] = family
    tokenizer: Tokenizer = piecework.load(model, **options)  # type: ignore
    return tokenizer


def _parse_setting(setting: str) -> tuple[str, object]:
    """The value is JSON, a constant of Python, or else plain text: "a=False" gives ("a", False)."""
    key, equals, value = setting.partition("=")
    if not key or not equals:
        raise UsageError(f"--set takes KEY=VALUE, such as do_lower_case=false, not {setting!r}.")
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        return key, _CONSTANTS.get(value.lower(), value)


def read_text(text: str | None) -> str:
    """Return a command's `Text`, or else all of standard input."""
    if text is not None:
        return text
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileFormatError(f"Standard input is not UTF-8, at byte {error.start}.") from None
