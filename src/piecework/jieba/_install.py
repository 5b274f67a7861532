"""Serve `import jieba` from this package."""

import sys
import warnings
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from piecework.engine.dictionary import jieba_folder
from piecework.stored import public

_PREFIX = "piecework."


class _Aliases:
    """A finder and a loader. Python would otherwise run our files again under jieba's names."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not _is_jiebas(name):
            return None
        from importlib.util import find_spec

        own = find_spec(_PREFIX + name)
        return own and ModuleSpec(name, self, origin=own.origin)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _alias(module.__name__)  # an import returns what it then finds in `sys.modules`


_ALIASES = _Aliases()


@public("piecework.jieba")
def install() -> None:
    """Make every later `import jieba` in this process, and those of its submodules, give piecework's.

    It warns if jieba was imported before, as the code that did so keeps the original.
    """
    if _ALIASES in sys.meta_path:
        return
    jieba_folder()  # raises before anything has changed
    if sys.modules.get("jieba") not in (None, sys.modules[_PREFIX + "jieba"]):
        warnings.warn(
            "jieba was imported before piecework.jieba.install(). The code that imported it keeps the "
            "original, with its own user words. Call install() first.",
            RuntimeWarning,
            stacklevel=2,
        )
    for name in filter(_is_jiebas, list(sys.modules)):
        del sys.modules[name]
    sys.meta_path.insert(0, _ALIASES)
    _alias("jieba")


def _alias(name: str) -> None:
    """Submodules go along, or importing `analyse.tfidf` would replace the function of that name."""
    module = import_module(_PREFIX + name)
    if hasattr(module, "__path__"):  # Sphinx, for one, looks for dict.txt beside it
        module.__file__ = str(Path(jieba_folder(), *name.split(".")[1:], "__init__.py"))
    sys.modules[name] = module
    for own in list(sys.modules):
        if own.rpartition(".")[0] == module.__name__:
            _alias(own.removeprefix(_PREFIX))


def _is_jiebas(name: str) -> bool:
    return name.partition(".")[0] == "jieba"
