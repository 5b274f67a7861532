"""Run chat templates in Jinja's immutable sandbox, with transformers' additions and within a `Budget`."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import datetime
from functools import cache, lru_cache, wraps
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import MAX_RANGE, ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from piecework.chat.budget import Budget
from piecework.chat.segments import Segment, segments_of
from piecework.errors import LimitError, PieceworkError, UsageError

MAX_TEMPLATE_LENGTH = 1 << 18


class ChatTemplateError(UsageError, jinja2.TemplateError):
    """A template is faulty, or rejects the conversation."""


class _Rendering:
    """How far a template has come, and the spans of its `{% generation %}` blocks."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.budget = Budget(variables)
        self.length = 0
        self.generated: list[tuple[int, int]] = []


_current: ContextVar[_Rendering] = ContextVar("rendering")


def render(source: str, variables: dict[str, Any]) -> list[Segment]:
    """Run a template on plain data."""
    template = _compile(source)[0]
    rendering = _Rendering(variables)
    previous = _current.set(rendering)
    try:
        parts = []
        for part in template.generate(variables):
            parts.append(part)
            rendering.length += len(part)
            rendering.budget.allow(rendering.length)
    except RecursionError:
        raise LimitError("The chat template was stopped: its macros nest too deeply.") from None
    except PieceworkError:
        raise
    except Exception as error:
        raise ChatTemplateError(f"The chat template failed: {type(error).__name__}: {error}") from error
    finally:
        _current.reset(previous)
    return segments_of("".join(parts), rendering.generated)


def literals(source: str) -> frozenset[str]:
    """Return the pieces of text that a template spells out."""
    return _compile(source)[1]


@lru_cache(maxsize=32)
def _compile(source: str) -> tuple[jinja2.Template, frozenset[str]]:
    if len(source) > MAX_TEMPLATE_LENGTH:
        raise LimitError(f"A chat template can have {MAX_TEMPLATE_LENGTH:,} characters, not {len(source):,}.")
    try:
        tree = _sandbox().parse(source)
        texts = {node.data for node in tree.find_all(nodes.TemplateData)}
        texts |= {node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)}
        return _sandbox().from_string(_Metering().visit(tree).set_environment(_sandbox())), frozenset(texts)
    except jinja2.TemplateSyntaxError as error:
        raise ChatTemplateError(
            f"The chat template is faulty in line {error.lineno}: {error.message}"
        ) from None
    except (RecursionError, SyntaxError, MemoryError) as error:  # the last two from Python's own parser
        raise LimitError(f"The chat template cannot be compiled: {error}") from None


class _Metering(NodeTransformer):
    """Pass loops, and the values that Jinja makes without asking the sandbox, through the budget."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, "_paced")
        elif isinstance(node, nodes.Concat):
            return _filtered(nodes.List(node.nodes), "_concatenated")
        elif isinstance(node, nodes.Output):
            node.nodes = [_filtered(part, "_printed") for part in node.nodes]
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            return _filtered(node, "_sliced")
        elif isinstance(node, (nodes.List, nodes.Dict, nodes.Tuple, nodes.Compare)):
            return node if getattr(node, "ctx", "load") != "load" else _filtered(node, "_charged")
        return node


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _budget() -> Budget:
    """Outside a rendering this raises, which keeps Jinja from folding constants without limits."""
    return _current.get().budget


def _sliced(value: Any) -> Any:
    _budget().spend(len(value))
    return value


def _printed(value: Any) -> str:
    return _budget().charged(str(value))


def _concatenated(parts: Iterable[object]) -> str:
    texts, size = [], 0
    for part in parts:
        texts.append(str(part))
        size += len(texts[-1])
        _budget().allow(size)
    return _budget().charged("".join(texts))


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a filter or a test. Some are given the context or the environment before their subject."""
    first = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        budget, subject, rest = _budget(), args[first], args[first + 1 :]
        if name in ("join", "sum"):
            subject = budget.charged(list(subject))
        ordered = sorted(kwargs, key=lambda key: key not in ("old", "d"))
        budget.allow_call(name, subject, (*rest, *(kwargs[key] for key in ordered)))
        return budget.charged(function(*args[:first], subject, *rest, **kwargs))

    return call


class _GenerationTag(Extension):
    """`{% generation %}...{% endgeneration %}` marks what the assistant says."""

    tags = {"generation"}  # noqa: RUF012 (Jinja declares it so)

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_record"), [], [], body, lineno=line)

    def _record(self, caller: Callable[[], str]) -> str:
        text, rendering = caller(), _current.get()
        rendering.generated.append((rendering.length, rendering.length + len(text)))
        return text


class _Namespace(Namespace):
    """Keeps a template from planting hooks for Python or Jinja, and from printing what is not weighed."""

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise ChatTemplateError(f"A chat template may not set {name!r} on a namespace.")
        super().__setitem__(name, value)

    def __repr__(self) -> str:
        return "<Namespace>"


class _Dict:
    """`dict`, without the class's unbound methods, which would change a mapping."""

    fromkeys = staticmethod(dict.fromkeys)

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    if indent is None and separators is None:
        return encoder.encode(value)
    _budget().allow(1000 * (indent if isinstance(indent, int) else len(indent or "")))
    return _concatenated(encoder.iterencode(value))


def _raise_exception(message: object) -> NoReturn:
    raise ChatTemplateError(str(message))


def _strftime_now(form: str) -> str:
    _budget().allow(256 * len(form))  # the most that Python lets the result grow
    return datetime.now().strftime(form)


def _range(*bounds: int) -> range:
    numbers = range(*bounds)
    if numbers[MAX_RANGE:]:
        raise LimitError(f"The chat template was stopped: it makes a range of over {MAX_RANGE:,} numbers.")
    return numbers


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})
    concat = staticmethod(_concatenated)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        budget = _budget()
        budget.allow_operator(operator, left, right)
        return budget.charged(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget = _budget()
        method = getattr(function, "__wrapped__", function)  # Jinja wraps str.format
        subject = getattr(method, "__self__", None)
        if isinstance(subject, (str, bytes, int)):
            name = method.__name__.removesuffix("_map")
            if name == "join" and args:
                args = (list(args[0]), *args[1:])
                budget.allow_call(name, budget.charged(args[0]), (subject,))
            else:
                given = (value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars"))
                budget.allow_call(name, subject, (*args, *given))
        elif isinstance(function, jinja2.runtime.LoopContext) and args:  # a recursive loop
            args = (budget.paced(args[0]), *args[1:])
        return budget.charged(super().call(context, function, *args, **kwargs))


def _paced(items: Iterable[Any]) -> Iterator[Any]:
    return _budget().paced(items)


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols], optimized=False
    )
    sandbox.filters["tojson"] = _to_json
    tables: list[dict[str, Any]] = [sandbox.filters, sandbox.tests]
    for table in tables:
        table.update({name: _metered(name, function) for name, function in table.items()})
    sandbox.filters.update(
        _charged=lambda value: _budget().charged(value),
        _concatenated=_concatenated,
        _paced=_paced,
        _printed=_printed,
        _sliced=_sliced,
    )
    del sandbox.globals["lipsum"]
    sandbox.globals.update(
        dict=_Dict(),
        namespace=_Namespace,
        raise_exception=_raise_exception,
        range=_range,
        strftime_now=_strftime_now,
    )
    return sandbox
