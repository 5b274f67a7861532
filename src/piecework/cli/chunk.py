"""`piecework chunk`."""

from typing import TYPE_CHECKING, Annotated

import typer

from piecework.cli.inputs import Inputs, reads_corpus
from piecework.cli.models import Family, Model, Settings, load_tokenizer
from piecework.cli.terminal import print_json
from piecework.errors import UsageError

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions


@reads_corpus
def chunk(
    model: Model,
    inputs: Inputs,
    max_tokens: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="The most tokens in a chunk, with the prefix and special tokens. "
            "By default 256, or what the model reads if that is less.",
        ),
    ] = None,
    overlap: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many tokens a chunk may repeat from the one before.")
    ] = 0,
    prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Leave room for this before each chunk. It is not printed.")
    ] = "",
    family: Family = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Cut documents into chunks within a budget of tokens.

    Each is printed as a line of JSON: the source and line of its document, its index there, its start and end
    in characters, its n_tokens and its text.

    Example:
      piecework chunk -m google-bert/bert-base-chinese --max-tokens 256 --overlap 32 notes/*.txt
    """
    from piecework.corpus import read_documents

    if max_tokens is not None and overlap >= max_tokens:
        raise UsageError(f"--overlap must be below --max-tokens, which is {max_tokens}.")
    tokenizer = load_tokenizer(model, family, settings)
    tokenizer.chunks("", max_tokens, overlap, prefix=prefix)  # A budget without room is no document's fault.
    for text, source, line in read_documents(inputs, reading):
        try:
            chunks = tokenizer.chunks(text, max_tokens, overlap, prefix=prefix)
        except UsageError as error:
            raise UsageError(f"{source}, line {line}: {error}") from None
        for index, (start, end, content, n_tokens) in enumerate(chunks):
            place = {"source": source, "line": line, "index": index, "start": start, "end": end}
            print_json({**place, "n_tokens": n_tokens, "text": content})
