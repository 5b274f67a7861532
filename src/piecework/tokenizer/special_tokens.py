"""Special tokens, and the roles that they play: `pad_token`, `eos_token` and so on."""

from collections.abc import Mapping
from typing import Any

from piecework.errors import InputTypeError, UsageError
from piecework.recipe.record import Record
from piecework.tokenizer.added_tokens import Token, as_token

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
LISTS = ("additional_special_tokens", "extra_special_tokens")
"""Two names for the special tokens without a role. The second may also be a dict of a model's own roles."""


class SpecialTokens(Record):
    """The token for each role that is set, in the usual order, and the special tokens without one."""

    roles: Mapping[str, str]
    listed: tuple[str, ...]

    @property
    def own_roles(self) -> dict[str, str]:
        """The roles that only this model has, such as `image_token`."""
        return {role: token for role, token in self.roles.items() if role not in ROLES}

    def with_role(self, role: str, token: str | None) -> "SpecialTokens":
        """Return a copy in which `token`, or none, plays `role`."""
        roles = {**dict.fromkeys(ROLES), **self.roles, role: token}
        return self.replace(roles={name: token for name, token in roles.items() if token is not None})

    def as_keywords(self) -> dict[str, Any]:
        """Return the keywords that give a new tokenizer these special tokens."""
        return {
            **{role: self.roles.get(role) for role in ROLES},
            "additional_special_tokens": list(self.listed),
            "extra_special_tokens": self.own_roles,
        }

    def updated(
        self, changes: Any, replaces: bool, empty_replaces: bool
    ) -> tuple["SpecialTokens", list[Token]]:
        """Return what the argument of `add_special_tokens` makes of these, and the tokens to add."""
        if not isinstance(changes, Mapping):
            raise InputTypeError('add_special_tokens takes a dict, like {"pad_token": "<pad>"}.')
        special = self
        tokens: list[Token] = []
        for key, value in changes.items():
            if key in LISTS:
                kept = () if replaces and (value or empty_replaces) else special.listed
                known = set(kept)
                new = [token for token in token_list(key, value) if str(token) not in known]
                special = special.replace(listed=(*kept, *map(str, new)))
                tokens += new
            elif key in ROLES or key in self.roles:
                tokens.append(as_token(value, special=True))
                special = special.with_role(key, str(tokens[-1]))
            else:
                raise UsageError(f"{key!r} is not a role. Choose from {', '.join((*ROLES, LISTS[0]))}.")
        return special, tokens


def take_special_tokens(keywords: dict[str, Any], cls: type) -> tuple[SpecialTokens, list[Token]]:
    """Take the special tokens out of the `keywords` for a `cls`. They come as given too, in order."""
    roles = {role: keywords.pop(role, None) for role in ROLES}
    listed: list[Token] = []
    for name in LISTS:
        value = keywords.pop(name, None)
        if isinstance(value, Mapping):
            roles.update(value)
        elif value:
            listed = token_list(name, value)
    tokens = {role: as_token(token, special=True) for role, token in roles.items() if token is not None}
    for role in tokens.keys() - ROLES:
        if not isinstance(role, str) or role.startswith("_") or hasattr(cls, role):
            raise UsageError(f"{role!r} cannot be the name of a special token.")
    in_order = (*ROLES, *sorted(tokens.keys() - ROLES))
    names = {role: str(tokens[role]) for role in in_order if role in tokens}
    return SpecialTokens(names, tuple(map(str, listed))), [*tokens.values(), *listed]


def token_list(name: str, value: Any) -> list[Token]:
    """Check the list of special tokens that is given for `name`."""
    if not isinstance(value, list | tuple):
        raise InputTypeError(f"{name} must be a list of tokens, not {type(value).__name__}.")
    return [as_token(token, special=True) for token in value]
