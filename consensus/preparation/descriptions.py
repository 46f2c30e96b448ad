"""What is awkward about a design, and what the default does about it, in words."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from consensus.preparation.batches import Batches
from consensus.wording import counted, listed

# What was found, what is done about it, and the finding's details.
Description = tuple[str, str, dict[str, Any]]


def _repeats(dropped: int, _: pd.Index) -> Description:
    return (
        "Raters' repeats of an item mostly say the same thing again.",
        f"They count for less: {counted(dropped, 'repeat')} got no weight.",
        {"ratings": dropped},
    )


def _copies(copies: list[list[int]], raters: pd.Index) -> Description:
    sets = [raters[one].tolist() for one in copies]
    more = f"; and {counted(len(sets) - 3, 'other set')}" * (len(sets) > 3)
    return (
        "Some raters make the same mistakes, as copies would: "
        f"{'; '.join(map(listed, sets[:3]))}{more}.",
        "Each such set counts as one rater.",
        {"sets": sets},
    )


def _rules(rules: list[int], raters: pd.Index) -> Description:
    names = raters[rules].tolist()
    return (
        f"Some raters, like rules, give one answer or none: {listed(names, 4)}.",
        "Their silence on an item counts as a rating too.",
        {"raters": names},
    )


def _idlers(idlers: list[int], raters: pd.Index) -> Description:
    names = raters[idlers].tolist()
    return (
        "Many ratings come from raters who all but always give one answer, "
        f"whatever the item: {listed(names)}.",
        "They have no weight.",
        {"raters": names},
    )


def _batches(batches: Batches, _: pd.Index) -> Description:
    number = len(batches.centres)
    return (
        "Different raters got different mixes of the classes.",
        f"The items were sorted, by who rated them, into {number} batches that "
        "each have their own prevalence.",
        {"batches": number},
    )


# By a finding's code: the field of `Preparation` that it is about, and its words.
DESCRIPTIONS: dict[str, tuple[str, Callable[[Any, pd.Index], Description]]] = {
    "repeated-ratings": ("dropped", _repeats),
    "copied-raters": ("copies", _copies),
    "labelling-rules": ("rules", _rules),
    "idle-raters": ("idlers", _idlers),
    "uneven-batches": ("batches", _batches),
}
