"""A history that is sent again has the ids that it would have the first time."""

import random

import pytest
from support import models

from piecework import AddedToken
from piecework.chat import history

TEMPLATE = "{% for m in messages %}<turn>{{ m.content }}{% endfor %}"
PARTS = ["a", "word", " ", "\n", "远", "<", "<tu", "x<", "<b>", "<turn>"]


@pytest.mark.parametrize("model", ["gpt2", "t5"])
@pytest.mark.parametrize(
    ("rules", "other"),
    [({}, "<b>"), ({"lstrip": True}, "<b>"), ({"rstrip": True}, "<b>"), ({}, "x<t"), ({}, "<turn>a")],
)
def test_equal_to_encoding_the_whole(model, rules, other, monkeypatch):
    monkeypatch.setattr(history, "MAX_SIZE", 2000)
    tokenizer = models.load(model, chat_template=TEMPLATE)
    tokenizer.add_tokens(
        [AddedToken("<turn>", normalized=False, **rules), AddedToken(other, normalized=False)]
    )
    rng, chat = random.Random(0), []
    for _ in range(200):
        chat = [*chat[-5:], {"role": "user", "content": "".join(rng.choices([*PARTS, "x"], k=3))}]
        ids = tokenizer.apply_chat_template(chat, return_dict=False)
        assert ids == tokenizer.apply_chat_template(chat)["input_ids"]
        ids.clear()  # The list is the caller's own.
