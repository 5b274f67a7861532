"""Find what the assistant says, for a template that has no `{% generation %}` marks.

The conversation is rendered again with anchors around each message's text. A turn starts where the
generation prompt would have left off, and ends as it would if it were the last. Both are learnt from short
excerpts, and only from what follows an anchor, as many templates rewrite earlier turns.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import count
from typing import Any

from piecework.chat.control import TAG
from piecework.chat.prompts import Message
from piecework.chat.sandbox import ChatTemplateError
from piecework.chat.segments import Span
from piecework.errors import UsageError

RenderMessages = Callable[[list[Message], bool | None], str]
"""Takes messages, and whether to add the generation prompt: None does as the caller asked."""

_PIECE = re.compile(rf"{TAG.pattern}|\w+|.", re.DOTALL)
_NEXT_TAG = re.compile(rf"\s*({TAG.pattern})")
# Templates look for tags, and for switches such as "/no_think", at the ends of a text. Anchors go inside.
_LEADING = re.compile(r"(?:\s|<[^<>\s]+>|/\w+)*")
_TRAILING_REVERSED = re.compile(r"(?:\s|>[^<>\s]+<|\w+/)*")


def assistant_spans(
    messages: list[Message], text: str, render: RenderMessages, controls: re.Pattern[str]
) -> list[Span]:
    """Return the spans of the assistant's turns in `text`, which `render` makes of `messages`."""
    if not any(map(_is_assistant, messages)):
        return []
    stem = stem_of_anchors(text)
    for anchors_blanks in (True, False):
        turns = _Turns(messages, stem, anchors_blanks, render, controls)
        if turns.text == text:
            return turns.spans()
    raise _unknown("it changes the text of a message")


class _Turns:
    def __init__(
        self,
        messages: list[Message],
        stem: str,
        anchors_blanks: bool,
        render: RenderMessages,
        controls: re.Pattern[str],
    ) -> None:
        self._render, self._controls = render, controls
        self._anchor = re.compile(stem + r"(\d{8})")
        self._given = messages
        self._messages = [
            anchored(message, f"{stem}{number:08}", anchors_blanks) for number, message in enumerate(messages)
        ]
        self._assistants = [number for number, message in enumerate(messages) if _is_assistant(message)]
        self._tails: dict[tuple[object, ...], str] = {}
        self.text, self._places = self._rendered(self._messages, None)

    def spans(self) -> list[Span]:
        """Find each turn, and check the result against the anchors."""
        places, spans = self._places, list[Span]()
        anchors = sorted((at, number) for number, found in places.items() for at in found)
        done, before, last_lead = 0, -1, None
        for number in self._assistants:
            shown = [n for n in range(before + 1, number) if n in places]
            if shown:
                after = max(shown, key=lambda n: places[n][-1])
                at, lead = places[after][-1], self._tail(after, number, True)
                closing = self._tail(after, number, False)
                header_at = _shared(lead, closing, 0)
                last_lead = lead, header_at
            elif last_lead:  # it follows another of the assistant's, or messages that the template drops
                at, lead, header_at = done, last_lead[0][last_lead[1] :], 0
            else:
                raise _unknown(f"nothing shows where message {number} starts")
            own = places.get(number, [])
            start = at + _shared(lead, self.text, at)
            if start < at + len(lead[:header_at].rstrip()) or (
                lead[header_at:].strip() and not self.text[at + header_at : start].strip()
            ):
                start = self._after_header(number, at, lead[header_at:])
            start = min([start, *own])
            later = (anchors[n] for n in range(bisect_left(anchors, (start, number)), len(anchors)))
            limit = next((place for place, owner in later if owner != number), len(self.text))
            if start < done or (own and not at <= own[0] <= own[-1] <= limit):
                raise _unknown(f"it moves message {number}")
            # A template that ignores `add_generation_prompt` may end every conversation with a header.
            first = TAG.search(last_lead[0])
            idle = last_lead[0][first.end() :].lstrip() if first and last_lead[1] == len(last_lead[0]) else ""
            done, before = self._end(number, own[-1] if own else start, limit, idle), number
            spans.append((start, done))
        return spans

    def _after_header(self, number: int, at: int, header: str) -> int:
        """Find the header further on: the turn before may close in another way when it is not the last."""
        later = (found[0] for n, found in self._places.items() if n >= number and found[0] >= at)
        first = _PIECE.match(header.lstrip())
        found = self.text.find(first[0], at, min(later, default=len(self.text))) if first else -1
        if found < 0:
            raise _unknown(f"message {number} does not start as the generation prompt does")
        return found + _shared(header.lstrip(), self.text, found)

    def _end(self, number: int, at: int, limit: int, idle_header: str) -> int:
        """Return where a turn ends, between `at` and `limit`."""
        text = self.text
        if not text[at:limit].strip():
            return limit if limit == len(text) else at
        tail = self._tail(number, number + 1, False).removesuffix(idle_header)
        end = _end_of_suffix(tail, text, at, limit)
        is_cut = end is None
        if end is None:  # its last token is only for the end of a conversation
            last = _PIECE.findall(tail.rstrip()[-200:])[-1]
            end = _end_of_suffix(tail.rstrip().removesuffix(last), text, at, limit)
        if end is None:
            raise _unknown(f"nothing shows where message {number} ends")
        ending = "".join(_PIECE.findall(text[at:end].rstrip()[-200:])[-1:])
        following = _NEXT_TAG.match(text, end, limit)
        if following and not self._controls.fullmatch(ending):
            # Without a token of its own, a turn ends with the one that opens the next.
            is_closed = TAG.fullmatch(ending) and ending not in str(self._given[number].get("content"))
            is_open = self._controls.fullmatch(following[1]) or (is_cut and not is_closed)
            return following.end() if is_open else end
        return end

    def _tail(self, number: int, stop: int, prompted: bool) -> str:
        """Return what follows the text of message `number` if the conversation ends before `stop`."""
        key = (prompted, number in self._places, *(_shape(message) for message in self._given[number:stop]))
        if key not in self._tails:
            # The opening, and all since the assistant's last turn that follows another role's.
            place = bisect_left(self._assistants, stop - 1) - 1
            while place > 0 and self._assistants[place - 1] == self._assistants[place] - 1:
                place -= 1
            opening, since = self._assistants[0], self._assistants[max(place, 0)]
            try:
                text, places = self._rendered(self._messages[:opening] + self._messages[since:stop], prompted)
            except ChatTemplateError:
                text, places = self._rendered(self._messages[:stop], prompted)
            if number in places and number in self._places:
                self._tails[key] = text[places[number][-1] :]
            else:
                return text[max((found[-1] for n, found in places.items() if n != number), default=0) :]
        return self._tails[key]

    def _rendered(self, messages: list[Message], prompted: bool | None) -> tuple[str, dict[int, list[int]]]:
        """Return the text without anchors, and the places of each message's."""
        parts = self._anchor.split(self._render(messages, prompted))
        places: dict[int, list[int]] = {}
        at = 0
        for text, number in zip(parts[::2], parts[1::2], strict=False):
            at += len(text)
            places.setdefault(int(number), []).append(at)
        return "".join(parts[::2]), places


def stem_of_anchors(text: str) -> str:
    """Return digits that `text` lacks. Those pass unchanged through JSON and through changes of case."""
    return next(stem for number in count(7_391_046_285) if (stem := str(number)) not in text)


def _is_assistant(message: Message) -> bool:
    return message.get("role") in ("assistant", "model")


def is_bare(text: str) -> bool:
    """Say quickly, of most texts that are all core, that they are."""
    first, last = text[:1], text[-1:]
    if first in "</" or first.isspace() or last == ">" or last.isspace():
        return False
    return last in ".?!" or "/" not in text


def core_of(text: str) -> Span:
    """Return the span of a text without the tags and spaces at its ends."""
    if is_bare(text):
        return 0, len(text)
    leading, trailing = _LEADING.match(text), _TRAILING_REVERSED.match(text[::-1])
    start = leading.end() if leading else 0
    return start, max(start, len(text) - (trailing.end() if trailing else 0))


def anchored(message: Message, anchor: str, anchors_blanks: bool) -> Message:
    """Return a message with an anchor on each side of its text."""
    anchors_blanks = anchors_blanks and not _is_assistant(message)

    def around(value: Any) -> Any:
        if isinstance(value, str) and (anchors_blanks or value.strip()):
            start, end = core_of(value)
            return f"{value[:start]}{anchor}{value[start:end]}{anchor}{value[end:]}"
        if isinstance(value, (list, tuple)):
            return type(value)(map(around, value))
        if isinstance(value, dict) and "type" in value:
            return {key: around(item) if key == "text" else item for key, item in value.items()}
        if isinstance(value, dict):  # a tool's result, which may hold no string but its keys
            return {around(key): item for key, item in value.items()}
        return around(str(value)) if type(value) in (int, float) and value is content else value

    content = message.get("content")
    if content is None:
        return message
    marked = around(content)
    if anchors_blanks and marked == content and isinstance(content, list):
        marked = [*content, {"type": "text", "text": anchor}]
    return message | {"content": marked}


def _shape(message: Message) -> str:
    """Return all of a message that can show after its last anchor."""
    content = message.get("content")
    if not isinstance(content, str) or not content.strip():
        return repr(message)
    return repr(message | {"content": content[core_of(content)[1] :]})


def _shared(lead: str, text: str, at: int) -> int:
    """Return how much of `lead` the text has at `at`, in whole tags and words."""
    if text.startswith(lead, at):
        return len(lead)
    return next(p.start() for p in _PIECE.finditer(lead) if not text.startswith(p[0], at + p.start()))


def _end_of_suffix(tail: str, text: str, start: int, limit: int) -> int | None:
    """Return where the longest ending of `tail` that the text has ends, unless it has only spaces of it."""
    if text.startswith(tail, start, limit):
        return start + len(tail)
    core = tail.rstrip()
    cuts = [piece.start() for piece in _PIECE.finditer(core)]
    longest = bisect_left(cuts, True, key=lambda cut: text.find(core[cut:], start, limit) >= 0)
    if longest == len(cuts):
        return None if core else start
    end = text.find(core[cuts[longest] :], start, limit) + len(core) - cuts[longest]
    return end + _shared(tail[len(core) :], text, end)


def _unknown(cause: str) -> UsageError:
    return UsageError(
        f"The assistant's tokens cannot be told with this chat template: {cause}. "
        "Put {% generation %} and {% endgeneration %} around what the assistant says in it."
    )
