"""The package's public names."""

import ast
import sys
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from support import small

import piecework
from piecework.extras import require


@pytest.mark.parametrize("module", [piecework, piecework.results])
def test_type_checkers_see_the_names_that_are_imported_on_first_use(module):
    tree, seen = ast.parse(Path(module.__file__).read_bytes()), {}
    typed = next(node for node in tree.body if isinstance(node, ast.If))
    exec(ast.unparse(typed.body), seen)
    assert all(name.asname or name.name == "*" for node in typed.body for name in node.names)
    assert {name: seen.get(name) for name in module.__all__} == {
        name: getattr(module, name) for name in module.__all__
    }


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
    {"arguments", "cache", "extras", "forks", "stored", "unicode"},
    {"files", "threads"},
    {"recipe"},
    {"patterns"},
    {"engine", "formats"},
    {"corpus", "calls"},
    {"jieba", "chunking", "chat"},
    {"tokenizer"},
    {"families"},
    {"loading"},
    {"tiktoken", "integrations", "training", "packing"},
    {"cli"},
    {"__main__", "results"},
]
ROOT = Path(piecework.__file__).parent


def modules():
    """Yield the part of the package that each module is in, its path there, and its syntax tree."""
    for file in sorted({*ROOT.rglob("*.py")} - {ROOT / "__init__.py"}):
        path = file.relative_to(ROOT)
        yield path.with_suffix("").parts[0], path.as_posix(), ast.parse(file.read_bytes())


def parts_imported(node):
    if not isinstance(node, ast.ImportFrom) or not node.module.startswith("piecework"):
        return []
    return node.module.split(".")[1:2] or [name.name for name in node.names]


def test_imports_run_one_way():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    upward = {
        (path, other)
        for own, path, tree in modules()
        for node in ast.walk(tree)
        for other in parts_imported(node)
        if other != own and level[other] >= level[own]
    }
    # from_pretrained, to_transformers and train_new_from_iterator
    assert upward == {("tokenizer/tokenizer.py", other) for other in ("loading", "integrations", "training")}


def test_no_other_package_touches_a_tokenizers_private_members():
    classes = piecework.Tokenizer, piecework.PegasusChineseTokenizer
    private = {name for cls in classes for name in dir(cls) if name[0] == "_" and name[1] != "_"} | {"_state"}
    touched = [
        f"{path}:{node.lineno}"
        for own, path, tree in modules()
        if own not in ("tokenizer", "families")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in private and ast.unparse(node.value) != "self"
    ]
    assert not touched


def test_a_call_passes_through_few_files(tmp_path):
    tokenizer, files = small.load(tmp_path, "bert"), set()
    tokenizer("hello")
    sys.setprofile(lambda frame, event, _: event == "call" and files.add(frame.f_code.co_filename))
    try:
        tokenizer("hello")
    finally:
        sys.setprofile(None)
    assert 0 < len(files) <= 5, files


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
