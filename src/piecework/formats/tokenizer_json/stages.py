"""Normalisers, pre-tokenizers and decoders: one row for each, which both reads and writes it."""

import binascii
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from piecework.errors import UnsupportedError
from piecework.formats.tokenizer_json.fields import REQUIRED, Node, sequence
from piecework.recipe import decoders, normalizers, pre_tokenizers
from piecework.recipe.patterns import Pattern, Regex
from piecework.recipe.record import Record

_SYNTAXES: dict[Literal["tokenizers", "tiktoken"], str] = {
    "tokenizers": "oniguruma",
    "tiktoken": "fancy_regex",
}


def version_for(stages: Iterable[Record]) -> str:
    """Return the oldest version of the format that can hold the stages' patterns."""
    found = (getattr(stage, "pattern", None) for stage in stages)
    return "2.0" if any(isinstance(p, Regex) and p.dialect != "tokenizers" for p in found) else "1.0"


class _Field:
    """A member `key` of a JSON object, which is the field `name` of a record."""

    def __init__(self, key: str, kind: type, name: str | None = None, default: Any = REQUIRED) -> None:
        self.key, self.kind, self.name, self.default = key, kind, name or key, default

    def read(self, node: Node) -> Any:
        return node.get(self.key, self.kind, self.default)

    def write(self, value: Any) -> Any:
        return value


class _Character(_Field):
    def read(self, node: Node) -> str:
        value: str = super().read(node)
        if len(value) != 1:
            raise node.error(f'"{self.key}" must be one character, but is {value!r:.40}')
        return value


class _Length(_Field):
    def read(self, node: Node) -> int:
        value: int = super().read(node)
        if value == 0:
            raise node.error(f'"{self.key}" must not be 0')
        return value


class _Behavior(_Field):
    def read(self, node: Node) -> str:
        value = super().read(node)
        for name in ("removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"):
            if value == self.write(name):
                return name
        raise node.unsupported(f"the behavior {value!r:.40}")

    def write(self, value: str) -> str:
        return value.title().replace("_", "")


class _Pattern(_Field):
    """Version 2.0 names the syntax of a regular expression. In 1.0 it is always Oniguruma's."""

    def read(self, node: Node) -> Pattern:
        pattern = node.child(self.key)
        if "Regex" not in pattern.value:
            return str(pattern.get("String", str))
        if not isinstance(pattern.value["Regex"], dict):
            return Regex(pattern.get("Regex", str))
        regex = pattern.child("Regex")
        for dialect, syntax in _SYNTAXES.items():
            if regex.get("syntax", str) == syntax:
                return Regex(regex.get("pattern", str), dialect)
        raise regex.unsupported(f"the syntax {regex.value['syntax']!r:.40}")

    def write(self, value: Pattern) -> dict[str, Any]:
        if isinstance(value, str):
            return {"String": value}
        return {"Regex": {"pattern": value.source, "syntax": _SYNTAXES[value.dialect]}}


class _Base64(_Field):
    def read(self, node: Node) -> bytes:
        text = super().read(node)
        try:
            return binascii.a2b_base64(text)
        except ValueError:
            raise node.error(f'"{self.key}" is not base64') from None

    def write(self, value: bytes) -> str:
        return binascii.b2a_base64(value, newline=False).decode()


class _PrependScheme(_Field):
    """Older files say `add_prefix_space` instead."""

    def read(self, node: Node) -> str:
        adds = node.get("add_prefix_space", bool, True)
        scheme: str = node.get(self.key, str, "always" if adds else "never")
        if scheme not in ("always", "first", "never"):
            raise node.unsupported(f"the prepend_scheme {scheme!r:.40}")
        if not adds and scheme != "never":
            raise node.error(f"add_prefix_space is false, but prepend_scheme is {scheme!r}")
        return scheme


class _Form:
    """A component's `type`. `fixed` are record fields that the type implies, `unused` members to write."""

    def __init__(
        self,
        type_: str,
        record: Callable[..., Record],
        *fields: _Field,
        fixed: dict[str, Any] | None = None,
        unused: dict[str, Any] | None = None,
    ) -> None:
        self.type, self.record, self.fields = type_, record, fields
        self.fixed, self.unused = fixed or {}, unused or {}

    def fits(self, node: Node) -> bool:
        """The oldest files name no types, and a component is known by its members."""
        if "type" in node.value:
            return bool(node.value["type"] == self.type)
        required = [field.key for field in self.fields if field.default is REQUIRED]
        return bool(required) and all(key in node.value for key in required)

    def read(self, node: Node) -> Any:
        return self.record(**{field.name: field.read(node) for field in self.fields}, **self.fixed)

    def holds(self, stage: Record) -> bool:
        if type(stage) is not self.record:
            return False
        return stage == self.record(
            **{field.name: getattr(stage, field.name) for field in self.fields}, **self.fixed
        )

    def write(self, stage: Record) -> dict[str, Any]:
        members = {field.key: field.write(getattr(stage, field.name)) for field in self.fields}
        return {"type": self.type, **members, **self.unused}


class Component:
    """One of the three lists of stages: the member `key` of the file, whose sequences are in `list_key`."""

    def __init__(self, key: str, list_key: str, *forms: _Form) -> None:
        self.key, self.list_key, self.forms = key, list_key, forms

    def read(self, root: Node) -> tuple[Any, ...]:
        """Return the component's stages, in order."""
        return tuple(self._read_step(node) for node in root.steps(self.key, self.list_key))

    def _read_step(self, node: Node) -> Any:
        for form in self.forms:
            if form.fits(node):
                return form.read(node)
        raise node.unsupported(f"the {self.key} {node.value.get('type', node.value)!r:.60}")

    def write(self, stages: Sequence[Record], version: str) -> dict[str, Any] | None:
        """Return the component for `stages`, in a file of that version."""
        steps = [self._write_step(stage) for stage in stages]
        for step in steps:
            if version == "1.0" and (regex := step.get("pattern", {}).get("Regex")):
                step["pattern"] = {"Regex": regex["pattern"]}
        return sequence(steps, self.list_key)

    def _write_step(self, stage: Record) -> dict[str, Any]:
        for form in self.forms:
            if form.holds(stage):
                return form.write(stage)
        raise UnsupportedError(f"tokenizer.json has no {self.key} for the stage {stage!r:.100}.")


_PATTERN = _Pattern("pattern", dict)
_CONTENT = _Field("content", str)
_CLEANUP = _Field("cleanup", bool)
_METASPACE = (_Character("replacement", str), _PrependScheme("prepend_scheme", str, default="always"))

NORMALIZERS = Component(
    "normalizer",
    "normalizers",
    _Form(
        "BertNormalizer",
        normalizers.BertNormalizer,
        _Field("clean_text", bool),
        _Field("handle_chinese_chars", bool),
        _Field("strip_accents", bool, default=None),
        _Field("lowercase", bool),
    ),
    *(_Form(form, normalizers.NormalForm, fixed={"form": form}) for form in ("NFC", "NFD", "NFKC", "NFKD")),
    _Form("Lowercase", normalizers.Lowercase),
    _Form("StripAccents", normalizers.StripAccents),
    _Form("Nmt", normalizers.Nmt),
    _Form(
        "Strip", normalizers.Strip, _Field("strip_left", bool, "left"), _Field("strip_right", bool, "right")
    ),
    _Form("Replace", normalizers.Replace, _PATTERN, _CONTENT),
    _Form("Prepend", normalizers.Prepend, _Field("prepend", str, "prefix")),
    _Form("Precompiled", normalizers.Precompiled, _Base64("precompiled_charsmap", str, "charsmap")),
    _Form("ByteLevel", normalizers.BytesToUnicode),
)

PRE_TOKENIZERS = Component(
    "pre_tokenizer",
    "pretokenizers",
    _Form("Split", pre_tokenizers.Split, _PATTERN, _Behavior("behavior", str), _Field("invert", bool)),
    _Form(
        "CharDelimiterSplit",
        pre_tokenizers.Split,
        _Character("delimiter", str, "pattern"),
        fixed={"behavior": "removed"},
    ),
    _Form("Metaspace", pre_tokenizers.Metaspace, *_METASPACE, _Field("split", bool, default=True)),
    _Form(
        "ByteLevel",
        pre_tokenizers.ByteLevel,
        _Field("add_prefix_space", bool),
        _Field("use_regex", bool, default=True),
        unused={"trim_offsets": True},
    ),
    _Form("BertPreTokenizer", pre_tokenizers.BertSplit),
    _Form("Whitespace", pre_tokenizers.Whitespace),
    _Form("WhitespaceSplit", pre_tokenizers.WhitespaceSplit),
    _Form("Punctuation", pre_tokenizers.Punctuation, _Behavior("behavior", str, default="Isolated")),
    _Form("Digits", pre_tokenizers.Digits, _Field("individual_digits", bool, "individual")),
    _Form("FixedLength", pre_tokenizers.FixedLength, _Length("length", int, default=5)),
    _Form("UnicodeScripts", pre_tokenizers.UnicodeScripts),
)

DECODERS = Component(
    "decoder",
    "decoders",
    _Form(
        "ByteLevel",
        decoders.ByteLevelDecoder,
        unused={"add_prefix_space": True, "trim_offsets": True, "use_regex": True},
    ),
    _Form("BPEDecoder", decoders.SuffixDecoder, _Field("suffix", str)),
    _Form("WordPiece", decoders.WordPieceDecoder, _Field("prefix", str), _CLEANUP),
    _Form("Metaspace", decoders.MetaspaceDecoder, *_METASPACE, unused={"split": True}),
    _Form(
        "CTC", decoders.CtcDecoder, _Field("pad_token", str), _Field("word_delimiter_token", str), _CLEANUP
    ),
    _Form("Replace", decoders.ReplaceDecoder, _PATTERN, _CONTENT),
    _Form(
        "Strip", decoders.StripDecoder, _Character("content", str), _Field("start", int), _Field("stop", int)
    ),
    _Form("ByteFallback", decoders.ByteFallbackDecoder),
    _Form("Fuse", decoders.FuseDecoder),
)
