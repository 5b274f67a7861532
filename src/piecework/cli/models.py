"""The options that say which model to load."""

import json
from typing import Annotated, Any

import typer

import piecework
from piecework.errors import UsageError

_MODEL_HELP = "A name on the Hugging Face hub, a folder or a file."
_KIND = "The kind of tokenizer, where its files do not say"

Model = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=_MODEL_HELP)]
Models = Annotated[
    list[str], typer.Option("--model", "-m", metavar="MODEL", help=f"{_MODEL_HELP} Repeat it to compare.")
]
Family = Annotated[str | None, typer.Option("--family", metavar="NAME", help=f"{_KIND}: roformer, bert...")]
Families = Annotated[
    list[str] | None,
    typer.Option("--family", metavar="NAME", help=f"{_KIND}. Give one, or one (or auto) per model."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="An option of the tokenizer, such as do_lower_case=false. Repeatable.",
    ),
]

_CONSTANTS = {"true": True, "false": False, "none": None}


def load_tokenizer(model: str, family: str | None, settings: list[str] | None) -> "piecework.Tokenizer":
    """Load the tokenizer that a command's `Model`, `Family` and `Settings` describe."""
    options: dict[str, Any] = parse_settings(settings)
    if family not in (None, "auto"):
        options["family"] = family
    return piecework.load(model, **options)


def load_tokenizers(
    models: list[str], families: list[str] | None, settings: list[str] | None
) -> list["piecework.Tokenizer"]:
    """Load the tokenizers that a command's `Models`, `Families` and `Settings` describe."""
    families = families or ["auto"]
    if len(families) == 1:
        families = families * len(models)
    if len(families) != len(models):
        raise UsageError("Give --family once, or once for each -m. Write auto where the files say it.")
    return [load_tokenizer(model, family, settings) for model, family in zip(models, families, strict=True)]


def parse_settings(settings: list[str] | None) -> dict[str, object]:
    """Return the options that a command's `Settings` give."""
    return dict(map(_parse_setting, settings or ()))


def _parse_setting(setting: str) -> tuple[str, object]:
    """The value is JSON, a constant of Python, or else plain text: "a=False" gives ("a", False)."""
    key, equals, value = setting.partition("=")
    if not key or not equals:
        raise UsageError(f"--set takes KEY=VALUE, such as do_lower_case=false, not {setting!r}.")
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        return key, _CONSTANTS.get(value.lower(), value)
