"""The tokenizer in a GGUF file, as llama.cpp reads it.

Nearly all of it is the vocabulary. The rest, its outline, is cached: a warm load only hashes it.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from piecework.cache import cached, digest
from piecework.errors import LimitError, UnsupportedError
from piecework.forks import cached_property
from piecework.formats.gguf.metadata import Metadata
from piecework.formats.gguf.splits import SPLITS, Splits
from piecework.formats.sentencepiece import BYTE_PIECES, check_pieces, decoder_of
from piecework.formats.vocab_files import MAX_MODEL_ID, Pairs, check_merges
from piecework.recipe import AddedEntry, Recipe, decoders, normalizers, patterns
from piecework.recipe.models import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    Bpe,
    Piece,
    SentencePiece,
    WordPiece,
)
from piecework.recipe.pre_tokenizers import BertSplit, ByteLevel, Metaspace, PreTokenizer, Split
from piecework.recipe.record import Lazy
from piecework.recipe.template import Marker, Template, bert_template, roberta_template, surrounding_template

T = TypeVar("T")

_GGML = "tokenizer.ggml."
_TEMPLATE = "tokenizer.chat_template"
_ROLES = {"bos": "bos", "eos": "eos", "unk": "unknown", "sep": "seperator", "pad": "padding", "mask": "mask"}
"""Each role's name in a key, as GGUF spells it."""
_USUAL_IDS = {
    "llama": {"unk": 0, "bos": 1, "eos": 2},
    "t5": {"pad": 0, "eos": 1, "unk": 2},
    "bert": {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103},
    "gpt2": {},
    "gemma4": {},
}
"""By `tokenizer.ggml.model`."""
_ALWAYS_CONTROL = {
    *("<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|im_end|>", "<|end|>"),
    *("<|return|>", "<|call|>", "<eos>", "<end_of_turn>", "<turn|>", "<end_of_utterance>", "<EOT>"),
    *("[EOT]", "[EOS]", "<｜end▁of▁sentence｜>", "<|repo_name|>", "<|file_sep|>", "<reponame>"),
    *("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|fim_pad|>"),
    *("<fim_prefix>", "<fim_suffix>", "<fim_middle>", "<fim_pad>"),
    *("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"),
}
"""Converters have often given these another type, and llama.cpp corrects it."""


class GgufFile:
    """A file's `recipe`, and as `settings` its special tokens and chat templates.

    `pre_tokenizer` stands in for the name in the file.
    """

    def __init__(self, metadata: Metadata, pre_tokenizer: str | None = None) -> None:
        self._metadata, self._file = metadata, metadata.file
        self._kind = self._get("model", "")
        if not self._kind:
            raise self._file.error("it holds no tokenizer. Of a model in parts, the first part does.")
        if self._kind not in _USUAL_IDS:
            raise UnsupportedError(f"{self._file.name}: the tokenizer {self._kind!r:.40} is not supported.")
        self._pre = pre_tokenizer or ("gemma4" if self._kind == "gemma4" else self._get("pre", ""))
        splits = self._splits() if self._kind in ("gpt2", "gemma4") else None
        self._key = metadata.digest(*sorted(key for key in metadata.values if key.startswith(_GGML)))
        self._outline = json.loads(bytes(cached("outline", self._key, self._make_outline)))
        self._markers = {role: Marker(*token) for role, token in self._outline["roles"].items()}

        added = tuple(self._added(*token) for token in self._outline["added"])
        stages = (
            self._bpe(splits) if splits else self._wordpiece() if self._kind == "bert" else self._scored()
        )
        self.recipe = stages.replace(added_tokens=added, template=self._template(splits or Splits(())))
        names = {entry.content for entry in added}
        self.settings: dict[str, Any] = {
            f"{'cls' if (role, self._kind) == ('bos', 'bert') else role}_token": marker.token
            for role, marker in self._markers.items()
            if marker.token in names  # or else a role would cut an ordinary token out of texts
        }
        if templates := self._chat_templates():
            self.settings["chat_template"] = (
                templates["default"] if [*templates] == ["default"] else templates
            )

    def _get(self, key: str, default: T) -> T:
        return self._metadata.get(_GGML + key, type(default), default)

    def _splits(self) -> Splits:
        if self._pre in SPLITS:
            return SPLITS[self._pre]
        cause = (
            f"the pre-tokenizer {self._pre!r:.60} is not known" if self._pre else "it names no pre-tokenizer"
        )
        raise UnsupportedError(
            f"{self._file.name}: {cause}, and a guess would give wrong ids. Load the model's tokenizer.json, "
            'or give pre_tokenizer= as llama.cpp names it, such as "gpt-2", "llama-bpe" or "qwen2".'
        )

    def _lazy(self, what: str, parse: Callable[[], T]) -> Lazy[T]:
        return Lazy(digest(self._key, what), parse)

    # What only a cold load parses

    @cached_property
    def _tokens(self) -> list[Piece]:
        texts = self._metadata.strings(f"{_GGML}tokens")
        if len(texts) > MAX_MODEL_ID + 1:
            raise LimitError(f"{self._file.name}: a vocabulary may have at most {MAX_MODEL_ID + 1:,} tokens.")
        texts = [text or f"[EMPTY_{id_}]" for id_, text in enumerate(texts)]
        scores = map(float, self._metadata.numbers(f"{_GGML}scores", len(texts), 0))
        kinds = self._metadata.numbers(f"{_GGML}token_type", len(texts), NORMAL)
        return list(zip(texts, scores, kinds, strict=True))

    @cached_property
    def _merges(self) -> Pairs:
        # The first character is no separator: a token may be a space.
        parts = ((merge[:1], *merge[1:].partition(" ")) for merge in self._metadata.strings(f"{_GGML}merges"))
        return [(first + rest, right) for first, rest, _, right in parts]

    def _vocab(self) -> dict[str, int]:
        spell = _with_bert_prefix if self._kind == "bert" else lambda text, _: text
        vocab: dict[str, int] = {}
        for id_, (text, _, kind) in enumerate(self._tokens):
            if vocab.setdefault(spell(text, kind), id_) != id_:
                raise self._file.error(f"the token {text!r:.40} is listed twice.")
        return vocab

    def _pieces(self) -> Sequence[Piece]:
        """Return the tokens as SentencePiece would list them. llama.cpp's search takes unused ones too."""
        unk_id, has_bytes = self._unknown_id(), self._has_bytes()

        def kind_of(id_: int, text: str, kind: int) -> int:
            if has_bytes and text in BYTE_PIECES:
                return BYTE
            if id_ == unk_id:
                return UNKNOWN
            if kind in (CONTROL, UNKNOWN):
                return CONTROL
            return UNUSED if kind == UNUSED and self._kind == "t5" else NORMAL

        return [
            (text, score, kind_of(id_, text, kind)) for id_, (text, score, kind) in enumerate(self._tokens)
        ]

    def _role_ids(self) -> dict[str, int]:
        usual = _USUAL_IDS[self._kind]
        ids = {role: self._get(f"{name}_token_id", usual.get(role, -1)) for role, name in _ROLES.items()}
        if self._kind == "bert":
            ids["bos"] = self._get("cls_token_id", ids["bos"])
        return {role: id_ for role, id_ in ids.items() if 0 <= id_ < len(self._tokens)}

    def _unknown_id(self) -> int | None:
        listed = [id_ for id_, (*_, kind) in enumerate(self._tokens) if kind == UNKNOWN]
        named = self._role_ids().get("unk")
        if named in listed or (not listed and not self._has_bytes()):
            return named
        return min(listed, default=None)

    def _has_bytes(self) -> bool:
        return self._kind != "t5" and BYTE_PIECES.issubset(text for text, *_ in self._tokens)

    def _make_outline(self) -> bytes:
        """Check the whole vocabulary."""
        vocab, role_ids = self._vocab(), self._role_ids()
        if self._kind in ("gpt2", "gemma4"):
            check_merges(self._file, vocab, self._merges)
        elif self._kind != "bert":
            check_pieces(self._file, self._pieces(), "bpe", self._has_bytes())
        texts, added = list(vocab), []
        for id_, (text, (*_, kind)) in enumerate(zip(texts, self._tokens, strict=True)):
            has_role = id_ in role_ids.values() and text[:1] + text[-1:] in ("<>", "[]")
            special = kind in (CONTROL, UNKNOWN) or has_role or text in _ALWAYS_CONTROL
            if special or kind == USER_DEFINED:
                added.append((text, id_, special))
        roles = {role: (texts[id_], id_) for role, id_ in role_ids.items()}
        outline = {
            "added": added,
            "roles": roles,
            "unk_id": self._unknown_id(),
            "has_bytes": self._has_bytes(),
        }
        return json.dumps(outline).encode()

    # The stages

    def _bpe(self, splits: Splits) -> Recipe:
        model = Bpe(
            self._lazy("vocab", self._vocab),
            self._lazy("merges", lambda: self._merges),
            ignore_merges=splits.ignore_merges,
        )
        cuts: list[PreTokenizer] = [Split(patterns.Regex(source)) for source in splits.patterns]
        scheme = self._get("metaspace.prepend_scheme", "never")
        if scheme != "never" and (scheme != "first" or splits.byte_level):
            raise UnsupportedError(
                f"{self._file.name}: the prepend_scheme {scheme!r:.20} is not supported here."
            )
        if splits.byte_level:
            ends_as_gpt2 = splits.patterns[-1] == patterns.GPT2
            cuts[len(cuts) - ends_as_gpt2 :] = [ByteLevel(use_regex=ends_as_gpt2)]
            return Recipe(model, pre_tokenizers=tuple(cuts), decoders=(decoders.ByteLevelDecoder(),))
        unknown = self._markers.get("unk")
        joins = decoders.ReplaceDecoder("▁", " "), decoders.ByteFallbackDecoder(), decoders.FuseDecoder()
        prefixed = scheme == "first"
        return Recipe(
            model.replace(unk_token=unknown and unknown.token, fuse_unk=True, byte_fallback=True),
            (normalizers.Replace(" ", "▁"),),
            (Metaspace(prepend_scheme="first", split=False), *cuts) if prefixed else tuple(cuts),
            decoders=(*joins, decoders.StripDecoder(" ", 1, 0)) if prefixed else joins,
        )

    def _wordpiece(self) -> Recipe:
        lowercase = self._get("normalizer.lowercase", True)
        strips = self._get("normalizer.strip_accents", lowercase)
        return Recipe(
            WordPiece(self._lazy("vocab", self._vocab), self._marker("unk").token),
            (normalizers.BertNormalizer(True, True, None if strips == lowercase else strips, lowercase),),
            (BertSplit(),),
            decoders=(decoders.WordPieceDecoder(),),
        )

    def _scored(self) -> Recipe:
        is_unigram = self._kind == "t5"
        if is_unigram and self._get("normalizer.nfc", False):
            raise UnsupportedError(
                f"{self._file.name}: a Unigram model with normalizer.nfc is not supported."
            )
        model = SentencePiece(
            self._lazy("pieces", self._pieces),
            "unigram" if is_unigram else "bpe",
            self._outline["unk_id"],
            self._outline["has_bytes"],
            self._metadata.raw(f"{_GGML}precompiled_charsmap") if is_unigram else b"",
            "prefix" if self._get("add_space_prefix", not is_unigram) else "none",
            remove_extra_whitespaces=is_unigram and self._get("remove_extra_whitespaces", False),
        )
        return Recipe(model, decoders=(decoder_of(model),), conventions="sentencepiece")

    def _added(self, text: str, id_: int, special: bool) -> AddedEntry:
        """A file does not say which tokens take the spaces beside them. llama.cpp goes by these names."""
        name, architecture = (
            self._metadata.get(f"general.{key}", str, "") for key in ("name", "architecture")
        )
        name = name.lower()
        if self._pre.startswith("jina-v2-") or architecture in ("nomic-bert-moe", "jina-bert-v3"):
            return AddedEntry(text, id_, special, lstrip=text == "<mask>")
        if "phi-3" in name or "phi3" in name:
            return AddedEntry(text, id_, special, rstrip=text not in ("<unk>", "<s>", "<|endoftext|>"))
        return AddedEntry(text, id_, special, lstrip=text == "[MASK]" and "modern-bert" in name)

    def _template(self, splits: Splits) -> Template:
        if self._kind == "bert":
            return bert_template(self._marker("bos"), self._marker("sep"))
        adds_bos = (
            self._get("add_bos_token", splits.add_bos or self._kind == "llama") or self._kind == "gemma4"
        )
        adds_eos = self._get("add_eos_token", self._kind == "t5")
        if adds_bos and adds_eos and self._get("add_sep_token", splits.add_sep or "sep" in self._markers):
            return roberta_template(self._marker("bos"), self._marker("eos"))
        return surrounding_template(
            self._marker("bos") if adds_bos else None, self._marker("eos") if adds_eos else None
        )

    def _marker(self, role: str) -> Marker:
        if role not in self._markers:
            raise self._file.error(f"{_GGML}{_ROLES[role]}_token_id is needed, but names no token.")
        return self._markers[role]

    def _chat_templates(self) -> dict[str, str]:
        keys = [key for key in self._metadata.values if key == _TEMPLATE or key.startswith(f"{_TEMPLATE}.")]
        return {key[len(_TEMPLATE) + 1 :] or "default": self._metadata.get(key, str, "") for key in keys}


def _with_bert_prefix(text: str, kind: int) -> str:
    """GGUF marks the tokens that start a word, where BERT marks the others."""
    if len(text) > 1 and text.startswith("▁"):
        return text[1:]
    return text if kind != NORMAL or (text[0], text[-1]) == ("[", "]") else f"##{text}"
