"""tokenizer.json, of version 1.0 as tokenizers 0.23 has it, and of version 2.0 as tokenizers 1.0 does.

Nearly all of the file is its vocabulary. The rest, its outline, is cached: a warm load only hashes the file.
"""

import contextlib
import itertools
import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from piecework.cache import cached, digest
from piecework.errors import PieceworkError, UnsupportedError
from piecework.files import TextFile
from piecework.formats.tokenizer_json import model as models, version_2
from piecework.formats.tokenizer_json.fields import Node
from piecework.formats.tokenizer_json.spared_words import folded, spelled_out
from piecework.formats.tokenizer_json.stages import DECODERS, NORMALIZERS, PRE_TOKENIZERS, version_for
from piecework.formats.tokenizer_json.template import read_template, write_template
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.models import Model, Unigram
from piecework.recipe.record import Lazy

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")


def read_recipe(data: bytes, name: str = "tokenizer.json") -> Recipe:
    """Return the recipe in the bytes of a tokenizer.json. Errors call it `name`."""
    return TokenizerFile(TextFile(name, data)).recipe


def write_recipe(recipe: Recipe) -> bytes:
    """Return a tokenizer.json for `recipe`, or refuse one that would read back with other ids."""
    import msgspec

    model = models.write_model(recipe.model)
    if not recipe.rules.fits_tokenizer_json:
        raise UnsupportedError(f"tokenizer.json cannot match added tokens the {recipe.conventions} way.")
    added = sorted(recipe.added_tokens, key=lambda entry: entry.id)
    ids = _added_ids((entry.content for entry in added), models.parsed_tokens(recipe.model))
    if moved := next((entry for entry in added if ids.get(entry.content) != entry.id), None):
        raise UnsupportedError(
            f"tokenizer.json cannot give the added token {moved.content!r} the id {moved.id}: "
            "those that the model lacks must follow its own, without a gap."
        )
    version = version_for((*recipe.normalizers, *recipe.pre_tokenizers, *(recipe.decoders or ())))
    decoder = None
    if recipe.decoders is not None:
        decoder = DECODERS.write(recipe.decoders, version) or {"type": "Sequence", "decoders": []}
    document = {
        "version": version,
        "truncation": None,
        "padding": None,
        "added_tokens": [{key: getattr(entry, key) for key in ("id", "content", *_FLAGS)} for entry in added],
        "normalizer": NORMALIZERS.write(spelled_out(recipe.normalizers), version),
        "pre_tokenizer": PRE_TOKENIZERS.write(recipe.pre_tokenizers, version),
        "post_processor": write_template(recipe.template),
        "decoder": decoder,
        "model": model,
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


class TokenizerFile:
    """A tokenizer.json: its `recipe`, and the `defaults` for settings that it implies."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._fresh: dict[str, Lazy[Any]] = {}
        outline = cached("outline", digest(file.data), self._make_outline)
        root = Node(file.name, "", json.loads(bytes(outline)))
        model = root.child("model")
        self.recipe = _read_stages(root, models.read_model(model, lambda key: self._lazy(model, key)))
        self.defaults = _read_defaults(root)

    def _lazy(self, model: Node, key: str) -> Lazy[Any]:
        """The outline holds a digest in place of each large member. A cold load hands on what it made."""
        file, kind, fresh = self._file, model.get("type", str), self._fresh.pop(key, None)
        parsed = [] if fresh is None or fresh.tables else [fresh.value]

        def parse() -> Any:
            return parsed.pop() if parsed else models.read_large(file, kind, key, _split(file)[1][key])

        content = Lazy(model.get(key, str), parse)
        content.tables = fresh.tables if fresh else {}
        return content

    def _make_outline(self) -> bytes:
        """Check the whole file, and return it without its vocabulary, with the added tokens' true ids."""
        root, model, tokens = self._read_tidy() or self._read_plainly()
        if isinstance(model, Unigram) and model.unk_id is not None and model.unk_id >= tokens.count:
            raise self._file.error(f"the model's unk_id, {model.unk_id}, is not in its vocabulary.")
        added = _added_nodes(root)
        ids = _added_ids((token.get("content", str) for token in added), tokens)
        root.value["added_tokens"] = [
            {**token.value, "id": ids[token.value["content"]]} for token in added if token.value["content"]
        ]
        if root.value.get("version") == "2.0":
            contents = {id_: content for content, id_ in ids.items()}
            version_2.rewrite_stages(root, lambda id_: contents.get(id_) or tokens.token_of(id_))
        _read_stages(root, model)
        return json.dumps(root.value).encode()

    def _read_tidy(self) -> tuple[Node, Model, models.Tokens] | None:
        from piecework.formats.large_members import split
        from piecework.formats.tokenizer_json.tidy import read_tables

        if (parts := split(self._file.data, ["model"], models.LARGE)) and "vocab" in parts[1]:
            root, large = Node(self._file.name, "", parts[0]), parts[1]
            with contextlib.suppress(PieceworkError):  # The large members may have a worse fault.
                model = self._read_model(root, large)
                if tokens := read_tables(model, large):
                    return root, model, tokens
        return None

    def _read_plainly(self) -> tuple[Node, Model, models.Tokens]:
        root, large = _split(self._file)
        model = self._read_model(root, large)
        return root, model, models.checked_tokens(self._file, model)

    def _read_model(self, root: Node, large: Mapping[str, Any]) -> Model:
        """Put digests for the `large` members into `root`, and leave those unparsed."""
        if (version := root.get("version", str, "1.0")) not in ("1.0", "2.0"):
            raise root.unsupported(f"version {version!r:.20}")
        node = root.child("model")
        kind = node.value["type"] = models.kind_of(node, memoryview(large["vocab"]))
        if version == "2.0":
            version_2.rewrite_model(node)

        def lazy(key: str) -> Lazy[Any]:
            if key not in large:
                raise node.error(f'"{key}" is missing')
            node.value[key] = digest(kind, key, memoryview(large[key]))
            self._fresh[key] = Lazy(
                node.value[key], partial(models.read_large, self._file, kind, key, large[key])
            )
            return self._fresh[key]

        return models.read_model(node, lazy)


def _split(file: TextFile) -> tuple[Node, dict[str, Any]]:
    """Return the file without the model's large members, and the bytes of those."""
    from msgspec import Raw

    members = file.json_as(dict[str, Raw], "a tokenizer.json")
    if "model" not in members or memoryview(members["model"])[0] != ord("{"):
        raise file.error('there is no "model", so this is no tokenizer.json. For a vocab.json, give family=.')
    model = file.json_as(dict[str, Raw], "a model", members.pop("model"))
    large = {key: model[key] for key in models.LARGE if key in model}
    if "vocab" not in large:
        raise file.error('the model has no "vocab".')
    outline = {key: file.json_as(Any, key, part) for key, part in members.items()}
    outline["model"] = {
        key: None if key in large else file.json_as(Any, key, part) for key, part in model.items()
    }
    return Node(file.name, "", outline), large


def _added_nodes(root: Node) -> list[Node]:
    return root.children("added_tokens") if root.get("added_tokens", list, None) else []


def _added_ids(contents: Iterable[str], tokens: models.Tokens) -> dict[str, int]:
    """tokenizers ignores the ids in the file: a token has the model's, or the next that is free."""
    free = itertools.count(tokens.count)
    ids: dict[str, int] = {}
    for content in contents:
        if content and content not in ids:
            ids[content] = next(free) if (id_ := tokens.id_of(content)) is None else id_
    return ids


def _read_stages(root: Node, model: Model) -> Recipe:
    added = {}
    for node in _added_nodes(root):
        flags = {flag: node.get(flag, bool) for flag in _FLAGS}
        added[node.value["content"]] = AddedEntry(node.value["content"], node.value["id"], **flags)
    return Recipe(
        model,
        normalizers=folded(NORMALIZERS.read(root)),
        pre_tokenizers=PRE_TOKENIZERS.read(root),
        added_tokens=tuple(added.values()),
        template=read_template(root),
        decoders=None if root.value.get("decoder") is None else DECODERS.read(root),
    )


def _read_defaults(root: Node) -> dict[str, Any]:
    """Stored padding and truncation never apply unasked, but they say how it is done when asked."""
    defaults = {}
    if root.value.get("role_to_token") is not None:
        roles = root.child("role_to_token")
        defaults = {role: roles.get(role, str) for role in _ROLES if role in roles.value}
    for key in ("padding", "truncation"):
        if root.value.get(key) is not None:
            side = root.child(key).get("direction", str, "Right")
            defaults[f"{key}_side"] = "left" if side == "Left" else "right"
    if "padding_side" in defaults:
        defaults.setdefault("pad_token", root.child("padding").get("pad_token", str, None))
    return defaults
