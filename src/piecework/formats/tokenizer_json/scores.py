"""Unigram scores, read as tokenizers reads them.

Its JSON parser divides the digits by a power of ten, which misses the nearest double for about one score in
eight. Splits such as "o" "oo" and "oo" "o" tie but for rounding, so that last bit decides ids.
"""

import math
from decimal import Decimal

_MAX_DIGITS = (1 << 64) - 1
_MAX_POWER = 308


def read_score(text: str) -> float:
    """Return the double that tokenizers makes of a JSON number."""
    number, _, exponent = text.lower().partition("e")
    whole, _, fraction = number.lstrip("-").partition(".")
    digits = (whole + fraction).lstrip("0") or "0"
    kept = digits[:20] if int(digits[:20]) <= _MAX_DIGITS else digits[:19]
    power = int(exponent[:12] or 0) - len(fraction) + len(digits) - len(kept)
    if abs(power) > _MAX_POWER:
        return float(text)
    scale = float(10 ** abs(power))
    size = float(kept) * scale if power >= 0 else float(kept) / scale
    return -size if text[0] == "-" else size


def write_score(score: float) -> str:
    """Return a JSON number that `read_score` turns into `score`, if there is one, or else the nearest."""
    if read_score(shortest := repr(score)) == score:
        return shortest
    below, above = math.nextafter(score, -math.inf), math.nextafter(score, math.inf)
    near = [repr(below), repr(above)]
    for digits in (15, 16, 17, 18):
        exact = Decimal(score)
        near += [f"{(exact * 3 + Decimal(other)) / 4:.{digits}e}" for other in (score, below, above)]
        near += [f"{other:.{digits}e}" for other in (below, above)]
    return next((text for text in near if read_score(text) == score), shortest)
