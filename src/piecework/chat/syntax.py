"""Read and rewrite a template's syntax tree. The filters that are put in here are the sandbox's."""

from collections.abc import Iterator
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

_SEARCHES = frozenset({"split", "startswith", "endswith"})
_SHORT = 32

# With short constants for arguments, these take linear time and make nothing much larger than their subject.
SIMPLE_METHODS = {
    **dict.fromkeys(["endswith", "lstrip", "rstrip", "split", "startswith", "strip"], str),
    "get": dict,
}


def literals(tree: nodes.Template) -> frozenset[str]:
    """Return the pieces of text that a template spells out."""
    constants = (node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str))
    return frozenset([*constants, *(node.data for node in tree.find_all(nodes.TemplateData))])


def sought(tree: nodes.Template) -> frozenset[str]:
    """Return the pieces of text that a template looks for in others."""
    calls = (call for call in tree.find_all(nodes.Call) if getattr(call.node, "attr", "") in _SEARCHES)
    operands = [argument for call in calls for argument in call.args]
    operands += [test.expr for test in tree.find_all(nodes.Compare) if test.ops[0].op in ("in", "notin")]
    return frozenset(node.value for node in operands if isinstance(node, nodes.Const))


def is_generation(node: nodes.Node) -> bool:
    """Say whether a node is a `{% generation %}` block."""
    return isinstance(node, nodes.CallBlock) and isinstance(node.call.node, nodes.ExtensionAttribute)


class Metering(NodeTransformer):
    """Pass loops, and the values that Jinja makes without asking the sandbox, through the budget."""

    def __init__(self, records_generation: bool) -> None:
        self._records_generation = records_generation

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        """Rewrite a node and all below it."""
        if isinstance(node, nodes.Add):
            return _filtered(*map(self.visit, _terms(node)), name="_added")
        if isinstance(node, nodes.CallBlock):
            if is_generation(node) and not self._records_generation:
                return self.generic_visit(nodes.Scope(node.body, lineno=node.lineno))
            call = node.call  # It has to stay a call.
            node = super().generic_visit(node)
            node.call = call  # type: ignore[attr-defined]
            return node
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, name="_paced")
        elif isinstance(node, nodes.Concat):
            return _filtered(nodes.List(node.nodes), name="_concatenated")
        elif isinstance(node, nodes.Output):
            node.nodes = [part if _is_text(part) else _filtered(part, name="_printed") for part in node.nodes]
        elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and _is_simple(node):
            return _filtered(node.node.node, nodes.Const(node.node.attr), *node.args, name="_method")
        elif isinstance(node, nodes.Compare) and all(map(_is_quick, node.ops)):
            return node
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            return _filtered(node, name="_sliced")
        elif isinstance(node, (nodes.List, nodes.Dict, nodes.Tuple, nodes.Compare)):
            return node if getattr(node, "ctx", "load") != "load" else _filtered(node, name="_charged")
        return node


def _filtered(node: nodes.Node, *arguments: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, list(arguments), [], None, None, lineno=node.lineno)


def _terms(node: nodes.Node) -> Iterator[nodes.Node]:
    if isinstance(node, nodes.Add):
        yield from _terms(node.left)
        yield node.right
    else:
        yield node


def _is_text(node: nodes.Node) -> bool:
    return isinstance(node, nodes.TemplateData) or (isinstance(node, nodes.Const) and type(node.value) is str)


def _is_simple(call: nodes.Call) -> bool:
    return (
        getattr(call.node, "attr", "") in SIMPLE_METHODS
        and not (call.kwargs or call.dyn_args or call.dyn_kwargs)
        and all(isinstance(given, nodes.Const) and len(str(given.value)) < _SHORT for given in call.args)
    )


def _is_quick(operand: nodes.Operand) -> bool:
    """Say whether a comparison takes no longer than the template is long."""
    return operand.op not in ("in", "notin") and isinstance(operand.expr, nodes.Const)
