"""One view of every kind of vocabulary: symbols with ids, and merges that join them.

A symbol is a token as the merges spell it. Training, extending and pruning work on symbols alone, and a
`TrainableModel` turns the result back into a model of its own kind.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise

from piecework.errors import UnsupportedError
from piecework.forks import cached_property
from piecework.recipe import Recipe
from piecework.recipe.models import Bpe, FairseqBpe, Model, RankedBpe, WordPiece
from piecework.recipe.normalizers import BytesToUnicode, bytes_to_unicode
from piecework.recipe.pre_tokenizers import ByteLevel, Jieba, PreTokenizer
from piecework.recipe.record import Lazy

Pair = tuple[str, str]

# The characters that stand for bytes in GPT-2's vocabulary, in its order.
_SPELLED_BYTES = tuple(sorted(bytes_to_unicode(bytes(range(256)))))


class TrainableModel(ABC):
    """The symbols of a model, and the rules of its kind."""

    ids: Mapping[str, int]
    merges: Sequence[Pair] = ()
    unknown: str | None = None
    prefix = ""  # of a symbol that does not start its word
    suffix = ""  # of a symbol that ends its word
    byte_alphabet: Sequence[str] = ()  # if words are made of bytes
    fallback_bytes: Sequence[str] = ()  # if they spell the characters that the vocabulary lacks
    word_stages: tuple[PreTokenizer, ...] = ()  # what the model needs done to a counted word
    lists_added_tokens = True  # whether the vocabulary can have an entry for one

    @abstractmethod
    def model(self, ids: Mapping[str, int], merges: Sequence[Pair]) -> Model:
        """Return a model of this kind with other content."""

    @abstractmethod
    def parts(self, symbol: str) -> list[str]:
        """Return all the symbols that the model passes through on its way to `symbol`."""

    @abstractmethod
    def characters(self, symbol: str) -> list[str]:
        """Return the symbols that this way starts from."""

    def symbol(self, token: str) -> str:
        """Return the symbol that a token of this name has, or would have."""
        return token

    def lists(self, token: str) -> bool:
        """Whether an added token is also one of the model's."""
        return self.lists_added_tokens and self.symbol(token) in self.ids

    def form(self, character: str, first: bool, last: bool) -> str:
        """Return the symbol of a character at some place in a word."""
        return ("" if first else self.prefix) + character + (self.suffix if last else "")

    def join(self, left: str, right: str) -> str:
        """Return the symbol that a merge makes: ("un", "##do") gives "undo"."""
        return left + right[len(self.prefix) :]

    def can_write(self, symbol: str) -> bool:
        """Whether the model's files would tell a new symbol apart from all others."""
        return True

    def unlisted(self) -> list[str]:
        """Return the symbols that merges make or use, but that have no id."""
        return []

    def byte_forms(self) -> list[str]:
        """Return the symbols of all bytes at all places in a word, if words are made of bytes."""
        places = [(True, False), (False, False), (True, True), (False, True)]
        return list(dict.fromkeys(self.form(byte, *place) for place in places for byte in self.byte_alphabet))


class _Merging(TrainableModel):
    joins_all_at_once = False

    def rank(self, pair: Pair) -> int | None:
        return self._ranks.get(pair)

    def parts(self, symbol: str) -> list[str]:
        # No merge crosses the ends of a token, so inside any word it is built just as it is alone.
        word = self.characters(symbol)
        passed = list(word)
        while ranked := [(rank, pair) for pair in pairwise(word) if (rank := self.rank(pair)) is not None]:
            pair = min(ranked, key=lambda entry: entry[0])[1]
            passed.append(self.join(*pair))
            for place in range(len(word)):
                if tuple(word[place : place + 2]) == pair:
                    word[place : place + 2] = passed[-1:]
                    if not self.joins_all_at_once:
                        break
        return passed

    def characters(self, symbol: str) -> list[str]:
        found, pending = [], [(symbol, 0)]  # each with the length of the prefix that it must have
        while pending:
            symbol, marked = pending.pop()
            pair = self._sources.get(symbol)
            if pair and len(pair[0]) > marked:
                pending += [(pair[1], len(self.prefix)), (pair[0], marked)]
            else:
                found.append(symbol)
        return found

    @cached_property
    def _ranks(self) -> dict[Pair, int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}

    @cached_property
    def _sources(self) -> dict[str, Pair]:
        return {self.join(*pair): pair for pair in self.merges if len(pair[1]) > len(self.prefix)}


class _TrainableBpe(_Merging):
    def __init__(self, model: Bpe) -> None:
        self._model = model
        self.ids, self.merges, self.unknown = model.vocab.value, model.merges.value, model.unk_token
        self.prefix, self.suffix = model.continuing_prefix, model.end_of_word_suffix
        if model.byte_fallback:
            self.fallback_bytes = [f"<0x{byte:02X}>" for byte in range(256)]

    def model(self, ids: Mapping[str, int], merges: Sequence[Pair]) -> Model:
        return self._model.replace(vocab=Lazy.of(ids), merges=Lazy.of(merges))


class _TrainableRanked(_Merging):
    """A symbol is a token's bytes, read as Latin-1."""

    byte_alphabet = tuple(map(chr, range(256)))
    lists_added_tokens = False

    def __init__(self, model: RankedBpe) -> None:
        self.ids = {token.decode("latin-1"): rank for token, rank in model.ranks.value.items()}

    def model(self, ids: Mapping[str, int], merges: Sequence[Pair]) -> Model:
        return RankedBpe(Lazy.of({symbol.encode("latin-1"): rank for symbol, rank in ids.items()}))

    def rank(self, pair: Pair) -> int | None:
        return self.ids.get(pair[0] + pair[1])

    def characters(self, symbol: str) -> list[str]:
        return list(symbol)


class _TrainableFairseq(_Merging):
    """The tokens "mor@@" and "gen" are the symbols "mor" and "gen</w>"."""

    suffix = "</w>"
    joins_all_at_once = True

    def __init__(self, model: FairseqBpe) -> None:
        self._model = model
        self.ids = {self.symbol(token): id for token, id in model.vocab.value.items()}
        self.merges = model.merges.value if model.merges else ()
        self.unknown = self.symbol(model.unk_token)

    def model(self, ids: Mapping[str, int], merges: Sequence[Pair]) -> Model:
        vocab = {self._token(symbol): id for symbol, id in ids.items()}
        return self._model.replace(vocab=Lazy.of(vocab), merges=Lazy.of(merges))

    def symbol(self, token: str) -> str:
        return token[:-2] if token.endswith("@@") else token + self.suffix

    def can_write(self, symbol: str) -> bool:
        return self.suffix not in self._token(symbol) and self.symbol(self._token(symbol)) == symbol

    def unlisted(self) -> list[str]:
        named = dict.fromkeys(symbol for pair in self.merges for symbol in (*pair, self.join(*pair)))
        return [symbol for symbol in named if symbol not in self.ids and self.can_write(symbol)]

    def _token(self, symbol: str) -> str:
        return symbol.removesuffix(self.suffix) if symbol.endswith(self.suffix) else symbol + "@@"


class _TrainableWordPiece(TrainableModel):
    def __init__(self, model: WordPiece, after_jieba: bool) -> None:
        self._model = model
        self._after_jieba = after_jieba  # whose words fall apart into single ideographs
        self.ids, self.unknown, self.prefix = model.vocab.value, model.unk_token, model.continuing_prefix

    def model(self, ids: Mapping[str, int], merges: Sequence[Pair]) -> Model:
        return self._model.replace(vocab=Lazy.of(ids))

    def parts(self, symbol: str) -> list[str]:
        return self.characters(symbol)

    def characters(self, symbol: str) -> list[str]:
        start = len(self.prefix) if symbol.startswith(self.prefix) else 0
        return [
            self.form(character, at == 0 or (self._after_jieba and not character.isascii()), False)
            for at, character in enumerate(symbol[start:], start)
        ]


def trainable_model_of(recipe: Recipe) -> TrainableModel:
    """Return a recipe's model as symbols and merges, or refuse its kind."""
    trainable = _of_kind(recipe)
    spells = [
        isinstance(stage, ByteLevel | BytesToUnicode)
        for stage in (*recipe.normalizers, *recipe.pre_tokenizers)
    ]
    if any(spells):
        trainable.byte_alphabet = _SPELLED_BYTES
    if recipe.pre_tokenizers and spells[-1]:  # The engine leaves this last step out when it gives words.
        trainable.word_stages = (BytesToUnicode(),)
    return trainable


def _of_kind(recipe: Recipe) -> TrainableModel:
    match recipe.model:
        case Bpe() as model:
            return _TrainableBpe(model)
        case RankedBpe() as model:
            return _TrainableRanked(model)
        case FairseqBpe() as model:
            return _TrainableFairseq(model)
        case WordPiece() as model:
            return _TrainableWordPiece(
                model, any(isinstance(stage, Jieba) for stage in recipe.pre_tokenizers)
            )
    raise UnsupportedError(
        f"A {type(recipe.model).__name__} vocabulary cannot be trained, extended or pruned. "
        "Start from a tokenizer with a BPE or WordPiece model."
    )
