"""How Speech2Text2 and Pegasus decode, in plain Python."""

import re
import string
import unicodedata
from itertools import groupby

from piecework.unicode import ranges


def _class(name):
    return "[" + "".join(f"\\U{first:08x}-\\U{last:08x}" for first, last in ranges(name)) + "]"


IDEOGRAPH, NO_SPACE_AFTER = _class("pegasus.ideograph"), _class("pegasus.no_space_after")


def clean_up(text):
    for spaced in (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"):
        text = text.replace(spaced, spaced.strip())
    return text


def join_fairseq(tokens):
    """["ha@@", "fen", "kl@@"] gives "hafen kl@@"."""
    return " ".join(tokens).replace("@@ ", "")


def join_chinese(tokens):
    """["灯", "塔", "led", "##s", "，", "ok"] gives "灯塔leds，ok"."""
    text = ""
    for token in tokens:
        if token.startswith("##"):
            text += token[2:]
        elif len(token) == 1 and (token in string.punctuation or unicodedata.category(token)[0] == "P"):
            text += token + " "
        elif re.fullmatch(IDEOGRAPH, token) or re.fullmatch(IDEOGRAPH, text[-1:]):
            text += token
        else:
            text += " " + token
    text = re.sub(" {2,}", " ", text)
    text = re.sub("(?<=') (?=(?:re|m|s|t|ve|d|ll) )", "", text)
    text = re.sub(f"(?<={NO_SPACE_AFTER}) ", "", text)
    return re.sub(r"\d\. \d", lambda match: match[0].replace(" ", ""), text).strip()


def decode(tokens, join, added, separator):
    """Join each run of the model's tokens, and put the `added` ones between the runs."""
    parts = []
    for is_added, group in groupby(tokens, added.__contains__):
        run = list(group)
        parts += run if is_added else [join(run)]
    return separator.join(parts)
