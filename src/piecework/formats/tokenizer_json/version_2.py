"""Rewrite the outline of a tokenizer.json of version 2.0, which tokenizers 1.0 saves, in the terms of 1.0.

Version 2.0 takes `ByteLevel` and `Metaspace` apart: into a `piece_normalizer` that runs before the
pre-tokenizers, a `Split`, and the model's `byte_level`. Here they are put together again, so that a
tokenizer has the same stages in either version.
"""

from collections.abc import Callable
from typing import Any

from piecework.formats.tokenizer_json.fields import Node, sequence
from piecework.formats.tokenizer_json.template import read_template, write_template
from piecework.recipe import patterns
from piecework.recipe.template import Marker, roberta_template

_Step = dict[str, Any]
_NO_LIMIT = (1 << 31) - 1


def rewrite_model(model: Node) -> None:
    """Spell the model's options as version 1.0 does."""
    if model.value["type"] == "WordPiece":
        model.value["max_input_chars_per_word"] = model.get("max_input_chars_per_word", int, _NO_LIMIT)


def rewrite_stages(root: Node, token_of: Callable[[int], str | None]) -> None:
    """Spell all but the model as version 1.0 does. A template has only ids, which `token_of` names."""
    steps = [_with_defaults(node.value) for node in root.steps("pre_tokenizer", "pretokenizers")]
    if root.child("model").get("byte_level", bool, False):
        uses_regex = bool(steps) and _is_gpt2_split(steps[-1])
        steps[len(steps) - uses_regex :] = [
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": uses_regex}
        ]
        root.value["decoder"] = {"type": "ByteLevel"}  # whatever the file says, as in tokenizers 1.0
    if root.value.get("piece_normalizer") is not None:
        steps = _after_piece_normalizer(root.child("piece_normalizer"), steps)
    root.value["pre_tokenizer"] = sequence(steps, "pretokenizers")

    for node in root.steps("post_processor", "processors"):
        if node.value.get("type") == "TemplateProcessing" and "special_tokens" not in node.value:
            _rewrite_template(node, token_of)
    _restore_roberta(root)


def _with_defaults(step: _Step) -> _Step:
    return {"behavior": "Isolated", "invert": False, **step} if step.get("type") == "Split" else step


def _split(pattern: dict[str, Any], behavior: str) -> _Step:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def _is_gpt2_split(step: _Step) -> bool:
    return step == _split({"Regex": {"pattern": patterns.GPT2, "syntax": "fancy_regex"}}, "Isolated")


def _metaspace(replacement: str, scheme: str, split: bool) -> _Step:
    return {"type": "Metaspace", "replacement": replacement, "prepend_scheme": scheme, "split": split}


def _after_piece_normalizer(node: Node, steps: list[_Step]) -> list[_Step]:
    """Return pre-tokenizers that do the work of the piece normaliser `node`, and then that of `steps`."""
    kind = node.get("type", str)
    if kind == "PrefixSpace":
        if steps and steps[0].get("type") == "ByteLevel":
            return [{**steps[0], "add_prefix_space": True}, *steps[1:]]
        return [_metaspace(" ", "always", split=False), *steps]
    if kind != "Metaspace":
        raise node.unsupported(f"the piece_normalizer {kind!r:.60}")
    replacement, scheme = node.get("replacement", str), node.get("prepend", str)
    splits = steps[:1] == [_split({"String": replacement}, "MergedWithNext")]
    steps = [_metaspace(replacement, scheme, splits), *steps[splits:]]
    match node.get("whitespace_match", str, "only_space"):
        case "only_space":
            return steps
        case "any_unicode" if splits and scheme == "always":
            return [{"type": "WhitespaceSplit"}, *steps]
        case "any_unicode":
            raise node.unsupported('"any_unicode" without "prepend": "always" and a split at the replacement')
        case other:
            raise node.unsupported(f"the whitespace_match {other!r:.40}")


def _rewrite_template(node: Node, token_of: Callable[[int], str | None]) -> None:
    special = node.value["special_tokens"] = {}

    def rewritten(piece: Node) -> dict[str, Any]:
        type_id = piece.get("type_id", int, 0)
        if "seq" in piece.value:
            return {"Sequence": {"id": piece.get("seq", str), "type_id": type_id}}
        ids = piece.get("ids", list)
        tokens = [token_of(id_) if type(id_) is int else None for id_ in ids]
        if None in tokens:
            raise piece.error(f"no token has the id {ids[tokens.index(None)]!r:.40}")
        name = str(len(special))
        special[name] = {"tokens": tokens, "ids": ids}
        return {"SpecialToken": {"id": name, "type_id": type_id}}

    for key in ("single", "pair"):
        node.value[key] = [rewritten(piece) for piece in node.children(key)]


def _restore_roberta(root: Node) -> None:
    """RoBERTa has one type id. As a plain template, its layout would give overflow windows a second."""
    template = read_template(root)
    match template.single:
        case (Marker() as cls, _, Marker() as sep):
            if template == (roberta := roberta_template(cls, sep)).replace(types_overflow=False):
                root.value["post_processor"] = write_template(roberta)
