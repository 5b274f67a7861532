"""`piecework cut`."""

import io
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from piecework.cli.inputs import Threads, reads_corpus
from piecework.cli.terminal import print_json, print_text
from piecework.cli.text import Text, read_lines

if TYPE_CHECKING:
    from piecework.corpus import ReadOptions
    from piecework.jieba import Tokenizer

_PART_SIZE = 1 << 20  # characters whose words are held at once


class Mode(str, Enum):
    """Which of jieba's ways to cut."""

    PRECISE = "precise"
    SEARCH = "search"
    FULL = "full"


@reads_corpus
def cut(
    text: Text = None,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--file",
            metavar="INPUT",
            help="A file, folder, glob or URL to read in place of TEXT. Repeatable.",
        ),
    ] = None,
    mode: Annotated[
        Mode, typer.Option(help="search adds the words inside long words; full gives every word found.")
    ] = Mode.PRECISE,
    pos: Annotated[bool, typer.Option("--pos", help="Give each word's part of speech, as word/tag.")] = False,
    keywords: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Give only the N heaviest words, by TF-IDF.")
    ] = None,
    hmm: Annotated[bool, typer.Option(help="Guess words that the dictionary lacks.")] = True,
    user_dict: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Words to add, one a line: word [frequency] [tag]. Repeatable."),
    ] = None,
    dictionary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A dictionary to use in place of jieba's.")
    ] = None,
    delimiter: Annotated[
        str, typer.Option(metavar="TEXT", help="What parts words.  [default: a space]", show_default=False)
    ] = " ",
    as_json: Annotated[
        bool,
        typer.Option("--json", help="Print a JSON list for each line or document, with whitespace kept."),
    ] = False,
    threads: Threads = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Cut Chinese text into words as jieba does, line by line.

    Example:
      piecework cut "他来到了网易杭研大厦"
      piecework cut --file news.jsonl --keywords 5
    """
    from piecework.jieba import Tokenizer

    if files and text is not None:
        raise typer.BadParameter("give TEXT or --file, not both.")
    if not files and reading != type(reading)():
        raise typer.BadParameter("the options for reading need --file. Standard input is `--file -`.")
    if sum([mode is not Mode.PRECISE, pos, bool(keywords)]) > 1:
        raise typer.BadParameter("give only one of --mode, --pos and --keywords.")
    if keywords and not hmm:
        raise typer.BadParameter("--keywords always uses the HMM.")

    tokenizer = Tokenizer(dictionary)
    for path in user_dict or ():
        tokenizer.load_userdict(path)
    cut_batch = _method(tokenizer, mode, pos, keywords, hmm)
    if not files:
        batches: Iterator[list[str]] = ([line.rstrip("\r\n")] for line in read_lines(text))
    else:
        batches = _read(files, reading, by_line=not (as_json or keywords))
    for batch in batches:
        for words in cut_batch(batch, threads=threads):
            if as_json:
                print_json([[*pair] for pair in words] if pos else words)
            elif pos:
                print_text(
                    delimiter.join([f"{pair.word}/{pair.flag}" for pair in words if pair.word.strip()])
                )
            else:
                print_text(delimiter.join(filter(str.strip, words)))


def _method(
    tokenizer: "Tokenizer", mode: Mode, pos: bool, keywords: int | None, hmm: bool
) -> Callable[..., list[list[Any]]]:
    from piecework import jieba

    if keywords:
        extractor = jieba.analyse.TFIDF()
        extractor.tokenizer = tokenizer
        return partial(extractor.extract_tags_batch, topK=keywords)
    if pos:
        return partial(jieba.posseg.POSTokenizer(tokenizer).lcut_batch, HMM=hmm)
    if mode is Mode.SEARCH:
        return partial(tokenizer.lcut_for_search_batch, HMM=hmm)
    return partial(tokenizer.lcut_batch, cut_all=mode is Mode.FULL, HMM=hmm)


def _read(files: list[str], reading: "ReadOptions", by_line: bool) -> Iterator[list[str]]:
    """Yield lists of documents, or of their lines. An empty document has one line."""
    from piecework.corpus import read_batches

    for batch in read_batches(files, reading):
        if not by_line:
            yield batch.texts
            continue
        lines: list[str] = []
        size = 0
        for document in batch.texts:
            for line in io.StringIO(document or "\n", newline=""):
                lines.append(line.rstrip("\r\n"))
                if (size := size + len(line)) >= _PART_SIZE:
                    yield lines
                    lines, size = [], 0
        yield lines
