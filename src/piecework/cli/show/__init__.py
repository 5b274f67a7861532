"""`piecework show`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from piecework.cli.models import Families, Models, Settings, load_tokenizers
from piecework.cli.text import Text, read_text
from piecework.errors import LimitError

_MOST_CHARACTERS = 200_000


def show(
    models: Models,
    text: Text = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a self-contained web page instead.")
    ] = None,
    families: Families = None,
    settings: Settings = None,
) -> None:
    """Show a text's tokens and ids in colour, for one model or several.

    Example:
      piecework show -m google-bert/bert-base-chinese -m openai-community/gpt2 "今天天气 is lovely"
    """
    from piecework.cli.show.views import view_of

    tokenizers = load_tokenizers(models, families, settings)
    text = read_text(text)
    if len(text) > _MOST_CHARACTERS:
        raise LimitError(
            f"show takes {_MOST_CHARACTERS:,} characters at most, and this text has {len(text):,}."
        )
    views = [view_of(model, tokenizer, text) for model, tokenizer in zip(models, tokenizers, strict=True)]
    if html is None:
        from piecework.cli.show.console import print_views

        print_views(views)
    else:
        from piecework.cli.show.page import page_of

        html.write_text(page_of(views), encoding="utf-8")
        print(f"Wrote {html}", file=sys.stderr)
