"""`read_numeric`: the same sources, with measurements for ratings."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import facts
from consensus.readers.layouts import extract, naming
from consensus.readers.options import Options
from consensus.readers.sifting import sift
from consensus.readers.spelling import number
from consensus.wording import counted, quoted

log = logging.getLogger(__name__)


def read_numeric(
    source: Any, *, gold: Any = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """Read ratings that are numbers on a continuous scale.

    Parameters
    ----------
    source, gold, **options
        As for `consensus.read`, without `classes` and `group`.

    Returns
    -------
    ratings : DataFrame
        The long table of item, rater and rating (a float), in the order read.
    gold : Series
        The known values, by item; empty if there are none.
    """
    chosen = Options(**options)
    chosen.refuse("continuous ratings", "classes", "group")
    with naming(source):
        answers = extract(source, chosen, numeric=True)
        if answers.counts is not None:
            raise InputError(
                "pattern counts cannot hold continuous ratings: "
                "if the rows are items, give --layout wide and --raters"
            )
        kept = sift(answers, chosen, numeric=True)
        values, items = kept.rating.values, kept.item.values
        if values.dtype.kind in "iuf":
            numbers = values.to_numpy(float)
        else:
            numbers = np.array([number(value) for value in values], float)
        used = kept.rating.frequencies() > 0
        for wrong in np.flatnonzero(used & ~np.isfinite(numbers)):
            raise InputError(
                f"{answers.place_of(wrong)} holds {quoted(values[wrong])}, which is "
                "not a plain number: correct it, or give it to --missing"
            )
        known = np.full(len(items), np.nan)
        if answers.gold is not None:
            column = facts.Facts(answers.table, answers.gold, kept.item_of_row)
            known = facts.gold_numbers(column, known, items, chosen.missing)
    left_out = kept.left_out
    if gold is not None:
        with naming(gold):
            column, unrated = facts.gold_table(gold, items, chosen)
            known = facts.gold_numbers(column, known, items, chosen.missing)
        left_out += unrated

    ratings = pd.DataFrame(
        {
            "item": items.take(kept.item.codes),
            "rater": kept.rater.values.take(kept.rater.codes),
            "rating": numbers[kept.rating.codes],
        }
    )
    summary = (
        f"Read {counted(len(ratings), 'rating')} of {counted(len(items), 'item')} by "
        f"{counted(len(kept.rater.values), 'rater')} from {answers.layout}"
    )
    summary += f"; left out {', '.join(left_out)}." if left_out else "."
    log.info("%s", " ".join((summary, *answers.table.notes, *kept.notes)))
    return ratings, pd.Series(known, items.rename("item"), name="truth").dropna()
