"""Phrases for messages, which must stay on one short line whatever the file holds."""

import re
from collections.abc import Collection
from itertools import islice

_LONGEST_NAME, _LONGEST_WHOLE_NAME = 40, 300
# All but the line break, and with those that reverse the direction of the text.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def quoted(name: object, longest: int = _LONGEST_NAME) -> str:
    """Quote a name, with its control characters escaped and a long one cut short."""
    text = str(name)
    return repr(text if len(text) <= longest else text[:longest] + "...")


def printable(text: str) -> str:
    """Escape the control characters in users' text, which a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def listed(names: Collection, most: int = 8, whole: bool = False) -> str:
    """List the first few names, and count the rest; `whole` ones can be copied."""
    longest = _LONGEST_WHOLE_NAME if whole else _LONGEST_NAME
    shown = ", ".join(quoted(name, longest) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(number: int, noun: str) -> str:
    """Say "1 item" or "2,000 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float, digits: int = 0) -> str:
    """Write a share, never rounding a doubt away to 0% or 100%."""
    step = 10 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def roughly(share: float) -> str:
    """Write a share as "about 83%", or at the ends as "over 99%" or "under 1%"."""
    text = percent(share)
    word = {">": "over", "<": "under"}.get(text[0], "about")
    return f"{word} {text.lstrip('<>')}"


def unrated(names: Collection, noun: str) -> str:
    """Name the items or raters that have no ratings."""
    return f"{counted(len(names), noun)} with no ratings ({listed(names, 5)})"
