"""`piecework encode`."""

from typing import Annotated

import typer

from piecework.cli.models import Family, Model, Settings, load_tokenizer
from piecework.cli.text import Text, read_text


def encode(
    model: Model,
    text: Text = None,
    special_tokens: Annotated[
        bool, typer.Option(help="Put the model's own tokens, such as [CLS] and [SEP], around the text.")
    ] = True,
    family: Family = None,
    settings: Settings = None,
) -> None:
    """Print the token ids of a text, separated by spaces.

    Example:
      piecework encode -m google-bert/bert-base-chinese "今天天气非常好。"
    """
    tokenizer = load_tokenizer(model, family, settings)
    ids = tokenizer.encode(read_text(text), add_special_tokens=special_tokens)
    print(" ".join(map(str, ids)))
