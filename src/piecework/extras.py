"""Import optional dependencies, or say how to install them."""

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
