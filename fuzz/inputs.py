"""How targets read the parts of an input."""

from itertools import chain, cycle

from support.texts import FRAGMENTS, SURROGATE_TEXTS

_RARE = [f for f in chain(SURROGATE_TEXTS, *FRAGMENTS.values()) if len(f) > 1 or not f.isascii()]
_FRAGMENT_OF_BYTE = dict(zip(range(0xDC80, 0xDD00), cycle(sorted(_RARE, key=str.isascii))))


def text_of(part):
    """Read UTF-8. A stray byte stands for a hard fragment, which the fuzzer would seldom spell by chance."""
    return part.decode(errors="surrogateescape").translate(_FRAGMENT_OF_BYTE)


def choice_of(part, choices):
    """Return the choice that the first byte numbers."""
    return choices[int.from_bytes(part[:1], "little") % len(choices)]


def write_files(folder, names, contents):
    """Write the files that are not empty."""
    for name, content in zip(names, contents, strict=True):
        if content:
            (folder / name).write_bytes(content)
