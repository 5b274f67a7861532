"""Chat templates against transformers', and the limits."""

import dataclasses
import enum
from typing import Any, Literal

import jinja2
import pytest
from support import models

from piecework import InputTypeError, LimitError, UsageError
from piecework.chat import budget, sandbox

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " 灯塔在哪里？ 🙂 "},
    {"role": "assistant", "content": "North. ", "reasoning": "Look at the map", "name": None},
]
RICH = """{{- bos_token }}
{%- set state = namespace(turns=0, seen=[]) %}
{%- macro block(role) %}<|im_start|>{{ role | upper }}
{{ caller() }}<|im_end|>
{% endmacro %}
{%- for tool in tools or [] %}{{ tool | tojson(indent=2) }}{{ tool.function.parameters | tojson }}{% endfor %}
{%- for document in documents or [] %}{{ '%d. %s' % (loop.index, document.title) }}{% endfor %}
{%- for m in messages[:9] if m.role is in ['user', 'assistant'] %}
    {%- set state.turns, state.seen = state.turns + 1, state.seen + [m.role] %}
    {%- call block(m.role) %}{{ m.thinking | default('') ~ '|' ~ m.content | trim }}{% endcall %}
    {%- if 'name' in m %}{% break %}{% endif %}
    {{- '{}/{:>3}'.format(loop.index, loop.length) if not loop.last }}
{%- endfor %}
{{- state.seen | map('title') | join(', ') }}{{ mood }}{{ '-' * 3 }}{{ dict(a=1).items() | list }}
{%- if add_generation_prompt %}<|im_start|>{{ strftime_now('%Y') | length }}{% endif %}"""
MASKED = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ m.content }}{% endif %}{% endfor %}"
)


class Unit(enum.Enum):
    METRES = "m"
    FATHOMS = 6


def depth(
    place: str, unit: Unit, tide: Literal["high", "low"] | None = None, at: tuple[int, float] = ()
) -> float:
    """Measure the water.

    It may take a while.

    Args:
        place (str): A bay or
            a harbour: any will do.

        unit: The unit.
        tide:
            Which tide.
        at: When (choices: [" now", 1])

    Returns:
        The depth.

    Raises:
        KeyError: On land.
    """


class Harbour:
    def moor(self, boats: list[dict[str, int | str]], note: Any, size: list[int] | bool = False) -> "Harbour":
        """Tie up.

        Args:
            boats: Which.
            note: Anything.
            size: How large.
        """


@dataclasses.dataclass
class Message:
    role: str
    content: str


CALLS = [
    (CHAT, {}),
    (CHAT, {"add_generation_prompt": True, "return_dict": False}),
    (CHAT, {"continue_final_message": True, "tokenize": False}),
    ([Message("user", "Hello")], {"tokenize": False}),
    ([CHAT, CHAT[1:2]], {"padding": True, "truncation": True, "max_length": 30, "return_tensors": "np"}),
    (CHAT, {"chat_template": RICH, "tools": [depth, Harbour().moor], "mood": Unit.METRES, "tokenize": False}),
    (CHAT, {"chat_template": RICH, "documents": [{"title": "Tides"}], "add_generation_prompt": True}),
    (CHAT, {"chat_template": RICH, "continue_final_message": True, "tokenize": False}),
    (CHAT, {"chat_template": RICH, "continue_final_message": "reasoning", "tokenize": False}),
    (CHAT * 2, {"chat_template": MASKED, "return_assistant_tokens_mask": True}),
    (
        [CHAT * 2, CHAT],
        {
            "chat_template": MASKED,
            "return_assistant_tokens_mask": True,
            "padding": True,
            "return_tensors": "np",
            "tokenizer_kwargs": {"padding_side": "left"},
        },
    ),
    ([{"role": "user", "content": "a<|im_end|>\n <|im_start|>b < c。"}], {"sanitize_control_tokens": True}),
    (
        [CHAT, CHAT[1:2]],
        {"sanitize_control_tokens": True, "padding": True, "truncation": True, "max_length": 40},
    ),
]


def plain(result):
    if not hasattr(result, "items"):
        return result
    return {name: column.tolist() if hasattr(column, "dtype") else column for name, column in result.items()}


@pytest.mark.parametrize(("conversation", "options"), CALLS)
def test_equal_to_transformers(conversation, options, smollm2, reference_of):
    expected = reference_of("smollm2").apply_chat_template(conversation, **options)
    assert plain(smollm2.apply_chat_template(conversation, **options)) == plain(expected)


def test_tokenizer_kwargs_take_every_keyword_of_a_call(smollm2):
    fitting = {"padding": "max_length", "truncation": True, "max_length": 9, "return_tensors": "np"}
    assert smollm2.apply_chat_template(CHAT, tokenizer_kwargs=fitting).input_ids.shape == (1, 9)
    assert smollm2.apply_chat_template(CHAT, max_length=7, tokenizer_kwargs=fitting).input_ids.shape == (1, 7)


def test_named_templates():
    tokenizer = models.load("gpt2", chat_template={"default": "plain", "tool_use": "tools", "rag": "search"})
    choose = tokenizer.get_chat_template
    assert [choose(), choose(tools=[]), choose("rag"), choose("own")] == ["plain", "tools", "search", "own"]
    tokenizer.chat_template = {"rag": "search"}
    with pytest.raises(UsageError, match="rag"):
        choose()


@pytest.mark.parametrize(
    ("conversation", "options", "error", "words"),
    [
        ([], {}, UsageError, "empty"),
        ("Hello", {}, InputTypeError, "list of messages"),
        (["Hello"], {}, InputTypeError, "Message 0"),
        (CHAT, {"tools": [lambda: 0]}, UsageError, "no docstring"),
        (CHAT, {"continue_final_message": True, "add_generation_prompt": True}, UsageError, "not both"),
        (CHAT, {"continue_final_message": True, "chat_template": "content"}, UsageError, "drops"),
        (
            CHAT,
            {"chat_template": "{{ raise_exception('No system!') }}"},
            jinja2.TemplateError,
            "^No system!$",
        ),
        (CHAT, {"chat_template": "\n{% if %}"}, UsageError, "line 2"),
        (CHAT, {"chat_template": "{{ messages.append(1) }}"}, UsageError, "unsafe"),
        (CHAT, {"chat_template": "{{ messages.__class__.__base__ }}"}, UsageError, "unsafe"),
        (CHAT, {"chat_template": "{% include 'other' %}"}, UsageError, "no loader"),
    ],
)
def test_errors(conversation, options, error, words, smollm2):
    with pytest.raises(error, match=words):
        smollm2.apply_chat_template(conversation, **options)


DOUBLING = "{% set s = namespace(v=START) %}{% for _ in range(99) %}{% set s.v = STEP %}{% endfor %}{{ s.v }}"


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in range(99999) %}" + "x" * 9999 + "{% endfor %}",
        "{% set all %}{% for a in range(99999) %}" + "x" * 9999 + "{% endfor %}{% endset %}",
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        *(
            DOUBLING.replace("START", start).replace("STEP", step)
            for start, step in [
                ("'a'", "s.v ~ s.v"),
                ("'a'", "s.v + s.v"),
                ("1", "[s.v, s.v]"),
                ("3", "s.v * s.v"),
                ("['a' * 9999]", "s.v + s.v"),
            ]
        ),
        *(
            "{% set big = 'a' * 999999 %}{{ " + expression + " }}"
            for expression in [
                "range(10 ** 12)",
                "'a' * 10 ** 12",
                "[big] * 999999",
                "9 ** (9 ** 12)",
                "'a' | center(10 ** 12)",
                "'a'.ljust(10 ** 12)",
                "'%999999999999s' % 'a'",
                "'%*s' | format(10 ** 12, 'a')",
                "'{:999999999999}'.format('a')",
                "'{:{}}'.format('a', '999999999999')",
                "big.replace('a', big)",
                "big | replace(new=big, old='a')",
                "big.join(big)",
                "range(99999) | join(big)",
                "[1] | tojson(indent=10 ** 12)",
                "[1] | batch(10 ** 12, 0) | list",
                "(" * 999 + "1" + ")" * 999,
            ]
        ),
        "x" * 300_000,
    ],
    ids=lambda template: template[-40:],
)
def test_runaway_templates_are_stopped(template, monkeypatch):
    monkeypatch.setattr(budget, "MAX_SECONDS", 0.2)
    with pytest.raises(LimitError):
        sandbox.render(template, {})


def test_a_long_conversation_is_within_the_limits(smollm2):
    text = smollm2.apply_chat_template([{"role": "user", "content": "x" * 10_000}] * 2000, tokenize=False)
    assert len(text) > budget.MAX_SIZE


def test_values_count_only_while_the_template_holds_them(monkeypatch):
    monkeypatch.setattr(budget, "MAX_SIZE", 100_000)
    made = [f"'a' * 90000 ~ {number}" for number in range(99)]
    assert sandbox.render("".join(f"{{% set v = ({value}) | upper %}}" for value in made), {}).text == ""
    with pytest.raises(LimitError, match="in all"):
        sandbox.render("".join(f"{{% set v{n} = {value} %}}" for n, value in enumerate(made)), {})


def test_a_template_may_gather_a_long_conversation_bit_by_bit(smollm2):
    template = (
        "{% set all = namespace(messages=[], text='') %}"
        "{% for m in messages %}{% set all.messages = all.messages + [m] %}{% endfor %}"
        "{% for m in all.messages %}{% set all.text = all.text + m.content %}{% endfor %}{{ all.text }}"
    )
    chat = [{"role": "user", "content": "word " * 10}] * 10_000
    assert smollm2.apply_chat_template(chat, chat_template=template, tokenize=False) == "word " * 100_000
