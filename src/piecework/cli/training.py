"""`piecework train`, `piecework extend` and `piecework prune`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import piecework
from piecework.cli.inputs import Inputs, Threads, reads_corpus
from piecework.cli.models import Family, Model, Settings, load_tokenizer

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions

Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder for the result.")
]
HeldOut = Annotated[
    list[str] | None,
    typer.Option(
        metavar="INPUT", help="Text for the report. By default a trial run leaves a little of the corpus out."
    ),
]
MinFrequency = Annotated[int, typer.Option(metavar="N", help="Make no token that occurs less often.")]
MaxTokenLength = Annotated[
    int | None, typer.Option(metavar="N", help="Make no token of more characters.  [default: 256]")
]
Memory = Annotated[
    int | None,
    typer.Option(metavar="N", help="Memory for the words. Past it, rare ones are sampled.  [default: 2048]"),
]


@reads_corpus
def train(
    model: Model,
    inputs: Inputs,
    output: Output,
    vocab_size: Annotated[
        int, typer.Option(metavar="N", help="The number of tokens, special ones included.")
    ],
    held_out: HeldOut = None,
    min_frequency: MinFrequency = 1,
    max_token_length: MaxTokenLength = None,
    limit_alphabet: Annotated[
        int | None, typer.Option(metavar="N", help="Keep only the N most frequent characters.")
    ] = None,
    memory_mb: Memory = None,
    threads: Threads = None,
    family: Family = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Train a new vocabulary with a model's pipeline and special tokens.

    Example:
      piecework train -m openai-community/gpt2 --vocab-size 32000 corpus.jsonl -o trained
    """
    _fit(piecework.train, **locals())


@reads_corpus
def extend(
    model: Model,
    inputs: Inputs,
    output: Output,
    add: Annotated[int, typer.Option(metavar="N", help="The number of new tokens.")],
    held_out: HeldOut = None,
    min_frequency: MinFrequency = 1,
    max_token_length: MaxTokenLength = None,
    memory_mb: Memory = None,
    threads: Threads = None,
    family: Family = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Add tokens for your own text to a vocabulary. Old ids stay as they are.

    spellings.json gives each new token in old ids.

    Example:
      piecework extend -m openai-community/gpt2 --add 8000 chinese.jsonl -o extended
    """
    _fit(piecework.extend, **locals())


@reads_corpus
def prune(
    model: Model,
    inputs: Inputs,
    output: Output,
    keep: Annotated[
        int | None,
        typer.Option(metavar="N", help="The number of tokens. By default, all that the text needs."),
    ] = None,
    held_out: HeldOut = None,
    threads: Threads = None,
    family: Family = None,
    settings: Settings = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Shrink a vocabulary to the tokens that your own text needs.

    id_map.json takes old ids to new ones.

    Example:
      piecework prune -m distilbert/distilgpt2 --keep 16000 corpus.jsonl -o pruned
    """
    _fit(piecework.prune, **locals())


def _fit(
    fit: Callable[..., Any],
    inputs: list[str],
    held_out: list[str] | None,
    reading: "ReadOptions",
    output: Path,
    **options: Any,
) -> None:
    """The command's other `options` are the model's, or have the names of `fit`'s."""
    from piecework.corpus import read_batches
    from piecework.training.result import require_unused

    def read(names: list[str]) -> Iterator[list[str]]:
        return (batch.texts for batch in read_batches(names, reading))

    tokenizer = load_tokenizer(options.pop("model"), options.pop("family"), options.pop("settings"))
    require_unused(output)
    given = {name: value for name, value in options.items() if value is not None}
    result = fit(
        tokenizer, read(inputs), held_out=read(held_out) if held_out else None, show_progress=True, **given
    )
    result.save(output)
    print(result.report)
