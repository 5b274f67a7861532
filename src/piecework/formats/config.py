"""tokenizer_config.json and the small files beside it, in their old layouts and new."""

import json
from collections.abc import Mapping
from typing import Any

from piecework.cache import cached, digest
from piecework.errors import UsageError
from piecework.files import json_bytes
from piecework.forks import cached_property
from piecework.formats import folder as names
from piecework.formats.folder import ModelFolder
from piecework.formats.vocab_files import MAX_ID
from piecework.stored import check_version

PLAIN_CLASS = "PreTrainedTokenizerFast"
"""The class under which transformers runs a tokenizer.json as it is written."""
SENTENCEPIECE_CLASS = "SentencePieceTokenizer"
RANKS_CLASS = "TiktokenTokenizer"
SAVED_TOKENS = "added_tokens_decoder"
OUR_ENTRIES = "piecework"
"""An object of entries that we read in place of those that are there for transformers."""
ASSIGNED = "assigned"
"""One of those: the special tokens that are not cut out of the text, by role."""
REFUSAL = "refusal"
"""For `write_config`: why the original class would give other ids, and so must fail to load the folder."""
_VERSION_KEY, _VERSION = "piecework_format", 2
"""How a folder that we have saved is to be read. In format 1, a class does nothing beyond tokenizer.json."""
_LARGE = 1 << 16  # bytes
_LENGTH_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "max_target_positions")
_COUNTS_FROM_PADDING = (
    "camembert data2vec-text ibert longformer luke markuplm mpnet roberta roberta-prelayernorm xlm-roberta "
    "xlm-roberta-xl xmod"
)
"""Model types whose positions start after the padding token's id."""


class Config:
    """What a model's folder says about its tokenizer.

    `entries` are those of tokenizer_config.json, with the chat templates and, unless there is a
    tokenizer.json, the tokens of added_tokens.json. `special_tokens` are those of special_tokens_map.json.
    `version` is that of our format, or 0 for a folder that others have saved.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self.entries = self._object(names.CONFIG)
        self.version = self._checked_version(self.entries.pop(_VERSION_KEY, 0))
        if isinstance(ours := self.entries.pop(OUR_ENTRIES, None), dict):
            self.entries |= ours
        self.assigned = self.entries.pop(ASSIGNED, {}) if ours else {}
        if not isinstance(self.assigned, dict):
            raise self.error(ASSIGNED, "Expected an object from role to token.")
        self.special_tokens = self._object(names.SPECIAL_TOKENS)
        self.lists_added_tokens = SAVED_TOKENS in self.entries
        listed = self.entries.get(SAVED_TOKENS) or {}
        if names.TOKENIZER not in folder and isinstance(listed, dict):
            # Older libraries carry the list along unchanged, and write newer tokens to added_tokens.json.
            self.entries[SAVED_TOKENS] = {**self.legacy_added_tokens(), **listed}
        if templates := self._chat_templates():
            self.entries["chat_template"] = templates["default"] if [*templates] == ["default"] else templates

    @cached_property
    def class_name(self) -> str | None:
        """The tokenizer's class without "Fast", if one is named."""
        name = self.entries.get("tokenizer_class") or self._model_config.get("tokenizer_class")
        return name.removesuffix("Fast") if isinstance(name, str) else None

    @cached_property
    def model_type(self) -> str | None:
        """The `model_type` of config.json, if there is one."""
        name = self._model_config.get("model_type")
        return name if isinstance(name, str) else None

    @cached_property
    def positions(self) -> int | None:
        """The most tokens that the model itself takes, if config.json says."""
        config = self._model_config
        config = config["text_config"] if isinstance(config.get("text_config"), dict) else config
        length = next((config[key] for key in _LENGTH_KEYS if type(config.get(key)) is int), 0)
        if str(config.get("model_type")) in _COUNTS_FROM_PADDING.split():
            length -= 1 + (config["pad_token_id"] if type(config.get("pad_token_id")) is int else 1)
        return length if length > 0 else None

    @cached_property
    def embedded_length(self) -> int | None:
        """The most tokens that sentence-transformers hands to the model."""
        length = self._object(names.EMBEDDING_CONFIG).get("max_seq_length")
        return length if type(length) is int and length > 0 else None

    @cached_property
    def _model_config(self) -> dict[str, Any]:
        return self._object(names.MODEL_CONFIG)

    def error(self, key: str, cause: str, in_map: bool = False) -> Exception:
        """Return the error for an entry of tokenizer_config.json, or of special_tokens_map.json."""
        file = self._folder.read(names.SPECIAL_TOKENS if in_map else names.CONFIG)
        return file.error(f'the entry "{key}" is wrong. {cause}')

    def _checked_version(self, version: object) -> int:
        if type(version) is not int:
            raise self.error(_VERSION_KEY, "Expected a whole number.")
        check_version(self._folder.paths.get(names.CONFIG), version, _VERSION)
        return version

    def _object(self, name: str) -> dict[str, Any]:
        if name not in self._folder:
            return {}
        file = self._folder.read(name)
        if name != names.CONFIG or len(file.data) < _LARGE or b'"vocab": {' not in file.data:
            return file.json_object()

        def without_vocab() -> bytes:  # RoFormer's is there for transformers alone
            return json.dumps({**file.json_object(), "vocab": None}).encode()

        return dict(json.loads(bytes(cached("config", digest(file.data), without_vocab))))

    def legacy_added_tokens(self) -> dict[str, dict[str, Any]]:
        """Return the tokens of added_tokens.json, as tokenizer_config.json would list them."""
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
    if cause := entries.pop(REFUSAL, None):
        # Every version of transformers and PaddleNLP checks this entry, and shows a value that is wrong.
        entries[OUR_ENTRIES] = {**entries.get(OUR_ENTRIES, {}), "truncation_side": entries["truncation_side"]}
        entries["truncation_side"] = f"only piecework gives this tokenizer's ids, as {cause}"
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
