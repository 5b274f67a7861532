"""
The loops that run per byte, per token or per vocabulary entry. Not a public interface.
"""

from collections.abc import Callable, Iterable, Sequence
import enum
from typing import Annotated, Any, Final

import numpy
from numpy.typing import NDArray


BUILD_ID: str = ...

class CharSet:
    def __init__(self, arg: str, /) -> None: ...

    def __invert__(self) -> CharSet: ...

class CharMap:
    def __init__(self, arg: str, /) -> None: ...

    def keys(self) -> CharSet: ...

class Normalizer:
    pass

class Substitute(Normalizer):
    def __init__(self, arg0: CharSet, arg1: str, /) -> None: ...

class MapChars(Normalizer):
    def __init__(self, arg0: CharMap, arg1: Sequence[str], /) -> None: ...

class Pad(Normalizer):
    def __init__(self, arg: CharSet, /) -> None: ...

class BytesToUnicode(Normalizer):
    def __init__(self) -> None: ...

class JoinSurrogates(Normalizer):
    def __init__(self) -> None: ...

class Strip(Normalizer):
    def __init__(self, arg0: CharSet, arg1: bool, arg2: bool, /) -> None: ...

class Prepend(Normalizer):
    def __init__(self, prefix: str, unless_there: bool) -> None: ...

class Replace(Normalizer):
    def __init__(self, arg0: Matcher, arg1: str, /) -> None: ...

class NormalForm(Normalizer):
    def __init__(self, decompositions: CharMap, combining_classes: CharMap, compositions: CharMap | None, covering: bool) -> None: ...

class Precompiled(Normalizer):
    def __init__(self, arg0: bytes, arg1: CharMap, /) -> None: ...

class Matcher:
    pass

class RunMatcher(Matcher):
    def __init__(self, characters: CharSet, least: int = ..., most: int = ...) -> None: ...

class LiteralMatcher(Matcher):
    def __init__(self, arg: str, /) -> None: ...

class PythonMatcher(Matcher):
    def __init__(self, arg: Callable[[str], Sequence[tuple[int, int]]], /) -> None: ...

class Cutter:
    pass

class CutBefore(Cutter):
    def __init__(self, arg: CharSet, /) -> None: ...

class CutAround(Cutter):
    def __init__(self, arg: CharSet, /) -> None: ...

class CutEvery(Cutter):
    def __init__(self, arg: int, /) -> None: ...

class CutScripts(Cutter):
    def __init__(self, arg: CharMap, /) -> None: ...

class Pattern(enum.Enum):
    GPT2 = 0

    QWEN = 1

    LLAMA3 = 2

    CL100K = 3

    O200K = 4

    DEEPSEEK = 5

class PatternCutter(Cutter):
    def __init__(self, arg0: Pattern, arg1: Sequence[CharSet], /) -> None: ...

class Stage:
    pass

class Rewriting(Stage):
    def __init__(self, arg0: Normalizer, arg1: bool, arg2: Stage, /) -> None: ...

class Cutting(Stage):
    def __init__(self, arg0: Sequence[Cutter], arg1: Stage, /) -> None: ...

class Splitting(Stage):
    def __init__(self, arg0: Matcher, arg1: int, arg2: bool, arg3: Stage, /) -> None: ...

class KeepingWords(Stage):
    def __init__(self, arg0: StringTable, arg1: Stage, arg2: Stage, /) -> None: ...

class Caching(Stage):
    def __init__(self, arg: Stage, /) -> None: ...

class ShowingWords(Stage):
    def __init__(self) -> None: ...

class AddedTokens(Stage):
    def __init__(self, arg0: Sequence[str], arg1: Sequence[tuple[int, bool, bool, bool]], arg2: CharSet, arg3: CharSet, arg4: bool, arg5: Stage, /) -> None: ...

NO_ID: int = ...

def read_tidy_ranks(arg: bytes, /) -> dict[bytes, int]: ...

class StringTable:
    def __init__(self, arg: object, /) -> None: ...

    @staticmethod
    def compile(arg: object, /) -> bytes: ...

    def find(self, arg: object, /) -> int | None: ...

    def bytes_of(self, arg: int, /) -> bytes | None: ...

    def __len__(self) -> int: ...

    @property
    def id_limit(self) -> int: ...

class Seams(Cutter):
    pass

class Bpe(Stage):
    def seams(self) -> Seams | None: ...

class ByteBpe(Bpe):
    def __init__(self, arg: object, /) -> None: ...

    @staticmethod
    def compile_ranks(arg: StringTable, /) -> bytes: ...

    @staticmethod
    def compile_spelled(arg0: StringTable, arg1: object, arg2: bool, /) -> bytes: ...

class CharBpeOptions:
    def __init__(self, unknown_token: str | None, continuing_prefix: str, end_suffix: str, fuse_unknown: bool, byte_fallback: bool, whole_words: bool) -> None: ...

class CharBpe(Bpe):
    def __init__(self, arg0: object, arg1: StringTable, arg2: CharBpeOptions, /) -> None: ...

    @staticmethod
    def compile(arg0: StringTable, arg1: object, arg2: CharBpeOptions, /) -> bytes: ...

class FairseqBpe(Stage):
    def __init__(self, arg0: object, arg1: StringTable, arg2: int, /) -> None: ...

    @staticmethod
    def compile(vocab: StringTable, merges: object | None) -> bytes: ...

class WordLevel(Stage):
    def __init__(self, vocab: StringTable, unknown: int, spells_unknown: bool) -> None: ...

class WordPiece(Stage):
    def __init__(self, arg0: object, arg1: int, arg2: int, /) -> None: ...

    @staticmethod
    def compile(arg0: object, arg1: str, /) -> bytes: ...

class Unigram(Stage):
    def __init__(self, arg0: object, arg1: StringTable, arg2: int, arg3: bool, /) -> None: ...

    @staticmethod
    def compile(arg0: object, arg1: Sequence[float], /) -> bytes: ...

class Fallback:
    def __init__(self, vocab: StringTable, unknown: int, byte_fallback: bool, escapes_spaces: bool) -> None: ...

class SentencePieceBpe(Bpe):
    def __init__(self, arg0: object, arg1: Fallback, /) -> None: ...

    @staticmethod
    def compile(arg: object, /) -> bytes: ...

class FloatUnigram(Stage):
    def __init__(self, arg0: object, arg1: Fallback, /) -> None: ...

    @staticmethod
    def compile(arg0: object, arg1: float, /) -> bytes: ...

    def seams(self) -> Seams: ...

class Drafting(Stage):
    def __init__(self, arg: FloatUnigram, /) -> None: ...

class Settling(Stage):
    def __init__(self, arg0: FloatUnigram, arg1: Stage, /) -> None: ...

class SentencePieceNormalizer(Normalizer):
    def __init__(self, charsmap: bytes, symbols: Sequence[str], adds_prefix: bool = ..., adds_suffix: bool = ..., removes_extra_spaces: bool = ..., escapes_spaces: bool = ...) -> None: ...

class Sentence(Stage):
    def __init__(self, normalizer: SentencePieceNormalizer, first_only: bool, unknown: int, next: Stage) -> None: ...

class SpaceCutter(Cutter):
    def __init__(self, arg0: bytes, arg1: bool, /) -> None: ...

def skip_gguf_strings(arg0: object, arg1: int, arg2: int, /) -> int | None: ...

KERNELS: str = ...

class Detail(enum.Enum):
    IDS = 0

    SPANS = 1

    WORDS = 2

class Rows:
    @property
    def ids(self) -> NDArray[numpy.int32]: ...

    @property
    def bounds(self) -> NDArray[numpy.int64]: ...

    @property
    def spans(self) -> NDArray[numpy.int32]: ...

    @property
    def words(self) -> NDArray[numpy.int32]: ...

    @property
    def spellings(self) -> dict[int, str]: ...

class Texts:
    def __init__(self, strings: object | None) -> None: ...

    @staticmethod
    def from_utf8(arg0: object, arg1: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], /) -> Texts: ...

    def __len__(self) -> int: ...

class Restarts:
    def __init__(self, before_space: bool = ..., before_chinese_stop: bool = ..., for_spans: bool = ...) -> None: ...

class Encoder:
    def __init__(self, fast: Stage, plain: Stage, restarts: Restarts) -> None: ...

    def encode(self, text: object | None) -> list[int]: ...

    def encode_between(self, text: object | None, before: Sequence[int], after: Sequence[int]) -> list[int]: ...

    def count(self, text: object | None) -> int: ...

    def encode_rows(self, texts: Texts, detail: Detail = Detail.IDS, threads: int = ..., enough: int | None = ..., from_end: bool = ..., before: Sequence[int] = ..., after: Sequence[int] = ...) -> Rows: ...

    def joined_words(self, text: object | None) -> str: ...

class Truncation:
    def __init__(self, max_length: int, strategy: Truncation.Strategy, from_left: bool, odd_to_first: bool, overflow: bool, stride: int) -> None: ...

    class Strategy(enum.Enum):
        LONGEST_FIRST = 0

        ONLY_FIRST = 1

        ONLY_SECOND = 2

    def keep(self, lengths: Sequence[int], room: int) -> list[int]: ...

class Padding:
    def __init__(self, length: int | None, multiple: int, on_left: bool, id: int, type_id: int) -> None: ...

    def width(self, longest: int, rows: int) -> int: ...

class Part:
    def __init__(self, sequence: int, id: int, type_id: int, later_type_id: int) -> None: ...

class Trimmer:
    def __init__(self, tokens: list[str], spelled: Sequence[int], spaces: str, passes: Sequence[bool], spares_inserted: bool) -> None: ...

    def needs_spellings(self, rows: Rows) -> bool: ...

    def trim(self, rows: Rows, markers: int) -> None: ...

class Column(enum.Enum):
    IDS = 0

    TYPE_IDS = 1

    ATTENTION = 2

    SPECIAL = 3

    POSITIONS = 4

    SEQUENCES = 5

    OFFSETS = 6

    WORDS = 7

class Batch:
    def __len__(self) -> int: ...

    def has(self, arg: Column, /) -> bool: ...

    def longest(self) -> int: ...

    def is_pair(self, arg: int, /) -> bool: ...

    def samples(self) -> list[int]: ...

    def lengths(self, padded: bool) -> list[int]: ...

    def row(self, arg0: dict[str, Any], arg1: int, /) -> dict[str, Any]: ...

    def packed_row(self, arg0: dict[str, Any], arg1: int, /) -> dict[str, Any]:
        """As `row`, but each column is the bytes of int32 values."""

    def lists(self, arg: dict[str, Any], /) -> dict[str, Any]: ...

    def arrays(self, arg0: dict[str, Any], arg1: object, /) -> dict[str, Any]:
        """
        Fill arrays from `allocate(shape)`, which must hold int64. Empty if the rows differ in length.
        """

    def spellings(self, arg: int, /) -> dict[int, str]: ...

class Samples:
    def __init__(self, arg0: object, arg1: bool, /) -> None: ...

class Layout:
    def __init__(self, single: Sequence[Part], pair: Sequence[Part], truncation: Truncation | None, padding: Padding | None, threads: int) -> None: ...

    def encode(self, encoder: Encoder, samples: Samples, detail: Detail, trimmer: Trimmer | None) -> Batch: ...

    def arrange(self, arg: Sequence[Sequence[int]], /) -> Batch: ...

def array_of_lists(lists: list[Any], allocate: object) -> object:
    """
    Copy equally long lists of int into `allocate(shape)`, which must hold int64. Else return None.
    """

def rank_boundaries(arg: object, /) -> bytes: ...

NO_BOUNDARY: int = ...

class Trim:
    def __init__(self, arg0: CharSet, arg1: int, arg2: int, /) -> None: ...

class ChineseClasses:
    def __init__(self, ideograph: CharSet, punctuation: CharSet, no_space_after: CharSet, digit: CharSet) -> None: ...

class LeadingSpace(enum.Enum):
    KEPT = 0

    FIRST_DROPPED = 1

    DROPPED_UNTIL_TEXT = 2

class DecodeStage:
    @staticmethod
    def byte_alphabet() -> DecodeStage: ...

    @staticmethod
    def byte_fallback() -> DecodeStage: ...

    @staticmethod
    def chinese_passes(arg: ChineseClasses, /) -> list[DecodeStage]: ...

    @staticmethod
    def chinese_spaces(arg: ChineseClasses, /) -> DecodeStage: ...

    @staticmethod
    def ctc(arg0: str, arg1: str, arg2: bool, /) -> DecodeStage: ...

    @staticmethod
    def fuse() -> DecodeStage: ...

    @staticmethod
    def metaspace(arg0: str, arg1: bool, /) -> DecodeStage: ...

    @staticmethod
    def repair_utf8() -> DecodeStage: ...

    @staticmethod
    def replace(arg0: str, arg1: str, /) -> DecodeStage: ...

    @staticmethod
    def rewrite(arg: Callable[[str], str], /) -> DecodeStage: ...

    @staticmethod
    def sentencepiece(arg0: LeadingSpace, arg1: bool, /) -> DecodeStage: ...

    @staticmethod
    def spaces() -> DecodeStage: ...

    @staticmethod
    def strip(arg: Trim, /) -> DecodeStage: ...

    @staticmethod
    def suffix(arg: str, /) -> DecodeStage: ...

    @staticmethod
    def word_piece(arg0: str, arg1: bool, /) -> DecodeStage: ...

class ShortcutKind(enum.Enum):
    FIRST_DIFFERS = 0

    LAST_DIFFERS = 1

    BYTES = 2

    BYTE_FALLBACK = 3

    CHINESE = 4

    SENTENCEPIECE = 5

    TRIMMED_SENTENCEPIECE = 6

class Shortcut:
    def __init__(self, kind: ShortcutKind, head: Sequence[DecodeStage], trim: Trim | None = ..., chinese: ChineseClasses | None = ...) -> None: ...

def build_token_table(tokens: Iterable[Any], shortcut: Shortcut | None) -> bytes: ...

def clean_up(arg: str, /) -> str: ...

class Decoder:
    def __init__(self, model: object, added: object, roles: Sequence[tuple[int, bool, bool]], stages: Sequence[DecodeStage], shortcut: Shortcut | None) -> None: ...

    def decode(self, arg0: object, arg1: bool, arg2: bool, arg3: bool, arg4: bool, /) -> str: ...

    def decode_bytes(self, arg: object, /) -> bytes | None: ...

    def decode_tokens(self, arg: list[Any], /) -> str: ...

class DecodeStream:
    def __init__(self, arg0: Decoder, arg1: bool, arg2: bool, arg3: bool, /) -> None: ...

    def push(self, arg: object, /) -> str: ...

    def flush(self) -> str: ...

class JiebaDictionary:
    def __init__(self, arg: object, /) -> None: ...

    LONGEST_WORD: Final[int] = ...
    """(arg: object, /) -> int"""

    @staticmethod
    def build(arg: bytes, /) -> bytes: ...

    @property
    def total_of_lines(self) -> int: ...

    @property
    def total_of_words(self) -> int: ...

    def frequency(self, arg: object, /) -> int | None: ...

class JiebaDialect:
    def __init__(self, dictionary: JiebaDictionary, block: Sequence[tuple[int, int]]) -> None: ...

    def cutter(self, log_total: float) -> Cutter: ...

class JiebaHmm:
    def __init__(self, arg0: object, arg1: int, /) -> None: ...

    def cut(self, arg: object, /) -> list[str]: ...

class JiebaSegmenter:
    def __init__(self, cutting: JiebaDialect, tagging: JiebaDialect, whitespace: Sequence[tuple[int, int]]) -> None: ...

    def set_log_total(self, arg: float, /) -> None: ...

    def set_log_frequency(self, arg0: object, arg1: float, /) -> None: ...

    def set_phrase(self, arg0: object, arg1: bool, /) -> None: ...

    def keep_apart(self, arg: object, /) -> None: ...

    def begins_user_word(self, arg: object, /) -> bool: ...

    def cut(self, text: object, hmm: JiebaHmm | None, for_search: bool) -> list[str]: ...

    def tokenize(self, text: object, hmm: JiebaHmm | None, for_search: bool) -> list[tuple[str, int, int]]: ...

    def dag(self, arg: object, /) -> dict[int, list[int]]: ...

    def cut_without_phrases(self, arg: object, /) -> list[str]: ...

    def cut_each(self, texts: tuple[str, ...], hmm: JiebaHmm | None, for_search: bool, cut_all: bool) -> list[list[Any]]: ...

    def cut_all(self, arg: object, /) -> list[str]: ...

class JiebaWordTable:
    def __init__(self, arg: object, /) -> None: ...

    @staticmethod
    def build(arg0: dict[str, int], arg1: bytes, /) -> bytes: ...

    def __len__(self) -> int: ...

    def values(self) -> bytes: ...

    def find(self, arg: object, /) -> int: ...

    def words(self) -> list[str]: ...

class JiebaTagHmm:
    def __init__(self, arg: object, /) -> None: ...

    @staticmethod
    def build(starts: Sequence[float], transitions: Sequence[Sequence[tuple[int, float]]], likely_states: Sequence[Sequence[int]], emissions: Sequence[Sequence[tuple[int, float]]], first: int) -> bytes: ...

class JiebaUserTags:
    def __init__(self) -> None: ...

    def set(self, arg0: object, arg1: int, /) -> None: ...

    def remove(self, arg: object, /) -> None: ...

class JiebaPairMaker:
    def __init__(self, type: type, names: list[str]) -> None: ...

class JiebaKeywordChoice:
    def __init__(self, stop_words: object, allowed: Sequence[int], pairs: JiebaPairMaker | None, most: int, with_weight: bool) -> None: ...

class JiebaTagger:
    def __init__(self, dictionary: JiebaWordTable, listed_tags: Sequence[int], other: int, numeral: int, english: int) -> None: ...

class JiebaWordFinder:
    @staticmethod
    def cutting(arg0: JiebaSegmenter, arg1: JiebaHmm, /) -> JiebaWordFinder: ...

    @staticmethod
    def tagging(tagger: JiebaTagger, segmenter: JiebaSegmenter, user_tags: JiebaUserTags, hmm: JiebaTagHmm | None) -> JiebaWordFinder: ...

    def pairs(self, texts: tuple[str, ...], maker: JiebaPairMaker) -> list[list[Any]]: ...

    def tf_idf(self, texts: tuple[str, ...], choice: JiebaKeywordChoice, idf: JiebaWordTable, unlisted_idf: float) -> list[list[Any]]: ...

    def text_rank(self, texts: tuple[str, ...], choice: JiebaKeywordChoice, span: int, damping: float) -> list[list[Any]]: ...

def map_on_threads(work: Callable[[Any], Any], items: tuple[Any, ...], threads: int) -> list[Any]: ...

class Words:
    """Distinct words and their counts, the most frequent first."""

    @property
    def text(self) -> Annotated[NDArray[numpy.uint8], dict(shape=(None,), order='C', device='cpu', writable=False)]: ...

    @property
    def bounds(self) -> Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)]: ...

    @property
    def counts(self) -> Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)]: ...

    @property
    def sampled(self) -> bool: ...

    def without(self, part: Words) -> Words:
        """The words of the corpus without a part of it."""

    def characters(self) -> list[tuple[int, bool, bool, int]]:
        """
        Each character's code, whether it starts a word, whether it ends one, and how often.
        """

class WordCounter:
    """Counts words within a budget of bytes. Not thread-safe."""

    def __init__(self, budget: int) -> None: ...

    def add(self, encoder: Encoder, texts: Texts, threads: int) -> None: ...

    def finish(self) -> Words: ...

class PairQueue:
    """The pairs of symbols in counted words. Not thread-safe."""

    def __init__(self, symbols: Annotated[NDArray[numpy.int32], dict(shape=(None,), order='C', device='cpu', writable=False)], bounds: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], counts: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], symbol_count: int, expected_merges: int) -> None: ...

    def pop(self) -> tuple[int, int, int] | None:
        """The most frequent pair, and its count."""

    def merge(self) -> None:
        """Join that pair into the next free symbol."""
