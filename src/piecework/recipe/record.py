"""The two building blocks of a recipe: frozen records, and content that is parsed on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from piecework.cache import digest

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_: object) -> Callable[[type], type]:
        return lambda cls: cls


T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass that costs nothing to define: fifty real ones take longer than a whole load."""

    fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.fields = (*cls.fields, *cls.__annotations__)
        type.__setattr__(cls, "__match_args__", cls.fields)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(self.fields, args, strict=False), **kwargs)
        try:
            values = {name: given.pop(name) if name in given else getattr(self, name) for name in self.fields}
        except AttributeError as error:
            raise TypeError(f"{type(self).__name__} needs {error.name}") from None
        if given or len(args) > len(self.fields):
            raise TypeError(f"{type(self).__name__} takes only {', '.join(self.fields)}")
        vars(self).update(values)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return type(self)(**{**vars(self), **changes})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen: use replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
        )


class Lazy(Generic[T_co]):
    """Large content that a digest stands for, so that a load with cached tables never parses it.

    Equal digests must mean equal values. Nobody may change a value.
    """

    def __init__(self, digest: str, parse: Callable[[], T_co]) -> None:
        self.digest = digest
        self._parse = parse
        self._parsed: list[T_co] = []

    @staticmethod
    def of(value: T) -> Lazy[T]:
        """Wrap plain data that is already at hand."""
        return Lazy(digest(repr(value)), lambda: value)

    @property
    def value(self) -> T_co:
        """The content, parsed once and kept."""
        if not self._parsed:
            self._parsed.append(self._parse())
        return self._parsed[0]

    def peek(self) -> T_co:
        """Return the content without keeping it, for a caller that needs it once."""
        return self._parsed[0] if self._parsed else self._parse()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lazy) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Lazy({self.digest})"
