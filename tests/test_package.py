"""The package's public names."""

import ast
import sys
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import piecework
from piecework.extras import require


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


def test_a_missing_paddle_is_named_as_pypi_knows_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle", None)
    with pytest.raises(piecework.MissingExtraError, match="pip install paddlepaddle"):
        require("paddle", "A tensor")


def test_a_path_of_the_wrong_type_is_refused_alike_everywhere(bert):
    pruned = piecework.prune(bert, ["a"])
    for call in (
        bert.save_pretrained,
        pruned.save,
        piecework.TokenDataset,
        partial(piecework.pack, bert, "in"),
    ):
        with pytest.raises(piecework.InputTypeError, match="Expected the path"):
            call(None)


LAYERS = [
    {"errors", "_native"},
    {"cache", "extras", "interface"},
    {"recipe"},
    {"engine", "formats"},
    {"calls"},
    {"tokenizer", "jieba"},
    {"families"},
    {"corpus", "vocabulary", "integrations"},
    {"cli"},
    {"__main__", "results"},
]


def test_imports_run_one_way():
    """Only the convenience methods of `Tokenizer` reach upward."""
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    root, upward = Path(piecework.__file__).parent, set()
    for file in {*root.rglob("*.py")} - {root / "__init__.py"}:
        own = file.relative_to(root).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("piecework."):
                other = node.module.split(".")[1]
                if other != own and level[other] >= level[own]:
                    upward.add(file.relative_to(root).as_posix())
    assert upward == {"tokenizer/tokenizer.py"}


def test_no_modules_import_one_another_in_a_circle():
    root = Path(piecework.__file__).parent
    files = {
        ".".join(file.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in root.rglob("*.py")
    }
    order = TopologicalSorter()
    for module in files.keys() - {"piecework", "piecework.tokenizer.tokenizer"}:
        for node in ast.walk(ast.parse(files[module].read_bytes())):
            if isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{name.name}" for name in node.names)
                order.add(module, *(name if name in files else node.module for name in inner))
    order.prepare()  # raises for a circle
