"""Users' text on a terminal."""


def printable(text: str) -> str:
    r"""Escape what a terminal would obey or hide: an ESC between "a" and "b" gives "a\x1bb", spelled out."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
