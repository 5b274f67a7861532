"""`chunks` leaves no chunk blank, ends none with a heading and cuts no code fence, where other cuts fit."""

import re
from typing import NamedTuple

import pytest
from hypothesis import given, strategies as st

from piecework.chunking.markdown import blocks

FENCE = "```py\n# one\na = 1\n\nb = 2\n```"
KINDS = {
    "heading": ["# Ferries", "## How to install it", "### 渡轮。", "Bread\n=====", "Two roads\n---"],
    "fence": [FENCE, "~~~\n```\nx\n~~~", "````md\n```\n\n# no. Not one\n```\n````", "```\n```"],
    "prose": [
        "Boats leave early. Bread is warm.",
        "Yes",
        "a",
        "- one\n- two, three",
        "岛上只有一条路，风很大",
    ],
}
parts = st.sampled_from([(kind, text) for kind, texts in KINDS.items() for text in texts])
gaps = st.sampled_from(["\n\n", "\n\n", "\n", " \n\n\n", "\n \n\t\n \n"])


class Document(NamedTuple):
    text: str
    headings: list  # from a heading's start to the first visible character after it
    fences: list


@st.composite
def documents(draw):
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    text, headings, fences = draw(st.sampled_from(["", newline])), [], []
    for kind, part in draw(st.lists(parts, min_size=1, max_size=6)):
        start = len(text)
        text += part.replace("\n", newline)
        if kind == "fence":
            fences.append((start, len(text)))
        text += draw(gaps).replace("\n", newline)
        if kind == "heading":
            headings.append((start, len(text)))
    return Document(text, headings, fences)


class Judge:
    """Knows the faults of a document's chunks, and searches all cuts beside whitespace for a way without."""

    def __init__(self, tokenizer, document, max_tokens, prefix):
        self.text = text = document.text
        self.fits = lambda start, end: len(tokenizer.encode(prefix + text[start:end])) <= max_tokens
        fences = [fence for fence in document.fences if self.fits(*fence)]
        self.in_fence = {place for start, end in fences for place in range(start + 1, end)}
        self.after_heading = {
            place for start, end in document.headings for place in range(start + 1, end + 1)
        }
        self.bad_ends = (self.in_fence | self.after_heading) - {len(text)}

    def is_faulty(self, start, end):
        return self.text[start:end].isspace() or end in self.bad_ends or start in self.in_fence

    def has_faultless_cuts(self):
        places = {place for space in re.finditer(r"\r\n|\s", self.text) for place in space.span()}
        reached = [0]
        for end in sorted(places - {0}):
            if any(not self.is_faulty(start, end) and self.fits(start, end) for start in reversed(reached)):
                reached.append(end)
        return reached[-1] == len(self.text)


@pytest.mark.parametrize("name", ["gpt2", "bert-uncased", "yue2", "t5"])
@given(documents(), st.integers(5, 40), st.sampled_from([0, 0, 2, 4]), st.sampled_from(["", "passage: "]))
def test_no_fault_occurs_where_other_cuts_fit(tokenizer_of, name, document, room, overlap, prefix):
    tokenizer = tokenizer_of(name)
    max_tokens = room + len(tokenizer.encode(prefix))
    judge = Judge(tokenizer, document, max_tokens, prefix)
    chunks = tokenizer.chunks(document.text, max_tokens, overlap, prefix=prefix)
    assert all(judge.fits(chunk.start, chunk.end) for chunk in chunks)
    assert not any(chunk.end in judge.in_fence for chunk in chunks)
    if any(judge.is_faulty(chunk.start, chunk.end) for chunk in chunks):
        assert not judge.has_faultless_cuts(), [chunk.text for chunk in chunks]


@pytest.mark.parametrize(
    ("max_tokens", "expected"),
    [
        (16, ["The ferry leaves at seven.\n\n", "## Bread\n\nIt is ready before that, and warm.\n"]),
        (12, ["# Ferries\n\nOne came. Two went. ", "Three sat."]),
        (22, ["Run this, and wait for it:\n\n", FENCE + "\n"]),
        (19, ["Run it.\n\n## Like this\n\n", FENCE + "\n"]),
        (12, ["```py\n# one\na = 1\n\n", "b = 2\n```"]),
        (12, ["# One came. Two went.\n", "# Three sat. Four stood.\n", "# Five ran. Six fell.\n"]),
        (8, ["One came. ", "Two went and sat.\n"]),
        (4, ["a" * 15, "a\n"]),
    ],
)
def test_worked_examples(gpt2, max_tokens, expected):
    assert [chunk.text for chunk in gpt2.chunks("".join(expected), max_tokens)] == expected


def test_the_overlap_gives_way_to_whitespace(gpt2):
    text = FENCE + "\n \n\t\n \n# Ferries\n\n~~~\n```\nx\n~~~"
    assert not any(chunk.text.isspace() for chunk in gpt2.chunks(text, 8, overlap=4))


def test_whitespace_that_no_cut_can_place_leaves_the_words_whole(gpt2):
    first, *blank, _ = gpt2.chunks("One came. Two went." + "\n " * 50 + "Three", 8)
    assert first.text.strip() == "One came. Two went."
    assert all(chunk.text.isspace() for chunk in blank)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff# a \r\nb\r\n##\r\n", ["\ufeff# a", "##"]),
        ("#a\n####### a\n    # a\n\t# a\na # b", []),
        ("a\n===\nb\r\n-\r\n\r\n---\n# c\n---", ["a\n===", "b\r\n-", "# c"]),
        ("---\n- a\n- b\n", []),
        ("```a`\n# b", ["# b"]),
        ("```\n# a\n~~~\n``` b\n    ```\n> ```\n````\nc", ["```\n# a\n~~~\n``` b\n    ```\n> ```\n````"]),
        ("1. ```\n   # a\n   ```\n> ~~~\n> ~~~", ["1. ```\n   # a\n   ```", "> ~~~\n> ~~~"]),
        ("a\r```\r# b\r", ["```\r# b"]),
    ],
)
def test_headings_and_fences_are_found(text, expected):
    assert [text[start:end] for start, end, _ in blocks(text)] == expected
