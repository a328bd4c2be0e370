"""Phrases for messages."""

import difflib
import math
import re
import shlex
import sys
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

# A value that misses a round number only beyond this many digits is that number, but for float arithmetic.
TRUSTED_DIGITS = 13


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for an unknown word: the near choice if there is one, or else all of them."""
    known = list(choices)
    near = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(known)}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def joined(parts: Iterable[str]) -> str:
    """As in "a, b and c"."""
    words = list(parts)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def size(n: float) -> str:
    """A sample size, as a person would write it."""
    return f"{n:,.0f}" if n < 1e8 else f"{n:.3g}".replace("e+0", "e").replace("e+", "e")


def chance_digits(chance: float, digits: int) -> int:
    """How many digits a probability needs to show so many of its distance from 0, ½ or 1."""
    distance = min(abs(chance - 0.5), 1 - chance) if chance > 0.25 else 0.0
    extra = max(-math.floor(math.log10(distance)) - 1, 0) if distance > 0 else 0
    return min(digits + extra, TRUSTED_DIGITS)


def label_law(chance: str) -> str:
    """How a point is labelled, given P(y = +1) as it is to be printed."""
    return {"1": "y = +1", "0": "y = −1"}.get(chance, f"P(y = +1) = {chance}")


def _rounded(value: float, digits: int, direction: str) -> float:
    return float(Context(digits, direction).create_decimal(f"{value:.{TRUSTED_DIGITS}g}"))


def round_down(value: float, digits: int = 3) -> float:
    """A lower limit, cut to some significant digits so that it is still one."""
    return _rounded(value, digits, ROUND_FLOOR)


def round_up(value: float, digits: int = 3) -> float:
    """An upper limit, raised to some significant digits so that it is still one."""
    return _rounded(value, digits, ROUND_CEILING)


def lower_limit(value: float, digits: int = 3) -> str:
    """The number to print after "at least", or as the low end of an interval."""
    return f"{round_down(value, digits):.{max(digits, 6)}g}"


def upper_limit(value: float, digits: int = 3) -> str:
    """The number to print after "at most" or before "would do", or as the high end of an interval."""
    return f"{round_up(value, digits):.{max(digits, 6)}g}"


def command(*words: object) -> str:
    """These words as they must be typed in this system's shell, which on Windows is taken to be cmd."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(_quoted_for_cmd(str(word)) for word in words)


def _quoted_for_cmd(word: str) -> str:
    # `subprocess.list2cmdline` would leave & and ^ bare, and cmd acts on those outside quotes.
    if re.fullmatch(r"[\w@+:./\\-]+", word):
        return word
    # Backslashes are doubled before a quote. cmd expands %NAME% even within quotes, so each % stands outside.
    parts = (re.sub(r'(\\+)(?="|$)', r"\1\1", part).replace('"', '""') for part in word.split("%"))
    return '"' + '"^%"'.join(parts) + '"'


def told(error: BaseException) -> str:
    """An exception from a user's code, on one short line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}".removesuffix(": ")
