"""Text as its ids arrive."""

from collections.abc import Iterable
from os.path import commonprefix

from piecework import _native
from piecework.engine.ids import as_sequence
from piecework.stored import public


@public("piecework.results")
class TextStream:
    """Gives out text as soon as no later id can change it, in constant time an id.

    The results of `push` and `flush` join to what `decode` gives for all the ids. After a prompt they join to
    the part of that text which follows all that it shares with the prompt's own. One thread uses a stream.
    """

    def __init__(self, stream: _native.DecodeStream, prompt_ids: Iterable[int]) -> None:
        prompt = as_sequence(prompt_ids)
        self._stream = stream
        stream.push(prompt)
        self._prompt_end = stream.flush()  # held back so far, and not to be given out later
        stream.push(prompt)

    def push(self, token_ids: int | Iterable[int]) -> str:
        """Take an id, or several, and return the new text, which may be empty."""
        text = self._stream.push(as_sequence(token_ids))
        return self._after_prompt(text) if self._prompt_end else text

    def flush(self) -> str:
        """Return the text that was held back. The stream then starts a new text, without a prompt."""
        text = self._after_prompt(self._stream.flush())
        self._prompt_end = ""
        return text

    def _after_prompt(self, text: str) -> str:
        shared = len(commonprefix([text, self._prompt_end]))  # noqa: RUF071 (not paths)
        self._prompt_end = self._prompt_end[shared:] if shared == len(text) else ""
        return text[shared:]
