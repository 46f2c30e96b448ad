"""The few rows of each table that the page shows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from consensus.errors import InputError
from consensus.ratings.agreement import Agreement
from consensus.results.advice import SURE
from consensus.results.decisions import Decisions
from consensus.results.raters import best_first
from consensus.results.result import Result
from consensus.results.tables import one_sided
from consensus.wording import percent

MOST_SHARES = 120
MOST_ROWS = 10  # of items, or of differences
ALL_RATERS = 20  # with more, only a few from each end of the ranking are shown
FEW = 5  # rows, in a list that is only a sample
ENOUGH_RATINGS = 20  # to be ranked among many
TYPICAL = 2  # times that a rater must have made a mistake

Section = dict[str, Any]


def shares(fit: Result) -> Section:
    """Return the prevalence; of too many classes, the commonest."""
    table = fit.prevalence
    if not len(fit.ratings.groups) and len(table) > MOST_SHARES:
        table = table.nlargest(MOST_SHARES, "mean")
    rows = rows_of(table.head(MOST_SHARES))
    return {"rows": rows, "total": len(fit.prevalence), "reach": _reach(rows)}


def differences(fit: Result) -> Section | None:
    """Return the clearest differences between groups, if there are groups."""
    if len(fit.ratings.groups) < 2:
        return None
    table = one_sided(fit.ratings, fit.differences)
    rows = clearest(table)
    return {"rows": rows, "total": len(table), "reach": _reach(rows)}


def effects(fit: Result) -> Section | None:
    """Return the clearest effects of covariates, and any trust in a classifier."""
    if not fit.ratings.has_outside_evidence or fit.effects.empty:
        return None
    table, trust = fit.effects, None
    if fit.ratings.predictions is not None:
        table, trust = table[:-1], table["mean"].iloc[-1]
    return {"rows": clearest(table), "total": len(table), "trust": trust}


def ranking(fit: Result) -> Section | None:
    """Return the groups that score highest, if the classes have scores."""
    if len(fit.ratings.groups) < 2 or (scores := fit.ratings.scores()) is None:
        return None
    lowest, highest = fit.ratings.classes[[scores.argmin(), scores.argmax()]]
    is_share = {*scores} == {0, 1}
    scale = {"low": scores.min(), "high": scores.max(), "is_share": is_share}
    scale["write"] = percent if is_share else "{:.2f}".format
    rows = rows_of(fit.ranking.head(MOST_ROWS))
    ends = {"lowest": lowest, "highest": highest}
    return {"rows": rows, "total": len(fit.ranking), **ends, **scale}


def raters(fit: Result) -> Section:
    """Return all raters ranked or, of many, the flagged and the two ends."""
    table = best_first(fit.raters.assign(place=np.arange(len(fit.raters))))
    lists, histogram = {"": table}, None
    if len(table) > ALL_RATERS:
        flagged, rest = table.query("flag != ''"), table.query("flag == ''")
        enough = min(ENOUGH_RATINGS, rest["ratings"].nlargest(2 * FEW).min())
        rest = rest[rest["ratings"] >= enough]
        among = f", of those with {enough} ratings or more" * int(enough > 1)
        some = f": the busiest of {len(flagged):,}" * (len(flagged) > 2 * FEW)
        lists = {
            f"To remove or check{some}": flagged.nlargest(2 * FEW, "ratings"),
            f"The best{among}": rest.head(FEW),
            f"The weakest{' others' * bool(len(flagged))}{among}": (
                rest[FEW:][::-1].head(FEW)
            ),
        }
        if "accuracy" in table:
            accuracy = table["accuracy"].clip(0, 1)
            histogram = np.histogram(accuracy, 20, (0, 1))[0].tolist()
    prevalence = fit.bound_to_ratings.overall(fit.mean.prevalence)
    return {
        "lists": {
            title: [row | {"mistake": _mistake(fit, row)} for row in rows_of(chosen)]
            for title, chosen in lists.items()
            if len(chosen)
        },
        "histogram": histogram,
        "most_information": entr(prevalence).sum() / np.log(2),
    }


def plan(fit: Decisions) -> Section | None:
    """Return the plan, with a row for each number of gold items."""
    if not fit.can_plan:
        return None
    table = fit.plan()
    rows = {gold: rows_of(part) for gold, part in table.groupby("gold")}
    return {"rows": rows, "ratings": table.index.unique("ratings")}


def changes(fit: Decisions) -> Section | None:
    """Return the surest of an update's new labels, and some raters who changed."""
    if not fit.changes:
        return None
    labels, raters = fit.changes.labels, fit.changes.raters
    raters = raters.iloc[
        np.argsort(raters["flag"] == raters["flag_before"], kind="stable")
    ]
    return {
        "labels": rows_of(labels.nlargest(FEW, "probability")),
        "raters": rows_of(raters.head(FEW)),
    }


def answers(fit: Result) -> list[Section]:
    """Return how raters as a whole answer each class: rightly, and otherwise."""
    ratings, workload = fit.ratings, fit.raters["ratings"].to_numpy()
    confusion = np.tensordot(workload / workload.sum(), fit.mean.confusion, 1)
    rows = []
    for k, row in enumerate(confusion[:MOST_SHARES]):
        right, order = None, np.argsort(-row, kind="stable")
        if ratings.answers_are_classes:
            right, order = row[k], order[order != k]
        others = [(ratings.categories[rating], row[rating]) for rating in order[:2]]
        rows.append({"class": ratings.classes[k], "right": right, "others": others})
    return rows


def items(fit: Result) -> Section:
    """Return the least sure labels, and the surest that overrule the vote."""
    ratings, labels = fit.ratings, fit.labels
    probability, votes = labels["probability"].to_numpy(), ratings.votes()

    def listing(chosen: np.ndarray, order: np.ndarray, most: int) -> Section:
        places = np.flatnonzero(chosen)
        places = places[np.argsort(order[places], kind="stable")[:most]]
        rows = rows_of(labels.iloc[places])
        for row, tally in zip(rows, votes[places], strict=True):
            given = np.argsort(-tally, kind="stable")[: np.count_nonzero(tally)]
            row["votes"] = list(
                zip(ratings.categories[given], tally[given], strict=True)
            )
        total = int(ratings.counts[chosen].sum())
        return {"rows": rows, "total": total, "cut": len(rows) < chosen.sum()}

    decided = labels["vote"].notna() & ~labels["vote_tied"]
    overruled = decided & (labels["label"] != labels["vote"])
    known = ratings.is_gold  # these come last, as they need no second look
    return {
        "sure": SURE,
        "unsure": listing(probability < SURE, probability, MOST_ROWS),
        "overruled": listing(overruled.to_numpy(), 2 * known - probability, FEW),
        "ties": int(ratings.counts[labels["vote_tied"]].sum()),
    }


def agreement(fit: Result) -> Section | None:
    """Return agreement and the suspect pairs; None if no item has two raters."""
    try:
        overall = Agreement.of(fit.ratings)
    except InputError:
        return None
    flagged = fit.checks.pairs.query("flagged")
    return {
        "overall": overall,
        "pairs": rows_of(flagged.head(MOST_ROWS)),
        "flagged": len(flagged),
    }


def _mistake(fit: Result, rater: Section) -> Section | None:
    """Return the rater's commonest mistake, unless it is too rare to have been seen."""
    mean, ratings = fit.mean, fit.ratings
    if rater["flag"] or not ratings.answers_are_classes:
        return None
    confusion = mean.confusion[rater["place"]]
    prevalence = fit.bound_to_ratings.overall(mean.prevalence)
    wrong = prevalence[:, None] * confusion * (1 - np.eye(*confusion.shape))
    truth, rating = divmod(int(wrong.argmax()), wrong.shape[1])
    if rater["ratings"] * wrong.max() < TYPICAL:
        return None
    return {
        "class": ratings.classes[truth],
        "rating": ratings.categories[rating],
        "share": confusion[truth, rating],
    }


def clearest(table: pd.DataFrame) -> list[Section]:
    """Return the rows that are furthest from 0, for their uncertainty."""
    clarity = (table["mean"] / table.get("sd", 1)).abs().to_numpy()
    return rows_of(table.iloc[np.argsort(-clarity, kind="stable")[:MOST_ROWS]])


def rows_of(table: pd.DataFrame) -> list[Section]:
    """Return a table's rows, with its index among the columns."""
    return table.reset_index().to_dict("records")


def _reach(rows: list[Section]) -> float:
    """Return a round end for an axis that holds every estimate and interval."""
    ends = [abs(row.get(end, 0)) for row in rows for end in ("mean", "lower", "upper")]
    return max(float(np.ceil(10 * max(ends))), 1) / 10
