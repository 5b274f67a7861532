"""The extension's stub is generated, and must not fall behind the bindings."""

import ast
from pathlib import Path

from piecework import _native


def test_the_stub_has_every_name_of_the_extension():
    stub = ast.parse(Path(_native.__file__).with_name("_native.pyi").read_text(encoding="utf-8"))
    declared = {node.name for node in stub.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    declared |= {node.target.id for node in stub.body if isinstance(node, ast.AnnAssign)}
    assert declared == {name for name in vars(_native) if not name.startswith("_")}
