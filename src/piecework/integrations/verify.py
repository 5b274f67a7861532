"""Compare a tokenizer with transformers' on given texts, and shrink a difference to a small input."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from piecework.errors import UnsupportedError
from piecework.extras import require
from piecework.forks import cached_property
from piecework.tokenizer.tokenizer import Tokenizer

_MOST_TRIALS = 2000


class Difference(NamedTuple):
    """The two results for `text` in one respect: "ids", "offsets" or "decoded text"."""

    text: str
    respect: str
    ours: Any
    theirs: Any


class Comparison:
    """piecework's tokenizer beside the one that `AutoTokenizer` loads from `model` with `options`."""

    def __init__(self, ours: Tokenizer, model: str, options: Mapping[str, Any]) -> None:
        self._transformers = transformers = require("transformers", "verify", extra="transformers")
        self._model = model
        self.ours = ours
        try:
            if Path(model).is_file():
                self.theirs = transformers.PreTrainedTokenizerFast(tokenizer_file=model, **options)
            else:
                self.theirs = transformers.AutoTokenizer.from_pretrained(
                    model, **{**options, "trust_remote_code": False}
                )
        except Exception as error:  # its loaders raise all kinds
            raise UnsupportedError(
                f"There is nothing to compare with: transformers {transformers.__version__} cannot load "
                f"{model} without running the model's own code. It says: {str(error).strip():.300}"
            ) from error

    @property
    def reference_name(self) -> str:
        """What piecework is compared with."""
        return f"{type(self.theirs).__name__} of transformers {self._transformers.__version__}"

    def difference(self, text: str) -> Difference | None:
        """Return the first respect in which the results for a text differ."""
        with_offsets = bool(getattr(self.theirs, "is_fast", False))
        ours, theirs = (
            tokenizer(text, return_offsets_mapping=with_offsets, verbose=False)
            for tokenizer in (self.ours, self.theirs)
        )
        ids = self.ours.encode(text)  # plain ids come from other loops than ids with offsets
        results = [("ids", ids, theirs["input_ids"]), ("ids", ours["input_ids"], theirs["input_ids"])]
        if with_offsets:
            results.append(("offsets", ours["offset_mapping"], theirs["offset_mapping"]))
        results.append(("decoded text", self.ours.decode(ids), self.theirs.decode(ids)))
        return next((Difference(text, *result) for result in results if result[1] != result[2]), None)

    def shrunk(self, found: Difference) -> Difference:
        """Return a difference in the same respect, on as little of its text as will show it."""

        def differs(text: str) -> bool:
            return (other := self.difference(text)) is not None and other.respect == found.respect

        return self.difference(shrink(found.text, differs)) or found

    def only_transformers_departs(self, found: Difference) -> bool:
        """Say whether the model's tokenizer.json, run by the tokenizers library, gives piecework's result."""
        if self._file is None:
            return False
        encoding = self._file.encode(found.text)
        decoded = self._file.decode(encoding.ids, skip_special_tokens=False)
        as_written = {"ids": encoding.ids, "offsets": encoding.offsets, "decoded text": decoded}
        return bool(as_written[found.respect] == found.ours)

    @cached_property
    def _file(self) -> Any:
        model = self._model
        try:
            path = (
                model
                if Path(model).is_file()
                else self._transformers.utils.cached_file(model, "tokenizer.json")
            )
        except OSError:
            return None
        if path is None:
            return None
        as_written = require("tokenizers", "verify", extra="transformers").Tokenizer.from_file(path)
        as_written.no_truncation()
        as_written.no_padding()
        return as_written


def shrink(text: str, holds: Callable[[str], bool]) -> str:
    """Cut ever smaller stretches out of a text while `holds` is true of what is left."""
    size, trials = len(text), 0
    while size and trials < _MOST_TRIALS:
        start, length_before = 0, len(text)
        while start < len(text) and trials < _MOST_TRIALS:
            trials += 1
            if holds(rest := text[:start] + text[start + size :]):
                text = rest
            else:
                start += size
        if size > 1 or len(text) == length_before:
            size //= 2
    return text
