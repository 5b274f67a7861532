"""Turn a folder's configuration and the caller's options into a constructor's keywords."""

from collections.abc import Collection, Mapping
from typing import Any

from piecework.arguments import checked_flag
from piecework.errors import PieceworkError, UsageError
from piecework.formats.config import SAVED_TOKENS, Config
from piecework.tokenizer.added_tokens import as_token
from piecework.tokenizer.settings import NO_LIMIT, SETTINGS, STAGE_OPTIONS, TEMPLATE_OPTIONS, checked_setting
from piecework.tokenizer.special_tokens import LISTS, ROLES

_FLAGS = (*STAGE_OPTIONS, *TEMPLATE_OPTIONS, "do_basic_tokenize")
_TYPES = {"offset": int, "expected_vocab_size": int, "never_split": list, "pattern": str}
_NOT_CARRIED = (
    *("backend", "is_local", "local_files_only", "name_or_path", "init_inputs", "vocab", "merges", "max_len"),
    *("model_specific_special_tokens", "pattern", "tokenizer_class", "vocab_size"),
    *("add_prefix_space", *TEMPLATE_OPTIONS),
)
"""Entries that describe one load or one vocabulary, or that saving writes anew."""


def keywords_of(
    config: Config, options: Mapping[str, Any], accepted: Collection[str], with_map: bool | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keywords for a constructor that takes `accepted` too, and the entries that it does not take.

    The caller's `options` win. special_tokens_map.json comes next if `with_map`, which by default holds for a
    folder from before tokenizer_config.json listed the added tokens.
    """
    entries = dict(config.entries)
    if not config.lists_added_tokens if with_map is None else with_map:
        entries |= config.special_tokens
    if entries.get("sanitize_control_tokens") is False:  # Only the caller may turn the protection off.
        del entries["sanitize_control_tokens"]
    if "max_len" in entries:
        entries.setdefault("model_max_length", entries["max_len"])
    stated = entries.get("model_max_length")
    if (stated is None or (isinstance(stated, int | float) and stated > NO_LIMIT)) and config.positions:
        entries["model_max_length"] = config.positions
    if config.embedded_length:
        entries["max_seq_length"] = config.embedded_length
    known = {*SETTINGS, *ROLES, *LISTS, SAVED_TOKENS, *accepted}
    keywords, other = {}, {}
    for key, value in entries.items():
        if key in known or _is_own_role(key, value):
            keywords[key] = value if key in options else checked_entry(config, key, value)
        elif (
            key not in _NOT_CARRIED
            and not key.endswith(("_file", "_path"))
            and not _is_unset_role(key, value)
        ):
            other[key] = value
    if any(isinstance(options.get(name), list | tuple) for name in LISTS):
        keywords = {
            key: value for key, value in keywords.items() if key not in LISTS or isinstance(value, dict)
        }
    return _with_own_roles_together({**keywords, **options}, known), other


def _is_own_role(key: str, value: Any) -> bool:
    """A model may have roles of its own, such as `image_token`."""
    is_token = isinstance(value, str | Mapping) or hasattr(value, "content")
    return key.endswith("_token") and not key.startswith("_") and key not in _FLAGS and is_token


def _is_unset_role(key: str, value: Any) -> bool:
    return key.endswith("_token") and value is None


def _with_own_roles_together(keywords: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    own = {
        key: keywords.pop(key)
        for key in list(keywords)
        if key not in known and _is_own_role(key, keywords[key])
    }
    extra = keywords.pop("extra_special_tokens", None)
    if isinstance(extra, Mapping):
        own = {**extra, **own}
    elif extra:
        keywords["additional_special_tokens"] = extra
    return {**keywords, "extra_special_tokens": own} if own else keywords


def checked_entry(config: Config, key: str, value: Any) -> Any:
    """Return an entry of the configuration, or an error that names its file."""
    try:
        if value is None and _TYPES.get(key) is not int:
            return None
        if key in SETTINGS:
            return checked_setting(key, value)
        if key in _FLAGS:
            return checked_flag(key, value)
        if key in _TYPES and type(value) is not _TYPES[key]:
            raise UsageError(f"Expected {_TYPES[key].__name__}, found {value!r:.40}.")
        if key == SAVED_TOKENS:
            return _saved_tokens(value)
        if key in LISTS and isinstance(value, dict):
            return {role: as_token(token, special=True) for role, token in value.items()}
        if key in LISTS and isinstance(value, list):
            return [as_token(token, special=True) for token in value]
        if key in LISTS:
            raise UsageError("Expected a list of tokens.")
        return as_token(value, special=True) if key.endswith("_token") else value
    except PieceworkError as error:
        raise config.error(key, str(error), in_map=config.special_tokens.get(key) is value) from None


def _saved_tokens(value: Any) -> dict[int, Any]:
    if not isinstance(value, dict) or not all(str(id_).isdecimal() and len(str(id_)) < 9 for id_ in value):
        raise UsageError("Expected an object from id to token.")
    return {int(id_): as_token(token) for id_, token in value.items()}
