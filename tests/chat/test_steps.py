"""The sandbox's own steps against Jinja's."""

import random
from types import MappingProxyType

import jinja2
import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from piecework import LimitError, UsageError, _native
from piecework.chat import budget, prompts, sandbox

STOCK = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
VARIABLES = {
    "m": {"role": "user", "content": " a 远 b\n", "items": 1, "_own": 2, "none": None, 3: 4},
    "text": "x🌊" * 3000,
    "numbers": [1, -2, 2**70, 0.5],
}
VALUES = [
    *("m", "m.role", "m.content", "m.absent", "m.none", "m._own", "m['items']", "text", "numbers", "unset"),
    *("ns.kept", "ns.absent", "ns.__dict__", "ns.__class__", "loop.index", "loop.last", "loop.previtem"),
    *("loop._iterable", "'<'", "7", "true", "('<' | safe)", "f('a')", "f(b=text)"),
]
FORMS = [
    *(
        "A + B",
        "A + B + A",
        "A ~ B",
        "[A, B]",
        "{'k': A}.k",
        "A in B",
        "A == B",
        "A if B",
        "(m and A)[1:]",
        "A.role",
    ),
    *("A is string", "A is defined", "A is not undefined", "A | trim", "A | trim('a ')", "A | length"),
    *(
        "A.strip()",
        "A.split('a')",
        "A.startswith(' ')",
        "A.get('role')",
        "A.get('no', 1)",
        "A.lstrip(1)",
        "A.items() | list",
    ),
]
AROUND = (
    "{% set ns = namespace(kept='k') %}{% macro f(a='-', b='') %}{{ a ~ b }}{% endmacro %}"
    "{% for _ in 'ab' %}{{ EXPRESSION }}{% endfor %}"
)


def outcome(render):
    try:
        return render()
    except (jinja2.TemplateError, TypeError, AttributeError, KeyError):
        return "fails"


def assert_as_in_jinja(template):
    stock = outcome(lambda: STOCK.from_string(template).render(VARIABLES))
    assert outcome(lambda: sandbox.render(template, VARIABLES).text) == stock, template


@pytest.mark.parametrize("form", FORMS)
def test_expressions(form):
    rng = random.Random(form)
    for first in VALUES:
        assert_as_in_jinja(
            AROUND.replace("EXPRESSION", form.replace("A", first).replace("B", rng.choice(VALUES)))
        )


@pytest.mark.parametrize(
    "template",
    [
        "{% set a = 1 %}{% block b %}{{ a }}{% endblock %}{% set a = 2 %}{{ self.b() }}",
        "{% for i in 'ab' %}{% set a = i %}{% block b scoped %}{{ a }}{{ m.role }}{% endblock %}{% endfor %}",
        "{% macro f() %}{{ late }}{{ g() }}{% endmacro %}{% macro g() %}g{% endmacro %}"
        "{% set late = 1 %}{{ f() }}",
        "{% macro f(a, b=a, c=d) %}{{ a }}{{ b }}{{ c is defined }}{{ varargs }}{% endmacro %}"
        "{{ f() }}{{ f(1) }}",
        "{% if m %}{% set text = 1 %}{% endif %}"
        "{% for i in 'ab' %}{{ text }}{% set text = i %}{% endfor %}{{ text }}",
        "{% for i in [[1], [[2]]] recursive %}{{ loop.depth }}{{ loop(i) if i is iterable }}{% endfor %}",
        "{% set ns = namespace({1: 2}, a=1) %}{% set ns.a %}x{{ ns.a }}{% endset %}{{ ns.a }}{{ ns['a'] }}",
        "{% with a = m.role %}{% filter upper %}{{ a }}{% endfilter %}{% endwith %}{{ a }}",
        "{% autoescape true %}{% macro f() %}<{% endmacro %}{{ '<' }}{% endautoescape %}",
        "{{ step_added }}{{ step_method is defined }}{% set step_printed = 1 %}{{ m.role }}",
    ],
)
def test_scopes(template):
    assert_as_in_jinja(template)


@pytest.mark.parametrize("name", ["_method", "_added", "step_method"])
def test_a_template_cannot_call_a_step(name):
    with pytest.raises(UsageError, match="No filter"):
        sandbox.render(f"{{{{ 'a' | {name}('strip', 'b') }}}}", {})


def test_small_values_count_too(monkeypatch):
    monkeypatch.setattr(budget, "MAX_SIZE", 10_000)
    chain = "{% set s = namespace(v=0) %}{% for i in range(99) %}{% for j in range(99) %}"
    chain += "{% set s.v = namespace(rest=s.v, own=text ~ j) %}{% endfor %}{% endfor %}"
    with pytest.raises(LimitError, match="in all"):
        sandbox.render(chain, {"text": "a" * 1000})


def test_the_time_limit_is_linear_in_the_conversation():
    short, long = (budget.Budget({"messages": [{"role": "user"}] * n})._deadline[0] for n in (10**4, 10**5))
    assert 9 * short < long < 11 * short


def test_a_template_sees_a_copy():
    messages = [{"role": "user", "content": [{"text": "a", (1,): MappingProxyType({"b": [1.5, None]})}]}]
    (copy,) = prompts.plain_messages(messages)
    assert copy == {"role": "user", "content": [{"text": "a", (1,): {"b": [1.5, None]}}]}
    assert type(copy["content"][0][1,]) is dict
    copy["content"][0].clear()
    assert messages[0]["content"][0]["text"] == "a"


def test_data_that_holds_itself_is_an_error_and_no_crash():
    endless = []
    endless.append(endless)
    for walk in prompts.plain, lambda value: _native.holds_any(value, ("<",)):
        with pytest.raises(RecursionError):
            walk(endless)
