"""Post-processors. Any sequence of them in which at most one adds tokens is a `Template`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from piecework.errors import LimitError
from piecework.formats.tokenizer_json.fields import Node, sequence
from piecework.formats.vocab_files import MAX_ID
from piecework.recipe.template import Marker, Template, TextSlot, TrimOffsets, bert_template, roberta_template

_Part = TextSlot | Marker
_MOST_PARTS = 1024


def read_template(root: Node) -> Template:
    """Return the template of a file's `post_processor`."""
    layouts, trims = [], []
    for node in root.steps("post_processor", "processors"):
        # tokenizers tells BERT's from RoBERTa's by their members, whatever the type says.
        has_trim = "trim_offsets" in node.value and "add_prefix_space" in node.value
        kind = node.value.get("type")
        if kind in ("BertProcessing", "RobertaProcessing") or (kind is None and "cls" in node.value):
            make = roberta_template if has_trim else bert_template
            layouts.append(make(*(_marker(node, *_pair(node, key)) for key in ("cls", "sep"))))
        elif kind == "TemplateProcessing" or (kind is None and "single" in node.value):
            layouts.append(Template(_read_parts(node, "single", "A"), _read_parts(node, "pair", "AB")))
        elif kind != "ByteLevel":
            raise node.unsupported(f"the post_processor {kind!r:.60}")
        if (has_trim or kind == "ByteLevel") and node.get("trim_offsets", bool):
            trims.append(TrimOffsets(node.get("add_prefix_space", bool)))
        if len(layouts) > 1:
            raise node.unsupported("a second post-processor that adds tokens")
    return (layouts[0] if layouts else Template()).replace(trims=tuple(trims))


def _pair(node: Node, key: str) -> list[Any]:
    pair: list[Any] = node.get(key, list)
    if len(pair) != 2:
        raise node.error(f'"{key}" must be a token and its id')
    return pair


def _marker(node: Node, token: Any, id_: Any, type_id: int = 0) -> Marker:
    if not isinstance(token, str) or type(id_) is not int or not 0 <= id_ <= MAX_ID:
        raise node.error(f"expected a token and its id, found {token!r:.40} and {id_!r:.40}")
    return Marker(token, id_, type_id)


def _read_parts(node: Node, key: str, texts: str) -> tuple[_Part, ...]:
    parts = tuple(islice(_each_part(node, key, texts), _MOST_PARTS + 1))
    if len(parts) > _MOST_PARTS:
        raise node.error(f"a template may have at most {_MOST_PARTS:,} texts and tokens", LimitError)
    return parts


def _each_part(node: Node, key: str, texts: str) -> Iterator[_Part]:
    for piece in node.children(key):
        is_text = "Sequence" in piece.value
        fields = piece.child("Sequence" if is_text else "SpecialToken")
        name, type_id = fields.get("id", str), fields.get("type_id", int)
        if type_id > MAX_ID:
            raise fields.error(f"a type id may be at most {MAX_ID:,}")
        if is_text:
            if name not in tuple(texts):
                raise fields.error(f"the {key} template has no text {name!r:.40}")
            yield TextSlot(texts.index(name), type_id)
            continue
        special = node.child("special_tokens").child(name)
        tokens, ids = special.get("tokens", list), special.get("ids", list)
        if len(tokens) != len(ids):
            raise special.error("there must be as many ids as tokens")
        for token, id_ in zip(tokens, ids, strict=True):
            yield _marker(special, token, id_, type_id)


def write_template(template: Template) -> dict[str, Any] | None:
    """Return the `post_processor` for a template."""
    trims = [{"trim_offsets": True, "add_prefix_space": trim.add_prefix_space} for trim in template.trims]
    layout = template.replace(trims=())
    steps = []
    match layout.single:
        case (Marker() as cls, _, Marker() as sep) if layout == roberta_template(cls, sep):
            trim = trims.pop() if trims else {"trim_offsets": False, "add_prefix_space": False}
            markers = {"sep": [sep.token, sep.id], "cls": [cls.token, cls.id]}
            steps.append({"type": "RobertaProcessing", **markers, **trim})
        case _ if layout != Template():
            steps.append(_write_layout(layout))
    return sequence(
        [*({"type": "ByteLevel", **trim, "use_regex": True} for trim in trims), *steps], "processors"
    )


def _write_layout(template: Template) -> dict[str, Any]:
    special: dict[str, dict[str, Any]] = {}

    def write(part: _Part) -> dict[str, Any]:
        if isinstance(part, TextSlot):
            return {"Sequence": {"id": "AB"[part.sequence], "type_id": part.type_id}}
        name = part.token
        if name in special and special[name]["ids"] != [part.id]:
            name = f"{name} {part.id}"
        special[name] = {"id": name, "ids": [part.id], "tokens": [part.token]}
        return {"SpecialToken": {"id": name, "type_id": part.type_id}}

    parts = {"single": [*map(write, template.single)], "pair": [*map(write, template.pair)]}
    return {"type": "TemplateProcessing", **parts, "special_tokens": special}
