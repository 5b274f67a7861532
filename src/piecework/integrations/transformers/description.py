"""Show a model that has no tokenizer.json to libraries that read each token's bytes, such as xgrammar."""

import re
from base64 import b64decode, b64encode
from collections.abc import Container, Iterable, Mapping

from piecework.engine import Engine
from piecework.engine.steps import SPACE_MARK
from piecework.formats.tokenizer_json import write_recipe
from piecework.recipe import Recipe
from piecework.recipe.decoders import ByteFallbackDecoder, ByteLevelDecoder, FuseDecoder, ReplaceDecoder
from piecework.recipe.models import Bpe, FairseqBpe, Merges, RankedBpe, SentencePiece, Unigram
from piecework.recipe.normalizers import Normalizer, Prepend, Replace, bytes_to_unicode, unicode_to_bytes
from piecework.recipe.patterns import Regex
from piecework.recipe.pre_tokenizers import ByteLevel, PreTokenizer, Split
from piecework.recipe.record import Lazy

_MARKED_SPACES = ReplaceDecoder(SPACE_MARK, " "), ByteFallbackDecoder(), FuseDecoder()


class ByteSpelling:
    """Writes a rank model's tokens as tokenizer.json does. In base64, a library would take them for text."""

    def __init__(self, added: Container[str]) -> None:
        self._added = added

    def shown(self, token: str) -> str:
        """Return "Ġa" for "IGE="."""
        try:
            return token if token in self._added else bytes_to_unicode(b64decode(token, validate=True))
        except ValueError:  # an added token with the spaces that it took
            return token

    def own(self, token: str) -> str:
        """Undo `shown`."""
        spelled = None if token in self._added else unicode_to_bytes(token)
        return token if spelled is None else b64encode(spelled).decode()


def describe(engine: Engine, vocab: Mapping[str, int]) -> str:
    """Return a tokenizer.json in which the ids of `vocab` have their text.

    It encodes much as the model does, but is only ever asked for the tokens of text that a grammar forces.
    """
    recipe = engine.recipe
    model, decoders = recipe.model, recipe.decoders or ()
    if isinstance(model, RankedBpe):
        merges = _merges(sorted(vocab, key=vocab.__getitem__), vocab)
        splits = (*map(_for_oniguruma, recipe.pre_tokenizers), ByteLevel(use_regex=False))
        spelled = Bpe(Lazy.of(vocab), merges, ignore_merges=True)
        recipe = Recipe(spelled, pre_tokenizers=splits, decoders=(ByteLevelDecoder(),))
    elif isinstance(model, Bpe) and {ByteLevelDecoder(), ByteFallbackDecoder()}.intersection(decoders):
        recipe = recipe.replace(model=model.replace(vocab=Lazy.of(vocab)), conventions="tokenizers")
    else:
        has_prefix = isinstance(model, SentencePiece) and model.dummy_space in ("prefix", "opening")
        marking: tuple[Normalizer, ...] = (*[Prepend(SPACE_MARK)] * has_prefix, Replace(" ", SPACE_MARK))
        recipe = Recipe(_with_marked_spaces(engine, vocab), marking, decoders=_MARKED_SPACES)
    added = tuple(entry.replace(normalized=False) for entry in engine.recipe.added_tokens)
    return write_recipe(recipe.replace(added_tokens=added)).decode()


def _for_oniguruma(stage: PreTokenizer) -> PreTokenizer:
    """There `{1,3}+` repeats a group, where tiktoken's engine takes it for possessive."""
    if isinstance(stage, Split) and isinstance(stage.pattern, Regex):
        return stage.replace(pattern=Regex(re.sub(r"(?<=\d})\+", "", stage.pattern.source)))
    return stage


def _with_marked_spaces(engine: Engine, vocab: Mapping[str, int]) -> Bpe | Unigram:
    """Return a model whose tokens are their own text, with `SPACE_MARK` for a space."""
    model = engine.recipe.model
    tokens = {id_: token for token, id_ in vocab.items()}
    scores = {}
    if isinstance(model, SentencePiece | Unigram):
        scores = {piece[0]: piece[1] for piece in model.pieces.peek()}
    else:
        tokens = {id_: _text_of(engine, id_, token) for id_, token in tokens.items()}
        tokens |= {entry.id: entry.content for entry in engine.recipe.added_tokens}
    has_bytes = getattr(model, "byte_fallback", False)
    if isinstance(model, SentencePiece) and model.algorithm == "bpe":
        merges = _merges(sorted(scores, key=lambda piece: -scores[piece]), vocab)
        return Bpe(Lazy.of(vocab), merges, byte_fallback=has_bytes)
    texts = (tokens.get(id_) or f"<unused {id_}>" for id_ in range(max(tokens) + 1))
    unknown = getattr(model, "unk_id", None) or vocab.get(getattr(model, "unk_token", ""), 0)
    return Unigram(Lazy.of([(text, scores.get(text, -1.0)) for text in texts]), unknown, has_bytes)


def _text_of(engine: Engine, id_: int, token: str) -> str:
    """Return what a token adds in the middle of a text, if that does not depend on its neighbours."""
    if isinstance(engine.recipe.model, FairseqBpe):
        return token.removesuffix("@@") if token.endswith("@@") else token + SPACE_MARK
    decode = engine.decoder.decode
    return decode([id_, id_])[len(decode([id_])) :].replace(" ", SPACE_MARK)


def _merges(ranked: Iterable[str], vocab: Mapping[str, int]) -> Merges:
    """Return every pair of tokens that spells one of `ranked`, in their order."""
    pairs = ((token[:cut], token[cut:]) for token in ranked for cut in range(1, len(token)))
    return Lazy.of([pair for pair in pairs if pair[0] in vocab and pair[1] in vocab])
