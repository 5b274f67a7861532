"""Write docs/api.md from the public names' signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from functools import cache
from itertools import pairwise
from pathlib import Path

import piecework
from support import interface

HEAD = """\
# API reference

Every public name, with its signature and docstring. A class lists what it adds to its public parent.
To bring this page up to date, run `scripts/test tests/test_interface.py --record`.
"""


def page():
    parts = [HEAD]
    for module in interface.MODULES:
        parts.append(f"## `{module.__name__}`\n\n{inspect.getdoc(module)}\n")
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)):
                parts.append(f"### `{name}`\n\n{_entry(name, thing)}")
    return "\n".join(parts)


def _entry(name, thing):
    if inspect.isclass(thing):
        return _class(name, thing)
    if inspect.isroutine(thing):
        return f"```py\n{_signature(name, thing)}\n```\n\n{_prose(thing.__doc__)}\n"
    return f"A `{type(thing).__name__}`.\n"


def _class(name, cls):
    if name != cls.__name__:
        return f"Another name for `{cls.__name__}`.\n"
    bases = [b.__name__ for b in cls.__mro__[1:-1] if b.__module__ in ("piecework", "builtins")]
    text = f"```py\n{_signature(name, cls)}\n```\n\n" if interface.is_constructed(cls) else ""
    text += _prose(cls.__doc__) + (f"\n\nIt is a `{'`, a `'.join(bases[:2])}`.\n" if bases else "\n")
    members = [_member(cls, key, value) for key, value in interface.members(cls).items()]
    return text + "".join(f"\n{member}\n" for member in members if member)


def _member(cls, name, value):
    value = getattr(value, "__func__", value)
    if inspect.isfunction(inspect.unwrap(value)):
        head, doc = _signature(name, value, width=None), value.__doc__
    elif type(value).__name__ in ("_tuplegetter", "member_descriptor") or name in _constructor_names(cls):
        return None  # the constructor shows it
    elif hasattr(value, "__get__"):
        head, doc = name, value.__doc__
    else:
        head = name if value is None or isinstance(value, set) else f"{name} = {value!r}"
        doc = _attribute_docs().get((cls.__name__, name))
    return f"- `{head}`" + (f"\n\n{textwrap.indent(_prose(doc), '  ')}" if doc else "")


def _constructor_names(cls):
    return inspect.signature(cls).parameters if interface.is_constructed(cls) else ()


def _signature(name, thing, width=110):
    """From the source where there is one: Python's versions print annotations differently."""
    function = inspect.unwrap(thing.__init__ if inspect.isclass(thing) else thing)
    if _is_written_here(function):
        node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        for listed in (node.args.posonlyargs, node.args.args):
            listed[:] = [given for given in listed if given.arg not in ("self", "cls")]
        arguments = re.sub(r"(: [^=]+)=", r"\1 = ", ast.unparse(node.args))
        result = f" -> {ast.unparse(node.returns)}" if node.returns and not inspect.isclass(thing) else ""
    else:
        arguments, result = ", ".join(inspect.signature(thing).parameters), ""
    line = f"{name}({arguments}){result}"
    if width is None or len(line) <= width:
        return line
    return "{}(\n    {},\n){}".format(name, re.sub(r", (?=\*|\w+: )", ",\n    ", arguments), result)


def _is_written_here(function):
    code = getattr(function, "__code__", None)
    return code is not None and code.co_filename.startswith(str(Path(piecework.__file__).parent))


def _prose(doc):
    """A docstring as Markdown: its "Args:" become a list."""
    text, _, arguments = inspect.cleandoc(doc).partition("Args:\n")
    return text + re.sub(r"(?m)^    (\w+):", r"- `\1`:", arguments)


@cache
def _attribute_docs():
    """Python drops the string below a class's attribute, so read it from the source."""
    trees = (ast.parse(file.read_bytes()) for file in Path(piecework.__file__).parent.rglob("*.py"))
    return {
        (cls.name, above.target.id): below.value.value
        for tree in trees
        for cls in tree.body
        if isinstance(cls, ast.ClassDef)
        for above, below in pairwise(cls.body)
        if isinstance(above, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
