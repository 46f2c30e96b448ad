"""Phrases for messages, which must stay on one short line whatever the file holds."""

from collections.abc import Collection
from itertools import islice

_LONGEST_NAME = 40


def quoted(name: object) -> str:
    """Quote a name, with its control characters escaped and a long one cut short."""
    text = str(name)
    return repr(text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "...")


def listed(names: Collection, most: int = 8) -> str:
    """List the first few names, and count the rest."""
    shown = ", ".join(map(quoted, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(number: int, noun: str) -> str:
    """Say "1 item" or "2,000 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
