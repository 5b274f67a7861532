"""jieba with the HMM off: the most probable way to cut a text into dictionary words."""

import math
import re

IDEOGRAPHS = {
    "jieba": "\u4e00-\u9fd5",
    "rjieba": "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
    "\U0002f800-\U0002fa1f",
}


def cut(text, frequencies, total, dialect="jieba", longest=16):
    """cut("谢谢你!", {"谢谢": 5, "你": 9}, 14) gives ["谢谢", "你", "!"]."""
    words = []
    for block, other in re.findall(rf"([{IDEOGRAPHS[dialect]}a-zA-Z0-9+#&._%-]+)|(\r\n|.)", text, re.DOTALL):
        words += join_letters(best_route(block, frequencies, total, longest)) if block else [other]
    return words


def best_route(block, frequencies, total, longest):
    """From the right, find each position's best first word. Of two that score the same, the longer wins."""
    best = {len(block): (0.0, None)}
    for start in reversed(range(len(block))):
        ends = range(start + 1, min(start + longest, len(block)) + 1)
        found = {end: frequency for end in ends if (frequency := frequencies.get(block[start:end]))}
        best[start] = max(
            ((math.log(frequency) - math.log(total)) + best[end][0], end)
            for end, frequency in (found or {start + 1: 1}).items()
        )
    start = 0
    while start < len(block):
        end = best[start][1]
        yield block[start:end]
        start = end


def join_letters(route):
    """["a", "1", "股", "b"] gives ["a1", "股", "b"]."""
    words, after_letter = [], False
    for word in route:
        is_letter = len(word) == 1 and word.isascii() and word.isalnum()
        if is_letter and after_letter:
            words[-1] += word
        else:
            words.append(word)
        after_letter = is_letter
    return words
