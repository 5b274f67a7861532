"""Conversations, and a tokenizer with a template for them."""

import json
import random

from support import models

TEMPLATE = (
    "{% if tools %}<|open|>tools\n{{ tools | tojson }}<|close|>{% endif %}"
    "{% for m in messages %}<|open|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls %}<call>{{ c.function | tojson }}</call>{% endfor %}<|close|>{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)
_WORDS = ["the", "ferry", "2024", "今天", "🎵", "\n", '"', "it's", "a/b", "x > y", "<|close|>", "<b>"]


def tokenizer(template=TEMPLATE):
    made = models.load("gpt2", chat_template=template)
    made.add_tokens(["<|open|>", "<|close|>"], special_tokens=True)
    return made


def turns(*contents):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(contents)]


def many(count):
    """Return distinct conversations of up to about 200 tokens."""
    draw = random.Random(0)

    def text():
        return " ".join(draw.choices(_WORDS, [9] * 10 + [0.2, 1], k=draw.randint(1, 12))) + "."

    return [turns(str(number), *(text() for _ in range(draw.choice([1, 3, 5])))) for number in range(count)]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
