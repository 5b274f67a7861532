"""A skeleton gives the spans that the long way does."""

import random

import pytest
from support import chats

from piecework.chat.examples import ExampleMaker
from piecework.chat.skeletons import Skeleton
from piecework.chat.turns import _LEADING, _TRAILING_REVERSED, is_bare
from piecework.corpus.conversations import Conversation
from piecework.tokenizer.state import state_of

TEXTS = [
    "Yes.",
    "Yes",
    " two\n\nparts\n",
    "远吗？",
    "<think>\nhm\n</think>\n\nso <b>",
    "go /now",
    "a<|close|>b",
    "",
    "!",
]
CHANGES = [
    ("", ""),
    ("m.content", "m.content | trim"),
    ("m.content", "m.content | tojson"),
    ("m.content", "(m.thinking ~ m.content if loop.last else m.content.split('</think>')[-1].lstrip())"),
    ("{{ m.content }}", "{{ 'Loud: ' if '!' in m.content }}{{ m.content }}"),
    ("assistant\n{% endif %}", "assistant\n<think>\n{% endif %}"),
    (
        "{{ m.content }}",
        "{% if loop.index is even %}{% generation %}{{ m.content }}{% endgeneration %}"
        "{% else %}{{ m.content }}{% endif %}",
    ),
]


@pytest.mark.parametrize(("old", "new"), CHANGES)
def test_equal_to_the_long_way(old, new, monkeypatch):
    tokenizer, draw, fitted = chats.tokenizer(chats.TEMPLATE.replace(old, new)), random.Random(new), []
    maker, spans = ExampleMaker(tokenizer, state_of(tokenizer).engine, "assistant"), Skeleton.spans
    for _ in range(60):
        messages = chats.turns(*draw.choices(TEXTS, k=draw.choice([1, 3])), draw.choice(TEXTS[:-2]))
        if draw.random() < 0.3:
            messages[-1]["reasoning"] = draw.choice(TEXTS)
            messages[0]["score"] = draw.random()
        conversation = Conversation(messages, None, {}, frozenset())
        monkeypatch.setattr(Skeleton, "spans", lambda *call: fitted.append(spans(*call)) or fitted[-1])
        found = maker.example(conversation)
        monkeypatch.setattr(Skeleton, "spans", lambda *call: None)
        assert found == maker.example(conversation), messages
    assert sum(each is not None for each in fitted) > 20


def test_a_bare_text_has_nothing_at_its_ends():
    draw = random.Random(0)
    texts = ["".join(draw.choices("a/<>. \n\x1c\u3000é_", k=draw.randrange(6))) for _ in range(5000)]
    bare = list(filter(is_bare, texts))
    assert len(bare) > 100
    assert not any(_LEADING.match(text)[0] or _TRAILING_REVERSED.match(text[::-1])[0] for text in bare)
