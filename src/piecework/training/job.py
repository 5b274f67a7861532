"""What training, extending and pruning share: checked options, the corpus, and a progress display."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from piecework import _native
from piecework.arguments import whole_number
from piecework.errors import InputTypeError, UsageError
from piecework.threads import thread_count
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer
from piecework.training.holdout import Holdout
from piecework.training.trainable_model import trainable_model_of

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

Texts = Iterable[str] | Iterable[Iterable[str]]
"""Documents, or batches of them."""

NO_WORDS = "The corpus has no words: it holds only whitespace and special tokens."

MAX_TOKEN_LENGTH = 256
MEMORY_MB = 2048
_LEAST_MEMORY_MB = 16

# Fixed, because rare words are sampled between batches, and the result must not depend on the threads.
_BATCH_LENGTH = 4 << 20
_LENGTH_PER_TEXT = 32


class TrainingJob(contextlib.ExitStack):
    """One run over one corpus. Progress is shown while it is entered."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        texts: Texts,
        held_out: Texts | None,
        threads: int | None,
        show_progress: bool,
        min_frequency: int = 1,
        max_token_length: int = MAX_TOKEN_LENGTH,
        memory_mb: int = MEMORY_MB,
    ) -> None:
        super().__init__()
        if not isinstance(tokenizer, Tokenizer):
            raise InputTypeError(f"Expected a tokenizer from piecework.load, not {type(tokenizer).__name__}.")
        self.tokenizer, self.recipe = tokenizer, state_of(tokenizer).recipe
        self.threads = thread_count(threads)
        self.min_frequency = checked_size("min_frequency", min_frequency)
        self.max_token_length = checked_size("max_token_length", max_token_length)
        self.memory = checked_size("memory_mb", memory_mb, least=_LEAST_MEMORY_MB) << 20
        self.trainable = trainable_model_of(self.recipe)
        self.notes: list[str] = []
        self.holdout = Holdout(active=held_out is None)
        self._held_out = None if held_out is None else list(_flatten("held_out", held_out))
        self._texts = texts
        self._show_progress = show_progress
        self._progress: Progress | None = None

    @property
    def held_out(self) -> list[str]:
        """The texts for the report, once the corpus has been read."""
        return self.holdout.texts if self._held_out is None else self._held_out

    def documents(self) -> Iterator[str]:
        """Yield all documents that are not empty, the held-out ones too. There must be one."""
        text = None
        for text in self.track(filter(None, _flatten("texts", self._texts)), "Documents"):
            self.holdout.offer(text)
            yield text
        if text is None:
            raise UsageError("The corpus is empty: there is no text to fit a vocabulary to.")

    def track(self, items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
        """Count `items` on standard error as they pass, if progress was asked for."""
        if not self._show_progress:
            return items
        if self._progress is None:
            from rich import console, progress

            columns = "{task.description}", progress.BarColumn(), "{task.completed:,.0f}"
            display = progress.Progress(
                *columns, progress.TimeElapsedColumn(), console=console.Console(stderr=True)
            )
            self._progress = self.enter_context(display)
        return self._progress.track(items, total=total, description=description)


def checked_size(name: str, value: Any, least: int = 1) -> int:
    """Check a number that native code holds in 32 bits."""
    return whole_number(name, value, least, most=2**31 - 1)


def batches(texts: Iterable[str]) -> Iterator[_native.Texts]:
    """Group texts into batches of a few million characters."""
    batch, length = [], 0
    for text in texts:
        batch.append(text)
        length += len(text) + _LENGTH_PER_TEXT
        if length >= _BATCH_LENGTH:
            yield _native.Texts(batch)
            batch, length = [], 0
    if batch:
        yield _native.Texts(batch)


def _flatten(name: str, texts: Any) -> Iterator[str]:
    if not _is_collection(texts):
        raise InputTypeError(f"{name} must be an iterable of texts, like a list, not {type(texts).__name__}.")
    for number, item in enumerate(texts):
        if isinstance(item, str):
            yield item
            continue
        for text in item if _is_collection(item) else [item]:
            if not isinstance(text, str):
                raise InputTypeError(
                    f"Item {number} of {name} must be a str or a list of them, but has {type(text).__name__}."
                )
            yield text


def _is_collection(value: Any) -> bool:
    """A dict is none: a data set's rows would be taken for their keys."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
