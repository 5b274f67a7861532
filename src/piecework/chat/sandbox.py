"""Run chat templates in Jinja's immutable sandbox, with transformers' additions and within a `Budget`."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from functools import cache, lru_cache, wraps
from typing import Any, NamedTuple, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import MAX_RANGE, ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from piecework.chat import syntax
from piecework.chat.budget import MAX_SIZE, Budget
from piecework.errors import LimitError, PieceworkError, UsageError

MAX_TEMPLATE_LENGTH = 1 << 18

# Filters and tests that make nothing, and take no time whatever they are given.
_INSTANT = frozenset(
    {"boolean", "count", "default", "defined", "false", "iterable", "length", "mapping", "none", "number"}
    | {"sequence", "string", "true", "undefined"}
)
_DICT_ATTRIBUTES = frozenset(dir(dict))


class ChatTemplateError(UsageError, jinja2.TemplateError):
    """A template is faulty, or rejects the conversation."""


class Rendered(NamedTuple):
    """What a template wrote, and the spans of its `{% generation %}` blocks."""

    text: str
    generated: list[tuple[int, int]]


class Compiled(NamedTuple):
    """A template, the pieces of text that it spells out, and those of them that it looks for in others."""

    template: jinja2.Template
    literals: frozenset[str]
    sought: frozenset[str]
    marks_generation: bool


class _Rendering:
    """How far a template has come, and the spans of its `{% generation %}` blocks."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.budget = Budget(variables)
        self.length = 0
        self.generated: list[tuple[int, int]] = []


_current: ContextVar[_Rendering] = ContextVar("rendering")


def render(source: str, variables: dict[str, Any], records_generation: bool = False) -> Rendered:
    """Run a template on plain data."""
    template = (compiled(source, True) if records_generation else compiled(source)).template
    rendering = _Rendering(variables)
    previous = _current.set(rendering)
    try:
        parts = []
        context = Context(
            template.environment, template.environment.globals | variables, None, template.blocks
        )
        for part in template.root_render_func(context):
            parts.append(part)
            rendering.length += len(part)
            if rendering.length > MAX_SIZE:
                rendering.budget.allow(rendering.length)
    except RecursionError:
        raise LimitError("The chat template was stopped: its macros nest too deeply.") from None
    except PieceworkError:
        raise
    except Exception as error:
        raise ChatTemplateError(f"The chat template failed: {type(error).__name__}: {error}") from error
    finally:
        _current.reset(previous)
    return Rendered("".join(parts), rendering.generated)


@lru_cache(maxsize=32)
def compiled(source: str, records_generation: bool = False) -> Compiled:
    """Compile a template."""
    if len(source) > MAX_TEMPLATE_LENGTH:
        raise LimitError(f"A chat template can have {MAX_TEMPLATE_LENGTH:,} characters, not {len(source):,}.")
    try:
        tree = _sandbox().parse(source)
        literals, sought = syntax.literals(tree), syntax.sought(tree)
        marks = any(map(syntax.is_generation, tree.find_all(nodes.CallBlock)))
        metered = syntax.Metering(records_generation).visit(tree)
        template = _sandbox().from_string(metered.set_environment(_sandbox()))
        return Compiled(template, literals, sought, marks)
    except jinja2.TemplateSyntaxError as error:
        raise ChatTemplateError(
            f"The chat template is faulty in line {error.lineno}: {error.message}"
        ) from None
    except (RecursionError, SyntaxError, MemoryError) as error:  # the last two from Python's own parser
        raise LimitError(f"The chat template cannot be compiled: {error}") from None


def _budget() -> Budget:
    """Outside a rendering this raises, which keeps Jinja from folding constants without limits."""
    return _current.get().budget


def _printed(value: Any) -> str:
    return value if type(value) is str else _budget().charged(str(value))


def _concatenated(parts: Iterable[object]) -> str:
    budget, texts, size = _budget(), [], 0
    for part in parts:
        texts.append(text := str(part))
        size += len(text)
        if size > MAX_SIZE:
            budget.allow(size)
    return budget.charged("".join(texts))


def _added(total: Any, *terms: Any) -> Any:
    """Return `a + b + ...`."""
    budget, size = _current.get().budget, 0
    for term in total, *terms:
        if type(term) is not str:
            break
        size += len(term)
    else:
        if size > MAX_SIZE:
            budget.allow(size)
        return budget.charged("".join((total, *terms)))
    for term in terms:
        are_lists = type(total) is type(term) is list
        total = budget.joined(total, term) if are_lists else budget.charged(total + term)
    return total


@jinja2.pass_context
def _method(context: Context, subject: Any, name: str, *arguments: Any) -> Any:
    """Call one of the `SIMPLE_METHODS`, the short way if the subject is of the usual type."""
    if type(subject) is not syntax.SIMPLE_METHODS[name]:
        return _sandbox().call(context, _sandbox().getattr(subject, name), *arguments)
    result = getattr(subject, name)(*arguments)
    return result if name == "get" else _current.get().budget.charged(result)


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
    intercepted_binops = frozenset({"*", "**", "%"})
    concat = staticmethod(_concatenated)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Take a short way for the fields of messages and of namespaces, which hold only what is safe."""
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if type(obj) is _Namespace and attribute[0] != "_":
            with suppress(AttributeError):
                return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        budget = _budget()
        budget.allow_operator(operator, left, right)
        return budget.charged(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget = _budget()
        if function is _strftime_now and len(args) == 1:
            return budget.charged(_strftime_now(*args))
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
        table.update({name: _metered(name, call) for name, call in table.items() if name not in _INSTANT})
    sandbox.filters.update(
        string=_metered("string", sandbox.filters["string"]),  # only the test of that name is instant
        _added=_added,
        _method=_method,
        _charged=lambda value: _budget().charged(value),
        _concatenated=_concatenated,
        _paced=_paced,
        _printed=_printed,
        _sliced=lambda value: _budget().sliced(value),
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
