"""What transformers' classes make of a SentencePiece model: other ids, more tokens, and a template.

The pieces of a text stay sentencepiece's, which the models were trained on.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from piecework.cache import digest
from piecework.errors import UnsupportedError
from piecework.formats import folder as names
from piecework.formats.config import SENTENCEPIECE_CLASS
from piecework.formats.sentencepiece import languages
from piecework.recipe import AddedEntry, Recipe, normalizers
from piecework.recipe.models import CONTROL, UNKNOWN, Piece, SentencePiece
from piecework.recipe.record import Lazy, Record
from piecework.recipe.template import Marker, Template, TextSlot, bert_template, roberta_template

Options = Mapping[str, Any]
Markers = Callable[[str], Marker]
"""Gives the token of a role."""

_MOST_ADDED_IDS = 1 << 16
_FAIRSEQ_HEAD = ["<s>", "<pad>", "</s>", "<unk>"]


class ModelClass(Record):
    """A class. `options` are its own keywords, with their defaults."""

    name: str
    file: str
    model_types: tuple[str, ...] = ()
    options: Options = MappingProxyType({})
    template: Callable[[Markers], Template] | None = None  # or else add_bos_token and add_eos_token say
    first_pieces: tuple[str, ...] = ()  # those of the file that `head` replaces
    head: Callable[[Options], list[str]] = lambda _: []
    tail: Callable[[Options], list[str]] = lambda _: []  # tokens that get the ids after the pieces
    listed: Callable[[Options], list[str]] = lambda _: []  # as `additional_special_tokens`
    stripping: str = ""  # the token that takes the space before it
    translates: bool = False  # so the languages make its template
    has_vocab_json: bool = False  # which numbers the pieces

    def normalizers(self, options: Options) -> tuple[normalizers.Normalizer, ...]:
        """Return what is done to a text before sentencepiece sees it."""
        if "keep_accents" not in self.options:
            return ()
        quotes = normalizers.Replace("``", '"'), normalizers.Replace("''", '"')
        accents = (
            () if options["keep_accents"] else (normalizers.NormalForm("NFKD"), normalizers.StripAccents())
        )
        spaces = [normalizers.Clean("", "python.whitespace")] * options["remove_space"]
        return (*spaces, *quotes, *accents, *[normalizers.Lowercase()] * options["do_lower_case"])

    def renumbered(self, recipe: Recipe, options: Options) -> Recipe:
        """Return the recipe of a model file with the class's `head` in place of its first pieces."""
        model, head, replaced = recipe.model, self.head(options), len(self.first_pieces)
        assert isinstance(model, SentencePiece)
        if not head:
            return recipe
        if tuple(entry.content for entry in recipe.added_tokens if entry.id < replaced) != self.first_pieces:
            raise UnsupportedError(
                f"{self.name} needs a model that starts with {', '.join(self.first_pieces)}."
            )
        shift = len(head) - replaced
        rest = [entry.replace(id=entry.id + shift) for entry in recipe.added_tokens if entry.id >= replaced]
        unk_id = head.index("<unk>") if "<unk>" in head else model.unk_id and model.unk_id + shift
        return recipe.replace(
            model=_with_first_pieces(model, head, replaced).replace(unk_id=unk_id),
            added_tokens=(*(AddedEntry(text, id_, special=True) for id_, text in enumerate(head)), *rest),
        )

    def as_in_file(self, model: SentencePiece, options: Options) -> SentencePiece:
        """Return the pieces as they were before `renumbered`."""
        head = self.head(options)
        return _with_first_pieces(model, list(self.first_pieces), len(head)) if head else model


def in_order_of(vocab: Mapping[str, int], recipe: Recipe) -> Recipe:
    """Return the recipe of a model file with the ids of `vocab`. Its other tokens are in no text."""
    model, texts = recipe.model, sorted(vocab, key=vocab.__getitem__)
    assert isinstance(model, SentencePiece)
    pieces = {piece[0]: piece for piece in model.pieces.peek()}
    if [vocab[text] for text in texts] != list(range(len(texts))):
        raise UnsupportedError(f"the ids of {names.VOCAB_JSON} must run from 0 without a gap.")
    # The original looks up the text of an unknown stretch too, and gives <unk> for a piece that it lacks.
    unshared = [text for text in vocab if text not in pieces and pieces.keys().isdisjoint(text)]
    if unshared := unshared + [text for text in pieces if text not in vocab]:
        raise UnsupportedError(f"only one of it and {names.VOCAB_JSON} has the piece {unshared[0]!r:.40}.")
    ordered = [pieces.get(text, (text, 0.0, CONTROL)) for text in texts]
    return recipe.replace(
        model=model.replace(
            pieces=Lazy(digest(model.pieces.digest, *texts), lambda: ordered),
            unk_id=next((id_ for id_, piece in enumerate(ordered) if piece[2] == UNKNOWN), None),
        ),
        added_tokens=tuple(
            AddedEntry(text, vocab[text], special=True) for text in _FAIRSEQ_HEAD if text in vocab
        ),
    )


def _with_first_pieces(model: SentencePiece, texts: list[str], replaced: int) -> SentencePiece:
    first: list[Piece] = [(text, 0.0, UNKNOWN if text == "<unk>" else CONTROL) for text in texts]
    key = digest(model.pieces.digest, str(replaced), *texts)
    return model.replace(pieces=Lazy(key, lambda: [*first, *model.pieces.peek()[replaced:]]))


def _count(options: Options, name: str) -> int:
    if not 0 <= (count := int(options[name])) <= _MOST_ADDED_IDS:
        raise UnsupportedError(f"{name} must be from 0 to {_MOST_ADDED_IDS:,}, not {count}.")
    return count


def _sentinels(options: Options) -> list[str]:
    return [f"<extra_id_{number}>" for number in range(_count(options, "extra_ids"))]


def _pegasus_head(options: Options) -> list[str]:
    if not (offset := _count(options, "offset")):
        return []
    if offset == 1 or options["mask_token_sent"] != "<mask_1>":
        raise UnsupportedError(
            "Pegasus with an offset needs one of at least 2, and <mask_1> as mask_token_sent."
        )
    return ["<pad>", "</s>", "<mask_1>", "<mask_2>", *(f"<unk_{number}>" for number in range(2, offset))]


def _m2m_languages(options: Options) -> list[str]:
    codes = {"m2m100": languages.M2M_100, "wmt21": languages.WMT_21}.get(options["language_codes"])
    if codes is None:
        raise UnsupportedError(
            f"language_codes must be m2m100 or wmt21, not {options['language_codes']!r:.40}."
        )
    return [f"__{code}__" for code in codes.split()]


def _mbart(name: str, codes: str) -> ModelClass:
    return _XLM_ROBERTA.replace(
        name=name,
        model_types=(),
        template=None,
        tail=lambda _: [*codes.split(), "<mask>"],
        listed=lambda _: codes.split(),
        translates=True,
    )


def _t5_template(marker: Markers) -> Template:
    end = marker("eos_token")
    return Template((TextSlot(0), end), (TextSlot(0), end, TextSlot(1), end))


def _pegasus_template(marker: Markers) -> Template:
    end = marker("eos_token")
    return Template((TextSlot(0), end), (TextSlot(0), TextSlot(1), end))


def _xlnet_template(marker: Markers) -> Template:
    sep, cls = marker("sep_token"), marker("cls_token").replace(type_id=2)
    return Template((TextSlot(0), sep, cls), (TextSlot(0), sep, TextSlot(1, 1), sep.replace(type_id=1), cls))


PLAIN = ModelClass(SENTENCEPIECE_CLASS, names.TOKENIZER_MODEL, options={"separates_pairs": False})
"""The model as it is. With `separates_pairs`, a pair is laid out as RoBERTa's."""
_XLM_ROBERTA = ModelClass(
    "XLMRobertaTokenizer",
    names.FAIRSEQ_SENTENCEPIECE,
    ("xlm-roberta", "xlm-roberta-xl"),
    template=lambda marker: roberta_template(marker("bos_token"), marker("eos_token")),
    first_pieces=("<unk>", "<s>", "</s>"),
    head=lambda _: _FAIRSEQ_HEAD,
    tail=lambda _: ["<mask>"],
    stripping="<mask>",
)
_CLASSES = (
    PLAIN,
    ModelClass(
        "LlamaTokenizer",
        names.TOKENIZER_MODEL,
        ("llama", "mistral", "mixtral"),
        {"add_bos_token": True, "legacy": True},
    ),
    ModelClass(
        "GemmaTokenizer",
        names.TOKENIZER_MODEL,
        ("gemma", "gemma2", "gemma3", "gemma3_text"),
        {"add_bos_token": True},
    ),
    ModelClass(
        "T5Tokenizer",
        names.SENTENCEPIECE,
        ("t5", "mt5", "longt5"),
        {"extra_ids": 100},
        _t5_template,
        tail=lambda options: _sentinels(options)[::-1],
        listed=_sentinels,
    ),
    _XLM_ROBERTA,
    _mbart("MBartTokenizer", languages.MBART),
    _mbart("MBart50Tokenizer", languages.MBART_50),
    ModelClass(
        "M2M100Tokenizer",
        names.FAIRSEQ_SENTENCEPIECE,
        options={"language_codes": "m2m100"},
        tail=_m2m_languages,
        listed=_m2m_languages,
        translates=True,
        has_vocab_json=True,
    ),
    ModelClass(
        "AlbertTokenizer",
        names.SENTENCEPIECE,
        ("albert",),
        {"do_lower_case": True, "keep_accents": False, "remove_space": True},
        lambda marker: bert_template(marker("cls_token"), marker("sep_token")),
        stripping="[MASK]",
    ),
    ModelClass(
        "XLNetTokenizer",
        names.SENTENCEPIECE,
        ("xlnet",),
        {"do_lower_case": False, "keep_accents": False, "remove_space": True},
        _xlnet_template,
        listed=lambda _: ["<eop>", "<eod>"],
        stripping="<mask>",
    ),
    ModelClass(
        "PegasusTokenizer",
        names.SENTENCEPIECE,
        ("pegasus", "pegasus_x"),
        {"offset": 103, "mask_token_sent": "<mask_1>"},
        _pegasus_template,
        first_pieces=("<pad>", "</s>"),
        head=_pegasus_head,
        listed=lambda options: [text for text in _pegasus_head(options)[2:] if text != "<mask_2>"],
    ),
)


def model_class(name: str) -> ModelClass | None:
    """Look up a class's name, or a model type."""
    name = {"MT5Tokenizer": "T5Tokenizer", "m2m_100": "M2M100Tokenizer"}.get(name, name)
    return next((known for known in _CLASSES if name in (known.name, *known.model_types)), None)
