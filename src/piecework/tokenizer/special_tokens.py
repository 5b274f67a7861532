"""Special tokens, and the roles that they play: `pad_token`, `eos_token_id` and so on."""

from collections.abc import Iterable, Mapping
from typing import Any

from piecework.errors import InputTypeError, UsageError
from piecework.tokenizer.added_tokens import Token, as_token
from piecework.tokenizer.core.vocabulary import Vocabulary

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
LISTS = ("additional_special_tokens", "extra_special_tokens")
"""Two names for the special tokens without a role. The second may also be a dict of a model's own roles."""


class _Role:
    """The token that plays a role, or None. Assigning one does not add it to the vocabulary."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._role = name

    def __get__(self, tokenizer: "SpecialTokens", owner: type) -> str | None:
        return self if tokenizer is None else tokenizer._roles.get(self._role)

    def __set__(self, tokenizer: "SpecialTokens", token: Token | None) -> None:
        tokenizer._assign(self._role, None if token is None else str(as_token(token)))


class _RoleId:
    """The id of the token that plays a role, or None."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._role = name.removesuffix("_id")

    def __get__(self, tokenizer: "SpecialTokens", owner: type) -> int | None:
        if tokenizer is None:
            return self
        token = tokenizer._roles.get(self._role)
        return None if token is None else tokenizer._id_or_unknown(token)

    def __set__(self, tokenizer: "SpecialTokens", id_: int | None) -> None:
        token = None if id_ is None else tokenizer.convert_ids_to_tokens(id_)
        if id_ is not None and tokenizer.convert_tokens_to_ids(token) != id_:
            raise UsageError(f"No token has the id {id_}, so it cannot be {self._role}_id.")
        tokenizer._assign(self._role, token)


class SpecialTokens(Vocabulary):
    """Roles, and the list of further special tokens."""

    bos_token, bos_token_id = _Role(), _RoleId()
    eos_token, eos_token_id = _Role(), _RoleId()
    unk_token, unk_token_id = _Role(), _RoleId()
    sep_token, sep_token_id = _Role(), _RoleId()
    pad_token, pad_token_id = _Role(), _RoleId()
    cls_token, cls_token_id = _Role(), _RoleId()
    mask_token, mask_token_id = _Role(), _RoleId()
    pad_token_type_id = 0

    _roles: dict[str, str]
    _listed: tuple[str, ...]

    def _take_special_tokens(self, keywords: dict[str, Any]) -> list[Token]:
        """Assign the special tokens among `keywords`, remove them from it, and return them in order."""
        roles = {role: keywords.pop(role, None) for role in ROLES}
        listed: list[Token] = []
        for name in LISTS:
            value = keywords.pop(name, None)
            if isinstance(value, Mapping):
                roles.update(value)
            elif value:
                listed = _token_list(name, value)
        tokens = {role: as_token(token, special=True) for role, token in roles.items() if token is not None}
        for role in tokens.keys() - ROLES:
            if not isinstance(role, str) or role.startswith("_") or hasattr(type(self), role):
                raise UsageError(f"{role!r} cannot be the name of a special token.")
        in_order = (*ROLES, *sorted(tokens.keys() - ROLES))
        self._roles = {role: str(tokens[role]) for role in in_order if role in tokens}
        self._listed = tuple(map(str, listed))
        return [*tokens.values(), *listed]

    def _assign(self, role: str, token: str | None) -> None:
        roles = {**dict.fromkeys(ROLES), **self._roles, role: token}
        self._roles = {name: token for name, token in roles.items() if token is not None}

    def _publish_own_roles(self) -> None:
        """Make attributes of roles like `image_token`. A `__getattr__` would slow every call."""
        for role in self._roles.keys() - ROLES:
            vars(self).update({role: self._roles[role], f"{role}_id": self._id_or_unknown(self._roles[role])})

    def _special_tokens(self) -> dict[str, Any]:
        """Return the keywords that give a new tokenizer these special tokens."""
        own_roles = {role: token for role, token in self._roles.items() if role not in ROLES}
        return {
            **{role: self._roles.get(role) for role in ROLES},
            "additional_special_tokens": list(self._listed),
            "extra_special_tokens": own_roles,
        }

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Any],
        replace_additional_special_tokens: bool = True,
        *,
        replace_extra_special_tokens: bool = True,
    ) -> int:
        """Give tokens roles, add those that are new, and return their number.

        The keys are roles like "pad_token", or "additional_special_tokens" with a list. That list replaces
        the present one unless either `replace_` argument is false. Tokens that leave it are still cut out.
        """
        if not isinstance(special_tokens_dict, Mapping):
            raise InputTypeError('add_special_tokens takes a dict, like {"pad_token": "<pad>"}.')
        replace = replace_additional_special_tokens and replace_extra_special_tokens
        roles: dict[str, str] = {}
        listed = self._listed
        tokens: list[Token] = []
        for key, value in special_tokens_dict.items():
            if key in LISTS:
                kept = () if replace and (value or self._stages.rules.map_has_additional_tokens) else listed
                known = set(kept)
                new = [token for token in _token_list(key, value) if str(token) not in known]
                listed = (*kept, *map(str, new))
                tokens += new
            elif key in ROLES or key in self._roles:
                tokens.append(as_token(value, special=True))
                roles[key] = str(tokens[-1])
            else:
                raise UsageError(f"{key!r} is not a role. Choose from {', '.join((*ROLES, LISTS[0]))}.")
        count = self._add(tokens, special=True)
        self._listed = listed
        for role, token in roles.items():
            self._assign(role, token)
        self._publish_own_roles()
        return count

    @property
    def additional_special_tokens(self) -> list[str]:
        """The special tokens without a role. `extra_special_tokens` is another name for it."""
        return list(self._listed)

    @additional_special_tokens.setter
    def additional_special_tokens(self, tokens: Iterable[Token] | None) -> None:
        self._listed = tuple(map(str, _token_list("additional_special_tokens", tokens or [])))

    @property
    def additional_special_tokens_ids(self) -> list[int | None]:
        """The ids of `additional_special_tokens`."""
        return self.convert_tokens_to_ids(self._listed)

    extra_special_tokens = additional_special_tokens
    extra_special_tokens_ids = additional_special_tokens_ids

    @property
    def special_tokens_map(self) -> dict[str, Any]:
        """Each role that is set, with its token."""
        if self._stages.rules.map_has_additional_tokens and self._listed:
            return {**self._roles, "additional_special_tokens": list(self._listed)}
        return dict(self._roles)

    @property
    def all_special_tokens(self) -> list[str]:
        """The tokens with a role, then the additional ones."""
        tokens = [*self._roles.values(), *self._listed]
        if self._stages.rules.lists_tokens_without_role:
            tokens += [entry.content for entry in self._recipe.added_tokens if entry.special]
        return list(dict.fromkeys(tokens))

    @property
    def all_special_ids(self) -> list[int]:
        """The ids of `all_special_tokens`."""
        return [id_ for id_ in self.convert_tokens_to_ids(self.all_special_tokens) if id_ is not None]

    def _unknown_token(self) -> str | None:
        return self._roles.get("unk_token")

    def _skipped_ids(self) -> frozenset[int]:
        return frozenset(self.all_special_ids)


def _token_list(name: str, value: Any) -> list[Token]:
    if not isinstance(value, list | tuple):
        raise InputTypeError(f"{name} must be a list of tokens, not {type(value).__name__}.")
    return [as_token(token, special=True) for token in value]
