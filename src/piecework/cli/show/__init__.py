"""`piecework show`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from piecework.cli.inputs import Loss, reads_corpus
from piecework.cli.models import Families, Models, Settings, load_tokenizers
from piecework.cli.text import Text, read_text
from piecework.errors import UsageError

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions


@reads_corpus
def show(
    models: Models,
    text: Text = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a self-contained web page instead.")
    ] = None,
    chat: Annotated[
        bool,
        typer.Option(
            "--chat", help="Mark what is learnt of a conversation: TEXT is its JSON, or pack's input."
        ),
    ] = False,
    loss: Loss = None,
    line: Annotated[
        int | None,
        typer.Option(metavar="N", help="The line or row of that conversation. By default the first."),
    ] = None,
    families: Families = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Show a text's tokens and ids in colour, for one model or several.

    Example:
      piecework show -m google-bert/bert-base-chinese -m openai-community/gpt2 "今天天气 is lovely"
      piecework show -m HuggingFaceTB/SmolLM2-135M-Instruct --chat chats.jsonl --line 7
    """
    from piecework.cli.show.views import view_of

    reads_file = chat and text is not None and not re.match(r"\s*(\[\s*)?\{", text)
    if not reads_file and (line is not None or reading != type(reading)()):
        raise UsageError("--line and the options for reading files need --chat and a file.")
    if loss and not chat:
        raise UsageError("--loss is for conversations. Pass --chat too.")
    named = zip(models, load_tokenizers(models, families, settings), strict=True)
    if chat:
        from piecework.cli.show import conversations

        given = (
            conversations.from_file(str(text), line, reading)
            if reads_file
            else conversations.from_json(read_text(text))
        )
        views = [
            conversations.view_of(model, tokenizer, given, loss or "assistant") for model, tokenizer in named
        ]
    else:
        text = read_text(text)
        views = [view_of(model, tokenizer, text) for model, tokenizer in named]
    if html is None:
        from piecework.cli.show.console import print_views

        print_views(views)
    else:
        from piecework.cli.show.page import page_of

        html.write_text(page_of(views), encoding="utf-8")
        print(f"Wrote {html}", file=sys.stderr)
