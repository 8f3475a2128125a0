"""The errors that the command line shows without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class BenchError(Exception):
    """A wrong call or bad input. The message names the cause and the remedy."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> BenchError:
    choices = sorted(set(valid))
    nearest = get_close_matches(name, choices, n=3, cutoff=0.5)
    hint = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    return BenchError(f"Unknown {what} {name!r}.{hint} Valid: {', '.join(choices) or 'none'}.")
