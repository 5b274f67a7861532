"""A conversation as `pack --chat` would write it."""

from piecework.arguments import choice
from piecework.chat.examples import ExampleMaker
from piecework.cli.show.views import View, check_length, view_of_tokens
from piecework.corpus import ReadOptions
from piecework.corpus.blocks import read_blocks
from piecework.corpus.conversations import (
    Conversation,
    conversation_in,
    for_conversations,
    pick_conversations,
)
from piecework.corpus.options import Loss
from piecework.corpus.records import BadRecord, Place
from piecework.corpus.sources import find_sources
from piecework.corpus.urls import without_secrets
from piecework.errors import FileFormatError, UsageError
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer


def from_json(text: str) -> Conversation:
    """Read a record, or a list of messages."""
    try:
        return conversation_in(text)
    except ValueError as error:
        raise FileFormatError(f"This is not one conversation: {error}.") from None


def from_file(name: str, line: int | None, reading: ReadOptions) -> Conversation:
    """Read the first conversation of an input, or the first that starts on a `line`."""
    reading = for_conversations(reading)
    for source in find_sources(name, reading.input_format):
        place = Place(source.name)
        for block, _ in read_blocks(source, reading):
            records = block()
            place.enter(records.extent)
            found, bad = pick_conversations(records, reading, source.name)
            outcomes: dict[int, Conversation | str] = dict([*found, *bad])
            number = min(outcomes, default=0) if line is None else line - place.lines_before
            if isinstance(outcome := outcomes.get(number), str):
                raise FileFormatError(place.describe(BadRecord(number, outcome)))
            if outcome:
                return outcome
    raise FileFormatError(
        f"{without_secrets(name)} has no conversation" + ("." if line is None else f" at line {line}.")
    )


def view_of(model: str, tokenizer: Tokenizer, conversation: Conversation, loss: str) -> View:
    """Render and encode a conversation."""
    maker = ExampleMaker(tokenizer, state_of(tokenizer).engine, choice("loss", loss, Loss))
    try:
        example = maker.example(conversation)
    except UsageError as error:
        raise UsageError(f"{model}: {str(error).rstrip('.')}.") from None
    check_length(example.prompt)
    [(rows, learnt)] = maker.encode([example])
    return view_of_tokens(model, tokenizer, example.prompt, rows, learnt.tolist())
