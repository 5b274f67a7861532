"""The package's public names."""

import ast
from pathlib import Path

import pytest

import piecework


def test_type_checkers_see_the_names_that_are_imported_on_first_use():
    tree = ast.parse(Path(piecework.__file__).read_bytes())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    homes = {name.name: node.module for node in imports if "piecework" in node.module for name in node.names}
    assert sorted(homes) == sorted(piecework.__all__)
    assert {name: f"piecework.{home}" for name, home in piecework._HOMES.items()}.items() <= homes.items()


@pytest.mark.parametrize("name", piecework.__all__)
def test_a_public_name_is_listed_and_documented(name):
    assert name in dir(piecework)
    assert getattr(piecework, name).__doc__
