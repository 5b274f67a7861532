"""`piecework decode`."""

import re
from typing import Annotated

import typer

from piecework.cli.models import Family, Model, Settings, load_tokenizer
from piecework.cli.terminal import print_text
from piecework.cli.text import read_text
from piecework.errors import UsageError


def decode(
    model: Model,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="The ids. Without them, standard input is read."),
    ] = None,
    special_tokens: Annotated[bool, typer.Option(help="Keep tokens such as [CLS] and [SEP].")] = True,
    family: Family = None,
    settings: Settings = None,
) -> None:
    """Print the text of token ids.

    The ids may be separated by whitespace or commas, and may stand in brackets.

    Example:
      piecework decode -m openai-community/gpt2 15496 11 995
    """
    tokenizer = load_tokenizer(model, family, settings)
    numbers = _parse_ids(read_text(" ".join(ids) if ids else None))
    print_text(tokenizer.decode(numbers, skip_special_tokens=not special_tokens))


def _parse_ids(text: str) -> list[int]:
    """Both "1 2" and "[1, 2]" give [1, 2]."""
    numbers = []
    for field in re.finditer(r"[^\s,\[\]]+", text):
        try:
            numbers.append(int(field[0]))
        except ValueError:
            raise UsageError(f"Id {len(numbers) + 1} is not a whole number: {field[0][:40]!r}.") from None
    return numbers
