"""tokenizer_config.json and the small files beside it, in their old layouts and new."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from piecework.errors import UsageError
from piecework.files import json_bytes
from piecework.formats import folder as names
from piecework.formats.folder import ModelFolder
from piecework.formats.vocab_files import MAX_ID
from piecework.stored import check_version

PLAIN_CLASS = "PreTrainedTokenizerFast"
"""The class under which transformers runs a tokenizer.json as it is written."""
RANKS_CLASS = "TiktokenTokenizer"
SAVED_TOKENS = "added_tokens_decoder"
_VERSION_KEY, _VERSION = "piecework_format", 1
"""How the files of a folder that we save are to be read. A folder without the entry is read as 1."""


class Config:
    """What a model's folder says about its tokenizer.

    `entries` are those of tokenizer_config.json, with the chat templates, and with the tokens of
    added_tokens.json. `special_tokens` are those of special_tokens_map.json.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self.entries = self._object(names.CONFIG)
        self._check_version(self.entries.pop(_VERSION_KEY, _VERSION))
        self.special_tokens = self._object(names.SPECIAL_TOKENS)
        self.lists_added_tokens = SAVED_TOKENS in self.entries
        listed = self.entries.get(SAVED_TOKENS) or {}
        if names.TOKENIZER not in folder and isinstance(listed, dict):
            # Older libraries carry the list along unchanged, and write newer tokens to added_tokens.json.
            self.entries[SAVED_TOKENS] = {**self._legacy_added_tokens(), **listed}
        if templates := self._chat_templates():
            self.entries["chat_template"] = templates["default"] if [*templates] == ["default"] else templates

    @cached_property
    def class_name(self) -> str | None:
        """The tokenizer's class without "Fast", if one is named."""
        name = self.entries.get("tokenizer_class") or self._object(names.MODEL_CONFIG).get("tokenizer_class")
        return name.removesuffix("Fast") if isinstance(name, str) else None

    @cached_property
    def model_type(self) -> str | None:
        """The `model_type` of config.json, if there is one."""
        name = self._object(names.MODEL_CONFIG).get("model_type")
        return name if isinstance(name, str) else None

    def error(self, key: str, cause: str, in_map: bool = False) -> Exception:
        """Return the error for an entry of tokenizer_config.json, or of special_tokens_map.json."""
        file = self._folder.read(names.SPECIAL_TOKENS if in_map else names.CONFIG)
        return file.error(f'the entry "{key}" is wrong. {cause}')

    def _check_version(self, version: object) -> None:
        if type(version) is not int:
            raise self.error(_VERSION_KEY, "Expected a whole number.")
        check_version(self._folder.paths.get(names.CONFIG), version, _VERSION)

    def _object(self, name: str) -> dict[str, Any]:
        return self._folder.read(name).json_object() if name in self._folder else {}

    def _legacy_added_tokens(self) -> dict[str, dict[str, Any]]:
        special = set()
        for key, value in {**self.entries, **self.special_tokens}.items():
            if key.endswith(("_token", "_special_tokens")):
                for token in value if isinstance(value, list) else [value]:
                    special.add(str(token.get("content") if isinstance(token, dict) else token))
        tokens = {}
        for content, id_ in self._object(names.ADDED_TOKENS).items():
            if type(id_) is not int or not 0 <= id_ <= MAX_ID or str(id_) in tokens:
                raise self._folder.read(names.ADDED_TOKENS).error(
                    f"{content!r} needs an id of its own, not {id_!r:.40}."
                )
            tokens[str(id_)] = {"content": content, "special": content in special}
        return tokens

    def _chat_templates(self) -> dict[str, str]:
        files = {"default": names.CHAT_TEMPLATE} if names.CHAT_TEMPLATE in self._folder else {}
        for file in sorted(self._folder.paths):
            if file.startswith(f"{names.MORE_CHAT_TEMPLATES}/"):
                files[file.partition("/")[2].removesuffix(".jinja")] = file
        return {name: self._folder.read(file).text_with_lf() for name, file in files.items()}


def write_config(entries: Mapping[str, Any]) -> dict[str, bytes]:
    """Return tokenizer_config.json, and a chat template as a file of its own where that keeps it as it is."""
    entries = {**entries, _VERSION_KEY: _VERSION}
    files = {}
    template = entries.pop("chat_template", None)
    if isinstance(template, dict):
        entries["chat_template"] = [{"name": name, "template": text} for name, text in template.items()]
    elif template is not None and template.strip() and "\r" not in template and template[0] != "\ufeff":
        files[names.CHAT_TEMPLATE] = template.encode()
    elif template is not None:
        entries["chat_template"] = template
    try:
        return {names.CONFIG: json_bytes(entries), **files}
    except TypeError as error:
        raise UsageError(f"A setting cannot be saved: {error}.") from None
