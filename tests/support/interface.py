"""Describe all that programs and stored recipes rely on, as facts by name.

An addition only adds facts, and a break takes one away.
"""

import inspect
import typing

import typer

import piecework
from piecework import cli, tiktoken
from piecework.formats.stored_recipe import _FORMS, _form, _plain
from piecework.jieba import analyse, finalseg, posseg
from piecework.loading.hub import HUB_OPTIONS
from piecework.loading.table import FAMILIES
from piecework.tokenizer import keywords
from piecework.tokenizer.settings import SETTINGS, STAGE_OPTIONS, TEMPLATE_OPTIONS

MODULES = (
    *(piecework, piecework.results),
    *(piecework.jieba, posseg, analyse, finalseg),
    *(tiktoken, tiktoken.load, tiktoken.model),
)
_PROTOCOLS = ("__call__", "__getitem__", "__iter__", "__len__")
_NOT_CONSTRUCTED = (
    "Tokenizer",
    "Encoding",
    "RankedEncoding",
    "TextStream",
    "CodeLlamaTokenizer",
    "TranslationTokenizer",
    "WhisperTokenizer",
)
"""Users get these from calls. Their constructors take internal things."""


def public_things():
    """Yield each public name with its object, but not what a class inherits from a public one."""
    for module in MODULES:
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module.__name__}.{name}", thing
            if inspect.isclass(thing):
                yield from ((f"{module.__name__}.{name}.{key}", v) for key, v in members(thing).items())


def facts():
    """Return a list of facts for each name."""
    found = {name: _facts_of(thing) for name, thing in public_things()}
    found["piecework.load"] += [f"family {name}" for name in FAMILIES]
    found["piecework.load"] += [
        f"{name}=" for name in (*HUB_OPTIONS, *SETTINGS, *STAGE_OPTIONS, *TEMPLATE_OPTIONS)
    ]
    for name, known in (
        ("__call__", keywords.CallKeywords),
        ("prepare_for_model", keywords.IdKeywords),
        ("pad", keywords.PadKeywords),
    ):
        found[f"piecework.Tokenizer.{name}"] += [f"{key}=" for key in sorted(known.__optional_keys__)]
    return found | _commands() | _stored_records()


def members(cls):
    found = {}
    for base in reversed(cls.__mro__):
        is_public_parent = base is not cls and base.__module__ == "piecework"
        if is_public_parent:
            found.clear()
        elif base.__module__.startswith("piecework"):
            found |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
    return {name: v for name, v in sorted(found.items()) if name[0] != "_" or name in _PROTOCOLS}


def is_constructed(cls):
    is_internal = cls.__name__ in _NOT_CONSTRUCTED and cls.__module__ in ("piecework", "piecework.results")
    return not issubclass(cls, Exception) and not is_internal


def _facts_of(thing):
    if inspect.isclass(thing):
        bases = [base for base in thing.__mro__[1:-1] if base.__module__ in ("builtins", "piecework")]
        return [
            *(f"is {base.__name__}" for base in bases),
            *(parameters(thing) if is_constructed(thing) else ()),
        ]
    if isinstance(thing, classmethod | staticmethod):
        return [type(thing).__name__, *parameters(thing.__func__)]
    if inspect.isfunction(inspect.unwrap(thing)) or inspect.ismethod(thing):
        return parameters(thing)
    if isinstance(thing, property):
        return ["assignable"] if thing.fset else []
    if isinstance(thing, bool | int | str | list):
        return [f"= {thing!r}"]
    return []


def parameters(function):
    given = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    required, found = [], []
    for place, parameter in enumerate(given):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            found.append("*" if parameter.kind is parameter.VAR_POSITIONAL else "**")
            continue
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        found.append(
            f"{'' if parameter.kind is parameter.KEYWORD_ONLY else f'{place}: '}{parameter.name}{default}"
        )
    return [f"requires {len(required)}", *found]


def _commands():
    group = typer.main.get_command(cli._application())
    found = {}
    for name, command in {"": group, **group.commands}.items():
        facts = found[f"$ piecework {name}".strip()] = [f"requires {sum(p.required for p in command.params)}"]
        for place, argument in enumerate(p for p in command.params if p.param_type_name == "argument"):
            facts.append(f"argument {place}{' ...' if argument.nargs == -1 else ''}")
        for option in (p for p in command.params if p.param_type_name == "option"):
            shape = "" if option.is_flag else " VALUE ..." if option.multiple else " VALUE"
            default = (
                "" if option.default is None else f" = {getattr(option.default, 'value', option.default)}"
            )
            facts += [f"{flag}{shape}{default}" for flag in (*option.opts, *option.secondary_opts)]
            if "|" in (option.metavar or ""):
                facts += [f"{option.opts[0]} {choice}" for choice in option.metavar.split("|")]
    return found


def _stored_records():
    """A pickle names records and their fields, and leaves out each field that has its default."""
    found = {}
    for record in _FORMS:
        tag, fields = _form(record)
        facts = found[f"stored {tag}"] = [f"requires {len(record._required)}"]
        for key, name in fields.items():
            facts.append(key if name in record._required else f"{key}={_plain(getattr(record, name))!r}")
            if typing.get_origin(kind := record.__annotations__[name]) is typing.Literal:
                facts += [f"{key} {value}" for value in typing.get_args(kind)]
    return found
