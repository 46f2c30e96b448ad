"""The user's names: finding one among others, and what two classes' names imply."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

UNKNOWN = -1
# The one rater of a source that names none. Its ratings come from different people.
ANONYMOUS = "anonymous"
# What a labelling rule is taken to have said of an item on which it abstained.
# Rules are known by it, so it must be no answer that a survey offers.
SILENT = "(the rule abstained)"
# Pairs of classes in which everyone takes the second to be the positive one.
_OPPOSITES = {
    ("0", "1"),
    ("-1", "1"),
    ("-1", "+1"),
    ("-", "+"),
    ("false", "true"),
    ("f", "t"),
    ("no", "yes"),
    ("n", "y"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("absent", "present"),
    ("normal", "abnormal"),
}
# Further pairs in which the second is the better, though either may be the positive.
_GRADES = {
    ("fail", "pass"),
    ("incorrect", "correct"),
    ("wrong", "right"),
    ("bad", "good"),
}
_DENIAL = r"(no|not|non)[ _-]?"
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


def positions(names: Iterable, among: pd.Index) -> np.ndarray:
    """Find each name in an index, or give `UNKNOWN`; 7 and "7" are the same name."""
    wanted = names if isinstance(names, pd.Index) else _as_given(names)
    if wanted.dtype.kind == among.dtype.kind == "i":
        return among.get_indexer(wanted)
    return _spelled(among).get_indexer(_spelled(wanted))


def plainly_positive(classes: pd.Index) -> int:
    """Return which of two classes is the positive, if their names leave no doubt."""
    names = [str(name).casefold().removesuffix(".0") for name in classes]
    for place, name in enumerate(names if len(names) == 2 else []):
        other = names[1 - place]
        if (other, name) in _OPPOSITES or re.fullmatch(
            _DENIAL + re.escape(name), other
        ):
            return place
    return UNKNOWN


def plainly_better(classes: pd.Index) -> int:
    """Return which of two classes is the better grade, if their names say so."""
    names = tuple(str(name).casefold() for name in classes)
    return 1 if names in _GRADES else 0 if names[::-1] in _GRADES else UNKNOWN


def _as_given(names: Iterable) -> pd.Index:
    return pd.Index(list(names), dtype=object, tupleize_cols=False)


def _spelled(names: pd.Index) -> pd.Index:
    """Spell each name by itself: pandas would spell a time to suit its neighbours."""
    if names.dtype.kind not in "iu" and names.dtype != "str":
        names = names.astype(object).map(str)
    text = names.astype(str)
    if names.dtype.kind in "iu" or not text.str.endswith(":00").any():
        return text
    # A time at midnight is its date, unless both are among the names.
    dates = text.str.replace(_MIDNIGHT, r"\1", regex=True)
    return dates if dates.nunique() == text.nunique() else text
