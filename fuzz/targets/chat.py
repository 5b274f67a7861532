"""Any chat template on any conversation: the sandbox against Jinja, and a history against plain encoding."""

import contextlib
import functools
import json
import tempfile
from pathlib import Path

from jinja2.ext import loopcontrols
from jinja2.sandbox import ImmutableSandboxedEnvironment
from support import chats, small

from piecework import UsageError, _native
from piecework.chat import sandbox

_STOCK = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols])
# Only the sandbox has these, or they give another text each time, as an object that prints its address does.
_OWN = ("tojson", "generation", "raise_exception", "strftime_now", "random", "pprint", "<", "&lt;")
_TEMPLATES = (
    chats.TEMPLATE,
    "{% set ns = namespace(n=0) %}{% macro say(m) %}{{ '<|open|>' + m['role'] + '\n' + m.content | trim }}"
    "{% endmacro %}{% for m in messages[::-1] if m.get('role') %}{% set ns.n = ns.n + loop.index %}"
    "{{ say(m) ~ ns.n * 2 }}{% if loop.last %}{{ m.content.split(' ')[-1].strip() }}{% endif %}"
    "<|close|>{% endfor %}",
    "{% for m in messages %}{% set text %}{% for k, v in m.items() %}{{ '%s=%s' % (k, v) }}{% endfor %}"
    "{% endset %}{% if m.role == 'x' %}{% break %}{% endif %}{{ [text, 1] | join(',') | upper }}{% endfor %}",
    "{% for m in messages %}<|open|>{% generation %}{{ m.content }}<|close|>{% endgeneration %}{% endfor %}",
)


@functools.cache
def _tokenizer():
    with tempfile.TemporaryDirectory() as folder:
        tokenizer = small.load(Path(folder), "gpt2")
    tokenizer.add_tokens(["<|open|>", "<|close|>"], special_tokens=True)
    return tokenizer


def seeds():
    call = {"type": "function", "function": {"name": "f", "arguments": {"a": [1, 2.5, None]}}}
    messages = chats.turns("the <|close|> ferry", " 今天 🎵 ", "it's", "a")
    messages[1]["tool_calls"] = [call]
    for template in _TEMPLATES:
        yield template.encode(), json.dumps(messages).encode()


def run(folder, template, conversation):
    template = template.decode(errors="replace")
    try:
        messages = json.loads(conversation)
    except (ValueError, RecursionError):
        return
    tokenizer = _tokenizer()
    apply = functools.partial(tokenizer.apply_chat_template, messages, chat_template=template)
    prompt = apply(tokenize=False)
    if not isinstance(prompt, str):  # a batch
        return

    text = sandbox.render(template, {"messages": messages}).text
    bare = (template + text).replace("<|", "")
    if not any(name in bare for name in _OWN):
        assert text == _STOCK.from_string(template).render(messages=messages)

    long = text * (_native.LEAST_HISTORY // (len(text) + 1) + 2)
    for _ in range(2):
        assert tokenizer.encode(long) == tokenizer.encode_batch([long]).ids.tolist()
    ids = apply(return_dict=True)["input_ids"]
    assert ids == tokenizer.encode(prompt)
    with contextlib.suppress(UsageError):  # where the turns cannot be told
        masked = apply(return_dict=True, return_assistant_tokens_mask=True)
        assert masked["input_ids"] == ids and len(masked["assistant_masks"]) == len(ids)
