"""Read and rewrite a template's syntax tree. The steps that are put in here are the sandbox's."""

from collections.abc import Iterator
from typing import Any

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.visitor import NodeTransformer

_SEARCHES = frozenset({"split", "startswith", "endswith"})
_SHORT = 32

# With short constants for arguments, these take linear time and make nothing much larger than their subject.
_SIMPLE_METHODS = frozenset({"endswith", "get", "items", "lstrip", "rstrip", "split", "startswith", "strip"})
_TYPE_TESTS = {
    "defined": "(not isinstance(..., Undefined))",
    "string": "isinstance(..., str)",
    "undefined": "isinstance(..., Undefined)",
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
            return _step("added", node, *map(self.visit, _terms(node)))
        if isinstance(node, nodes.CallBlock):
            if is_generation(node) and not self._records_generation:
                return self.generic_visit(nodes.Scope(node.body, lineno=node.lineno))
            call = node.call  # It has to stay a call.
            node = super().generic_visit(node)
            node.call = call  # type: ignore[attr-defined]
            return node
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            node.iter = _step("paced", node, node.iter)
        elif isinstance(node, nodes.Concat):
            return _step("concat", node, nodes.Tuple(node.nodes, "load"))
        elif isinstance(node, nodes.Output):
            node.nodes = [part if _is_text(part) else _step("printed", part, part) for part in node.nodes]
        elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and _is_simple(node):
            subject, name = node.node.node, nodes.Const(node.node.attr)
            return _step("method", node, nodes.ContextReference(), name, subject, *node.args)
        elif isinstance(node, nodes.Compare) and all(map(_is_quick, node.ops)):
            return node
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            return _step("sliced", node, node)
        elif isinstance(node, (nodes.List, nodes.Dict, nodes.Tuple, nodes.Compare)):
            return node if getattr(node, "ctx", "load") != "load" else _step("charged", node, node)
        return node


class Generator(CodeGenerator):
    """Writes a template as Python, in which steps are calls of globals that no template can name."""

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if not isinstance(node.node, nodes.EnvironmentAttribute):
            super().visit_Call(node, frame, forward_caller=forward_caller)
            return
        self.write(f"step_{node.node.name}(")
        for argument in node.args:
            self.visit(argument, frame)
            self.write(", ")
        self.write(")")

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        self.visit(_step("attribute", node, node.node, nodes.Const(node.attr)), frame)

    def visit_Name(self, node: nodes.Name, frame: Frame) -> None:
        if node.ctx != "load":
            super().visit_Name(node, frame)
            return
        variable = frame.symbols.ref(node.name)
        self.write(f"(step_unset({node.name!r}) if {variable} is missing else {variable})")

    def visit_Test(self, node: nodes.Test, frame: Frame) -> None:
        if node.name not in _TYPE_TESTS or node.args or node.kwargs or node.dyn_args or node.dyn_kwargs:
            super().visit_Test(node, frame)
            return
        before, after = _TYPE_TESTS[node.name].split("...")
        self.write(before)
        self.visit(node.node, frame)
        self.write(after)

    # Jinja copies each assigned variable to the context, where only blocks and other templates read it.

    def push_assign_tracking(self) -> None:
        if self.blocks:
            super().push_assign_tracking()

    def pop_assign_tracking(self, frame: Frame) -> None:
        if self.blocks:
            super().pop_assign_tracking(frame)


def _step(name: str, place: nodes.Node, *arguments: nodes.Node) -> nodes.Call:
    return nodes.Call(nodes.EnvironmentAttribute(name), list(arguments), [], None, None, lineno=place.lineno)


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
        getattr(call.node, "attr", "") in _SIMPLE_METHODS
        and not (call.kwargs or call.dyn_args or call.dyn_kwargs)
        and all(isinstance(given, nodes.Const) and len(str(given.value)) < _SHORT for given in call.args)
    )


def _is_quick(operand: nodes.Operand) -> bool:
    """Say whether a comparison takes no longer than the template is long."""
    return operand.op not in ("in", "notin") and isinstance(operand.expr, nodes.Const)
