"""Print users' text so that a terminal shows it, and does not obey it."""

import json
import re
import sys

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
# JSON allows these bare, but terminals obey some, some end a line for Python, and some are not UTF-8.
_AWKWARD_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out what a terminal would obey or hide: the character ESC gives the four characters \x1b."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def print_text(text: str) -> None:
    """Print a line exactly, except that on a terminal control characters are spelled out."""
    print(_CONTROL.sub(lambda match: printable(match[0]), text) if sys.stdout.isatty() else text)


def print_json(value: object) -> None:
    """Print one line of JSON Lines."""
    line = json.dumps(value, ensure_ascii=False)
    print(_AWKWARD_IN_JSON.sub(lambda match: rf"\u{ord(match[0]):04x}", line))
