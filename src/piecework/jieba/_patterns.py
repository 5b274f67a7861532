"""jieba's `re_*` patterns. Programs may read them, but the native loops would not follow a new one."""

import re
import sys
from types import ModuleType

from piecework.errors import UnsupportedError

HAN = "\u4e00-\u9fd5"
WHITESPACE = "(\r\n|\\s)"


class _FixedPattern:
    """Compiled when it is asked for, as a class of all ideographs takes milliseconds."""

    def __init__(self, name: str, source: str) -> None:
        self._name, self._source = name, source

    def __get__(self, module: object, owner: object = None) -> re.Pattern[str]:
        return re.compile(self._source)

    def __set__(self, module: ModuleType, pattern: object) -> None:
        if pattern != re.compile(self._source):
            raise UnsupportedError(
                f"{module.__name__}.{self._name} cannot be changed. If that is for words with spaces or "
                "symbols, delete the assignment: piecework finds every word that is added."
            )


def publish(module: str, **sources: str) -> None:
    """Give the module of this name patterns that cannot be replaced."""
    patterns = {name: _FixedPattern(name, source) for name, source in sources.items()}
    sys.modules[module].__class__ = type("module", (ModuleType,), patterns)
