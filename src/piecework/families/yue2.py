"""YuE2: NFC, Qwen's split and ranks, and 208 special tokens that text never produces."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from piecework.engine.vocab_table import VocabTable
from piecework.errors import UnsupportedError
from piecework.families import Family, yue2_prompts
from piecework.files import TextFile
from piecework.formats import folder as names, tiktoken
from piecework.recipe import AddedEntry, Recipe, patterns
from piecework.recipe.models import RankedBpe
from piecework.recipe.normalizers import NormalForm
from piecework.stored import public
from piecework.tokenizer.added_tokens import AddedTable
from piecework.tokenizer.attributes import Derived
from piecework.tokenizer.state import Traits
from piecework.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from piecework.families.ranked_encoding import RankedEncoding

SPECIAL_NAMES = (
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<R>", "<S>", "<X>", "<mask>", "<sep>"),
    *(f"<extra_{index}>" for index in range(196)),
    *("<abc>", "</abc>", "<extra_198>", "<extra_199>"),
)
_MUSIC_IDS = 2 + 32768  # two markers and the codec's codes, after the special tokens


def _music_ids(added: AddedTable) -> range:
    start = added.by_content[SPECIAL_NAMES[0]].id + len(SPECIAL_NAMES)
    return range(start, start + _MUSIC_IDS)


@public("piecework")
class YuE2Tokenizer(Family):
    """The tokenizer of the YuE2 music model, with its prompts.

    `vocab_file` is a qwen.tiktoken of `expected_vocab_size` tokens. A token's string is its bytes in base64.
    The names of special tokens are plain text unless `split_special_tokens=False`.
    """

    vocab_files_names: ClassVar = {"vocab_file": names.QWEN_RANKS}
    model_input_names = ["input_ids"]  # noqa: RUF012
    split_special_tokens = True
    _class_name = "YuE2Tokenizer"
    _traits = Traits(reserved_ids=_music_ids)
    _writes_token_maps = False
    _option_names = ("expected_vocab_size",)

    def __init__(
        self, vocab_file: str | os.PathLike[str], expected_vocab_size: int = 151643, **kwargs: Any
    ) -> None:
        file = TextFile.read(vocab_file)
        model = tiktoken.read_model(file)
        vocab_table = VocabTable(model)
        if not _has_room(vocab_table):
            raise file.error("the ranks have gaps, so special tokens would share ids with ordinary ones.")
        if (size := _first_special_id(vocab_table)) != expected_vocab_size:
            raise file.error(
                f"there are {size:,} tokens, but expected_vocab_size is {expected_vocab_size!r}. "
                "The file may have been cut short, or be another model's."
            )
        self.vocab_file = file.name
        self._build(model, {}, kwargs)

    def _recipe_of(self, model: Any, options: Mapping[str, Any]) -> Recipe:
        ids = enumerate(SPECIAL_NAMES, _first_special_id(VocabTable(model)))
        recipe = tiktoken.recipe_of(
            model, patterns.QWEN, tuple(AddedEntry(name, id_, True) for id_, name in ids)
        )
        return recipe.replace(normalizers=(NormalForm("NFC", "python"), *recipe.normalizers))

    @property
    def expected_vocab_size(self) -> int:
        """The number of ordinary tokens before the special ones."""
        return self._state.added.by_content[SPECIAL_NAMES[0]].id

    @Derived
    def ranks(self) -> Mapping[bytes, int]:
        """The id of each ordinary token, by its bytes."""
        return MappingProxyType(_model_of(self._state.stages).ranks.peek())

    @Derived
    def encoding(self) -> RankedEncoding:
        """The ranks and special tokens behind tiktoken's interface. It does not normalise."""
        from piecework.families.ranked_encoding import RankedEncoding

        own = self._recipe_of(self._state.stages.model, {})
        without_nfc = own.replace(normalizers=own.normalizers[1:])
        return RankedEncoding(Tokenizer(without_nfc, split_special_tokens=True))

    score_prompt = yue2_prompts.score_prompt
    music_prompt = yue2_prompts.music_prompt
    negative_prompt = yue2_prompts.negative_prompt
    parse_score = yue2_prompts.parse_score
    parse_music = yue2_prompts.parse_music

    def _saved_form(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        files, config = super()._saved_form()
        return files, {**config, "expected_vocab_size": self.expected_vocab_size}

    def _vocabulary_files(self) -> dict[str, bytes]:
        if not _has_room(self._state.vocab_table):
            raise UnsupportedError("YuE2's qwen.tiktoken cannot hold ranks with these gaps.")
        return {names.QWEN_RANKS: tiktoken.write_ranks(_model_of(self._state.stages).ranks.peek())}


def _first_special_id(vocab_table: VocabTable) -> int:
    """The first id without a token. A vocabulary that was extended goes on after the music ids."""
    if vocab_table.id_limit == len(vocab_table):
        return len(vocab_table)
    return next(id_ for id_ in range(vocab_table.id_limit) if vocab_table.token_of(id_) is None)


def _has_room(vocab_table: VocabTable) -> bool:
    """Whether the ranks have no gap, or just one for the special tokens, the music and added tokens."""
    start, size = _first_special_id(vocab_table), vocab_table.id_limit - len(vocab_table)
    gap = range(start, start + size)
    return not 0 < size < len(SPECIAL_NAMES) + _MUSIC_IDS and not any(map(vocab_table.token_of, gap))


def _model_of(recipe: Recipe) -> RankedBpe:
    if not isinstance(recipe.model, RankedBpe):
        raise UnsupportedError(f"YuE2's qwen.tiktoken cannot hold a {type(recipe.model).__name__} model.")
    return recipe.model
