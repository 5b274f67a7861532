"""`piecework count`."""

from typing import TYPE_CHECKING, Annotated

import typer

from piecework.cli.inputs import Inputs, reads_corpus
from piecework.cli.models import Families, Models, Settings, load_tokenizers
from piecework.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions


@reads_corpus
def count(
    models: Models,
    inputs: Inputs,
    special_tokens: Annotated[
        bool, typer.Option(help="Also count the tokens, such as [CLS], that go around each document.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each model.")] = False,
    families: Families = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Count the tokens of a corpus, for one model or several.

    Example:
      piecework count -m openai-community/gpt2 -m FacebookAI/xlm-roberta-base corpus/*.jsonl
    """
    from piecework.corpus import read_batches

    tokenizers = load_tokenizers(models, families, settings)
    documents = characters = 0
    totals = [0] * len(models)
    for batch in read_batches(inputs, reading):
        documents += len(batch.texts)
        characters += sum(map(len, batch.texts))
        for index, tokenizer in enumerate(tokenizers):
            totals[index] += len(tokenizer.encode_batch(batch.texts, add_special_tokens=special_tokens).ids)

    if not as_json:
        _print_row("tokens", "documents", "characters", "per token", model="model")
    for model, tokens in zip(models, totals, strict=True):
        if as_json:
            print_json({"model": model, "tokens": tokens, "documents": documents, "characters": characters})
        else:
            ratio = f"{characters / tokens:.2f}" if tokens else "-"
            _print_row(tokens, documents, characters, ratio, model=model)


def _print_row(*figures: object, model: str) -> None:
    print(*(f"{figure:>12}" for figure in figures), "", printable(model))
