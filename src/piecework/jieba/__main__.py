"""`python -m piecework.jieba`, with the flags and the output of `python -m jieba`."""

import argparse
import io
import os
import sys
from collections.abc import Iterator

from piecework import jieba
from piecework.errors import FileFormatError, PieceworkError
from piecework.files import encoding_of


def main() -> None:
    """Print the words of each line."""
    options = _parser().parse_args()
    try:
        _cut(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
        sys.exit(1)
    except (PieceworkError, OSError) as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m piecework.jieba", description="Cut Chinese text, line by line."
    )
    add = parser.add_argument
    add("filename", nargs="?", help="the text; without it, standard input is read")
    add("-d", "--delimiter", nargs="?", default=" / ", const=" ", help="what parts words; alone, a space")
    add("-p", "--pos", nargs="?", const="_", metavar="DELIMITER", help="add each tag, after this or '_'")
    add("-D", "--dict", help="a dictionary in place of jieba's")
    add("-u", "--user-dict", help="words to add")
    add("-a", "--cut-all", action="store_true", help="give every word found; -p overrides this")
    add("-n", "--no-hmm", action="store_true", help="guess no words that the dictionary lacks")
    add("-q", "--quiet", action="store_true", help="log no warnings")
    add("-V", "--version", action="version", version=f"Jieba {jieba.__version__}")
    return parser


def _cut(options: argparse.Namespace) -> None:
    if options.quiet:
        jieba.setLogLevel("CRITICAL")
    # First, as jieba keeps its own tags with another dictionary.
    tagger = jieba.posseg.dt if options.pos else None
    jieba.initialize(options.dict)
    if options.user_dict:
        jieba.load_userdict(options.user_dict)
    for line in _lines(options.filename):
        if tagger:
            words = [f"{word}{options.pos}{tag}" for word, tag in tagger.lcut(line, not options.no_hmm)]
        else:
            words = jieba.lcut(line, options.cut_all, not options.no_hmm)
        print(options.delimiter.join(words))


def _lines(path: str | None) -> Iterator[str]:
    stream = io.BufferedReader(io.FileIO(path or sys.stdin.fileno()))
    with io.TextIOWrapper(stream, encoding_of(stream.peek(4))) as file:
        try:
            yield from (line.removesuffix("\n") for line in file)
        except UnicodeDecodeError:
            advice = "Use `piecework cut --file`, and name its --encoding."
            raise FileFormatError(f"{path or 'Standard input'} is not {file.encoding}. {advice}") from None


if __name__ == "__main__":
    main()
