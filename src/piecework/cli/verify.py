"""`piecework verify`."""

import re
import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from piecework.cli.inputs import Inputs, reads_corpus
from piecework.cli.models import Family, Model, Settings, load_tokenizer, parse_settings
from piecework.cli.terminal import printable
from piecework.errors import FileFormatError

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions
    from piecework.integrations.verify import Comparison, Difference


@reads_corpus
def verify(
    model: Model,
    inputs: Inputs,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Read only N documents.")] = None,
    examples: Annotated[int, typer.Option(min=0, metavar="N", help="Shrink N of the differences.")] = 5,
    family: Family = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Compare piecework with transformers on your own text.

    Ids, offsets and decoded text must agree. A difference is shown on the least text that has it, and makes
    the exit status 1.

    Example:
      piecework verify -m google-bert/bert-base-chinese corpus.jsonl --limit 1000
    """
    from piecework.corpus import read_documents
    from piecework.integrations.verify import Comparison

    comparison = Comparison(load_tokenizer(model, family, settings), model, parse_settings(settings))
    compared = different = 0
    shown = set()
    for text, source, line in islice(read_documents(inputs, reading), limit):
        place = printable(f"{source}, line {line}")
        if re.search("[\ud800-\udfff]", text):
            print(f"Skipped {place}: transformers cannot encode a lone surrogate.", file=sys.stderr)
            continue
        compared += 1
        if found := comparison.difference(text):
            different += 1
            if different <= examples and (small := comparison.shrunk(found)).text not in shown:
                shown.add(small.text)
                _show(place, small, comparison)
    if not compared:
        raise FileFormatError("The inputs hold no document to compare.")
    print(f"{different:,} of {compared:,} documents differ from {printable(comparison.reference_name)}.")
    raise typer.Exit(1 if different else 0)


def _show(place: str, found: "Difference", comparison: "Comparison") -> None:
    print(f"{place}: different {found.respect} for {found.text!r:.300}")
    print(f"  piecework     {found.ours!r:.300}")
    print(f"  transformers  {found.theirs!r:.300}")
    if comparison.only_transformers_departs(found):
        print("  Here transformers departs from the model's tokenizer.json, which piecework.load follows.")
        print("  piecework.accelerate keeps transformers' result.")
    print()
