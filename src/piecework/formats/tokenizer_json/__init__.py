"""tokenizer.json, of version 1.0 as tokenizers 0.23 has it, and of version 2.0 as tokenizers 1.0 does.

Nearly all of the file is its vocabulary. The rest, its outline, is cached: a warm load only hashes the file.
"""

import json
from collections.abc import Iterable
from typing import Any

from piecework.cache import cached, digest
from piecework.errors import UnsupportedError
from piecework.files import TextFile
from piecework.formats.tokenizer_json import model as models, version_2
from piecework.formats.tokenizer_json.fields import Node
from piecework.formats.tokenizer_json.spared_words import folded, spelled_out
from piecework.formats.tokenizer_json.stages import DECODERS, NORMALIZERS, PRE_TOKENIZERS, version_for
from piecework.formats.tokenizer_json.template import read_template, write_template
from piecework.recipe import AddedEntry, Recipe
from piecework.recipe.models import Model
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
    ids = _added_ids((entry.content for entry in added), recipe.model)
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
        self._fresh: dict[str, Any] = {}
        outline = cached("outline", digest(file.data), self._make_outline)
        root = Node(file.name, "", json.loads(bytes(outline)))
        model = root.child("model")
        self.recipe = _read_stages(root, models.read_model(model, lambda key: self._lazy(model, key)))
        self.defaults = _read_defaults(root)

    def _lazy(self, model: Node, key: str) -> Lazy[Any]:
        """The outline holds a digest in place of each large member. A cold load hands on what it parsed."""
        file, fresh, kind = self._file, self._fresh, model.get("type", str)

        def parse() -> Any:
            return fresh.pop(key, None) or models.read_large(file, kind, key, _split(file)[1][key])

        return Lazy(model.get(key, str), parse)

    def _make_outline(self) -> bytes:
        """Check the whole file, and return it without its vocabulary, with the added tokens' true ids."""
        file = self._file
        root, large = _split(file)
        if (version := root.get("version", str, "1.0")) not in ("1.0", "2.0"):
            raise root.unsupported(f"version {version!r:.20}")
        node = root.child("model")
        kind = node.value["type"] = models.kind_of(node, memoryview(large["vocab"]))
        if version == "2.0":
            version_2.rewrite_model(node)

        def parse(key: str) -> Lazy[Any]:
            if key not in large:
                raise node.error(f'"{key}" is missing')
            content = self._fresh[key] = models.read_large(file, kind, key, large[key])
            node.value[key] = digest(kind, key, memoryview(large[key]))
            return Lazy(node.value[key], lambda: content)

        model = models.read_model(node, parse)
        models.check_model(file, model)
        added = _added_nodes(root)
        ids = _added_ids((token.get("content", str) for token in added), model)
        root.value["added_tokens"] = [
            {**token.value, "id": ids[token.value["content"]]} for token in added if token.value["content"]
        ]
        if version == "2.0":
            tokens = {id_: token for token, id_ in (*models.ids_of(model)[0].items(), *ids.items())}
            version_2.rewrite_stages(root, tokens.get)
        _read_stages(root, model)
        return json.dumps(root.value).encode()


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


def _added_ids(contents: Iterable[str], model: Model) -> dict[str, int]:
    """tokenizers ignores the ids in the file: a token has the model's, or the next that is free."""
    vocab, next_id = models.ids_of(model)
    ids: dict[str, int] = {}
    for content in contents:
        if content and content not in ids:
            ids[content] = vocab.get(content, next_id)
            next_id += content not in vocab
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
