"""The kinds of attribute whose values a tokenizer's state holds."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from piecework.arguments import as_id
from piecework.errors import UsageError
from piecework.recipe.normalizers import Lowercase
from piecework.tokenizer.added_tokens import Token, as_token
from piecework.tokenizer.settings import stage_options
from piecework.tokenizer.state import HasState, TokenizerState, state_of

T = TypeVar("T")


class _Attribute(Generic[T]):
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tokenizer: HasState, owner: type | None = None) -> T:
        return self if tokenizer is None else self._value(state_of(tokenizer))

    def _value(self, state: TokenizerState) -> T:
        raise NotImplementedError


class Role(_Attribute[str | None]):
    """The token that plays this role, or None. Assigning one does not add it to the vocabulary."""

    def _value(self, state: TokenizerState) -> str | None:
        return state.special.roles.get(self._name)

    def __set__(self, tokenizer: HasState, token: Token | None) -> None:
        state = state_of(tokenizer)
        state.set_special(
            state.special.with_role(self._name, None if token is None else str(as_token(token)))
        )


class RoleId(_Attribute[int | None]):
    """The id of the token that plays this role, or None. It can be assigned."""

    def _value(self, state: TokenizerState) -> int | None:
        return state.role_id(self._name.removesuffix("_id"))

    def __set__(self, tokenizer: HasState, id_: int | None) -> None:
        state = state_of(tokenizer)
        token = None if id_ is None else token_with_id(state, id_, self._name)
        state.set_special(state.special.with_role(self._name.removesuffix("_id"), token))


def token_with_id(state: TokenizerState, id_: int, attribute: str) -> str:
    """Return the token for an id that is assigned to an attribute."""
    token = state.token_of(as_id(id_))
    if token is None or state.id_or_unknown(token) != id_:
        raise UsageError(f"No token has the id {id_}, so it cannot be {attribute}.")
    return token


class FixedOption(_Attribute[Any]):
    """An option that is fixed once the tokenizer is made. Assigning another value fails."""

    def _value(self, state: TokenizerState) -> Any:
        if self._name in state.options:
            return state.options[self._name]
        if self._name == "do_lower_case" and Lowercase() in state.stages.normalizers:
            return True
        return stage_options(state.stages).get(self._name, None if self._name == "strip_accents" else False)

    def __set__(self, tokenizer: HasState, value: object) -> None:
        if value != self.__get__(tokenizer):
            raise UsageError(
                f"{self._name} cannot be changed. Load the tokenizer with {self._name}={value!r}."
            )


class Derived(Generic[T]):
    """As `cached_property`, but kept in the state, so that no pickle or copy takes it for the user's."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self.fget = make
        self.__doc__ = make.__doc__

    def __get__(self, tokenizer: HasState, owner: type | None = None) -> T:
        if tokenizer is None:
            return self
        values: dict[str, T] = state_of(tokenizer).derived
        if (name := self.fget.__name__) not in values:
            values[name] = self.fget(tokenizer)
        return values[name]
