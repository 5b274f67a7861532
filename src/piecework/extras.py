"""Import on demand: optional dependencies, and those of our modules that a load can do without."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from piecework.errors import MissingExtraError

_PACKAGES = {"paddle": "paddlepaddle"}  # PyPI's "paddle" is another project


def require(module: str, purpose: str, extra: str | None = None) -> Any:
    """Return `module`: require("pyarrow", "Reading Parquet", extra="corpus")."""
    try:
        return import_module(module)
    except ImportError as error:
        package = f"'piecework[{extra}]'" if extra else _PACKAGES.get(module, module)
        raise MissingExtraError(
            f"{purpose} needs {module}. Install it with: pip install {package}"
        ) from error


class Deferred:
    """Stands for a module until one of its names is used. An import statement would slow each call."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(import_module(self._module), name)
        return value


def lazy_names(namespace: dict[str, Any], homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module's `__getattr__`. `homes` has the names that each module below `piecework` gives it."""
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> Any:
        if (home := home_of.get(name.partition("/")[0])) is None:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        module = import_module(f"piecework.{home}")
        value = namespace[name] = module if home == name else getattr(module, name)
        return value

    return find
