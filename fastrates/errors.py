"""The two errors that reach a user as a message, never as a traceback; and phrases for messages."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the key, file or row, and the remedy. Exit status 2."""


class RunError(RuntimeError):
    """A failure while running, such as a full disk. Finished trials are kept. Exit status 1."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for an unknown word: the near choice if there is one, or else all of them."""
    known = list(choices)
    near = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(known)}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
