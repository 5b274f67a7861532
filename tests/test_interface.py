"""A program that follows the manual keeps working, unless the changelog has its upgrade step.

kept/interface.json says what such a program may use, and what stored recipes hold.
"""

import inspect
import json
import re
import sys
from functools import cached_property
from pathlib import Path

import pytest
from support import api_page, interface

SNAPSHOT = Path(__file__).parent / "kept" / "interface.json"
ROOT = Path(__file__).parent.parent


def missing_from(facts, wanted):
    return [
        f"{name}: {fact}"
        for name, listed in wanted.items()
        for fact in ("exists", *listed)
        if name not in facts or fact not in ("exists", *facts[name])
    ]


def unexplained(losses, changelog):
    """What is stored may never be lost. The rest may, if an upgrade step of the next release names it."""
    steps = changelog.split("\n## ")[1].partition("### Upgrading")[2]
    named = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", steps))))
    last_names = (re.split(r"[. ]", loss.partition(":")[0])[-1] for loss in losses)
    return [
        loss
        for loss, name in zip(losses, last_names, strict=True)
        if loss.startswith("stored ") or name not in named
    ]


def test_a_break_needs_its_upgrade_step():
    changelog = "# Changes\n## Next\n`count`\n### Upgrading\n`tok.chunks(text)`, `Bpe`\n## 0.1\n`pad`"
    losses = ["piecework.Tokenizer.count: **", "piecework.Tokenizer.pad: exists", "stored Bpe: vocab"]
    assert unexplained(["piecework.Tokenizer.chunks: 2: overlap=0", *losses], changelog) == losses


def test_the_reference_is_current(request):
    path = ROOT / "docs/api.md"
    if request.config.getoption("record"):
        path.write_text(api_page.page(), encoding="utf-8")
    assert path.read_text(encoding="utf-8") == api_page.page(), "Run pytest with --record."


def test_nothing_is_taken_away_and_all_that_is_new_is_recorded(request):
    now, recorded = interface.facts(), json.loads(SNAPSHOT.read_bytes())
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert not unexplained(missing_from(now, recorded), changelog), "This breaks programs or stored recipes."
    if request.config.getoption("record"):
        lines = (f"{json.dumps(name)}: {json.dumps(now[name], ensure_ascii=False)}" for name in sorted(now))
        SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    else:
        assert not missing_from(recorded, now), "If these are to be public, run pytest with --record."


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda a, b=1, d=0, *, c=2, e=0: None, False),
        (lambda a, b=2, *, c=2: None, True),
        (lambda a, d=0, b=1, *, c=2: None, True),
        (lambda renamed, b=1, *, c=2: None, True),
        (lambda a, b=1, *, c=2, d: None, True),
        (lambda a, *, b=1, c=2: None, True),
        (lambda a, b=1: None, True),
    ],
)
def test_what_counts_as_a_break(later, breaks):
    before, after = ({"f": interface.parameters(f)} for f in (lambda a, b=1, *, c=2: None, later))
    assert bool(missing_from(after, before)) == breaks


def test_every_public_class_function_and_property_has_a_docstring():
    def lacks_one(thing):
        if inspect.isclass(thing):  # Data classes and named tuples make one up from their fields.
            return not thing.__doc__ or thing.__doc__.startswith(f"{thing.__name__}(")
        kinds = property | cached_property | classmethod | staticmethod
        return (callable(thing) or inspect.ismodule(thing) or isinstance(thing, kinds)) and not thing.__doc__

    things = interface.public_things()
    assert not [name for name, thing in things if not name.endswith("__") and lacks_one(thing)]


def test_each_public_class_and_function_gives_its_public_address():
    for module in interface.MODULES:
        for thing in (getattr(module, name) for name in module.__all__):
            if inspect.isclass(thing) or inspect.isfunction(thing):
                assert getattr(sys.modules[thing.__module__], thing.__name__) is thing
                is_as_in_jieba = thing.__module__.startswith("piecework.jieba.analyse.")
                assert is_as_in_jieba or sys.modules[thing.__module__] in interface.MODULES, thing
