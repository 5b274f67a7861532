"""Turn columns into NumPy arrays, and those into torch's or Paddle's tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from piecework import _native
from piecework.calls.plan import TensorKind
from piecework.errors import UsageError
from piecework.extras import require

_LIBRARIES: dict[TensorKind, str] = {"np": "numpy", "pt": "torch", "pd": "paddle"}
_CONSTRUCTORS = {"np": "asarray", "pt": "tensor", "pd": "to_tensor"}


@cache
def _library(kind: TensorKind) -> Any:
    return require(_LIBRARIES[kind], f"return_tensors={kind!r}")


@cache
def allocator() -> Callable[[tuple[int, ...]], Any]:
    """Return what makes an unset int64 array of a shape, for native code to fill."""
    numpy = _library("np")
    return partial(numpy.empty, dtype=numpy.dtype(numpy.int64))


def kind_of(value: object) -> TensorKind | None:
    """Return the library that an array or a tensor belongs to, without importing any."""
    packages = {cls.__module__.partition(".")[0] for cls in type(value).__mro__}
    return next((kind for kind, library in _LIBRARIES.items() if library in packages), None)


def convert(columns: Mapping[str, Any], kind: TensorKind) -> dict[str, Any]:
    """Return each column as a tensor. For NumPy, rows of unequal length give an array of arrays."""
    array_type, library = _library("np").ndarray, _library(kind)
    return {
        name: _from_array(library, column, kind)
        if type(column) is array_type
        else _from_python(name, column, kind)
        for name, column in columns.items()
    }


def _from_array(library: Any, array: Any, kind: TensorKind) -> Any:
    return array if kind == "np" else library.from_numpy(array) if kind == "pt" else library.to_tensor(array)


def _from_python(name: str, column: Any, kind: TensorKind) -> Any:
    library, numpy = _library(kind), _library("np")
    if kind_of(column) == kind:
        return column
    try:
        if isinstance(column, list):
            array = _native.array_of_lists(column, allocator()) if column else allocator()((0,))
            if array is not None:
                return _from_array(library, array, kind)
            if kind == "np" and isinstance(column[0], list | tuple | numpy.ndarray):
                return _array_of_rows(numpy, column)
            if kind_of(column[0]):
                return _from_array(library, numpy.array([numpy.asarray(row) for row in column]), kind)
        return getattr(library, _CONSTRUCTORS[kind])(column)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"Cannot make a tensor of {name!r}: it must hold numbers, in rows of one length. "
            "Pass padding=True, and perhaps truncation=True."
        ) from error


def _array_of_rows(numpy: Any, rows: list[Any]) -> Any:
    if len({len(row) for row in rows}) == 1:
        return numpy.asarray(rows)
    array = numpy.empty(len(rows), dtype=object)
    for index, row in enumerate(rows):
        array[index] = numpy.asarray(row, dtype=None if len(row) else numpy.int64)
    return array
