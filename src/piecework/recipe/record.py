"""The two building blocks of a recipe: frozen records, and content that is parsed on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from piecework.cache import cached, digest
from piecework.files import TextFile

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_: object) -> Callable[[type], type]:
        return lambda cls: cls


T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")

_MISSING = object()


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass that costs nothing to define: fifty real ones take longer than a whole load."""

    fields: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, object]] = {}
    _required: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.fields = (*cls.fields, *cls.__annotations__)
        cls._defaults = {name: getattr(cls, name, _MISSING) for name in cls.fields}
        cls._required = tuple(name for name in cls.fields if not hasattr(cls, name))
        type.__setattr__(cls, "__match_args__", cls.fields)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        values = vars(self)
        values.update(self._defaults)  # First, as the order of the fields is part of the hash and the repr.
        if args:
            values.update(zip(self.fields, args, strict=False))
        values.update(kwargs)
        if len(values) > len(self.fields) or len(args) > len(self.fields):
            raise TypeError(f"{type(self).__name__} takes only {', '.join(self.fields)}")
        for name in self._required:
            if values[name] is _MISSING:
                raise TypeError(f"{type(self).__name__} needs {name}")

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return type(self)(**{**vars(self), **changes})

    def is_default(self, name: str) -> bool:
        """Say whether a field has a default, and has that value."""
        return bool(getattr(self, name) == self._defaults[name])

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

    A reader that has checked the content in native code leaves what it built in `tables`. The engine takes
    them out, and then has no need of the value.
    """

    def __init__(self, digest: str, parse: Callable[[], T_co]) -> None:
        self.digest = digest
        self._parse = parse
        self._parsed: list[T_co] = []
        self.tables: dict[str, bytes] = {}

    @staticmethod
    def of(value: T) -> Lazy[T]:
        """Wrap plain data that is already at hand."""
        return Lazy(digest(repr(value)), lambda: value)

    @staticmethod
    def read(
        file: TextFile,
        reading: str,
        parse: Callable[[TextFile], T],
        read_tables: Callable[[TextFile], dict[str, bytes]] = lambda file: {},
    ) -> Lazy[T]:
        """Return a file's content. It is parsed when needed, and now if it has never been found sound.

        `reading` must tell apart all the ways in which the same bytes are parsed. `read_tables` is a quicker
        way to find the file sound, and returns no tables where it cannot.
        """
        key = digest(reading, file.data)
        fresh: dict[str, T] = {}
        content = Lazy(key, lambda: fresh.pop(key, None) or parse(file))

        def check() -> bytes:
            content.tables = read_tables(file)
            if not content.tables:
                fresh[key] = parse(file)
            return b""

        cached("sound", key, check)
        return content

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
