"""`piecework cut`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from piecework.cli.terminal import print_json, print_text
from piecework.cli.text import Text, read_lines


class Mode(str, Enum):
    """Which of jieba's ways to cut."""

    PRECISE = "precise"
    SEARCH = "search"
    FULL = "full"


def cut(
    text: Text = None,
    mode: Annotated[
        Mode, typer.Option(help="search adds the words inside long words; full gives every word found.")
    ] = Mode.PRECISE,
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
        bool, typer.Option("--json", help="Print a JSON list for each line, with whitespace kept.")
    ] = False,
) -> None:
    """Cut Chinese text into words as jieba does, line by line.

    Example:
      piecework cut "他来到了网易杭研大厦"
    """
    from piecework.jieba import Tokenizer

    tokenizer = Tokenizer(dictionary)
    for path in user_dict or ():
        tokenizer.load_userdict(path)
    for line in read_lines(text):
        sentence = line.rstrip("\r\n")
        if mode is Mode.SEARCH:
            words = tokenizer.lcut_for_search(sentence, HMM=hmm)
        else:
            words = tokenizer.lcut(sentence, cut_all=mode is Mode.FULL, HMM=hmm)
        if as_json:
            print_json(words)
        else:
            print_text(delimiter.join(filter(str.strip, words)))
