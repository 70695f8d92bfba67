"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class FacebenchError(ValueError):
    """Bad input. The message names the file or key, and the cause."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(wrong: object, valid: Iterable[str]) -> str:
    """The nearest valid name, or all of them when none is near."""
    by_lower_case = {name.lower(): name for name in valid}
    if near := get_close_matches(str(wrong).lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[near[0]]}'?"
    return f"choose from {listing(by_lower_case.values(), most=40) or 'nothing'}"
