"""Run chat templates in Jinja's immutable sandbox, with transformers' additions and within a `Budget`."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import datetime
from functools import cache, lru_cache, partial, wraps
from itertools import repeat
from time import time
from typing import Any, NamedTuple, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import MAX_RANGE, ImmutableSandboxedEnvironment
from jinja2.utils import Namespace, missing

from piecework import _native
from piecework.chat import syntax
from piecework.chat.budget import ESTIMATED, Budget
from piecework.errors import LimitError, PieceworkError, UsageError

MAX_TEMPLATE_LENGTH = 1 << 18

# Filters and tests that make nothing, and take no time whatever they are given.
_INSTANT = frozenset(
    {"boolean", "count", "default", "defined", "false", "iterable", "length", "mapping", "none", "number"}
    | {"sequence", "string", "true", "undefined"}
)
_DICT_ATTRIBUTES = frozenset(dir(dict))
_MISSING = repeat(missing).__next__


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


class _Rendering(Budget):
    """If `{% generation %}` blocks are recorded: how far a template has come, and their spans."""

    length = 0
    generated: list[tuple[int, int]]

    def measured(self, parts: Iterable[str]) -> Iterator[str]:
        for part in parts:
            self.length += len(part)
            yield part


_current: ContextVar[_Rendering] = ContextVar("rendering")
_budget = _current.get
_charged, _concatenated, _printed, _ticked = (
    _native.template_step(name, _current) for name in ("charged", "concatenated", "printed", "ticked")
)


def render(source: str, variables: dict[str, Any], records_generation: bool = False) -> Rendered:
    """Run a template on plain data."""
    template = (compiled(source, True) if records_generation else compiled(source)).template
    rendering = _Rendering(variables)
    rendering.generated = []
    previous = _current.set(rendering)
    try:
        parts = template.root_render_func(_context(template, variables))
        text = _concatenated(rendering.measured(parts) if records_generation else parts)
    except RecursionError:
        raise LimitError("The chat template was stopped: its macros nest too deeply.") from None
    except PieceworkError:
        raise
    except Exception as error:
        raise ChatTemplateError(f"The chat template failed: {type(error).__name__}: {error}") from error
    finally:
        _current.reset(previous)
    return Rendered(text, rendering.generated)


def _context(template: jinja2.Template, variables: dict[str, Any]) -> Context:
    names = defaultdict(_MISSING, template.environment.globals)
    names.update(variables)
    context = Context(template.environment, names, None, template.blocks)
    if not template.blocks:  # Nothing is assigned to the context, so a name is one look-up in C.
        context.resolve_or_missing = names.__getitem__  # type: ignore[assignment, method-assign]
    return context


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
        template.root_render_func.__globals__.update(_STEPS)
        return Compiled(template, literals, sought, marks)
    except jinja2.TemplateSyntaxError as error:
        raise ChatTemplateError(
            f"The chat template is faulty in line {error.lineno}: {error.message}"
        ) from None
    except (RecursionError, SyntaxError, MemoryError) as error:  # the last two from Python's own parser
        raise LimitError(f"The chat template cannot be compiled: {error}") from None


def _added(total: Any, *terms: Any) -> Any:
    """Return `a + b + ...`."""
    for term in terms:
        are_lists = type(total) is type(term) is list
        total = _budget().joined(total, term) if are_lists else _charged(total + term)
    return total


def _attribute(subject: Any, name: str) -> Any:
    if type(subject) is dict and name not in _DICT_ATTRIBUTES and name not in subject:
        return jinja2.Undefined(None, subject, name)
    return _sandbox().getattr(subject, name)


def _method(context: Context, name: str, subject: Any, *arguments: Any) -> Any:
    return _sandbox().call(context, _sandbox().getattr(subject, name), *arguments)


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a filter or a test. Some are given the context or the environment before their subject."""
    first = int(hasattr(function, "jinja_pass_arg"))

    def estimated(*args: Any, **kwargs: Any) -> Any:
        budget, subject, rest = _budget(), args[first], args[first + 1 :]
        if name in ("join", "sum"):
            subject = _charged(list(subject))
        ordered = sorted(kwargs, key=lambda key: key not in ("old", "d"))
        budget.allow_call(name, subject, (*rest, *(kwargs[key] for key in ordered)))
        return function(*args[:first], subject, *rest, **kwargs)

    run = estimated if name in ESTIMATED else function
    run_bare = function if name == "trim" else run

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        _budget()  # Outside a rendering this raises, which keeps Jinja from folding constants without limits.
        return _charged(run(*args, **kwargs) if kwargs or len(args) > 1 else run_bare(*args))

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

    __getattribute__ = object.__getattribute__  # Its fields are plain attributes, which are quick to read.

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise ChatTemplateError(f"A chat template may not set {name!r} on a namespace.")
        self.__dict__[name] = value

    def __repr__(self) -> str:
        return "<Namespace>"


class _Dict:
    """`dict`, without the class's unbound methods, which would change a mapping."""

    fromkeys = staticmethod(dict.fromkeys)

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)


_PLAIN_JSON = json.JSONEncoder(ensure_ascii=False)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    is_flat = indent is None and separators is None
    if is_flat and not ensure_ascii and not sort_keys:
        return _PLAIN_JSON.encode(value)
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    if is_flat:
        return encoder.encode(value)
    _budget().allow(1000 * (indent if isinstance(indent, int) else len(indent or "")))
    return str(_concatenated(encoder.iterencode(value)))


def _raise_exception(message: object) -> NoReturn:
    raise ChatTemplateError(str(message))


def _strftime_now(form: str) -> str:
    if len(form) < 64 and "f" not in form:  # %f shows microseconds
        return _shown_time(form, int(time()))
    _budget().allow(256 * len(form))  # the most that Python lets the result grow
    return datetime.now().strftime(form)


@lru_cache(maxsize=8)
def _shown_time(form: str, second: int) -> str:
    return datetime.fromtimestamp(second).strftime(form)


def _range(*bounds: int) -> range:
    numbers = range(*bounds)
    if numbers[MAX_RANGE:]:
        raise LimitError(f"The chat template was stopped: it makes a range of over {MAX_RANGE:,} numbers.")
    return numbers


class _Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = syntax.Generator
    intercepted_binops = frozenset({"*", "**", "%"})
    concat = staticmethod(_concatenated)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        budget = _budget()
        budget.allow_operator(operator, left, right)
        return _charged(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is Macro or function is _Namespace or function is _strftime_now:
            kwargs.pop("_loop_vars", None)
            kwargs.pop("_block_vars", None)
            given: Any = (context.eval_ctx, *args) if type(function) is Macro else args
            return _charged(function(*given, **kwargs))
        budget = _budget()
        method = getattr(function, "__wrapped__", function)  # Jinja wraps str.format
        subject = getattr(method, "__self__", None)
        if isinstance(subject, (str, bytes, int)):
            name = method.__name__.removesuffix("_map")
            if name == "join" and args:
                args = (list(args[0]), *args[1:])
                budget.allow_call(name, _charged(args[0]), (subject,))
            else:
                named = (value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars"))
                budget.allow_call(name, subject, (*args, *named))
        elif isinstance(function, LoopContext) and args:  # a recursive loop
            args = (map(_ticked, args[0]), *args[1:])
        return _charged(super().call(context, function, *args, **kwargs))


_STEPS = {
    "step_added": _native.template_step("added", _current, _added),
    "step_attribute": _native.template_step(
        "attribute", _current, _attribute, _DICT_ATTRIBUTES, _Namespace, LoopContext
    ),
    "step_charged": _charged,
    "step_concat": _concatenated,
    "step_method": _native.template_step("method", _current, _method),
    "step_paced": partial(map, _ticked),
    "step_printed": _printed,
    "step_sliced": lambda value: _budget().sliced(value),
    "step_unset": lru_cache(1024)(lambda name: jinja2.Undefined(name=name)),
}
"""What `syntax.Generator` calls."""


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols], optimized=False
    )
    sandbox.filters["tojson"] = _to_json
    tables: list[dict[str, Any]] = [sandbox.filters, sandbox.tests]
    for table in tables:
        table.update({name: _metered(name, call) for name, call in table.items() if name not in _INSTANT})
    sandbox.filters["string"] = _metered("string", sandbox.filters["string"])  # only the test is instant
    del sandbox.globals["lipsum"]
    sandbox.globals.update(
        dict=_Dict(),
        namespace=_Namespace,
        raise_exception=_raise_exception,
        range=_range,
        strftime_now=_strftime_now,
    )
    return sandbox
