"""The plain attributes that give calls their defaults."""

from collections.abc import Callable, Mapping
from typing import Any

from piecework.errors import UsageError

NO_MAX_LENGTH = int(1e30)
"""What `model_max_length` reads when a model has none, as in transformers."""


def _is_names(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)


def _is_template(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, Mapping) and _is_names([*value, *value.values()]))


Rule = tuple[Callable[[Any], bool], str]
_FLAG: Rule = (lambda value: isinstance(value, bool), "True or False")
_SIDE: Rule = (lambda value: value in ("left", "right"), '"left" or "right"')
_NAMES: Rule = (_is_names, "a list of strings")
SETTINGS: dict[str, Rule] = {
    "model_max_length": (lambda value: type(value) is int and value >= 0, "a whole number"),
    "padding_side": _SIDE,
    "truncation_side": _SIDE,
    "model_input_names": _NAMES,
    "split_special_tokens": _FLAG,
    "clean_up_tokenization_spaces": _FLAG,
    "chat_template": (_is_template, "a template, or a dict of templates by name"),
    "chat_control_tokens": _NAMES,
    "sanitize_control_tokens": _FLAG,
}


class Settings:
    """Attributes that can be given to a constructor or set later. A class's own values are its defaults."""

    model_max_length: int = NO_MAX_LENGTH
    padding_side: str = "right"
    truncation_side: str = "right"
    model_input_names: list[str] = ["input_ids", "attention_mask"]  # noqa: RUF012 (instances get a copy)
    split_special_tokens: bool = False
    clean_up_tokenization_spaces: bool = False
    chat_template: str | dict[str, str] | None = None
    chat_control_tokens: list[str] | None = None
    sanitize_control_tokens: bool = False
    name_or_path: str = ""
    vocab_file: str | None = None

    def _take_settings(self, keywords: dict[str, Any]) -> None:
        """Set the settings among `keywords`, and remove them from it."""
        self.name_or_path = str(keywords.pop("name_or_path", ""))
        for name in SETTINGS:
            value = keywords.pop(name, None)
            setattr(self, name, checked_setting(name, getattr(self, name) if value is None else value))

    def _settings(self) -> dict[str, Any]:
        return {name: checked_setting(name, getattr(self, name)) for name in SETTINGS}


def checked_setting(name: str, value: Any) -> Any:
    """Return a private copy of a setting's value, in its one usual type."""
    if value is None:
        return None
    if name == "model_max_length" and isinstance(value, float) and value >= 0:  # JSON writers give 1e+30.
        value = int(min(value, NO_MAX_LENGTH))
    if name == "chat_template" and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = {item.get("name"): item.get("template") for item in value}
    is_valid, expected = SETTINGS[name]
    if not is_valid(value):
        raise UsageError(f"{name} must be {expected}, not {value!r:.80}.")
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, list | tuple) else value
